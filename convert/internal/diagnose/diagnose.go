// Package diagnose finds the conditions that a control plane was in, and the stalls that they caused.
// All its times are on the apiserver's clock. It moves through time a slice at a time:
//
//  1. Package evidence gives the facts of the slice and of the minutes around it.
//  2. The table in causes.go folds facts into episodes of a cause in one place (fold.go).
//     Episodes that follow each other closely are one condition (condition.go).
//  3. Each wait is weighed against the episodes on its own path (weigh.go).
//  4. The waits of one condition become its stalls. The others are chained by time and node (stall.go).
//  5. Timeouts, lost leaders and the like become events, each tied to its stall (events.go).
package diagnose

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Pace says how much log time a [Diagnoser] reads ahead before it decides on causes.
type Pace struct {
	// Slice is how much time is decided at once, and LookAhead how far past it the facts must be known.
	Slice, LookAhead int64
	// Linger is how long a stall that has ended stays open for waits that end later.
	Linger int64
	// Longest is the length at which a stall is closed although it goes on. With 0, none is.
	Longest int64
}

var (
	// Stored is the pace for logs that are complete. A peer's failure may be logged most of a minute late.
	Stored = Pace{Slice: 300 * record.Second, LookAhead: 60 * record.Second, Linger: evidence.LookBack}
	// Live is the pace for logs that someone is waiting for.
	Live = Pace{
		Slice: 2 * record.Second, LookAhead: 2 * record.Second, Linger: 3 * record.Second, Longest: 300 * record.Second,
	}
)

// Options adjusts a [Diagnoser].
type Options struct {
	Pace Pace
	// Given says which logs the bundle has, so that advice does not ask the user to add them.
	Given advice.Given
	// IsExcerpt is set if the input fits in a bug report, and IsFewLines if it is so short that each line was picked.
	IsExcerpt, IsFewLines bool
	// Keep is the user's filter for results that have no request, by process and time. It may be nil. It changes no
	// cause, since causes are found from all the evidence.
	Keep func(process *spans.Process, during interval.Interval) bool
	// File stores the stalls and conditions that have ended. If it is nil, they stay in memory.
	File *spill.File
}

// A Diagnoser diagnoses batches as they come. Its result does not depend on where one ends and the next begins.
type Diagnoser struct {
	model   *cluster.Model
	options Options
	// planes are the control planes, in the order in which they appeared.
	planes   []*controlPlane
	byNumber map[int]*controlPlane
	findings []RootFinding
	lastID   StallID
	packer   *Packer
	// isLive is set once [Diagnoser.Foresee] has been called.
	isLive bool

	// The remaining fields are buffers that are reused for each slice of time, or for each stall that ends.
	frame   evidence.Timeframe
	turns   [turnCount][]verdict
	details details
	spare   []*openStall
}

// A Diagnosis holds the stalls, conditions and events that are final.
type Diagnosis struct {
	// Stalls are longest first. Conditions and Events are in order of time.
	Stalls     []*PackedStall
	Conditions []*PackedCondition
	Events     []*Event
	// Advice is about the whole bundle.
	Advice []spans.Advice
	// Packer unpacks the stalls and conditions.
	Packer *Packer
}

// New returns a diagnoser of the processes in a model.
func New(model *cluster.Model, options Options) *Diagnoser {
	if options.Keep == nil {
		options.Keep = func(*spans.Process, interval.Interval) bool { return true }
	}
	packer := newPacker(model, options)
	return &Diagnoser{model: model, options: options, packer: packer, byNumber: map[int]*controlPlane{}}
}

// Add queues a batch, which the caller must not use again. Items for a time already decided go with the next slice.
func (d *Diagnoser) Add(batch evidence.Batch) {
	for _, wait := range batch.Waits {
		if wait.Waiter.Part == record.ApplicationStore {
			d.findings = append(d.findings, RootFinding{wait.Ref, newFinding(wait.Family, wait.Confidence, 0)})
		}
	}
	d.distribute(batch, func(p *controlPlane, own evidence.Batch) {
		p.waits.ahead = evidence.Merge(p.waits.ahead, own.Waits)
		p.work.ahead = evidence.Merge(p.work.ahead, own.Work)
		p.facts.ahead = evidence.Merge(p.facts.ahead, own.Facts)
	})
}

// Foresee takes the records of a stream that may still change, replacing those of the last call. They serve as
// evidence, and keep the stalls that they overlap open, but get no finding until they are passed to [Diagnoser.Add].
func (d *Diagnoser) Foresee(batch evidence.Batch) {
	d.isLive = true
	for _, p := range d.planes {
		p.foreseen = evidence.Batch{}
	}
	d.distribute(batch, func(p *controlPlane, own evidence.Batch) { p.foreseen.Append(own) })
}

