package join

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/kubetrace"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/ordered"
)

const (
	// nearest is how many calls are tried on each side of a predicted start.
	nearest = 8
	// maxRounds bounds the unprinted calls that are found in one request, one after another.
	maxRounds = 8
	// plausible is the chance from which a call that is not joined is a candidate.
	plausible = 0.15
	// batchRequests is how many requests are matched at once, if a pause lets them be parted.
	batchRequests = 256
)

// match puts calls under the requests that made them.
//
//  1. Each request predicts its calls: a slot for each step that is one, and for each stretch that no step explains.
//  2. Each slot is weighed against the calls near it, by key, operation, start, end and outcome.
//  3. The weights become chances, over all one-to-one matchings. A call is joined if its request's is high.
//  4. A joined call's end predicts the start of the request's next, so the rest is matched again.
func (x *callIndex) match(clocks []Clock) {
	byAPIServer := map[*record.Process][]*Clock{}
	// No call is offered to two batches if they are further apart than the clocks can be.
	least, most, spread := int64(math.MaxInt64), int64(math.MinInt64), int64(0)
	for i, clock := range clocks {
		byAPIServer[clock.APIServer] = append(byAPIServer[clock.APIServer], &clocks[i])
		least, most, spread = min(least, clock.Offset), max(most, clock.Offset), max(spread, clock.Spread)
	}
	var batches [][]*request
	end := int64(0)
	for i := range x.requests {
		q := &x.requests[i]
		if len(byAPIServer[q.handler.Process()]) == 0 {
			continue
		}
		if last := len(batches) - 1; last < 0 || len(batches[last]) >= batchRequests && q.root.Start-end > record.Second+most-least+10*spread {
			batches = append(batches, nil)
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], q)
		end = max(end, q.root.End, q.handler.End)
	}
	callAt := make([]int32, len(x.calls))
	ordered.Each(len(batches), func(first, end int) {
		m := matcher{callIndex: x, clocks: byAPIServer, callAt: callAt}
		for _, batch := range batches[first:end] {
			m.matchBatch(batch)
		}
	})
}

type matcher struct {
	*callIndex
	clocks map[*record.Process][]*Clock
	slots  []slot
	edges  []edge
	// offered are the calls that have an edge, and callAt each call's index there plus one.
	offered []*call
	callAt  []int32
}

func (m *matcher) matchBatch(requests []*request) {
	for round := 1; ; round++ {
		m.slots, m.edges = m.slots[:0], m.edges[:0]
		for _, c := range m.offered {
			m.callAt[c.id] = 0
		}
		m.offered = m.offered[:0]
		for _, q := range requests {
			first := len(m.slots)
			m.slots = m.appendSlots(m.slots, q, func(member *record.Process) int64 { return m.offset(q, member) })
			for i := first; i < len(m.slots); i++ {
				m.offer(i)
			}
		}
		claims := m.claims(weigh(m.edges))
		joined := false
		var unsettled []*request
		for _, claim := range claims {
			s := &m.slots[claim.slot]
			if claim.chance >= sure && round <= maxRounds {
				m.join(s, m.offered[claim.call])
				joined = true
			}
			if last := len(unsettled) - 1; last < 0 || unsettled[last] != s.request {
				unsettled = append(unsettled, s.request)
			}
		}
		if !joined {
			m.noteCandidates(claims)
			return
		}
		requests = unsettled
	}
}

func (m *matcher) offset(q *request, member *record.Process) int64 {
	for _, clock := range m.clocks[q.handler.Process()] {
		if clock.Member == member {
			return clock.Offset - loopbackDelay
		}
	}
	return 0
}

// offer adds the edges of one slot.
func (m *matcher) offer(i int) {
	s := &m.slots[i]
	q := s.request
	for _, clock := range m.clocks[q.handler.Process()] {
		try := func(calls []*call, likelihood func(*call) float64) { m.offerCalls(i, clock, calls, likelihood) }
		own := func(c *call) float64 { return s.takes(c.Op) * q.revisionFit(c) }
		member := clock.member
		switch {
		case s.shelf != nil:
			try(s.shelf.of(member), own)
			continue
		case q.own[0] == nil && s.kind != leaseSlot:
			try(member.writes, func(c *call) float64 { return s.takes(c.Op) * q.typeFit(c) })
			continue
		}
		try(q.own[0].of(member), own)
		try(q.own[1].of(member), own)
		if s.takes(record.OpTxn) > 0 {
			try(member.keyless, own)
		}
		if s.takes(record.OpLease) > 0 {
			try(member.leases, func(c *call) float64 { return 0.3 })
		}
		for _, side := range q.side {
			if s.kind == openSlot && side != q.own[0] {
				try(side.of(member), func(c *call) float64 {
					if q.op == record.OpCreate && c.Op == record.OpRead {
						return 0.1
					}
					return s.takes(c.Op)
				})
			}
		}
	}
}

