package record

import "github.com/retrospan/retrospan/internal/interval"

// All correction of clock skew is here. Joining measures a process's Skew. Stalls and reports are then always on the
// apiserver's clock, by the Aligned methods. Spans keep their logged times, unless the user asks to have them moved.

// Aligned returns a stretch of the process's own time on the apiserver's clock.
func (p *Process) Aligned(own interval.Interval) interval.Interval { return own.Shifted(-p.Skew) }

// AlignedAsLogged is [Process.Aligned] for times taken straight from the log, to which Moved has not been added.
func (p *Process) AlignedAsLogged(logged interval.Interval) interval.Interval {
	return p.Aligned(logged.Shifted(p.Moved))
}

// Aligned returns a record's times on the apiserver's clock.
func (t *Table) Aligned(r *Record) interval.Interval { return t.Process(r).Aligned(r.Interval) }

// AlignedItem returns the times of one of a record's items on the apiserver's clock.
func (t *Table) AlignedItem(r *Record, item *Item) interval.Interval {
	return t.Process(r).Aligned(item.Interval)
}

// PlanMoves turns the skew of each process into a correction, which [Table.ApplyMoves] then makes in each window.
func (t *Table) PlanMoves() {
	for _, source := range t.Sources() {
		if process := source.Process; process != nil && process.Skew != 0 {
			process.Moved, process.Skew = -process.Skew, 0
		}
	}
}

// ApplyMoves moves the records and events of a joined window onto the apiserver's clock.
func (t *Table) ApplyMoves() {
	for _, records := range [...][]*Record{t.Records, t.Events} {
		for _, r := range records {
			t.Shift(r, t.Process(r).Moved)
		}
	}
}
