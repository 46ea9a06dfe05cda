package join

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	// maxStartGap is the longest time between the starts of two records of one etcd call.
	maxStartGap = 50 * ms
	// maxLogDelay is the longest time between the ends of two records of one call. Writing the log can block.
	maxLogDelay = 500 * ms
)

// assembleCalls makes one tree of the records that a member wrote for one call.
func (f *Forest) assembleCalls() {
	p := &f.scratch.pairer
	p.Forest, p.pairings, p.ranks = f, p.pairings[:0], p.ranks[:0]
	for _, records := range f.ByProcess(f.Records, func(r *record.Record) bool { return r.Kind.IsCall() }) {
		p.assemble(records)
	}
	hasRequestID := func(r *record.Record) bool { return r.Kind == record.Apply && r.Number != record.NoNumber }
	f.markReplicated(f.selected(hasRequestID))
}

// A pairer matches up the traces, request stats and slow-apply warnings that one etcd member wrote for a call.
type pairer struct {
	*Forest
	traces, rpcs, applies []*record.Record
	pairings              []pairing
	// ranks has a number for each pairing: its cost, which is a second or so at most, above its index. Plain numbers
	// sort several times as fast as structs.
	ranks []uint64
}

// A pairing proposes that the record inner belongs under outer. Those that fit best are made first, and each record is
// used once.
type pairing struct{ outer, inner record.ID }

func (p *pairer) propose(cost int64, outer, inner *record.Record) {
	p.ranks = append(p.ranks, uint64(cost)<<32|uint64(len(p.pairings)))
	p.pairings = append(p.pairings, pairing{outer.ID, inner.ID})
}

func (p *pairer) assemble(records []*record.Record) {
	p.traces, p.rpcs, p.applies = p.traces[:0], p.rpcs[:0], p.applies[:0]
	for _, r := range records {
		switch r.Kind {
		case record.Trace:
			p.traces = append(p.traces, r)
		case record.RPC:
			p.rpcs = append(p.rpcs, r)
		case record.Apply:
			p.applies = append(p.applies, r)
		default:
		}
	}
	p.encloseTraces()
	p.mergeApplies()
}

// pairUp makes the pairings that were proposed, and forgets them.
func (p *pairer) pairUp() {
	slices.Sort(p.ranks)
	for _, rank := range p.ranks {
		pair := p.pairings[uint32(rank)]
		outer, inner := p.Records[pair.outer], p.Records[pair.inner]
		if !p.IsRoot(inner) || p.hasChild(outer) {
			continue
		}
		evidence := ByTime
		if p.keyOf(outer) != 0 && p.keyOf(inner) != 0 {
			evidence |= ByKey
		}
		p.adopt(outer, inner, record.Top, evidence)
	}
	p.pairings, p.ranks = p.pairings[:0], p.ranks[:0]
}

// rounding is how far off the printed times of a record may be.
func rounding(r *record.Record) int64 {
	if r.Is(record.StartInMs) {
		return ms
	}
	return ms / 100
}

// sameWork reports whether two of etcd's records may tell of one call.
func (p *pairer) sameWork(a, b *record.Record) bool {
	sameOp := a.Op == b.Op ||
		a.Op == record.OpTxn && (b.Op.Writes() || b.Role == record.TxnCall) ||
		b.Op == record.OpTxn && a.Op.Writes()
	if !sameOp {
		return false
	}
	idA, idB := p.keyOf(a), p.keyOf(b)
	if idA == idB || idA == 0 || idB == 0 {
		return true
	}
	keyA, keyB := p.Text(idA), p.Text(idB)
	return keyA == keyB || hasLostBytes(keyA) || hasLostBytes(keyB)
}

// hasLostBytes reports whether a key had bytes that are not UTF-8. A trace loses them, and other records escape them.
func hasLostBytes(key string) bool {
	const lost = "\uFFFD"
	return strings.IndexByte(key, lost[0]) >= 0 && strings.Contains(key, lost)
}

// encloseTraces puts each trace under the request stats that enclose it and start nearest before it.
func (p *pairer) encloseTraces() {
	// enough is how many request stats with exact times one trace is compared with.
	const enough = 4
	if len(p.traces) == 0 {
		return
	}
	after, order := 0, int64(1)
	if p.plan.oldestFirst[p.Process(p.traces[0])] < 0 {
		order = -1
	}
	for i, trace := range p.traces {
		if i%checkEvery == 0 && p.stopped() {
			return
		}
		if i > 0 && trace.Start-p.traces[i-1].Start > 2*maxStartGap {
			p.pairUp()
		}
		for after < len(p.rpcs) && p.rpcs[after].Start <= trace.Start {
			after++
		}
		found := 0
		for _, rpc := range slices.Backward(p.rpcs[max(0, after-maxTried):after]) {
			lead, longer := trace.Start-rpc.Start, rpc.Duration()-trace.Duration()
			if lead > maxStartGap || found == enough {
				break
			}
			if !p.mayEnclose(rpc, trace) {
				continue
			}
			// In a flood, calls start microseconds apart, and the order of the lines decides.
			cost := lead + min(longer, 2*ms)/8 + linesApart(trace, rpc, order)/20
			if rpc.Is(record.StartInMs) && trace.Is(record.StartInMs) {
				// The printed times are too coarse here, so the lengths and the order of the lines decide.
				cost = max(lead-ms, 0) + min(lead, ms)/3 + longer + linesApart(trace, rpc, order)
			} else {
				found++
			}
			p.propose(cost, rpc, trace)
		}
	}
	p.pairUp()
}

