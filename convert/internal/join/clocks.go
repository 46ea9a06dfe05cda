package join

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A Clock says that an apiserver used a member, and how much later than the apiserver
// the member sees a call start: their skew, and the network's delay.
type Clock struct {
	APIServer, Member *record.Process
	Offset, Spread    int64
	Pairs             int

	member *member
}

const (
	// sampled is how many of an apiserver's calls are looked for on each member.
	sampled = 400
	// farthest is the greatest offset that is looked for, and reach how many calls on one key are tried.
	farthest = int64(logtime.MaxZone + time.Hour)
	reach    = 20_000
	// answerDelay is how much longer than etcd the apiserver may take over one call.
	answerDelay = 150 * ms
	// inStep is the offset within which two clocks are taken to be kept in step.
	inStep = 25 * ms
	// loopbackDelay is the gap between the two starts where there is no network and no skew.
	loopbackDelay = 600 * int64(time.Microsecond)
)

// A sighting is a call with a slot's key and length, and how much later it started.
type sighting struct {
	offset int64
	slot   int32
}

// estimateClocks finds which apiserver used which member. If it did, many of its steps
// have a call with their key and length at one and the same offset. Chance gives a few.
func (x *callIndex) estimateClocks() (clocks []Clock) {
	byProcess := map[*record.Process][]*request{}
	var apiservers []*record.Process
	for i := range x.requests {
		process := x.requests[i].handler.Process()
		if byProcess[process] == nil {
			apiservers = append(apiservers, process)
		}
		byProcess[process] = append(byProcess[process], &x.requests[i])
	}
	for _, apiserver := range apiservers {
		requests := byProcess[apiserver]
		var slots []slot
		for i := range min(len(requests), sampled) {
			slots = x.appendSlots(slots, requests[i*len(requests)/min(len(requests), sampled)], nil)
		}
		for _, m := range x.members {
			if clock, ok := estimate(slots, m); ok {
				clock.APIServer = apiserver
				clocks = append(clocks, clock)
			}
		}
	}
	return clocks
}

func estimate(slots []slot, m *member) (Clock, bool) {
	keyed := func(s *slot) []*call {
		if s.request.wild || s.kind == leaseSlot {
			return nil
		}
		if calls := cmp.Or(s.shelf, s.request.own[0]).of(m); len(calls) > 0 {
			return calls
		}
		return s.request.own[1].of(m)
	}
	for _, within := range [...]int64{inStep, farthest} {
		if clock, ok := findOffset(slots, m, keyed, search{within: within, share: 0.15}); ok {
			return clock, true
		}
	}
	// A short paste may have no call that fills a step, and a log that was searched for
	// "trace[" has lost the keys of its writes. Then the starts must agree closely.
	return findOffset(slots, m, func(s *slot) []*call {
		switch {
		case s.request.wild:
			return slices.Concat(s.request.own[0].of(m), m.keyless[:min(len(m.keyless), crowd)])
		case s.kind == txnSlot && s.request.own[0] == nil:
			return m.writes
		case s.kind == txnSlot:
			return m.keyless
		}
		return keyed(s)
	}, search{within: inStep / 5, share: 0.5, partial: true})
}

// A search is for an offset within some distance of zero, on which a share of the slots agree.
type search struct {
	within int64
	share  float64
	// partial lets a call count that fills only the start of an open slot.
	partial bool
}

func findOffset(slots []slot, m *member, callsOf func(*slot) []*call, wanted search) (Clock, bool) {
	within, share := wanted.within, wanted.share
	var sightings []sighting
	var known []*slot // the slots whose key the member has at all
	for i := range slots {
		s := &slots[i]
		calls := callsOf(s)
		if len(calls) > 0 {
			known = append(known, s)
		}
		middle := searchCalls(calls, s.start)
		first := max(middle-reach/2, searchCalls(calls, s.start-within-inStep))
		for _, c := range calls[first:min(middle+reach/2, searchCalls(calls, s.start+within+inStep))] {
			longer := s.end - s.start - c.Duration()
			if longer > -3*ms && (longer < answerDelay || wanted.partial && s.kind == openSlot) && s.takes(c.Op) > 0 && !c.startsLate() {
				sightings = append(sightings, sighting{c.Start - s.start, int32(i)})
			}
		}
	}
	slices.SortFunc(sightings, func(a, b sighting) int { return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.slot, b.slot)) })

	// The wider window is for networks with jitter and clocks that drift.
	for _, width := range [...]int64{6 * ms, 40 * ms} {
		peak, agreeing := densest(sightings, width, len(slots))
		if agreeing == 0 {
			break
		}
		offset := peak[len(peak)/2].offset
		possible := 0
		for _, s := range known {
			if s.end+offset >= m.first && s.start+offset <= m.end {
				possible++
			}
		}
		if abs(offset) <= within && convincing(peak, slots, agreeing, float64(agreeing)/float64(max(possible, 1))/share, width) {
			return measure(sightings, offset, width, m), true
		}
	}
	return Clock{}, false
}

