package join

import (
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// join puts a call under the step or block of the slot's request that made it.
func (m *matcher) join(s *slot, c *call) {
	evidence := ByTime
	asked, compared := m.revisions(s.request, c)
	switch {
	case asked != "" && asked == compared:
		evidence |= ByKey | ByRevision
	case c.key == "":
	case s.request.unnamed || s.request.own[0] == nil:
		evidence |= ByResource
	default:
		evidence |= ByKey
	}
	holder, item := m.holderOf(s, c)
	m.adopt(holder, c.Record, item, evidence)
	m.endCacheBlocks(holder, item, c, m.timesOf(c, s.request))
}

// timesOf returns a call's times on the clock of a request's apiserver.
func (m *matcher) timesOf(c *call, q *request) interval.Interval {
	ahead := m.offset(q, m.Process(c.Record))
	return interval.Interval{Start: c.Start - ahead, End: c.End - ahead}
}

// endCacheBlocks shortens the watch cache's nested blocks, whose end the log does not print. A block that passed a read
// on to etcd ended with that read, and no block lasted into the request's next write.
func (m *matcher) endCacheBlocks(r *record.Record, under int, c *call, during interval.Interval) {
	// A get ends with its read, however slow the answer is to arrive. Any other request has more to do.
	rest := networkDelay
	if r.Op == record.OpRead {
		rest = answerDelay
	}
	items := m.Items(r)
	for i, block := range items {
		if !block.Nested || !items.IsLeaf(i) || !block.Role.IsCacher() {
			continue
		}
		switch {
		case c.Op.Writes() && during.Start > block.Start && during.Start < block.End-5*ms:
			items[i].End, items[i].Timing = max(block.Start, during.Start-2*ms), record.AtCall
		case i == under && block.Role == record.CacherGet && !c.failed() && during.End < block.End-rest:
			items[i].End, items[i].Timing = max(block.Start, during.End+3*ms), record.AtCall
		}
	}
}

// holderOf returns the innermost step or block of the request in which the call ran.
func (m *matcher) holderOf(s *slot, c *call) (holder *record.Record, item int) {
	holder, item = s.holder, int(s.item)
	if s.kind != openSlot {
		return holder, item
	}
	call := m.timesOf(c, s.request)
	call.End = min(call.End, s.end)
	shortest := holder.Duration()
	consider := func(r *record.Record, i int, role record.Role, during interval.Interval) {
		shared := during.Within(call)
		holdsMost := shared.End-shared.Start >= (call.End-call.Start)*9/10
		if holdsMost && during.Length() <= shortest && (!role.IsCacher() || c.Op == record.OpRead) {
			holder, item, shortest = r, i, during.Length()
		}
	}
	m.Walk(s.holder, func(r *record.Record) {
		if r.Kind != record.Block {
			return
		}
		consider(r, record.Top, r.Role, r.Interval)
		for i, item := range m.Items(r) {
			consider(r, i, item.Role, item.Interval)
		}
	})
	return holder, item
}

// noteCandidates keeps the plausible calls of the slots that no call could be joined to.
func (m *matcher) noteCandidates(claims []edge) {
	owned := make([]float64, len(m.offered))
	best := make([]float64, len(m.offered))
	for _, claim := range claims {
		owned[claim.call] += claim.chance
		best[claim.call] = max(best[claim.call], claim.chance)
	}
	for _, claim := range claims {
		// A call that many requests could own is unlikely for each of them, although one surely made it. So the
		// likeliest of them keep it as a candidate even at a low probability.
		amongBest := owned[claim.call] >= 0.5 && claim.chance >= best[claim.call]/2
		if claim.chance < plausible && !amongBest {
			continue
		}
		c := m.offered[claim.call]
		holder, item := m.holderOf(&m.slots[claim.slot], c)
		if len(m.Candidates(holder)) < nearest {
			m.addCandidate(holder, Candidate{Call: c.Record, Under: int16(item)})
		}
	}
}
