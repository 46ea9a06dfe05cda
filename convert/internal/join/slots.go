package join

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// shortestSlot is the shortest step that can hold a call slow enough for etcd to log, allowing for truncated times.
const shortestSlot = record.SlowCall - 2*ms

// A slot is a stretch of a request in which it made an etcd call, or may have.
type slot struct {
	request    *request
	start, end int64
	// printedKey is set for a block that prints the key that it read.
	printedKey *keyCalls
	holder     *record.Record
	item       int16
	kind       slotKind
	// outcome is the result that the step shows, if the step is a transaction.
	outcome record.Outcome
}

type slotKind uint8

const (
	txnSlot   slotKind = iota // The slot is a step that is one transaction.
	readSlot                  // The slot is a step or a block that is one read, or starts with one.
	leaseSlot                 // The slot is a step that may be a lease grant.
	openSlot                  // The slot is time that no transaction, read or lease step explains.
)

// keyed returns the member's calls on exactly the slot's key.
func (s *slot) keyed(m *member) []*call {
	if s.request.unnamed || s.kind == leaseSlot {
		return nil
	}
	calls := cmp.Or(s.printedKey, s.request.own[0]).of(m)
	if len(calls) == 0 {
		return s.request.own[1].of(m)
	}
	return calls
}

// resembles reports whether the call has the slot's operation and duration. If partly is set, the call may be shorter
// than a slot that can hold other work too: unexplained time, or a list that is slow to decode.
func (s *slot) resembles(c *call, partly bool) bool {
	rest := s.end - s.start - c.Duration()
	fills := rest < answerDelay || partly && (s.kind == openSlot || s.isList())
	return rest > -3*ms && fills && s.takes(c.Op) > 0 && !c.omitsRaftWait()
}

func (s *slot) isList() bool { return s.kind == readSlot && s.printedKey != nil }

// appendSlots predicts a request's etcd calls. It adds a slot for each step that is a call and is not joined yet, and
// for each unexplained stretch that is long enough to hold one. offset returns how far a member's clock is ahead, and
// is needed only once calls have been joined.
func (x *callIndex) appendSlots(slots []slot, q *request, offset func(*record.Process) int64) []slot {
	var buffer [16]interval.Interval
	busy := buffer[:0]
	var starts []int64
	x.Walk(q.root, func(r *record.Record) {
		if x.IsTopCall(r) {
			ahead := offset(x.Process(r))
			busy = append(busy, interval.Interval{Start: r.Start - ahead, End: r.End - ahead})
		}
		if r.Kind.IsCall() {
			return
		}
		items := x.Items(r)
		for i := record.Top; i < len(items); i++ {
			s, explained := x.slotOf(q, r, items, i)
			if explained {
				busy = append(busy, interval.Interval{Start: s.start, End: s.end})
			} else if s.start > q.handler.Start+ms {
				starts = append(starts, s.start)
			}
			if s.request != nil && s.end-s.start > shortestSlot && !x.holdsCall(r, i) {
				slots = append(slots, s)
			}
		}
	})
	if !q.handler.IsRequest() && q.op == record.OpUpdate && len(x.Items(q.root)) > 0 {
		// A storage block that has steps prints each slow call as one, so its other time hides no call.
		return slots
	}
	waited := x.timeBeforeStorage(q.handler)
	if waited > 10*ms {
		starts = append(starts, trueStart(q.handler)+waited)
	}
	slices.Sort(starts)
	return appendOpenSlots(slots, q, interval.Union(busy), starts[:min(len(starts), maxTried)])
}

// appendOpenSlots adds slots for the unexplained stretches between the busy times. A call may start at the beginning of
// a stretch, or at any of the given starts of steps and blocks that lie in it.
func appendOpenSlots(slots []slot, q *request, busy []interval.Interval, starts []int64) []slot {
	from := trueStart(q.handler)
	for _, next := range append(busy, interval.Interval{Start: q.handler.End, End: q.handler.End}) {
		last := int64(0)
		add := func(start int64) {
			if start >= from && start > last+2*ms && next.Start-start > shortestSlot {
				open := slot{request: q, start: start, end: next.Start, kind: openSlot}
				open.holder, open.item = q.handler, record.Top
				slots, last = append(slots, open), start
			}
		}
		add(from)
		for _, start := range starts {
			add(start)
		}
		from = max(from, next.End)
	}
	return slots
}

