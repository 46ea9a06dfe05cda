package join

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/stats"
)

const (
	// mostCallsTried is how many calls on one key are tried for each slot.
	mostCallsTried = 20_000
	// Two clock offsets agree if both fit in a range of this width. wideWindow is for networks with jitter and clocks
	// that drift.
	narrowWindow, wideWindow = 6 * ms, 40 * ms
)

// A vote proposes an offset between two clocks: how much later than a slot a call started. The call has the slot's key
// and length, and so may be its own.
type vote struct {
	offset int64
	slot   int32
	call   int32
}

func sortVotes(votes []vote) {
	slices.SortFunc(votes, func(a, b vote) int {
		if a.offset != b.offset {
			return cmp.Compare(a.offset, b.offset)
		}
		return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.call, b.call))
	})
}

// An offsetFinder looks for the clock of one apiserver and one member. If the apiserver used the member,
// many of its slots have a call with their key and length at one and the same offset. Chance gives a few.
type offsetFinder struct {
	*callIndex
	apiserver *record.Process
	member    *member
	slots     []slot
}

// A search is one attempt to find a clock offset: how far from zero it may be, and what fraction of the slots must
// agree.
type search struct {
	within   int64
	fraction float64
	// loose also counts calls with no key, and calls that fill only the start of a slot.
	loose bool
}

// searches are tried in this order. The last is for a short paste, in which no call may fill a whole step, and for a
// log that was filtered for "trace[", which has lost the keys of its writes.
var searches = [...]search{
	{within: inStep, fraction: 0.15},
	{within: greatestOffset, fraction: 0.15},
	{within: networkDelay, fraction: 0.5, loose: true},
}

func (o *offsetFinder) find() (ClockOffset, bool) {
	for _, wanted := range searches {
		clock, found := o.findPeak(wanted)
		if found {
			return clock, true
		}
	}
	return o.findByContainment()
}

// callsFor returns the member's calls that a search tries for a slot.
func (o *offsetFinder) callsFor(s *slot, wanted search) []*call {
	m := o.member
	switch {
	case !wanted.loose:
	case s.request.unnamed:
		return slices.Concat(s.request.own[0].of(m), m.keyless[:min(len(m.keyless), maxTried)])
	case s.kind == txnSlot && s.request.own[0] == nil:
		return m.writes
	case s.kind == txnSlot:
		return m.keyless
	}
	return s.keyed(m)
}

// findVotes returns the calls that resemble a slot, in order of offset. It also returns the slots for which the
// member has any call to try.
func (o *offsetFinder) findVotes(wanted search) (votes []vote, known []*slot) {
	for i := range o.slots {
		s := &o.slots[i]
		calls := o.callsFor(s, wanted)
		if len(calls) == 0 {
			continue
		}
		known = append(known, s)
		middle := searchCalls(calls, s.start)
		first := max(middle-mostCallsTried/2, searchCalls(calls, s.start-wanted.within-inStep))
		end := min(middle+mostCallsTried/2, searchCalls(calls, s.start+wanted.within+inStep))
		for _, c := range calls[first:end] {
			if s.resembles(c, wanted.loose) {
				votes = append(votes, vote{c.Start - s.start, int32(i), c.id})
			}
		}
	}
	sortVotes(votes)
	return votes, known
}

// countLogged counts the slots that, at this offset, fall in the time that the member's log covers. It is at least 1.
func (o *offsetFinder) countLogged(slots []*slot, offset int64) int {
	count := 0
	for _, s := range slots {
		if s.end+offset >= o.member.first && s.start+offset <= o.member.end {
			count++
		}
	}
	return max(count, 1)
}

func (o *offsetFinder) findPeak(wanted search) (ClockOffset, bool) {
	votes, known := o.findVotes(wanted)
	// More offsets agree by chance in the wide window than in the narrow one.
	for _, window := range [...]struct {
		width    int64
		fraction float64
	}{{narrowWindow, wanted.fraction}, {wideWindow, 1.5 * wanted.fraction}} {
		peak, agreeing := densest(votes, window.width, len(o.slots))
		if agreeing == 0 {
			break
		}
		offset := peak[len(peak)/2].offset
		fraction := float64(agreeing) / float64(o.countLogged(known, offset))
		if abs(offset) > wanted.within || !o.isBeyondChance(peak, agreeing, fraction, window.fraction) {
			continue
		}
		// A steady delay between two nodes comes from the network, so it is kept as an offset that every call will
		// have.
		isNetwork := window.width == narrowWindow && differ(o.apiserver.Node, o.member.process.Node)
		if offset > networkDelay && !isNetwork && o.endInTime(peak) {
			return o.sharedClock(peak), true
		}
		clock := o.newClock(peak)
		clock.measure(votes, offset, window.width)
		return clock, true
	}
	return ClockOffset{}, false
}

// isBeyondChance reports whether enough slots agree on an offset to rule out coincidence. An offset near zero is
// expected, and needs the fewest. An arbitrary one needs the most, because there are so many to hit by chance.
func (o *offsetFinder) isBeyondChance(peak []vote, agreeing int, fraction, wantedFraction float64) bool {
	offset := peak[len(peak)/2].offset
	_, wholeZone := logtime.Zone(time.Duration(offset), time.Duration(inStep))
	switch {
	case fraction < wantedFraction:
		return false
	case abs(offset) <= inStep:
		return true
	case wholeZone:
		return agreeing >= 2
	}
	return countKeys(peak, o.slots) >= 3 && (fraction >= 3*wantedFraction || agreeing >= 8)
}

