package join

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/stats"
)

const (
	// farthestStep is how far from its usual offset a clock is followed.
	farthestStep = 2 * record.Second
	// A clock offset is read from windowSlots slots at a time, and smoothed over several such readings.
	windowSlots, smoothing = 16, 7
	// A long log is first checked for drift in a few places, with probeRequests requests in a row at each.
	probes, probeRequests = 16, 32
)

// A reading is a clock's offset at one time.
type reading struct{ at, offset int64 }

// A lag is how long after an apiserver's step its etcd call is expected to start, and the spread of that delay.
type lag struct{ offset, spread int64 }

// at returns the lag at a time on the apiserver's clock.
func (c *ClockOffset) at(t int64) lag {
	if c.track == nil {
		return lag{c.Offset, c.Spread}
	}
	i, _ := slices.BinarySearchFunc(c.track, t, func(r reading, t int64) int { return cmp.Compare(r.at, t) })
	nearer, other := c.track[max(i-1, 0)], c.track[min(i, len(c.track)-1)]
	if other.at-t < t-nearer.at {
		nearer, other = other, nearer
	}
	// Between two readings that differ, the clock may have either offset, so the spread grows with their difference.
	return lag{nearer.offset, max(c.Spread, min(abs(other.offset-nearer.offset)/2, inStep/2))}
}

// followDrift measures the offset over time, for each member whose clock drifts from the apiserver's. Calls on one key
// may start milliseconds apart, so an error of that size would join the wrong call.
func (x *callIndex) followDrift(clocks []ClockOffset, requests []*request) {
	if len(clocks) == 0 {
		return
	}
	probed := requests
	if len(requests) > probes*probeRequests {
		probed = nil
		for i := range probes {
			probed = append(probed, requests[i*(len(requests)-probeRequests)/(probes-1):][:probeRequests]...)
		}
	}
	some := x.slotsInOrder(probed)
	var all []slot
	for i := range clocks {
		clock := &clocks[i]
		track, spread := clock.follow(some)
		if x.stopped() || !clock.hasDrift(track, spread) {
			continue
		}
		if all == nil {
			all = x.slotsInOrder(requests)
		}
		track, spread = clock.follow(all)
		if track != nil {
			clock.track, clock.Spread = track, spread
		}
	}
}

func (x *callIndex) slotsInOrder(requests []*request) (slots []slot) {
	for _, q := range requests {
		slots = x.appendSlots(slots, q, nil)
	}
	slices.SortStableFunc(slots, func(a, b slot) int { return cmp.Compare(a.start, b.start) })
	return slots
}

// hasDrift reports whether the readings stray from the clock's usual offset by more than their noise explains.
func (c *ClockOffset) hasDrift(track []reading, spread int64) bool {
	away := 0
	for _, r := range track {
		if abs(r.offset-c.Offset) > ms+3*spread {
			away++
		}
	}
	return away >= smoothing
}

// follow measures the clock offset over time. It returns the running median of the readings, which does not blur a
// sudden jump of the clock, and their spread around that median.
func (c *ClockOffset) follow(slots []slot) (track []reading, spread int64) {
	raw := c.readings(slots)
	if len(raw) < smoothing {
		return nil, 0
	}
	var deviations []int64
	for i, r := range raw {
		var around [smoothing]int64
		for j, near := range raw[min(max(i-smoothing/2, 0), len(raw)-smoothing):][:smoothing] {
			around[j] = near.offset
		}
		smooth := stats.Median(around[:])
		track = append(track, reading{r.at, smooth})
		// The median is itself one of the readings, and counting that reading's zero deviation would understate the
		// spread.
		if r.offset != smooth {
			deviations = append(deviations, abs(r.offset-smooth))
		}
	}
	if deviations == nil {
		return track, 0
	}
	return track, spreadOf(deviations)
}

// readings returns a clock offset for each slot that has exactly one call near the offset that most of the neighbouring
// slots agree on.
func (c *ClockOffset) readings(slots []slot) (found []reading) {
	var seen []slot
	// The offsets in these votes are relative to the clock's usual offset.
	var bySlot [][]vote
	for i := range slots {
		votes := c.votesNear(&slots[i])
		if len(votes) > 0 {
			seen, bySlot = append(seen, slots[i]), append(bySlot, votes)
		}
	}
	width := min(max(narrowWindow, 3*c.Spread), wideWindow)
	offsets := make([]*vote, len(seen))
	var window []vote
	for first := 0; first < len(seen); first += windowSlots / 2 {
		end := min(first+windowSlots, len(seen))
		window = window[:0]
		for i, votes := range bySlot[first:end] {
			for _, s := range votes {
				window = append(window, vote{s.offset, int32(i), s.call})
			}
		}
		sortVotes(window)
		peak, agreeing := densest(window, width, windowSlots)
		if 2*agreeing < end-first || countKeys(peak, seen[first:end]) < 3 {
			continue
		}
		near := func(s vote) bool { return abs(s.offset-peak[len(peak)/2].offset) <= width }
		for i := first; i < end; i++ {
			at := slices.IndexFunc(bySlot[i], near)
			if at >= 0 && !slices.ContainsFunc(bySlot[i][at+1:], near) {
				offsets[i] = &bySlot[i][at]
			}
		}
	}
	for i, s := range offsets {
		if s != nil {
			found = append(found, reading{seen[i].start, c.Offset + s.offset})
		}
	}
	return found
}

func (c *ClockOffset) votesNear(s *slot) (votes []vote) {
	calls, expected := s.keyed(c.member), s.start+c.Offset
	middle := searchCalls(calls, expected)
	for _, call := range calls[max(0, middle-maxTried/2):min(len(calls), middle+maxTried/2)] {
		// A call that starts late and still ends in time was held up, and says nothing of the clock.
		heldUp := call.Start-expected > networkDelay+3*c.Spread && call.End-c.Offset <= s.end
		if abs(call.Start-expected) <= farthestStep && !heldUp && s.resembles(call, false) && c.serves(call) {
			votes = append(votes, vote{offset: call.Start - expected, call: call.id})
		}
	}
	return votes
}
