package join

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/ordered"
)

// A ClockOffset says that an apiserver used an etcd member, and how much later the member logs a call's start than the
// apiserver does. That offset is the skew of their clocks plus the network's delay.
type ClockOffset struct {
	APIServer, Member *record.Process
	Offset, Spread    int64
	Pairs             int

	member *member
	// prefix is the apiserver's --etcd-prefix, if matched calls showed it. Several clusters may share one etcd.
	prefix    string
	hasPrefix bool
	// track has the offset over time, if the clocks drift or step.
	track []reading
}

func (c *ClockOffset) pair() [2]*record.Process { return [...]*record.Process{c.APIServer, c.Member} }

// serves reports whether the call's key can be this apiserver's.
func (c *ClockOffset) serves(call *call) bool { return !c.hasPrefix || call.under(c.prefix) }

const (
	// sampledRequests is how many of an apiserver's requests are looked for on each member.
	sampledRequests = 400
	// mostMembers is the most etcd members on which one apiserver's requests are looked for.
	mostMembers = 16
	// greatestOffset is the largest clock offset that is looked for. It allows for a misread time zone.
	greatestOffset = int64(logtime.MaxZone + time.Hour)
	// answerDelay is how much longer than etcd a healthy apiserver may take over one call.
	answerDelay = 150 * ms
	// inStep is the offset within which two clocks count as synchronized.
	inStep = 25 * ms
	// networkDelay is the offset that a local network explains.
	networkDelay = 5 * ms
	// loopbackDelay is how much later etcd starts a call than the apiserver does, when both run on one machine.
	loopbackDelay = 600 * int64(time.Microsecond)
)

// bind returns the clock offsets for the members that have calls in this window. A clock that drifts, and that the
// survey only sampled, is measured again through the window.
func (x *callIndex) bind(planned []ClockOffset) (clocks []ClockOffset) {
	members := map[*record.Process]*member{}
	for _, m := range x.members {
		members[m.process] = m
	}
	for _, clock := range planned {
		clock.member = members[clock.Member]
		if clock.member == nil {
			continue
		}
		if clock.track != nil && x.plan.partial {
			track, _ := clock.follow(x.slotsInOrder(x.requestsOf(clock.APIServer)))
			if track != nil {
				clock.track = track
			}
		}
		clocks = append(clocks, clock)
	}
	return clocks
}

func (x *callIndex) requestsOf(apiserver *record.Process) (requests []*request) {
	for i := range x.requests {
		if x.Process(x.requests[i].handler) == apiserver {
			requests = append(requests, &x.requests[i])
		}
	}
	return requests
}

// estimateClocks finds which apiserver used which member.
func (x *callIndex) estimateClocks() []ClockOffset {
	var byAPIServer [][]*request
	indexOf := map[*record.Process]int{}
	for i := range x.requests {
		process := x.Process(x.requests[i].handler)
		at, known := indexOf[process]
		if !known {
			at = len(byAPIServer)
			indexOf[process], byAPIServer = at, append(byAPIServer, nil)
		}
		byAPIServer[at] = append(byAPIServer[at], &x.requests[i])
	}
	clocks := make([][]ClockOffset, len(byAPIServer))
	ordered.Each(len(byAPIServer), func(first, end int) {
		for i := first; i < end; i++ {
			clocks[i] = x.clocksOf(byAPIServer[i])
		}
	})
	return slices.Concat(clocks...)
}

// clocksOf finds the members that one apiserver's requests went to.
func (x *callIndex) clocksOf(requests []*request) (clocks []ClockOffset) {
	apiserver := x.Process(requests[0].handler)
	var slots []slot
	count := min(len(requests), sampledRequests)
	for i := range count {
		slots = x.appendSlots(slots, requests[i*len(requests)/count], nil)
	}
	for _, m := range x.membersNear(apiserver, requests[0].root.Start, requests[len(requests)-1].root.End) {
		if x.stopped() {
			return nil
		}
		finder := offsetFinder{callIndex: x, apiserver: apiserver, member: m, slots: slots}
		clock, found := finder.find()
		if found {
			clocks = append(clocks, clock)
		}
	}
	x.followDrift(clocks, requests)
	return clocks
}

// membersNear returns the members that logged calls about this time. Of very many, it keeps those
// on the apiserver's node, and then those whose files lie nearest to its own.
func (x *callIndex) membersNear(apiserver *record.Process, start, end int64) (near []*member) {
	for _, m := range x.members[x.firstMemberReaching(start-greatestOffset):] {
		if m.first > end+greatestOffset {
			break
		}
		if m.end >= start-greatestOffset {
			near = append(near, m)
		}
	}
	if len(near) <= mostMembers {
		return near
	}
	nearness := func(m *member) int {
		if onOneNode(apiserver, m.process) {
			return len(apiserver.Route) + 1
		}
		return commonPrefixLen(apiserver.Route, m.process.Route)
	}
	slices.SortStableFunc(near, func(a, b *member) int { return cmp.Compare(nearness(b), nearness(a)) })
	return near[:mostMembers]
}

func onOneNode(a, b *record.Process) bool { return a.Node != "" && a.Node == b.Node }

func commonPrefixLen(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
