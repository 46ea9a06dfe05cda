// Package traffic counts every request of request logs and audit logs, fast ones too, without keeping any.
//
//  1. A [Counter] adds the requests of a chunk to tables: one for each quarter of an hour, with a row for
//     each client, verb and resource.
//  2. [Counts] merges the tables of each log, up to its limits.
//  3. [Counts.Sum] adds up the tables, once their zones are known. Tables that hold the same requests, such as
//     those of an apiserver's two logs or of two copies of one, count once.
package traffic

import (
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// period is the longest time of one table. Zones differ by whole periods, so two logs of
// the same requests are cut into the same tables, whatever their clocks show.
const period = int64(logtime.ZoneStep)

// A Row is what requests are counted by.
type Row struct {
	Client, Verb, Resource string
	// NamedBy is the field that gave the client's name. [Counts.Sum] drops it.
	NamedBy record.FieldName
}

// A Table is the counts of the requests that ended in one period, or in one part of it.
type Table struct {
	Source *record.Source
	tableKey
	// first and last are the requests that ended first and last.
	first, last sample
	cells       map[Row]*cell
	// rows has the keys of cells, in the order of the log.
	rows []Row
	// requests counts all requests. fast counts the quick, successful ones, which show that the log was not filtered.
	requests, fast int
}

type tableKey struct {
	clock logtime.Quality
	// bounds includes its start, and not its end.
	bounds interval.Interval
}

// A cell is one row's counts.
type cell struct {
	requests, failed int
	time             int64
	lengths          histogram
	// least is the request with the smallest id hash. Another table of the same requests picks the same one, which is
	// how copies are recognised.
	least sample
}

// A sample is one request, kept to recognise another log or table that holds the same requests.
type sample struct {
	id  uint64
	end int64
	// seen is how often the log holds the request.
	seen int
}

func (s *sample) keepLeast(other sample) {
	switch {
	case other.id == s.id && other.end == s.end:
		s.seen += other.seen
	case s.seen == 0 || other.id < s.id:
		*s = other
	}
}

// merge adds another cell, dividing its counts by the number of copies that its log had of each request.
func (c *cell) merge(other *cell, copies int) {
	c.requests += other.requests / copies
	c.failed += other.failed / copies
	c.time += other.time / int64(copies)
	c.lengths.merge(&other.lengths, copies)
	c.least.keepLeast(other.least)
}

func (t *Table) addRow(row Row) *cell {
	added := new(cell)
	t.cells[row] = added
	t.rows = append(t.rows, row)
	return added
}

// reach makes a request the table's first or last, if it ended earlier or later than all others.
func (t *Table) reach(request sample) {
	switch {
	case t.first.seen == 0 || request.end < t.first.end:
		t.first = request
	case request.end == t.first.end && request.id == t.first.id:
		t.first.seen += request.seen
	}
	switch {
	case t.last.seen == 0 || request.end > t.last.end:
		t.last = request
	case request.end == t.last.end && request.id == t.last.id:
		t.last.seen += request.seen
	}
}

// copies is how often one file repeats all the requests of the table, as when a log was appended to itself.
func (t *Table) copies() int {
	copies := min(t.first.seen, t.last.seen)
	for _, c := range t.cells {
		copies = min(copies, c.least.seen)
	}
	return copies
}
