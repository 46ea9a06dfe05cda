package live

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/tree"
)

// A diagnosis takes the trees that a stream has closed, and hands on their traces once they have their causes.
type diagnosis struct {
	*joiner
	// diagnoser is nil until the first window, because it needs to know which logs there are.
	diagnoser *diagnose.Diagnoser
	// windows are kept after their traces have gone out, so that stalls and later traces can link to them.
	windows []*closedWindow
	next    evidence.Ref
	// unfinished has the fact for each piece of background work that has not ended. Each window updates the fact.
	unfinished map[ingest.Position]*evidence.Fact
	// waiting holds finished diagnoses that link to requests whose traces have not been output yet.
	waiting []settledDiagnosis
}

// A closedWindow holds the trees of records that one call of [joiner.step] closed.
type closedWindow struct {
	*tree.Builder
	first evidence.Ref
	// findings has one entry for each root.
	findings  []diagnose.Finding
	undecided int
	// positions has one entry for each record, by its id.
	positions []ingest.Position
	frontier  int64
}

// keptRecords limits the records that stay in memory for the traces of open stalls. A stall with more shows only its
// later requests.
const keptRecords = 1 << 16

// firstForeseen starts the negative Refs that stand for roots which are still open. Such a root's Ref is
// firstForeseen minus its position.
const firstForeseen = evidence.NoRef - 1

func newDiagnosis(joiner *joiner) *diagnosis {
	return &diagnosis{joiner: joiner, unfinished: map[ingest.Position]*evidence.Fact{}}
}

func (d *diagnosis) newDiagnoser() *diagnose.Diagnoser {
	return diagnose.New(d.logs.Cluster, diagnose.Options{
		Pace: diagnose.Live, Given: d.stream.options.Given(d.logs.Logs),
	})
}

// add passes the trees and events that one step closed to the diagnoser. The forest's Roots must be the closed ones.
func (d *diagnosis) add(window ingest.LiveWindow, forest *join.Forest, closing closing) {
	if d.diagnoser == nil {
		d.diagnoser = d.newDiagnoser()
	}
	batch := evidence.Extract(forest, closing.roots, closing.events, d.next, nil)
	batch.Facts = slices.DeleteFunc(batch.Facts, func(fact *evidence.Fact) bool {
		if fact.Ref == evidence.NoRef {
			return false
		}
		return d.finishWork(window.Positions[forest.Roots[fact.Ref-d.next].ID], fact)
	})
	for _, work := range closing.unfinished {
		fact, position := evidence.NewFact(window.Table, work), window.Positions[work.ID]
		if d.unfinished[position] == nil {
			d.unfinished[position] = new(evidence.Fact)
			batch.Facts = append(batch.Facts, d.unfinished[position])
		}
		*d.unfinished[position] = fact
	}
	d.diagnoser.Add(batch)
	d.foresee(window, forest, closing)
	if len(forest.Roots) == 0 {
		return
	}

	closed := &closedWindow{
		first: d.next, findings: make([]diagnose.Finding, len(forest.Roots)), undecided: len(batch.Waits),
		positions: window.Positions, frontier: d.frontier,
	}
	closed.Builder = tree.NewBuilder(forest, closed.findings)
	closed.Elsewhere = func(root *record.Record) (*tree.Builder, *record.Record) {
		return d.find(closed.positions[root.ID])
	}
	d.windows, d.next = append(d.windows, closed), d.next+evidence.Ref(len(forest.Roots))
	d.decideStrays(closed, closing)
	if closed.undecided == 0 {
		d.sendWindow(closed)
	}
}

// foresee shows the diagnoser the trees and events that are still open, as evidence for the closed ones. Open roots
// have no Ref yet, so each gets one made from its position.
func (d *diagnosis) foresee(window ingest.LiveWindow, forest *join.Forest, closing closing) {
	batch := evidence.Extract(forest, nil, closing.foreseenEvents, 0, nil)
	for i, root := range closing.foreseen {
		ref := firstForeseen - evidence.Ref(window.Positions[root.ID])
		batch.Append(evidence.Extract(forest, closing.foreseen[i:i+1], nil, ref, nil))
	}
	d.diagnoser.Foresee(batch)
}

// isBusy reports whether the diagnosis has yet to give some request its cause, or to close a stall.
func (d *diagnosis) isBusy() bool {
	isUndecided := func(w *closedWindow) bool { return w.undecided > 0 }
	return d.diagnoser != nil && (slices.ContainsFunc(d.windows, isUndecided) || d.diagnoser.OpenSince() < d.frontier)
}

// finishWork updates the fact that the diagnoser holds for unfinished background work, now that the work has ended. It
// reports whether there was such a fact.
func (d *diagnosis) finishWork(position ingest.Position, fact *evidence.Fact) bool {
	earlier := d.unfinished[position]
	if earlier != nil {
		*earlier = *fact
		delete(d.unfinished, position)
	}
	return earlier != nil
}

// decideStrays diagnoses the trees whose time is far from the stream's. They get a diagnoser of their own, so that they
// join none of the stream's stalls.
func (d *diagnosis) decideStrays(closed *closedWindow, closing closing) {
	if len(closing.strays) == 0 {
		return
	}
	apart := d.newDiagnoser()
	apart.Add(evidence.Extract(closed.Forest, closing.strays, nil, evidence.Ref(len(closing.roots)), nil))
	findings, _ := apart.Finish()
	for _, found := range findings {
		closed.findings[found.Ref] = found.Finding
	}
}

func (d *diagnosis) advance(frontier int64) {
	if d.diagnoser == nil || frontier <= beforeLogs/2 {
		return
	}
	findings := d.diagnoser.Advance(frontier)
	d.send(findings, d.diagnoser.Take())
	needed := min(frontier, d.diagnoser.OpenSince())
	for _, settled := range d.waiting {
		for _, stall := range settled.stalls {
			needed = min(needed, stall.Start.UnixNano())
		}
	}
	d.forget(needed - record.Reach)
}

// forget drops the windows that were closed before an instant, and the oldest of too many.
func (d *diagnosis) forget(before int64) {
	records := 0
	for _, w := range d.windows {
		records += len(w.Records)
	}
	d.windows = slices.DeleteFunc(d.windows, func(w *closedWindow) bool {
		isOld := w.frontier < before || records > keptRecords
		records -= len(w.Records)
		return isOld && w.undecided == 0
	})
}

func (d *diagnosis) finish() {
	if d.diagnoser != nil {
		d.diagnoser.Foresee(evidence.Batch{})
		d.send(d.diagnoser.Finish())
	}
}