// endInTime reports whether nearly all the calls end within their slots, with no clock correction. A clock that is
// ahead would make the ends as late as the starts, so such calls were only delayed.
func (o *offsetFinder) endInTime(votes []vote) bool {
	inTime := 0
	for _, s := range votes {
		if o.calls[s.call].End <= o.slots[s.slot].end+ms {
			inTime++
		}
	}
	return 5*inTime >= 4*len(votes)
}

// findByContainment is for starved processes, whose calls start after any delay. If the clocks agree,
// the calls still lie inside their slots. Two unrelated processes can show that by chance in one stall,
// so processes on different nodes must show it at three separate times.
func (o *offsetFinder) findByContainment() (ClockOffset, bool) {
	var inside []vote
	var known []*slot
	var times []interval.Interval
	for i := range o.slots {
		s := &o.slots[i]
		if !s.sendsAtOnce() || len(s.keyed(o.member)) == 0 {
			continue
		}
		known = append(known, s)
		c, count := s.callsInside(o.member, lag{})
		if count > 0 {
			inside = append(inside, vote{c.Start - s.start, int32(i), c.id})
			times = append(times, interval.Interval{Start: s.start, End: s.end})
		}
	}
	wantedTimes := 3
	if onOneNode(o.apiserver, o.member.process) {
		wantedTimes = 1
	}
	if 2*len(inside) < o.countLogged(known, 0) || len(interval.Union(times)) < wantedTimes {
		return ClockOffset{}, false
	}
	return o.sharedClock(inside), true
}

func (o *offsetFinder) newClock(agreeing []vote) ClockOffset {
	clock := ClockOffset{APIServer: o.apiserver, Member: o.member.process, member: o.member}
	prefix, found := o.commonestPrefix(agreeing)
	// The prefix is copied because the clock offset outlives the table that holds the text.
	clock.prefix, clock.hasPrefix = strings.Clone(prefix), found
	return clock
}

// sharedClock returns the ClockOffset of an apiserver and a member whose times need no correction.
func (o *offsetFinder) sharedClock(agreeing []vote) ClockOffset {
	calls := map[int32]bool{}
	for _, s := range agreeing {
		calls[s.call] = true
	}
	clock := o.newClock(agreeing)
	clock.Offset, clock.Spread, clock.Pairs = loopbackDelay, ms, len(calls)
	return clock
}

// commonestPrefix returns the prefix that most of the calls have, if they agree on one.
func (x *callIndex) commonestPrefix(votes []vote) (best string, ok bool) {
	counts := map[string]int{}
	for _, s := range votes {
		c := &x.calls[s.call]
		if c.prefixLen != notIndexed {
			counts[c.key[:c.prefixLen]]++
		}
	}
	most := 0
	for prefix, n := range counts {
		if n > most {
			best, most, ok = prefix, n, true
		} else if n == most {
			ok = false
		}
	}
	return best, ok
}

// densest finds the narrow range of offsets that the most slots vote for, and returns those votes.
func densest(sorted []vote, width int64, slots int) (peak []vote, agreeing int) {
	inWindow := make([]int32, slots)
	distinct, first := 0, 0
	for i, s := range sorted {
		inWindow[s.slot]++
		if inWindow[s.slot] == 1 {
			distinct++
		}
		for ; s.offset-sorted[first].offset > width; first++ {
			leaving := sorted[first].slot
			inWindow[leaving]--
			if inWindow[leaving] == 0 {
				distinct--
			}
		}
		if distinct > agreeing || distinct == agreeing && abs(s.offset) < abs(peak[0].offset) {
			peak, agreeing = sorted[first:i+1], distinct
		}
	}
	return peak, agreeing
}

func countKeys(votes []vote, slots []slot) int {
	keys := map[*keyCalls]bool{}
	for _, s := range votes {
		keys[slots[s.slot].request.own[0]] = true
	}
	return len(keys)
}

// measure sets the offset and its spread, from the slots that have just one call near a first estimate.
func (c *ClockOffset) measure(votes []vote, estimate, width int64) {
	var near, alone []vote
	count := map[int32]int{}
	for _, s := range votes {
		if abs(s.offset-estimate) <= 2*width {
			near = append(near, s)
			count[s.slot]++
		}
	}
	for _, s := range near {
		if count[s.slot] == 1 {
			alone = append(alone, s)
		}
	}
	if len(alone) > 0 {
		near = alone
	}
	c.Offset, c.Pairs = near[len(near)/2].offset, len(near)
	deviations := make([]int64, len(near))
	for i, s := range near {
		deviations[i] = abs(s.offset - c.Offset)
	}
	c.Spread = spreadOf(deviations)
}

// spreadOf is the standard deviation of the normal distribution that has these deviations' median.
func spreadOf(deviations []int64) int64 { return stats.Median(deviations) * 3 / 2 }
