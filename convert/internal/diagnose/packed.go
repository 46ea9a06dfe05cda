package diagnose

import (
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Stall is a [spans.Stall] with references to the traces of its requests and its evidence.
type Stall struct {
	spans.Stall
	// Slow are its requests, slowest first.
	Slow []evidence.Ref
	// Cited has an entry for each line of Evidence.
	Cited []Cited
	// Cost are the events that are tied to it, in order of time.
	Cost []*Event
}

// A Condition is a [spans.Condition] with references to the traces of its evidence.
type Condition struct {
	spans.Condition
	// Cited has an entry for each line of Evidence.
	Cited []Cited
	// LatestPart is shared by all parts of a long condition in live logs. The caller stores in it the link to the last
	// part sent.
	LatestPart *spans.Link
}

// packed is what stays in memory of both a stall and a condition. A large bundle has tens of thousands, and few are
// ever read. So their details are encoded, possibly on disk, and are sorted and put into words only on demand.
type packed struct {
	Cause   spans.Cause
	Planned bool

	// confidence is an index into confidenceCodes.
	confidence uint8
	failures   int32
	during     interval.Interval
	// atFault is set if the fault is known to be in one process or, for a stall, on the node of that process.
	atFault *record.Process
	details spill.Slice[byte]
}

// During is zero for lines that have no date.
func (p *packed) During() interval.Interval { return p.during }

// Start is zero for lines that have no date.
func (p *packed) Start() time.Time { return evidence.Instant(p.during.Start) }

// End is zero for lines that have no date.
func (p *packed) End() time.Time { return evidence.Instant(p.during.End) }

// A PackedStall is a stall without its details. See [Packer.UnpackStall].
type PackedStall struct {
	packed
	Condition int
	// Cost are the events that are tied to it, in order of time.
	Cost []*Event

	id       StallID
	requests int32
	leaders  []spans.Lease
}

// Brief returns what totals need of the stall. Of its lists it has only the leases of leaders, which the caller must
// not change, and the node at fault if there is just one. It has no Reason or Culprit.
func (s *PackedStall) Brief() spans.Stall {
	stall := spans.Stall{
		Start: s.Start(), End: s.End(), Cause: s.Cause, Confidence: confidenceCodes[s.confidence], Planned: s.Planned,
		Condition: s.Condition, Requests: int(s.requests), Failed: int(s.failures), Leases: s.leaders,
	}
	if s.atFault != nil {
		stall.AtFault, stall.Nodes = true, []string{s.atFault.Node}
	}
	return stall
}

// A PackedCondition is a condition without its details. See [Packer.UnpackCondition].
type PackedCondition struct {
	packed
	standing   bool
	latestPart *spans.Link
	stalls     []*PackedStall
	oom        *oomLine
}

// Brief returns the condition without its Reason, Culprit, Evidence and Advice.
func (c *PackedCondition) Brief() spans.Condition {
	condition := spans.Condition{
		Start: c.Start(), End: c.End(), Cause: c.Cause, Confidence: confidenceCodes[c.confidence], Planned: c.Planned,
		Standing: c.standing, Failures: int(c.failures),
	}
	if c.atFault != nil {
		condition.Node, condition.Service = c.atFault.Node, c.atFault.Service
	}
	return condition
}

// details are the part of a stall or a condition that is encoded.
type details struct {
	// lines are the evidence. says is the reason's sentence, whose blanks are filled in from the first line.
	lines []evidence.Fact
	says  string
	// adviseOn is the cause to give advice on, known is what the logs show of it, and missing is the logs to ask for.
	adviseOn spans.Cause
	known    advice.Case
	missing  advice.Missing
	impact
}

// A Packer encodes details, and decodes them again. Once all are encoded, it is safe for concurrent use.
type Packer struct {
	model *cluster.Model
	given advice.Given
	file  *spill.File
	// Encoded details cannot hold a pointer, so they hold its index in these lists.
	processes pointers[record.Process]
	sources   pointers[record.Source]
	// written is what the codec has written so far. Its memory is used again.
	written []byte
}

func newPacker(model *cluster.Model, options Options) *Packer {
	p := &Packer{model: model, given: options.Given, file: options.File}
	p.processes.indexes, p.sources.indexes = map[*record.Process]int64{}, map[*record.Source]int64{}
	return p
}

func (p *Packer) pack(d *details) spill.Slice[byte] {
	p.written = p.written[:0]
	(&codec{Packer: p}).details(d)
	return spill.Put(p.file, p.written)
}

func (p *Packer) unpack(encoded spill.Slice[byte]) (*details, error) {
	bytes, err := encoded.Get()
	if err != nil {
		return nil, err
	}
	d := &details{known: advice.Case{Cluster: p.model}}
	(&codec{Packer: p, source: bytes, text: string(bytes)}).details(d)
	return d, nil
}

// UnpackStall returns the whole stall, which the caller owns. It fails only if the disk does.
func (p *Packer) UnpackStall(packed *PackedStall) (*Stall, error) {
	d, err := p.unpack(packed.details)
	if err != nil {
		return nil, err
	}
	s := &Stall{Stall: packed.Brief(), Cost: packed.Cost}
	d.sort()
	s.Slow = make([]evidence.Ref, len(d.slow))
	for i, request := range d.slow {
		s.Slow[i] = request.ref
	}
	s.Clients, s.Resources, s.Leases = d.clients.values, d.resources.values, d.leases.values
	s.Reason, s.Culprit, s.Candidates = d.reason(), d.known.Culprit, d.known.Candidates
	s.Evidence, s.Cited = d.cite()
	s.Advice = p.given.AskForLogs(d.adviseOn, d.missing, advice.For(d.adviseOn, d.known))
	s.Nodes, s.Waited = nodesOf(d.known.AtFault), nodesOf(d.waiters)
	if s.AtFault = len(s.Nodes) > 0; !s.AtFault {
		s.Nodes = slices.Clone(s.Waited)
	}
	return s, nil
}

// UnpackCondition returns the whole condition, which the caller owns. It fails only if the disk does.
func (p *Packer) UnpackCondition(packed *PackedCondition) (*Condition, error) {
	d, err := p.unpack(packed.details)
	if err != nil {
		return nil, err
	}
	c := &Condition{Condition: packed.Brief(), LatestPart: packed.latestPart}
	c.Reason, c.Culprit, c.Advice = d.reason(), d.known.Culprit, advice.For(d.adviseOn, d.known)
	c.Evidence, c.Cited = d.cite()
	return c, nil
}
