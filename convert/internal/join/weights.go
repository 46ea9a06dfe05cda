package join

import (
	"math"
	"net/http"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// The weight of a slot and a call is a ratio of likelihoods: that the slot made the call,
// against that the call was someone else's and the slot's own went unlogged.
//
//	odds that the slot has a logged call × operation × outcome × end × density of the start gap
//	────────────────────────────────────────────────────────────────────────────────────────────
//	                rate of other calls like it, per millisecond

const (
	// These are the odds that etcd logged a call for a slot. They are high where a slow step says that it was a call,
	// and lower for time that no step explains.
	printedOdds, openOdds = 10.0, 3.0
	// unlikely is the probability of what the logs seem to rule out. It is not zero, since they may be misread.
	unlikely = 0.002
)

// takes is how likely the slot is to have made a call with this operation.
func (s *slot) takes(op record.Op) float64 {
	q := s.request
	switch {
	case op == record.OpLease:
		return oneIf(s.kind == leaseSlot || s.kind == openSlot && q.takesLease())
	case s.kind == leaseSlot:
		return 0
	case s.kind == readSlot || q.op == record.OpRead || q.op == record.OpList:
		return oneIf(op == record.OpRead)
	case op == record.OpRead && (s.kind == txnSlot || q.op == record.OpCreate):
		return 0
	case op == record.OpRead && !q.deletes():
		// An update starts from the watch cache's copy of the object, and so seldom reads from etcd.
		return 0.02
	case op == record.OpRead || op == record.OpTxn:
		return 1
	case q.op == record.OpCreate:
		return oneIf(op == record.OpCreate)
	case q.deletes():
		return oneIf(op == record.OpUpdate || op == record.OpDelete && s.kind == openSlot)
	case op == record.OpUpdate:
		return 1
	}
	return 0.1 // an update may create its object, or remove its last finalizer
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// takesLease reports whether the request writes an Event, which expires and so needs an etcd lease.
func (q *request) takesLease() bool {
	writes := q.op != record.OpRead && q.op != record.OpList
	return writes && q.own[0] != nil && strings.HasPrefix(q.own[0].name, "/events/")
}

// omitsRaftWait reports whether the record leaves out the call's wait for raft, as a write's warning does.
func (c *call) omitsRaftWait() bool { return c.Kind == record.Apply && c.Role != record.RangeCall }

// A placement is where an etcd call lies within the stretch of a request that may have made it, in milliseconds.
type placement struct {
	// gap is how much later than expected the call starts, and early is how long before the slot's end it ends.
	gap, early float64
	// length is the slot's duration, and spread is how far off the times may be.
	length, spread float64
}

func (s *slot) placementOf(c *call, lag lag) placement {
	inMs := func(nanos int64) float64 { return float64(nanos) / float64(ms) }
	p := placement{
		gap:    inMs(c.Start - lag.offset - s.start),
		early:  inMs(s.end - (c.End - lag.offset + loopbackDelay)),
		length: inMs(s.end - s.start),
		spread: max(inMs(lag.spread), 0.25),
	}
	if c.Is(record.StartInMs) {
		p.spread = max(p.spread, 0.5)
	}
	return p
}

// fit is how likely this call is if the slot made it, given the member's delay and how busy the processes were.
func (s *slot) fit(c *call, lag lag, lateness lateness) float64 {
	p := s.placementOf(c, lag)
	if p.gap < -2-5*p.spread || p.gap > p.length {
		return 0
	}
	odds := printedOdds
	if s.kind == openSlot {
		odds = openOdds
	}
	return odds * s.outcomeFit(c) * s.endFit(c, p, lateness) * s.startDensity(c, p, lateness)
}

func (s *slot) startDensity(c *call, p placement, lateness lateness) float64 {
	if c.omitsRaftWait() {
		return 1 / p.length
	}
	healthy := promptStart(p.gap, p.spread)
	if s.kind == openSlot {
		healthy = s.openStart(p.gap, c, p.spread) + 0.08/p.length
	}
	return (1-lateness.start)*healthy + lateness.start*s.heldUpStart(c, p)
}

// heldUpStart is the probability density of the gap before a call whose start was delayed. Short delays are the
// likelier.
func (s *slot) heldUpStart(c *call, p placement) float64 {
	const scale = 100.0
	if p.gap < 0 {
		return 0
	}
	density := 1 / ((p.gap + scale) * math.Log(1+p.length/scale))
	if c.key == "" || s.request.unnamed || s.request.own[0] == nil {
		// A late call that cannot be matched by key is weak evidence for the pair.
		density /= 10
	}
	if s.isList() {
		return density
	}
	// A step that goes on long after a call was answered waited for some other call.
	filled := 1 - max(p.early, 0)/(p.length-p.gap+1)
	return density * filled * filled
}

// promptStart is the density of the gap, in milliseconds, for a call that is sent at once.
// A busy scheduler can hold a call up, but nothing makes it early.
func promptStart(gap, spread float64) float64 {
	return 0.86*normal(gap, spread) + 0.12*lateBy(gap, 1+2*spread, spread) + 0.02*lateBy(gap, 15+4*spread, spread)
}

// openStart is the density of the start gap for a call in unexplained time. It allows for the work that comes before
// the call: decoding, admission, or another call's answer.
func (s *slot) openStart(gap float64, c *call, spread float64) float64 {
	if c.Op == record.OpRead && !s.request.updates() && s.start <= trueStart(s.request.handler) {
		return promptStart(gap, spread)
	}
	return 0.3*normal(gap, spread) + 0.4*lateBy(gap, 2+2*spread, spread) + 0.3*lateBy(gap, 12+4*spread, spread)
}

func normal(x, sigma float64) float64 {
	return math.Exp(-x*x/(2*sigma*sigma)) / (sigma * math.Sqrt(2*math.Pi))
}

// lateBy is the density of a delay. It falls slowly for a late start, by the given mean, and quickly for an early one,
// which only an error of measurement explains.
func lateBy(x, mean, spread float64) float64 {
	if x < 0 {
		return math.Exp(2*x/spread) / (mean + spread/2)
	}
	return math.Exp(-x/mean) / (mean + spread/2)
}

// endFit is 1 for a call that ends just before its slot. It is no evidence beyond that,
// because after a stall everything ends at once.
func (s *slot) endFit(c *call, p placement, lateness lateness) float64 {
	slack := 1 + 3*p.spread
	// No answer arrives before it is sent, which often tells two rivals apart.
	inTime := max(0.5*math.Erfc(-(p.early-0.1)/(1.4*p.spread)), 0.01)
	gaveUp := s.outcome == record.Failed || c.failed()
	if gaveUp {
		inTime = 1
	}
	if p.early >= -slack {
		return inTime * s.earlyEndFit(c, max(p.early, 0), lateness)
	}
	endsRequest := s.end >= s.request.handler.End-10*ms || s.outcome == record.Failed
	if endsRequest && (gaveUp || c.Op == record.OpRead) {
		// etcd may finish a call after its client has given up.
		return 0.01 + inTime*math.Exp((p.early+slack)/5)
	}
	return inTime * math.Exp((p.early+slack)/p.spread)
}

// earlyEndFit weighs a call that ends well before its slot does. That is less of an objection while the processes are
// overloaded.
func (s *slot) earlyEndFit(c *call, early float64, lateness lateness) float64 {
	mayGoOn := s.kind == openSlot && s.request.op != record.OpCreate || s.isList()
	if !mayGoOn {
		return math.Exp(-early/30) + 0.01 + 0.3*max(lateness.start/2, lateness.end)
	}
	// More calls may follow, or a large answer may be slow to decode.
	floor := 0.2
	if s.request.op == record.OpRead || s.request.updates() && c.put() {
		floor = 0.02
	}
	return math.Exp(-early/40) + max(floor, 0.3*max(lateness.start, lateness.end))
}

func (c *call) failed() bool { return c.outcome == record.Failed }

func (c *call) put() bool { return c.outcome == record.Put }

func (s *slot) outcomeFit(c *call) float64 {
	put, noPut := c.put(), c.outcome == record.NoPut
	answered := s.kind == txnSlot && s.outcome != record.Failed
	switch {
	case put && s.request.status == http.StatusConflict:
		return unlikely
	case noPut && s.request.status == http.StatusOK && s.request.op == record.OpUpdate:
		// The first transaction may have failed on a stale cached object, and a second one succeeded.
		return 0.1
	case s.outcome == record.Failed && !c.failed():
		return 0.02
	case s.outcome == record.Conflicted && put, answered && c.failed():
		return unlikely
	case s.request.op == record.OpCreate && noPut:
		return 0.1
	}
	return 1
}

// keylessFit lowers the weight of a transaction with no key, where no step says that the request made one. After a
// stall, the quick requests of other clients start their transactions at the same instants.
func (s *slot) keylessFit(c *call) float64 {
	switch {
	case s.kind != openSlot || c.failed():
		return 1
	case s.request.op == record.OpDelete && c.put() && !strings.HasPrefix(s.request.own[0].name, "/pods/"):
		return 0.03 // only a pod, or an object with finalizers, is updated as it is deleted
	}
	return 0.25
}

// rate is how often, per millisecond, calls like calls[i] are made for no request in the logs.
func rate(calls []*call, i int) float64 {
	const neighbours = 4
	own := calls[i]
	alike, length := 0, int64(0)
	for _, step := range [...]int{-1, 1} {
		// A side with too few calls nearby is measured over the whole of record.Reach.
		side := record.Reach
		for n, j := 1, i+step; n <= neighbours && j >= 0 && j < len(calls); n, j = n+1, j+step {
			apart := abs(calls[j].Start - own.Start)
			if apart > record.Reach {
				break
			}
			if calls[j].Op == own.Op {
				alike++
			}
			if n == neighbours {
				side = apart
			}
		}
		length += side
	}
	perMs := float64(alike) / max(float64(length)/float64(ms), 10)
	// A call of over half a second would have made its request slow enough to be logged.
	unowned := 0.25
	if own.Duration() > 520*ms {
		unowned = 0.1
	}
	return unowned * max(perMs, 1.0/60_000)
}

// revisions returns the resourceVersion that an audited update was based on, and the
// revision that the call compared. Either is empty if the logs do not show it.
func (x *callIndex) revisions(q *request, c *call) (asked, compared string) {
	if q.root.Kind != record.Audit || q.op != record.OpUpdate || c.Op != record.OpUpdate {
		return "", ""
	}
	return x.Field(q.root, record.FieldResourceVersion), x.Field(c.Record, record.FieldModRevision)
}

func (x *callIndex) revisionFit(q *request, c *call) float64 {
	asked, compared := x.revisions(q, c)
	if asked != "" && compared != "" && asked != compared {
		return 0.05
	}
	return 1
}

// typeFit checks a key against an old storage block, which prints only its object's Go type.
func (x *callIndex) typeFit(q *request, c *call) float64 {
	goType := x.Field(q.root, record.FieldType)
	target := apipath.FromKey(c.key)
	if target.Resource == "" || typeFits(goType, target) ||
		target.Resource == "masterleases" && strings.HasSuffix(goType, ".Endpoints") ||
		target.Resource == "ranges" && strings.HasSuffix(goType, ".RangeAllocation") {
		return 1
	}
	return 0
}
