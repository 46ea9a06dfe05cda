package convert

import (
	"context"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/totals"
	"github.com/retrospan/retrospan/convert/internal/windows"
)

// A reducer takes from each joined window what the diagnosis, the account and the totals need, so that its records can
// leave memory for the result's archive.
type reducer struct {
	*Result
	tally     tally
	diagnoser *diagnose.Diagnoser
	// sum is nil unless the totals are added up while reading.
	sum *totals.Sum
}

type reduction struct {
	stored  *windows.Stored
	batch   evidence.Batch
	records *totals.Records
	sum     *totals.Sum
}

func newReducer(result *Result, logs *ingest.Logs, given advice.Given, addsUp bool) *reducer {
	r := &reducer{Result: result, tally: tally{logs: logs}}
	r.diagnoser = diagnose.New(logs.Cluster, diagnose.Options{
		Pace: diagnose.Stored, Keep: r.filter.keepsHappening(), Given: given, File: r.archive.File,
		IsExcerpt: logs.IsExcerpt(), IsFewLines: logs.IsFewLines(),
	})
	// The facts from lines with no date must come before any others.
	var undated evidence.Batch
	for i := range logs.UndatedEvents {
		undated.Facts = append(undated.Facts, evidence.NewUndatedFact(&logs.UndatedEvents[i]))
	}
	r.diagnoser.Add(undated)
	if addsUp {
		r.sum = totals.NewSum(r.counted)
	}
	return r
}

// reduceAll reduces the windows on every CPU, and diagnoses them in order.
func (r *reducer) reduceAll(ctx context.Context, plan *windows.Plan) *diagnose.Diagnosis {
	for reduced := range windows.Map(ctx, plan, r.reduce) {
		if r.archive.File.Err() != nil {
			return nil
		}
		r.archive.Add(reduced.stored, len(reduced.batch.Waits))
		r.tally.add(&reduced.stored.Header, reduced.records)
		if r.sum != nil {
			r.sum.Add(reduced.sum)
		}
		r.diagnoser.Add(reduced.batch)
		r.archive.AddFindings(r.diagnoser.Advance(reduced.stored.Starts.End))
	}
	findings, diagnosis := r.diagnoser.Finish()
	r.archive.AddFindings(findings)
	r.archive.Finish()
	return diagnosis
}

// reduce takes what is needed from one window, and moves its records to the archive. It is safe for concurrent use.
func (r *reducer) reduce(w *windows.Joined) (reduced reduction) {
	reduced.batch = extract(w.Forest, w.First, &r.filter)
	reduced.records = totals.CountRecords(w.Forest, r.tally.logs.IsDamaged)
	w.Events = nil
	reduced.stored = w.Store(r.archive.File)
	reduced.stored.Selection = r.filter.selectRoots(w.Forest)
	if r.sum != nil {
		reduced.sum = r.sumOf(reduced.stored, w.Forest)
	}
	return reduced
}

// evidenceReach is how far outside --since and --until a request can still be evidence for the cause of one inside.
const evidenceReach = 3600 * record.Second

// extract reduces a window to evidence. Far outside the filter's time, it takes only events and
// background work, which may begin a condition that lasts into that time.
func extract(forest *join.Forest, first evidence.Ref, filter *Filter) evidence.Batch {
	counts := filter.countsForStalls(forest)
	wanted := filter.window()
	isFar := func(root *record.Record) bool {
		return root.Kind != record.Background && !root.Widened(evidenceReach).Touches(wanted)
	}
	var batch evidence.Batch
	for start := 0; start < len(forest.Roots); start++ {
		near := forest.Roots[start:]
		if far := slices.IndexFunc(near, isFar); far >= 0 {
			near = near[:far]
		}
		if len(near) > 0 {
			batch.Append(evidence.Extract(forest, near, nil, first+evidence.Ref(start), counts))
		}
		start += len(near)
	}
	batch.Append(evidence.Extract(forest, nil, forest.Events, 0, nil))
	return batch
}
