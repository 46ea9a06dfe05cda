package join

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A Plan is what joining must know of a whole bundle before it can join any window of it.
type Plan struct {
	Clocks []ClockOffset

	etcdOnly bool
	// hasClock is set for each apiserver that is in Clocks.
	hasClock map[*record.Process]bool
	// partial is set if the survey saw only some of the records.
	partial bool
	// nestsItself has the apiservers that print nested traces inside a request's block, as from Kubernetes 1.26.
	nestsItself map[*record.Process]bool
	// oldestFirst is positive for a member whose log has the oldest record first, and negative if it has the newest
	// first.
	oldestFirst map[*record.Process]int
	// requestTags has the low 16 bits of each member's id, with which the ids of its requests start.
	requestTags map[*record.Process]uint16
	// withCalls is the time from each member's first call to its last.
	withCalls []interval.Interval
}

// A Sample is the records that a survey looks at. Each of its tables is sorted, and the survey may change them.
// It keeps nothing of one once it takes the next.
type Sample struct {
	Sources []*record.Source
	// Near yields stretches of time with the records of every process. It may be iterated again.
	Near iter.Seq[*record.Table]
	// Far finds partners whose clocks are far apart, and is nil if Near holds every record. Each table that it yields
	// has some requests of the given processes, and another batch of the records of the given kinds that lie within the
	// given distance in time.
	Far func(of map[*record.Process]bool, kinds []record.Kind, within int64) iter.Seq[*record.Table]
}

// Options adjusts [Survey].
type Options struct {
	// EtcdOnly groups etcd's own records, and joins them to no apiserver request.
	EtcdOnly bool
	// Earlier is a plan for earlier records of the same logs, or nil. What the sample does not show is kept from it.
	Earlier *Plan
}

// Survey makes a plan, and sets the skew and the cluster of each process. If matched records prove that a log is in
// another time zone than was assumed, it returns those zones and no plan. The caller then shifts the log's times, and
// surveys again. If ctx ends first, Survey returns neither.
func Survey(ctx context.Context, sample Sample, options Options) (*Plan, []Zone) {
	s := newSurvey(ctx, sample, options)
	zones := s.see(sample.Near)
	if len(zones) == 0 && sample.Far != nil && !options.EtcdOnly {
		zones = s.lookFar(sample)
	}
	if ctx.Err() != nil {
		return nil, nil
	}
	if len(zones) == 0 {
		zones = zonesFromClocks(s.Clocks)
	}
	if len(zones) > 0 {
		return nil, zones
	}
	s.withCalls = interval.Union(slices.AppendSeq(s.withCalls, maps.Values(s.memberTimes)))
	s.hasClock = map[*record.Process]bool{}
	for _, clock := range s.Clocks {
		s.hasClock[clock.APIServer] = true
	}
	setSkews(s.Clocks)
	findClusters(sample, s.Clocks, s.peers)
	return s.Plan, nil
}

type survey struct {
	*Plan
	ctx context.Context
	// clockAt has the index in Clocks for each pair of apiserver and member. measured marks the pairs that this survey
	// measured, and did not just inherit.
	clockAt  map[[2]*record.Process]int
	measured map[[2]*record.Process]bool
	// apiservers are the processes that have requests in the sample.
	apiservers  map[*record.Process]bool
	memberTimes map[*record.Process]interval.Interval
	// peers are in the order in which they were first named.
	peers   []namedPeer
	isNamed map[namedPeer]bool
}

func newSurvey(ctx context.Context, sample Sample, options Options) *survey {
	s := &survey{
		Plan: &Plan{
			etcdOnly:    options.EtcdOnly,
			partial:     sample.Far != nil,
			nestsItself: map[*record.Process]bool{},
			oldestFirst: map[*record.Process]int{},
			requestTags: map[*record.Process]uint16{},
		},
		ctx:         ctx,
		clockAt:     map[[2]*record.Process]int{},
		measured:    map[[2]*record.Process]bool{},
		apiservers:  map[*record.Process]bool{},
		memberTimes: map[*record.Process]interval.Interval{},
		isNamed:     map[namedPeer]bool{},
	}
	if options.Earlier != nil {
		s.Clocks = slices.Clone(options.Earlier.Clocks)
		maps.Copy(s.oldestFirst, options.Earlier.oldestFirst)
		maps.Copy(s.nestsItself, options.Earlier.nestsItself)
	}
	for i, clock := range s.Clocks {
		s.clockAt[clock.pair()] = i
	}
	for _, source := range sample.Sources {
		if source.Process == nil || source.Process.MemberID == "" {
			continue
		}
		id, err := strconv.ParseUint(source.Process.MemberID, 16, 64)
		if err == nil {
			s.requestTags[source.Process] = uint16(id)
		}
	}
	return s
}