// slotOf returns the slot for item i of r, or for r itself if i is [record.Top]. The slot's request is set only if it
// is an etcd call. explained is true if no other call can lie in that time.
func (x *callIndex) slotOf(q *request, r *record.Record, items record.Items, i int) (s slot, explained bool) {
	s = slot{start: trueStart(r), end: r.End, holder: r, item: int16(i)}
	role, outcome, isStep := r.Role, r.Outcome, false
	if i != record.Top {
		item := &items[i]
		role, outcome, isStep = item.Role, item.Outcome, !item.Nested
		s.start, s.end = item.Start, item.End
		if r.Is(record.LocalTime) {
			s.start, s.end = untruncated(r, item)
		}
	}
	switch role {
	case record.EtcdTxn:
		s.request, s.kind, s.outcome = q, txnSlot, outcome
	case record.EtcdRange:
		if hasReadStep(items, i) {
			return s, false
		}
		s.request, s.kind, s.printedKey = q, readSlot, x.keyRead(q, r, i)
		// A block may read several pages in turn. Later pages are looked for only once the first is joined.
		return s, isStep || !x.holdsCall(r, i)
	case record.EtcdLease:
		s.request, s.kind = q, leaseSlot
	case record.Webhook, record.Serialize, record.Client, record.CacheWait, record.Encryption:
	default:
		return s, false
	}
	return s, true
}

// hasReadStep reports whether a block prints its etcd read as a step, which times the call better than the block does.
func hasReadStep(items record.Items, i int) bool {
	return !items.IsLeaf(i) && !items[i+1].Nested && items[i+1].Role == record.EtcdRange
}

// keyRead returns the key that a block or a step read, if the log shows it.
func (x *callIndex) keyRead(q *request, r *record.Record, i int) *keyCalls {
	items := x.Items(r)
	if isRevisionRead(r, items, i) {
		return q.side[0]
	}
	if i != record.Top && !items[i].Nested {
		i = int(items[i].Parent)
	}
	role, fields := r.Role, r.Fields
	if i != record.Top {
		role, fields = items[i].Role, items[i].Fields
	}
	key := x.Fields(fields).Get(record.FieldKey)
	if role != record.EtcdRange || key == "" {
		return nil
	}
	return x.keys[strings.TrimSuffix(key, "/")]
}

// untruncated estimates an item's true start and end, as the middle of what its printed time and duration allow. Both
// were truncated to the millisecond, but the block's own start and end are known more exactly.
func untruncated(r *record.Record, item *record.Item) (start, end int64) {
	// handling is the least time that a handler spends before and after a step.
	const handling = 150 * ms / 1000
	printed := item.Start - item.Start%ms
	if item.Nested {
		return (max(printed, r.Start) + printed + ms) / 2, item.End
	}
	latest := item.End + ms
	if !r.Is(record.StartInMs) {
		latest = max(item.End, min(latest, r.End-handling/2))
	}
	from, to := max(printed-ms, r.Start+handling), printed+latest-item.End
	return (from + max(from, to)) / 2, (item.End + latest) / 2
}

func (x *callIndex) holdsCall(r *record.Record, item int) bool {
	for child := range x.Children(r) {
		if child.Kind.IsCall() && x.Under(child) == item {
			return true
		}
	}
	return false
}

// trueStart returns a record's start, plus half a millisecond for a block whose start was truncated to one.
func trueStart(r *record.Record) int64 {
	if r.Kind == record.Block && r.Is(record.StartInMs) {
		return r.Start + ms/2
	}
	return r.Start
}

// timeBeforeStorage is how long an audit event says that its request waited before it reached storage.
func (x *callIndex) timeBeforeStorage(event *record.Record) int64 {
	if event.Kind != record.Audit {
		return 0
	}
	fields := x.Fields(event.Fields)
	return fields.Duration(record.LatencyQueue) +
		fields.Duration(record.LatencyMutatingWebhook) + fields.Duration(record.LatencyValidatingWebhook)
}