// distribute passes each item of a batch to the control plane whose process logged it.
func (d *Diagnoser) distribute(batch evidence.Batch, add func(*controlPlane, evidence.Batch)) {
	// The facts of lines that have no date come in no order.
	evidence.Sort(batch.Facts)
	for p, waits := range byPlane(d, batch.Waits, func(w *evidence.Wait) *record.Process { return w.Waiter }) {
		add(p, evidence.Batch{Waits: waits})
	}
	for p, work := range byPlane(d, batch.Work, (*evidence.Work).Process) {
		add(p, evidence.Batch{Work: work})
	}
	for p, facts := range byPlane(d, batch.Facts, (*evidence.Fact).Process) {
		add(p, evidence.Batch{Facts: facts})
	}
}

// byPlane cuts a list into stretches of neighbouring items that belong to one control plane.
func byPlane[T any](d *Diagnoser, items []T, processOf func(T) *record.Process) iter.Seq2[*controlPlane, []T] {
	return func(yield func(*controlPlane, []T) bool) {
		for len(items) > 0 {
			p, count := d.planeOf(processOf(items[0])), 1
			for count < len(items) && d.planeOf(processOf(items[count])) == p {
				count++
			}
			if p != nil && !yield(p, items[:count:count]) {
				return
			}
			items = items[count:]
		}
	}
}

// planeOf returns nil for an application's own etcd, since no apiserver waits for that.
func (d *Diagnoser) planeOf(process *record.Process) *controlPlane {
	if process.Part == record.ApplicationStore {
		return nil
	}
	p := d.byNumber[process.Cluster]
	if p == nil {
		p = newControlPlane(d, process)
		d.planes, d.byNumber[process.Cluster] = append(d.planes, p), p
	}
	return p
}

// Advance decides as much as it can, given that everything that starts before an instant has been added.
// It returns the findings of the roots that it decided. Background work has none.
func (d *Diagnoser) Advance(until int64) []RootFinding {
	for _, p := range d.planes {
		p.advance(until)
	}
	findings := d.findings
	d.findings = nil
	return findings
}

// OpenSince returns the start of the earliest stall that has not been settled, or math.MaxInt64.
func (d *Diagnoser) OpenSince() int64 {
	since := int64(math.MaxInt64)
	for _, p := range d.planes {
		for _, stall := range p.stalls {
			since = min(since, stall.Start)
		}
	}
	return since
}

// Finish diagnoses the remaining time. It returns the last findings, and everything that [Diagnoser.Take] has not
// returned.
func (d *Diagnoser) Finish() ([]RootFinding, *Diagnosis) {
	findings := d.Advance(math.MaxInt64)
	for _, p := range d.planes {
		p.publishSign()
	}
	diagnosis := d.Take()
	for _, p := range d.planes {
		diagnosis.Advice = append(diagnosis.Advice, p.advise(diagnosis)...)
	}
	return findings, diagnosis
}

// Take returns what has ended since it was last called, and forgets it. A condition that goes on is returned in parts.
func (d *Diagnoser) Take() *Diagnosis {
	all := &Diagnosis{Packer: d.packer}
	for _, p := range d.planes {
		p.take(all)
	}
	slices.SortStableFunc(all.Stalls, func(a, b *PackedStall) int {
		return cmp.Or(cmp.Compare(b.during.Length(), a.during.Length()), cmp.Compare(a.during.Start, b.during.Start))
	})
	slices.SortStableFunc(all.Conditions, func(a, b *PackedCondition) int {
		return cmp.Compare(a.during.Start, b.during.Start)
	})
	slices.SortStableFunc(all.Events, func(a, b *Event) int { return a.Time.Compare(b.Time) })
	for i, condition := range all.Conditions {
		for _, stall := range condition.stalls {
			stall.Condition, stall.Cause, stall.Planned = i, condition.Cause, condition.Planned
		}
		condition.stalls = nil
	}
	index := all.StallIndex()
	for _, event := range all.Events {
		event.Stall = index(event.stall)
		if event.Stall != spans.NoStall {
			all.Stalls[event.Stall].Cost = append(all.Stalls[event.Stall].Cost, event)
		}
	}
	for _, stall := range all.Stalls {
		stall.Cost = withoutLeadersExits(stall.Cost)
	}
	return all
}

// withoutLeadersExits leaves out the exit that follows each lost lease, since the two are one cost.
func withoutLeadersExits(cost []*Event) []*Event {
	return slices.DeleteFunc(slices.Clone(cost), func(exit *Event) bool {
		return exit.Kind == spans.EventRestart && slices.ContainsFunc(cost, func(loss *Event) bool {
			return loss.Kind == spans.EventLeaderLost && loss.Process == exit.Process && loss.Time.Equal(exit.Time)
		})
	})
}

// StallIndex returns a function that maps an id to its index in Stalls, or to [spans.NoStall]. Not every id is there,
// since a group of waits gets its id before it is known to be long enough for a stall.
func (d *Diagnosis) StallIndex() func(StallID) int {
	indexes := make(map[StallID]int32, len(d.Stalls))
	for i, stall := range d.Stalls {
		indexes[stall.id] = int32(i)
	}
	return func(id StallID) int {
		if index, found := indexes[id]; found {
			return int(index)
		}
		return spans.NoStall
	}
}
