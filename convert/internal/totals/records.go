package totals

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// Records holds the counts and examples that the report on the input needs, for one window or for all.
type Records struct {
	Blocks, EtcdTraces, Companions, AuditEvents, RequestLines, KineRecords int
	Events, Incomplete                                                     int
	// Joined, Ambiguous and Alone count etcd's traces and kine's statements by what became of them.
	Joined, Ambiguous, Alone int

	// FirstIncomplete is the file and line of the first record that was cut. FirstDrift is the file and line of etcd's
	// first warning about a peer's clock, and Drift is the offset that the warning gives.
	FirstIncomplete, FirstDrift, Drift string
	// Processes are those that have records.
	Processes map[*record.Process]bool

	// These are the first few files whose time zone was assumed, listed apart for records and for events.
	recordsInAssumedZone, eventsInAssumedZone []string
}

// namedFiles is how many files the note about an assumed time zone needs: it names two, or one "and others".
const namedFiles = 3

// CountRecords counts a window's events, and the records of its trees that are not reported as damaged.
func CountRecords(forest *join.Forest, isDamaged func(*record.Record) bool) *Records {
	c := &Records{Processes: map[*record.Process]bool{}}
	var last *record.Process
	for _, root := range forest.Roots {
		forest.Walk(root, func(r *record.Record) {
			if process := forest.Process(r); process != last {
				c.Processes[process], last = true, process
			}
			c.recordsInAssumedZone = noteAssumedZone(c.recordsInAssumedZone, forest.Table, r)
			if !isDamaged(r) {
				c.addRecord(forest, r, root)
			}
		})
	}
	for _, event := range forest.Events {
		c.eventsInAssumedZone = noteAssumedZone(c.eventsInAssumedZone, forest.Table, event)
		if !event.Event.IsWork() {
			c.Events++
		}
		if event.Event == record.ClockDrift && c.FirstDrift == "" {
			c.FirstDrift = fileAndLine(forest.Table, event)
			c.Drift = strings.Clone(forest.Field(event, record.FieldClockDrift))
		}
	}
	return c
}

// InAssumedZone returns the first few files whose times are in a zone that was assumed.
func (c *Records) InAssumedZone() []string {
	return addNamedFiles(c.recordsInAssumedZone, c.eventsInAssumedZone...)
}

func fileAndLine(table *record.Table, r *record.Record) string {
	return fmt.Sprintf("%s:%d", table.Source(r).File, r.Line)
}

func noteAssumedZone(files []string, table *record.Table, r *record.Record) []string {
	if !r.Is(record.LocalTime) || !table.Process(r).ZoneAssumed {
		return files
	}
	return addNamedFiles(files, table.Source(r).File)
}

func addNamedFiles(files []string, added ...string) []string {
	for _, file := range added {
		if len(files) < namedFiles && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

func (c *Records) addRecord(forest *join.Forest, r, root *record.Record) {
	if r.Is(record.Incomplete) && r.Kind != record.Background {
		c.Incomplete++
		if c.FirstIncomplete == "" {
			c.FirstIncomplete = fileAndLine(forest.Table, r)
		}
	}
	switch {
	case r.Kind == record.Block:
		c.Blocks++
	case r.Kind == record.Trace:
		c.EtcdTraces++
		c.addCall(forest, root)
	case r.Is(record.RequestLine):
		c.RequestLines++
	case r.Kind == record.Audit:
		c.AuditEvents++
	case r.Kind == record.SQL:
		c.KineRecords++
		c.addCall(forest, root)
	case forest.Process(r).Component == record.Kine:
		c.KineRecords++
	default:
		c.Companions++
	}
}

func (c *Records) addCall(forest *join.Forest, root *record.Record) {
	switch {
	case root.Kind.IsKubernetes():
		c.Joined++
	case forest.IsAmbiguous(root):
		c.Ambiguous++
	default:
		c.Alone++
	}
}

// Add adds the counts of the next window.
func (c *Records) Add(next *Records) {
	c.Blocks += next.Blocks
	c.EtcdTraces += next.EtcdTraces
	c.Companions += next.Companions
	c.AuditEvents += next.AuditEvents
	c.RequestLines += next.RequestLines
	c.KineRecords += next.KineRecords
	c.Events += next.Events
	c.Incomplete += next.Incomplete
	c.Joined += next.Joined
	c.Ambiguous += next.Ambiguous
	c.Alone += next.Alone
	c.FirstIncomplete = cmp.Or(c.FirstIncomplete, next.FirstIncomplete)
	if c.FirstDrift == "" {
		c.FirstDrift, c.Drift = next.FirstDrift, next.Drift
	}
	c.recordsInAssumedZone = addNamedFiles(c.recordsInAssumedZone, next.recordsInAssumedZone...)
	c.eventsInAssumedZone = addNamedFiles(c.eventsInAssumedZone, next.eventsInAssumedZone...)
	if c.Processes == nil {
		c.Processes = map[*record.Process]bool{}
	}
	maps.Copy(c.Processes, next.Processes)
}
