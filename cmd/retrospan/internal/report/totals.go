package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// Totals are the figures that head a summary, and that a gate is set on.
type Totals struct {
	// Start and End bound the slow records. They are zero when there is none.
	Start, End time.Time
	// Requests counts the slow requests, and Failed those of them that failed.
	Requests, Failed int
	// Slow is the wall time in which a slow request was under way, and Stalled
	// that in which a stall was. Both count overlaps once.
	Slow, Stalled time.Duration

	// Each of these is nil when the bundle has none.
	Longest *convert.Stall
	Slowest *convert.Outline
	Lease   *Lease // the slowest renewal of a leader-election lease
}

// A Lease is a slow renewal.
type Lease struct {
	spans.Lease
	// Share is of the renew deadline. It is zero for a heartbeat, which has none.
	Share Share
}

// A Share is a fraction: 1 is the whole.
type Share float64

// String rounds down, so that "100%" is never said of less.
func (s Share) String() string {
	if s > 0 && s < 0.01 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", math.Floor(float64(s)*100+1e-9))
}

func newLease(lease spans.Lease, deadline time.Duration) Lease {
	if !lease.Election {
		return Lease{Lease: lease}
	}
	return Lease{lease, Share(float64(lease.Worst) / float64(deadline))}
}

// Measure adds a bundle up. The deadline is that of leader-election leases.
func Measure(bundle Bundle, deadline time.Duration) Totals {
	return measure(bundle, deadline, func(*convert.Outline) {})
}

// measure also shows each record's outline to visit, which must not keep the
// pointer, so that a summary takes one pass over them.
func measure(bundle Bundle, deadline time.Duration, visit func(*convert.Outline)) Totals {
	var (
		totals           Totals
		slow             union
		outline, slowest convert.Outline
	)
	for outline = range bundle.Outlines() {
		if outline.Kind == spans.KindStall {
			break // the records are over
		}
		visit(&outline)
		if totals.Start.IsZero() {
			totals.Start = outline.Start
		}
		if outline.End.After(totals.End) {
			totals.End = outline.End
		}
		if !outline.Request {
			continue
		}
		totals.Requests++
		if outline.Failed {
			totals.Failed++
		}
		slow.add(outline.Start, outline.End)
		if totals.Slowest == nil || length(&outline) > length(&slowest) {
			slowest, totals.Slowest = outline, &slowest
		}
	}
	totals.Slow = slow.total

	var stalled union
	for _, stall := range byStart(bundle.Stalls) {
		stalled.add(stall.Start, stall.End)
		for _, lease := range stall.Leases {
			if lease.Election && (totals.Lease == nil || lease.Worst > totals.Lease.Worst) {
				totals.Lease = new(newLease(lease, deadline))
			}
		}
	}
	totals.Stalled = stalled.total
	if len(bundle.Stalls) > 0 {
		totals.Longest = &bundle.Stalls[0]
	}
	return totals
}

func length(outline *convert.Outline) time.Duration { return outline.End.Sub(outline.Start) }

func byStart(stalls []convert.Stall) []*convert.Stall {
	sorted := make([]*convert.Stall, len(stalls))
	for i := range stalls {
		sorted[i] = &stalls[i]
	}
	slices.SortFunc(sorted, func(a, b *convert.Stall) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Trace, b.Trace))
	})
	return sorted
}

// A union measures the time that intervals cover. They must come in order of start.
type union struct {
	total time.Duration
	end   time.Time
}

func (u *union) add(start, end time.Time) {
	if start.Before(u.end) {
		start = u.end
	}
	if end.After(start) {
		u.total += end.Sub(start)
		u.end = end
	}
}