func (m *matcher) offerCalls(i int, clock *Clock, calls []*call, likelihood func(*call) float64) {
	if len(calls) == 0 {
		return
	}
	s := &m.slots[i]
	middle := searchCalls(calls, s.start+clock.Offset)
	for j := max(0, middle-nearest); j < min(len(calls), middle+2*nearest); j++ {
		c := calls[j]
		if c.Start-clock.Offset > s.end {
			return
		}
		if c.Start-clock.Offset < s.start-2*ms-5*max(clock.Spread, ms) || c.Parent != nil {
			continue
		}
		weight := likelihood(c)
		if weight > 0 {
			weight *= s.fit(c, clock) / rate(calls, j)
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

// revision is the resourceVersion that an audited update was based on, or "".
func (q *request) revision(c *call) (asked, compared string) {
	if q.root.Kind != record.Audit || q.op != record.OpUpdate || c.Op != record.OpUpdate {
		return "", ""
	}
	return q.root.Fields.Get("resourceVersion"), c.Fields.Get("mod_revision")
}

func (q *request) revisionFit(c *call) float64 {
	if asked, compared := q.revision(c); asked != "" && compared != "" && asked != compared {
		return 0.05
	}
	return 1
}

// typeFit checks a key against an old storage block, which prints only its object's Go type.
func (q *request) typeFit(c *call) float64 {
	goType := q.root.Fields.Get("type")
	target := apipath.FromKey(c.Key)
	if target.Resource == "" || typeFits(goType, target) ||
		target.Resource == "masterleases" && strings.HasSuffix(goType, ".Endpoints") ||
		target.Resource == "ranges" && strings.HasSuffix(goType, ".RangeAllocation") {
		return 1
	}
	return 0
}

// claims sums the chances of each call over the slots of one request, and keeps the
// best slot. They are in order of slot, so a request's are side by side.
func (m *matcher) claims(edges []edge) []edge {
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.call, b.call)) })
	claims := edges[:0]
	first := 0
	for _, e := range edges {
		if first < len(claims) && m.slots[claims[first].slot].request != m.slots[e.slot].request {
			first = len(claims)
		}
		same := slices.IndexFunc(claims[max(first, len(claims)-crowd):], func(claim edge) bool { return claim.call == e.call })
		if same < 0 {
			claims = append(claims, e)
			continue
		}
		claim := &claims[max(first, len(claims)-crowd)+same]
		// A list's block is both a printed slot and open time. Prefer the printed one.
		if e.chance > claim.chance && m.slots[e.slot].kind != openSlot {
			claim.slot = e.slot
		}
		claim.chance += e.chance
	}
	return claims
}

func (m *matcher) join(s *slot, c *call) {
	evidence := record.ByTime
	switch asked, compared := s.request.revision(c); {
	case asked != "" && asked == compared:
		evidence |= record.ByKey | record.ByRevision
	case c.Key == "":
	case s.request.wild || s.request.own[0] == nil:
		evidence |= record.ByResource
	default:
		evidence |= record.ByKey
	}
	holder, item := m.place(s, c)
	holder.Adopt(c.Record, item, evidence)

	offset := m.offset(s.request, c.Process())
	endCacheBlocks(holder, item, c, record.Interval{Start: c.Start - offset, End: c.End - offset})
}

// endCacheBlocks shortens the blocks of the watch cache, whose end is not printed. One that
// passed a read on ended with that read, and none lasted into the request's next write.
func endCacheBlocks(r *record.Record, under int, c *call, during record.Interval) {
	for i := range r.Items {
		block := &r.Items[i]
		if !block.Nested || !r.IsLeaf(i) || kubetrace.RoleOf(block.Name) != kubetrace.Cacher {
			continue
		}
		switch {
		case c.Op.Writes() && during.Start > block.Start && during.Start < block.End-5*ms:
			block.End, block.Timing = max(block.Start, during.Start-2*ms), record.AtCall
		case i == under && block.Name == "cacher.Get" && !c.failed() && during.End < block.End-answerDelay:
			block.End, block.Timing = max(block.Start, during.End+2*ms), record.AtCall
		}
	}
}

// place returns the innermost step or block of the request in which the call ran.
func (m *matcher) place(s *slot, c *call) (holder *record.Record, item int) {
	holder, item = s.holder, int(s.item)
	if s.kind != openSlot {
		return holder, item
	}
	offset := m.offset(s.request, c.Process())
	start, end := c.Start-offset, min(c.End-offset, s.end)
	shortest := holder.Duration()
	consider := func(r *record.Record, i int, name string, from, to int64) {
		role := kubetrace.RoleOf(name)
		if min(to, end)-max(from, start) >= (end-start)*9/10 && to-from <= shortest && (role != kubetrace.Cacher || c.Op == record.OpRead) {
			holder, item, shortest = r, i, to-from
		}
	}
	s.holder.Walk(func(r *record.Record) {
		if r.Kind == record.Block {
			consider(r, record.Top, r.Name, r.Start, r.End)
			for i := range r.Items {
				consider(r, i, r.Items[i].Name, r.Items[i].Start, r.Items[i].End)
			}
		}
	})
	return holder, item
}

// noteCandidates keeps the plausible calls of the slots that no call could be joined to.
func (m *matcher) noteCandidates(claims []edge) {
	// In a crowd no single pair is plausible, though the call is surely someone's.
	owned := make([]float64, len(m.offered))
	best := make([]float64, len(m.offered))
	for _, claim := range claims {
		owned[claim.call] += claim.chance
		best[claim.call] = max(best[claim.call], claim.chance)
	}
	for _, claim := range claims {
		s, c := &m.slots[claim.slot], m.offered[claim.call]
		if claim.chance < plausible && (owned[claim.call] < 0.5 || claim.chance < best[claim.call]/2) {
			continue
		}
		holder, item := m.place(s, c)
		if rare := holder.Edit(); len(rare.Candidates) < nearest {
			rare.Candidates = append(rare.Candidates, record.Candidate{Call: c.Record, Under: int16(item)})
			c.Flags |= record.Ambiguous
		}
	}
}
