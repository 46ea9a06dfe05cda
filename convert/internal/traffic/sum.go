package traffic

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A Total is the counts of one row. Its times are nanoseconds.
type Total struct {
	Requests, Failed  int
	Time, Median, P99 int64
}

// Totals are the counts of a bundle.
type Totals struct {
	Rows map[Row]Total
	// Length is the time that the counted logs cover.
	Length int64
	// covered has that time for all logs, and byNode for those of each node. Both are sorted.
	covered []interval.Interval
	byNode  map[string][]interval.Interval
}

// Sum adds up the requests that ended in the window and were served by a process that keep accepts. It leaves out logs
// with no fast request, which were probably filtered and would skew the totals.
func (c *Counts) Sum(window interval.Interval, keep func(*record.Process) bool) *Totals {
	totals := &Totals{Rows: map[Row]Total{}, byNode: map[string][]interval.Interval{}}
	var tables []*utcTable
	for _, log := range c.Logs {
		if log.fast > 0 && keep(log.Source.Process) {
			tables = log.appendInUTC(tables, window)
		}
	}
	sums := map[Row]*cell{}
	for _, group := range sameRequests(tables) {
		addGroup(sums, group, c.nameOf)
	}
	for row, sum := range sums {
		totals.Rows[row] = Total{Requests: sum.requests, Failed: sum.failed, Time: sum.time,
			Median: sum.lengths.quantile(0.5), P99: sum.lengths.quantile(0.99)}
	}
	totals.measure(tables)
	return totals
}

func (log *Log) appendInUTC(tables []*utcTable, window interval.Interval) []*utcTable {
	for _, table := range log.tables {
		end := log.ToUTC(logtime.Stamp{Nanos: table.first.end, Quality: table.clock})
		if end >= window.Start && end < window.End {
			tables = append(tables, &utcTable{Table: table, log: log, toUTC: end - table.first.end})
		}
	}
	return tables
}

// addGroup adds up a group of tables that share requests. It takes each row from the fullest table that has it, since
// an audit policy may leave rows out.
func addGroup(sums map[Row]*cell, group []*utcTable, rename func(Row) Row) {
	takenFrom := map[Row][]*utcTable{}
	for _, table := range group {
		copies := table.copies()
		for _, row := range table.rows {
			if slices.ContainsFunc(takenFrom[row], table.repeats) {
				continue
			}
			takenFrom[row] = append(takenFrom[row], table)
			counts := table.cells[row]
			row = rename(row)
			if sums[row] == nil {
				sums[row] = new(cell)
			}
			sums[row].merge(counts, copies)
		}
	}
}

// measure finds the time that the logs cover: each from its first request to its last.
func (t *Totals) measure(tables []*utcTable) {
	ofLog := map[*Log]interval.Interval{}
	for _, table := range tables {
		own := interval.Interval{Start: table.first.end + table.toUTC, End: table.last.end + table.toUTC}
		if known, seen := ofLog[table.log]; seen {
			own = interval.Hull(own, known)
		}
		ofLog[table.log] = own
	}
	for log, covered := range ofLog {
		node := log.Source.Process.Node
		t.covered, t.byNode[node] = append(t.covered, covered), append(t.byNode[node], covered)
	}
	for node, covered := range t.byNode {
		t.byNode[node] = interval.Union(covered)
	}
	t.covered = interval.Union(t.covered)
	t.Length = interval.Total(t.covered)
}

// Holds reports whether a request that ended on a node is among those counted. The node may be unknown.
func (t *Totals) Holds(row Row, node string, end int64) bool {
	if t.Rows[row].Requests == 0 {
		return false
	}
	if node == "" {
		return reaches(t.covered, end)
	}
	return reaches(t.byNode[node], end) || reaches(t.byNode[""], end)
}

func reaches(sorted []interval.Interval, t int64) bool {
	_, found := slices.BinarySearchFunc(sorted, t, func(covered interval.Interval, t int64) int {
		switch {
		case covered.End+slack < t:
			return -1
		case covered.Start-slack > t:
			return 1
		}
		return 0
	})
	return found
}
