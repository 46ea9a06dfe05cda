package convert

import (
	"maps"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/totals"
	"github.com/retrospan/retrospan/convert/internal/traffic"
	"github.com/retrospan/retrospan/convert/internal/windows"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// Totals adds up the traces of the records that the filter kept. Unless [Options.Totals] was set, the first call
// goes through them all. The lists in it must not be changed.
func (r *Result) Totals() spans.Totals { return r.totals().Totals }

// Slowest returns the longest request that the filter kept, if there is any. It costs what [Result.Totals] does.
func (r *Result) Slowest() (_ Ref, found bool) {
	return Ref(r.totals().slowest), r.totals().slowest != evidence.NoRef
}

type finishedTotals struct {
	spans.Totals
	slowest evidence.Ref
}

// addUp finishes the sum that was made while reading. If none was, it adds up the archived windows now.
func (r *Result) addUp(sum *totals.Sum) finishedTotals {
	if sum == nil {
		sum = totals.NewSum(r.counted)
		sumOf := func(w *windows.Window) *totals.Sum { return r.sumOf(w.Stored, w.Forest) }
		for next := range windows.Each(r.archive, r.archive.All, sumOf) {
			sum.Add(next)
		}
	}
	return finishedTotals{sum.Totals(), sum.Slowest}
}

func (r *Result) sumOf(stored *windows.Stored, forest *join.Forest) *totals.Sum {
	return totals.OfWindow(forest, stored.Starts.Start, stored.KeptOf(forest), r.counted)
}

// countWindow returns the period in which fast requests are counted, or nil if the filter rules out counting them. They
// are counted as they are read, without their object or exact length, so those filters cannot apply. Nor can a period
// that is known only after reading.
func (o *Options) countWindow() *interval.Interval {
	filter := &o.Filter
	if !o.CountRequests || filter.MinDuration > 0 || len(filter.Objects) > 0 || filter.Window != nil {
		return nil
	}
	return new(filter.window())
}

// sumCounts adds up the counted requests that the filter keeps, once joining has corrected any zones.
func (o *Options) sumCounts(counts *traffic.Counts) *traffic.Totals {
	window, filter := o.countWindow(), &o.Filter
	if window == nil {
		return new(traffic.Totals)
	}
	sum := counts.Sum(*window, func(process *record.Process) bool {
		byService := len(filter.Services) == 0 || slices.Contains(filter.Services, process.Service)
		return byService && filter.KeepsNode(process.Node)
	})
	maps.DeleteFunc(sum.Rows, func(row traffic.Row, _ traffic.Total) bool {
		return row.Client == "" || !filter.keepsSubject(subject{client: row.Client})
	})
	return sum
}