// densest returns the sightings in the window that most slots have one in.
func densest(sorted []sighting, width int64, slots int) (peak []sighting, agreeing int) {
	inWindow := make([]int32, slots)
	distinct, first := 0, 0
	for i, s := range sorted {
		if inWindow[s.slot]++; inWindow[s.slot] == 1 {
			distinct++
		}
		for ; s.offset-sorted[first].offset > width; first++ {
			if inWindow[sorted[first].slot]--; inWindow[sorted[first].slot] == 0 {
				distinct--
			}
		}
		if distinct > agreeing || distinct == agreeing && abs(s.offset) < abs(peak[0].offset) {
			peak, agreeing = sorted[first:i+1], distinct
		}
	}
	return peak, agreeing
}

// convincing asks for more, the more offsets there were to choose from. cover is the
// share of the slots that agree, in units of the share that is wanted.
func convincing(peak []sighting, slots []slot, agreeing int, cover float64, width int64) bool {
	keys := map[*shelf]bool{}
	for _, s := range peak {
		keys[slots[s.slot].request.own[0]] = true
	}
	offset := peak[len(peak)/2].offset
	_, wholeZone := logtime.Zone(time.Duration(offset), time.Duration(inStep))
	if width > 10*ms {
		cover /= 1.5
	}
	switch {
	case abs(offset) <= inStep:
		return cover >= 1
	case wholeZone:
		return agreeing >= 2 && cover >= 1
	}
	return len(keys) >= 3 && (cover >= 3 || agreeing >= 8 && cover >= 1)
}

// measure takes the median and the spread over the slots that have just one call near the offset.
func measure(sightings []sighting, around, width int64, m *member) Clock {
	near := slices.DeleteFunc(slices.Clone(sightings), func(s sighting) bool { return abs(s.offset-around) > 2*width })
	count := map[int32]int{}
	for _, s := range near {
		count[s.slot]++
	}
	if alone := slices.DeleteFunc(slices.Clone(near), func(s sighting) bool { return count[s.slot] > 1 }); len(alone) > 0 {
		near = alone
	}
	clock := Clock{Member: m.process, member: m, Offset: near[len(near)/2].offset, Pairs: len(near)}
	deviations := make([]int64, len(near))
	for i, s := range near {
		deviations[i] = abs(s.offset - clock.Offset)
	}
	slices.Sort(deviations)
	clock.Spread = deviations[len(deviations)/2] * 3 / 2 // as a normal distribution's
	return clock
}

// zonesFromClocks corrects the logs that show no zone and are a whole zone from their partner.
func zonesFromClocks(records []*record.Record, clocks []Clock) (zones []Zone) {
	for _, clock := range clocks {
		offset, whole := logtime.Zone(time.Duration(clock.Offset), time.Minute)
		zone := Zone{Process: clock.APIServer, By: -offset, Witness: clock.Member.String(), Pairs: clock.Pairs}
		if !clock.APIServer.ZoneAssumed {
			zone = Zone{Process: clock.Member, By: offset, Witness: clock.APIServer.String(), Pairs: clock.Pairs}
		}
		if !whole || !zone.Process.ZoneAssumed || offset == 0 && clock.Member.ZoneAssumed && clock.APIServer.ZoneAssumed {
			continue
		}
		if zone.Process.ZoneAssumed = false; offset != 0 {
			zones = append(zones, zone)
		}
	}
	applyZones(records, zones)
	return zones
}

// relate numbers the clusters, and sets each process's skew from its cluster's first apiserver.
func relate(clocks []Clock) {
	skew := func(clock Clock) int64 {
		if clock.Offset >= 0 && clock.Offset < 5*ms {
			return 0 // a network explains that much
		}
		return clock.Offset - loopbackDelay
	}
	clusters := 0
	for _, seed := range clocks {
		if seed.APIServer.Cluster != 0 {
			continue
		}
		clusters++
		seed.APIServer.Cluster = clusters
		for grew := true; grew; {
			grew = false
			for _, c := range clocks {
				if c.APIServer.Cluster == clusters && c.Member.Cluster == 0 {
					c.Member.Cluster, c.Member.Skew, grew = clusters, c.APIServer.Skew+skew(c), true
				} else if c.Member.Cluster == clusters && c.APIServer.Cluster == 0 {
					c.APIServer.Cluster, c.APIServer.Skew, grew = clusters, c.Member.Skew-skew(c), true
					if abs(c.APIServer.Skew) < 2*ms {
						c.APIServer.Skew = 0
					}
				}
			}
		}
	}
}

// align takes the skew out of every record's times.
func align(records []*record.Record) {
	for _, r := range records {
		process := r.Process()
		if process.Skew != 0 {
			process.Moved, process.Skew = -process.Skew, 0
		}
		r.Shift(process.Moved)
	}
	record.Sort(records)
}