// see measures the clock offsets in each table of the sample. It stops early if an audit log proves a time zone wrong.
func (s *survey) see(tables iter.Seq[*record.Table]) []Zone {
	for table := range tables {
		if zones := s.seeTable(table); len(zones) > 0 || s.ctx.Err() != nil {
			return zones
		}
	}
	return nil
}

func (s *survey) seeTable(table *record.Table) []Zone {
	f := newForest(s.ctx, s.Plan, table)
	defer f.Release()
	s.noteProcesses(f)
	if !f.hasRequestsToJoin() {
		return nil
	}
	f.nestBlocks()
	events := f.auditEvents()
	if zones := f.zonesFromAudit(events); len(zones) > 0 || f.stopped() {
		return zones
	}
	f.nestUnderAudit(events)
	f.attributeAuditLogs(events)
	f.assembleCalls()
	for _, clock := range newCallIndex(f).estimateClocks() {
		s.keep(clock)
	}
	return nil
}

func (s *survey) noteProcesses(f *Forest) {
	for _, traces := range f.ByProcess(f.Records, func(r *record.Record) bool { return r.Kind == record.Trace }) {
		s.oldestFirst[f.Process(traces[0])] += voteOnOrder(traces)
	}
	for _, event := range f.Events {
		s.notePeer(f, event)
	}
	for _, r := range f.Records {
		process := f.Process(r)
		switch {
		case r.Kind == record.Background:
			s.notePeer(f, r)
		case r.IsAPIServers():
			s.apiservers[process] = true
			if f.nestsItself(r) {
				s.nestsItself[process] = true
			}
		case r.Kind.IsCall():
			earlier, seen := s.memberTimes[process]
			if !seen {
				earlier = r.Interval
			}
			s.memberTimes[process] = interval.Hull(earlier, r.Interval)
		}
	}
}

func (s *survey) notePeer(f *Forest, r *record.Record) {
	peer := namedPeer{f.Process(r), cmp.Or(f.Field(r, record.FieldPeer), f.Field(r, record.FieldTo))}
	if peer.id != "" && !s.isNamed[peer] {
		peer.id = strings.Clone(peer.id)
		s.peers, s.isNamed[peer] = append(s.peers, peer), true
	}
}

// fewPairs is a number of matched calls so small that one delayed call can move their median offset.
const fewPairs = 3

// keep adds a clock, unless the same two processes have one that was measured on more pairs. Clocks drift, so
// one from an earlier survey is replaced all the same, unless the new one has few pairs and is about the same.
func (s *survey) keep(clock ClockOffset) {
	// The member's index of calls is large, and is not needed again.
	clock.member = nil
	at, known := s.clockAt[clock.pair()]
	switch {
	case !known:
		s.clockAt[clock.pair()] = len(s.Clocks)
		s.Clocks = append(s.Clocks, clock)
	case clock.Pairs > s.Clocks[at].Pairs:
		s.Clocks[at] = clock
	case s.measured[clock.pair()], clock.Pairs <= fewPairs && abs(clock.Offset-s.Clocks[at].Offset) <= inStep:
		return
	default:
		s.Clocks[at] = clock
	}
	s.measured[clock.pair()] = true
}

// lookFar searches further in time for the members and audit logs of apiservers that have none yet. The sample misses
// those if the clocks are far apart.
func (s *survey) lookFar(sample Sample) []Zone {
	unpaired, zoneless := maps.Clone(s.apiservers), maps.Clone(s.apiservers)
	for _, clock := range s.Clocks {
		if abs(clock.Offset) < int64(time.Minute) {
			delete(unpaired, clock.APIServer)
			delete(zoneless, clock.APIServer)
		}
	}
	maps.DeleteFunc(zoneless, func(process *record.Process, _ bool) bool { return !process.ZoneAssumed })
	zones := s.see(sample.Far(zoneless, []record.Kind{record.Audit}, greatestOffset))
	if len(zones) > 0 {
		return zones
	}
	calls := []record.Kind{record.Trace, record.RPC, record.Apply, record.SQL}
	return s.see(sample.Far(unpaired, calls, greatestOffset))
}
