package traffic

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// slack is how far two logs may disagree on when a request ended.
const slack = record.Second

// A utcTable is a table whose time zone and year are known.
type utcTable struct {
	*Table
	log *Log
	// toUTC is what to add to the table's times.
	toUTC int64
	// sameAs links the tables that share requests into a union-find tree. It is nil for the root.
	sameAs *utcTable
}

func (t *utcTable) leader() *utcTable {
	for t.sameAs != nil {
		t.sameAs = cmp.Or(t.sameAs.sameAs, t.sameAs) // path compression, as in a union-find
		t = t.sameAs
	}
	return t
}

// A utcSample is a sample of a table, with its time in UTC.
type utcSample struct {
	id    uint64
	end   int64
	table *utcTable
	// ofNode is set when id stands for the table's apiserver, and not for a request.
	ofNode bool
}

// sameRequests groups the tables that have requests in common. Each group has its fullest table first.
func sameRequests(tables []*utcTable) [][]*utcTable {
	var all []utcSample
	for _, table := range tables {
		all = table.appendSamples(all)
	}
	slices.SortStableFunc(all, func(a, b utcSample) int {
		return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.end, b.end))
	})
	for i := 1; i < len(all); i++ {
		earlier, later := all[i-1].table.leader(), all[i].table.leader()
		if earlier != later && all[i-1].isSame(all[i]) {
			later.sameAs = earlier
		}
	}

	var groups [][]*utcTable
	groupOf := map[*utcTable]int{}
	slices.SortStableFunc(tables, func(a, b *utcTable) int { return cmp.Compare(b.requests, a.requests) })
	for _, table := range tables {
		group, known := groupOf[table.leader()]
		if !known {
			group = len(groups)
			groupOf[table.leader()] = group
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], table)
	}
	return groups
}

func (t *utcTable) appendSamples(all []utcSample) []utcSample {
	see := func(s sample) { all = append(all, utcSample{id: s.id, end: s.end + t.toUTC, table: t}) }
	see(t.first)
	see(t.last)
	for _, row := range t.rows {
		see(t.cells[row].least)
	}
	// Before Kubernetes 1.22 the request log has no audit ids, and only its node ties it to the audit log.
	process := t.Source.Process
	if process.Node != "" {
		all = append(all, utcSample{hash(process.Service + "/" + process.Node), t.bounds.Start + t.toUTC, t, true})
	}
	return all
}

// isSame reports whether two samples from different logs show the same requests. Their times may differ by a whole time
// zone, in case one was assumed wrongly.
func (s utcSample) isSame(later utcSample) bool {
	if s.id != later.id || s.table.log == later.table.log {
		return false
	}
	if s.ofNode {
		return s.end == later.end && s.table.log.Audit != later.table.log.Audit
	}
	apart := s.end%period - later.end%period
	return later.end-s.end <= int64(logtime.MaxZone)+slack && max(apart, -apart) <= slack
}

// repeats reports whether two tables of one group cover much the same time, and so are copies and not rotations.
func (t *utcTable) repeats(other *utcTable) bool {
	a, b := t.timeInPeriod(), other.timeInPeriod()
	shared := min(a.End, b.End) - max(a.Start, b.Start)
	return 2*shared > min(a.Length(), b.Length())
}

func (t *utcTable) timeInPeriod() interval.Interval {
	return interval.Interval{Start: t.first.end%period - slack, End: t.last.end%period + slack}
}
