package traffic

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/substring"
	"github.com/retrospan/retrospan/internal/interval"
)

// fast is a duration so short that a log which was filtered for slow requests would hold no request under it.
const fast = 100 * record.Millisecond

// maxName limits the length of a row's client, verb and resource, since a client can choose that text.
const maxName = 128

// A Request is one request to count. Its text is not kept.
type Request struct {
	Row
	// ID is its audit id, or other text that copies of its line share.
	ID     string
	End    logtime.Stamp
	Length int64
	Failed bool
	// LongRunning is set for a watch or a stream. It is open by design, so its duration is not added up.
	LongRunning bool
}

// A Counter counts the requests of one chunk after another. It is not safe for concurrent use.
type Counter struct {
	window interval.Interval
	tables []*Table
	byKey  map[counterKey]*Table

	// table caches the table of the last request, since the next request nearly always belongs to it too.
	table *Table
	// recent caches the cells of the rows that were counted lately, since a look-up in a map would take longer than
	// all the rest.
	recent [1 << 8]recentCell
}

type recentCell struct {
	Row
	table *Table
	cell  *cell
}

type counterKey struct {
	source *record.Source
	tableKey
}

// NewCounter returns a counter whose tables lie wholly inside or outside a window.
func NewCounter(window interval.Interval) *Counter {
	return &Counter{window: window, byKey: map[counterKey]*Table{}}
}

// Wants reports whether a request that ended at this stamp may lie in the counter's window. A stamp with no zone or no
// year always may, since its true time is not known yet.
func (c *Counter) Wants(end logtime.Stamp) bool {
	return end.Quality != logtime.Instant || end.Nanos >= c.window.Start && end.Nanos < c.window.End
}

// Add counts a request. It allocates only for a new table, row or range of lengths.
func (c *Counter) Add(source *record.Source, r *Request) {
	if !c.Wants(r.End) {
		return
	}
	end := r.End.Nanos
	table := c.table
	if table == nil || table.Source != source || table.clock != r.End.Quality ||
		end < table.bounds.Start || end >= table.bounds.End {
		table = c.turnTo(counterKey{source, tableKey{r.End.Quality, c.boundsAround(end)}})
	}
	cell := c.cellFor(table, &r.Row)
	request := sample{id: hash(r.ID), end: end, seen: 1}
	table.reach(request)
	table.requests++
	cell.least.keepLeast(request)
	cell.requests++
	if r.Failed {
		cell.failed++
	}
	if r.LongRunning {
		return
	}
	cell.time += r.Length
	cell.lengths.add(r.Length)
	if r.Length < fast && !r.Failed {
		table.fast++
	}
}

// boundsAround returns the quarter of an hour that holds a time. It is split where an edge of the counter's window
// would fall in any time zone, since the log's zone may not be known yet.
func (c *Counter) boundsAround(t int64) interval.Interval {
	start := t - t%period
	bounds := interval.Interval{Start: start, End: start + period}
	for _, edge := range [...]int64{c.window.Start, c.window.End} {
		if !logtime.Plausible(edge) {
			continue
		}
		cut := start + edge%period
		if cut <= t {
			bounds.Start = max(bounds.Start, cut)
		} else {
			bounds.End = min(bounds.End, cut)
		}
	}
	return bounds
}

func (c *Counter) turnTo(key counterKey) *Table {
	c.table = c.byKey[key]
	if c.table == nil {
		c.table = &Table{Source: key.source, tableKey: key.tableKey, cells: map[Row]*cell{}}
		c.byKey[key] = c.table
		c.tables = append(c.tables, c.table)
	}
	return c.table
}

func (c *Counter) cellFor(table *Table, row *Row) *cell {
	recent := &c.recent[slotOf(row.Client)*61+slotOf(row.Verb)*19+slotOf(row.Resource)]
	if recent.table != table || recent.NamedBy != row.NamedBy ||
		recent.Client != row.Client || recent.Verb != row.Verb || recent.Resource != row.Resource {
		*recent = recentCell{*row, table, table.cellFor(*row)}
	}
	return recent.cell
}

func slotOf(name string) uint8 {
	if name == "" {
		return 0
	}
	return uint8(len(name))*7 + name[len(name)/2]
}

func (t *Table) cellFor(row Row) *cell {
	row = Row{capped(row.Client), capped(row.Verb), capped(row.Resource), row.NamedBy}
	if known := t.cells[row]; known != nil {
		return known
	}
	row.Client, row.Verb, row.Resource = strings.Clone(row.Client), strings.Clone(row.Verb), strings.Clone(row.Resource)
	return t.addRow(row)
}

func capped(text string) string { return text[:min(len(text), maxName)] }

// Take returns the tables that were filled since the last call.
func (c *Counter) Take() []*Table {
	tables := c.tables
	if len(tables) > 0 {
		clear(c.recent[:])
	}
	c.tables, c.table = nil, nil
	clear(c.byKey)
	return tables
}

// hash is the same in every run, as the counts must be. hash/maphash would be seeded anew.
func hash(text string) uint64 {
	const odd = 0x9E3779B97F4A7C15
	sum, last := uint64(len(text)), len(text)-substring.WordLen
	if last < 0 {
		for i := range len(text) {
			sum = sum<<8 | uint64(text[i])
		}
		return sum * odd
	}
	for at := 0; at < last; at += substring.WordLen {
		sum = (sum ^ sum>>32 ^ substring.Word(text, at)) * odd
	}
	return (sum ^ sum>>32 ^ substring.Word(text, last)) * odd
}