func (p *pairer) mayEnclose(rpc, trace *record.Record) bool {
	longer := rpc.Duration() - trace.Duration()
	if longer < 0 || longer > maxLogDelay || rpc.End+rounding(rpc) < trace.End {
		return false
	}
	// A failed write leaves no trace.
	return rpc.Outcome != record.Failed && p.sameWork(rpc, trace)
}

// voteOnOrder is positive if a log has its oldest record first, and negative if it has the newest first.
func voteOnOrder(traces []*record.Record) (votes int) {
	for i, b := range traces[1:] {
		a := traces[i]
		if a.Source == b.Source && abs(a.End-b.End) > 5*ms {
			votes += cmp.Compare(a.End, b.End) * cmp.Compare(a.Line, b.Line)
		}
	}
	return votes
}

// linesApart returns a pairing's cost for the log lines between a trace and the request stats, which one goroutine
// writes in that order. order is 1 if the log has the oldest record first, and -1 if the newest.
func linesApart(trace, rpc *record.Record, order int64) int64 {
	const perLine, mostLines, backwards = ms / 5, 8, 5 * ms
	if trace.Source != rpc.Source {
		return mostLines * perLine
	}
	later := int64(rpc.Line-trace.Line) * order
	if later < 0 {
		return backwards + min(-later, mostLines)*perLine
	}
	return min(max(later-1, 0), mostLines) * perLine
}

// mergeApplies adds each slow-apply warning to the trace that it repeats, or puts it
// under the request stats of a call that left no trace.
func (p *pairer) mergeApplies() {
	var writes []*record.Record
	for i, apply := range p.applies {
		if i%checkEvery == 0 && p.stopped() {
			return
		}
		if apply.Role == record.RangeCall {
			p.proposeReads(apply)
			continue
		}
		if writes == nil {
			writes = p.writesByEnd()
		}
		p.proposeWrites(apply, writes)
	}
	p.pairUp()
}

// proposeReads offers a slow read's warning to the traces just before and after it. Both time the whole read.
func (p *pairer) proposeReads(apply *record.Record) {
	offer := func(trace *record.Record) (near bool) {
		apart, longer := abs(trace.Start-apply.Start), abs(trace.Duration()-apply.Duration())
		if apart > maxStartGap {
			return false
		}
		if trace.Role == record.RangeCall && longer < maxLogDelay && p.sameWork(trace, apply) &&
			(p.keyOf(trace) == 0) == (apply.Key == 0) {
			p.propose(longer+apart, trace, apply)
		}
		return true
	}
	middle := record.Search(p.traces, apply.Start)
	for _, trace := range slices.Backward(p.traces[max(0, middle-maxTried):middle]) {
		if !offer(trace) {
			break
		}
	}
	for _, trace := range p.traces[middle:min(len(p.traces), middle+maxTried+1)] {
		if !offer(trace) {
			break
		}
	}
}

// proposeWrites offers a slow write's warning to the writes that end when it does. The warning times only the apply, so
// the starts do not compare.
func (p *pairer) proposeWrites(apply *record.Record, writes []*record.Record) {
	first := sort.Search(len(writes), func(i int) bool { return writes[i].End >= apply.End-2*ms })
	for _, call := range writes[first:min(len(writes), first+maxTried)] {
		if call.End-apply.End > maxLogDelay {
			break
		}
		if p.applied(call, apply) {
			p.propose(abs(call.End-apply.End), call, apply)
		}
	}
}

func (p *pairer) writesByEnd() []*record.Record {
	calls := []*record.Record{}
	for _, records := range [...][]*record.Record{p.traces, p.rpcs} {
		for _, r := range records {
			if r.Role != record.RangeCall && r.Op != record.OpReadLoop && !p.hasChild(r) {
				calls = append(calls, r)
			}
		}
	}
	slices.SortStableFunc(calls, func(a, b *record.Record) int { return cmp.Compare(a.End, b.End) })
	return calls
}

// applied reports whether a slow-apply warning can be about this call, and not about one that the call queued behind.
func (p *pairer) applied(call, apply *record.Record) bool {
	afterRaft := call.Duration()
	steps := p.Items(call)
	if len(steps) > 0 && (steps[0].Role == record.RaftWait || steps[0].Role == record.ReadWait) {
		afterRaft = call.End - steps[0].End
	}
	return call.Outcome != record.Failed && apply.Duration() <= afterRaft+5*ms && p.sameWork(call, apply)
}

// markReplicated marks the slow-apply warnings of members that only replicated a write, so that the write counts once.
func (f *Forest) markReplicated(applies []*record.Record) {
	counted := map[int64]bool{}
	for _, apply := range applies {
		if !f.IsRoot(apply) {
			counted[apply.Number] = true
		}
	}
	for _, apply := range applies {
		if !f.IsRoot(apply) {
			continue
		}
		// A request's id starts with the low 16 bits of the id of the member that was asked.
		tag, known := f.plan.requestTags[f.Process(apply)]
		askedAnother := known && tag != uint16(apply.Number>>47)
		if askedAnother || counted[apply.Number] {
			f.nodes[apply.ID].flags |= replicated
		} else {
			counted[apply.Number] = true
		}
	}
}
