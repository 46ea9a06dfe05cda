package join

import (
	"cmp"
	"math"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	// nearest is how many calls are tried on each side of a predicted start.
	nearest = 8
	// maxRounds limits how often matching is repeated. Each round can find a request's next call that no step shows.
	maxRounds = 12
	// plausible is the least probability at which a call that is not joined is kept as a candidate.
	plausible = 0.15
)

// match puts calls under the requests that made them.
//
//  1. Each request predicts its calls: a slot for each step that is one, and for each stretch that no step explains.
//  2. Each slot is weighed against the calls near it, by key, operation, start, end and outcome.
//     The more [lateness] there is at that time, the less a late start counts against a call.
//  3. The weights become chances, over all one-to-one matchings. A call is joined if its request's is high.
//  4. A joined call's end predicts the start of the request's next, so the rest is matched again.
func (x *callIndex) match(clocks []ClockOffset) {
	m := matcher{callIndex: x, callAt: make([]int32, len(x.calls))}
	m.clocks, m.soleCalls = map[*record.Process][]*ClockOffset{}, map[*ClockOffset][]soleCall{}
	for i := range clocks {
		clock := &clocks[i]
		m.clocks[clock.APIServer] = append(m.clocks[clock.APIServer], clock)
	}
	slots, batchEnds := m.firstSlots(safePause(clocks))
	m.readLateness(slots)
	first := 0
	for _, end := range batchEnds {
		m.matchBatch(slots[first:end])
		first = end
	}
}

// safePause returns a gap between requests so long that no etcd call can fit requests on both sides of it.
func safePause(clocks []ClockOffset) int64 {
	least, most, spread := int64(math.MaxInt64), int64(math.MinInt64), int64(0)
	for _, clock := range clocks {
		least, most, spread = min(least, clock.Offset), max(most, clock.Offset), max(spread, clock.Spread)
		for _, r := range clock.track {
			least, most, spread = min(least, r.offset), max(most, r.offset), max(spread, inStep)
		}
	}
	return record.Second + most - least + 10*spread
}

// firstSlots predicts the etcd calls of the apiservers whose clock offset is known. It splits the slots into batches
// wherever no request runs for longer than pause, and returns the index at which each batch ends.
func (m *matcher) firstSlots(pause int64) (slots []slot, ends []int) {
	slots = m.scratch.slots[:0]
	busyUntil := int64(0)
	for i := range m.requests {
		q := &m.requests[i]
		if len(m.clocks[m.Process(q.handler)]) == 0 || m.stopped() {
			continue
		}
		if q.root.Start-busyUntil > pause {
			ends = append(ends, len(slots))
		}
		slots = m.appendSlots(slots, q, nil)
		busyUntil = max(busyUntil, q.root.End, q.handler.End)
	}
	m.scratch.slots = slots
	return slots, append(ends, len(slots))
}

type matcher struct {
	*callIndex
	clocks    map[*record.Process][]*ClockOffset
	soleCalls map[*ClockOffset][]soleCall
	slots     []slot
	edges     []edge
	// offered are the calls that have an edge, and callAt each call's index there plus one.
	offered []*call
	callAt  []int32
}

func (m *matcher) matchBatch(slots []slot) {
	m.slots = append(m.slots[:0], slots...)
	for round := 1; len(m.slots) > 0 && !m.stopped(); round++ {
		for _, c := range m.offered {
			m.callAt[c.id] = 0
		}
		m.edges, m.offered = m.edges[:0], m.offered[:0]
		for i := 0; i < len(m.slots) && !m.stopped(); i++ {
			m.offer(i)
		}
		claims := m.claims(weigh(m.ctx, m.edges))
		// Calls with a key are matched first. Their ends show where a request made its next call, which may be one with
		// no key.
		joined := round <= maxRounds/2 && m.joinSure(claims, func(c *call) bool { return c.key != "" })
		if !joined && round <= maxRounds {
			joined = m.joinSure(claims, func(*call) bool { return true })
		}
		if !joined {
			m.noteCandidates(claims)
			return
		}
		m.predictCalls(m.claimants(claims))
	}
}

// predictCalls predicts the requests' slots again, now that some of their calls are joined.
func (m *matcher) predictCalls(requests []*request) {
	m.slots = m.slots[:0]
	for _, q := range requests {
		if m.stopped() {
			return
		}
		m.slots = m.appendSlots(m.slots, q, func(member *record.Process) int64 { return m.offset(q, member) })
	}
}

// joinSure joins each wanted call to the request that very likely made it. It reports whether it joined any.
func (m *matcher) joinSure(claims []edge, wanted func(*call) bool) (joined bool) {
	for i, claim := range claims {
		c := m.offered[claim.call]
		if claim.chance >= sure && wanted(c) && m.beatsOverlapping(claims, i) {
			m.join(&m.slots[claim.slot], c)
			joined = true
		}
	}
	return joined
}

// beatsOverlapping reports whether claims[i] is still likely enough to join, given that a request waits for one call at
// a time. A request's slots may overlap, so the matching may have given it two calls at once.
func (m *matcher) beatsOverlapping(claims []edge, i int) bool {
	claim, q := claims[i], m.slots[claims[i].slot].request
	for _, step := range [...]int{-1, 1} {
		for j := i + step; j >= max(0, i-maxTried) && j < min(len(claims), i+maxTried); j += step {
			other := claims[j]
			if m.slots[other.slot].request != q {
				break
			}
			if claim.chance+other.chance <= 1 {
				continue
			}
			own, others := m.timesOf(m.offered[claim.call], q), m.timesOf(m.offered[other.call], q)
			overlap := min(own.End, others.End) - max(own.Start, others.Start)
			alone, notBoth := claim.chance*(1-other.chance), 1-claim.chance*other.chance
			if overlap > networkDelay && (notBoth <= 0 || alone < sure*notBoth) {
				return false
			}
		}
	}
	return true
}

// claimants returns the requests that may own one of the calls. The other requests are not tried again.
func (m *matcher) claimants(claims []edge) (requests []*request) {
	for _, claim := range claims {
		requests = append(requests, m.slots[claim.slot].request)
	}
	return slices.Compact(requests)
}

func (m *matcher) offset(q *request, member *record.Process) int64 {
	for _, clock := range m.clocks[m.Process(q.handler)] {
		if clock.Member == member {
			return clock.at(q.handler.Start).offset - loopbackDelay
		}
	}
	return 0
}

// offer finds the calls that could fill a slot, and notes the weight of each pair.
func (m *matcher) offer(i int) {
	s := &m.slots[i]
	q := s.request
	for _, clock := range m.clocks[m.Process(q.handler)] {
		try := func(calls []*call, likelihood func(*call) float64) { m.offerCalls(i, clock, calls, likelihood) }
		own := func(c *call) float64 { return s.takes(c.Op) * m.revisionFit(q, c) }
		member := clock.member
		switch {
		case s.printedKey != nil:
			try(s.printedKey.of(member), own)
			continue
		case q.own[0] == nil && s.kind != leaseSlot:
			try(member.writes, func(c *call) float64 { return s.takes(c.Op) * m.typeFit(q, c) })
			continue
		}
		try(q.own[0].of(member), own)
		try(q.own[1].of(member), own)
		if s.takes(record.OpTxn) > 0 {
			try(member.keyless, func(c *call) float64 { return own(c) * s.keylessFit(c) })
		}
		if s.takes(record.OpLease) > 0 {
			try(member.leases, func(c *call) float64 { return 0.3 })
		}
		for _, side := range q.side {
			if s.kind == openSlot && side != q.own[0] {
				try(side.of(member), own)
			}
		}
	}
}

func (m *matcher) offerCalls(i int, clock *ClockOffset, calls []*call, likelihood func(*call) float64) {
	if len(calls) == 0 {
		return
	}
	s := &m.slots[i]
	lag := clock.at(s.start)
	middle := searchCalls(calls, s.start+lag.offset)
	// Lateness is measured only once a call needs it.
	var lateness lateness
	for j := max(0, middle-nearest); j < min(len(calls), middle+2*nearest); j++ {
		c := calls[j]
		if c.Start-lag.offset > s.end {
			return
		}
		if c.Start-lag.offset < s.start-2*ms-5*max(lag.spread, ms) || !m.IsRoot(c.Record) || !clock.serves(c) {
			continue
		}
		weight := likelihood(c)
		if weight > 0 {
			if lateness.start == 0 {
				lateness = latenessAt(m.soleCalls[clock], s.start)
			}
			weight *= s.fit(c, lag, lateness) / rate(calls, j)
		}
		if weight < leastWeight {
			continue
		}
		if m.callAt[c.id] == 0 {
			m.offered = append(m.offered, c)
			m.callAt[c.id] = int32(len(m.offered))
		}
		m.edges = append(m.edges, edge{slot: int32(i), call: m.callAt[c.id] - 1, weight: weight})
	}
}

// claims returns one edge for each pair of a request and a call. It has the likeliest slot, and the sum of the chances
// over the request's slots. The edges are in order of slot, so those of one request are adjacent.
func (m *matcher) claims(edges []edge) []edge {
	slices.SortFunc(edges, func(a, b edge) int {
		return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.call, b.call))
	})
	claims := edges[:0]
	first := 0
	for _, e := range edges {
		if first < len(claims) && m.slots[claims[first].slot].request != m.slots[e.slot].request {
			first = len(claims)
		}
		own := claims[max(first, len(claims)-maxTried):]
		same := slices.IndexFunc(own, func(claim edge) bool { return claim.call == e.call })
		if same < 0 {
			claims = append(claims, e)
			continue
		}
		claim := &own[same]
		// A list's block gives two slots: one as a printed call, and one as unexplained time. The printed call says
		// more.
		if e.chance > claim.chance && m.slots[e.slot].kind != openSlot {
			claim.slot = e.slot
		}
		claim.chance += e.chance
	}
	return claims
}
