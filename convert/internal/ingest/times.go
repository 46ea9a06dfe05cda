package ingest

import (
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// isUndated reports whether a record is left out because nothing shows its year. Unless the options allow the year to
// be assumed, that is better than a backend filing the spans under a wrong date.
func (logs *Logs) isUndated(r *record.Record) bool {
	if !r.Is(record.NoYear) || logs.assumeYear {
		return false
	}
	_, known := logs.Cluster.YearShift(r)
	return !known
}

func (logs *Logs) countUndated() {
	for _, in := range logs.allSegments() {
		for i := range in.groups {
			if g := &in.groups[i]; logs.isUndated(&g.first) {
				logs.Undated += int(g.count)
			}
		}
	}
}

// ShiftToUTC returns what must be added to the times of a record as it was parsed, for its year and its zone.
func (logs *Logs) ShiftToUTC(r *record.Record) int64 {
	if !r.Is(record.LocalTime | record.NoYear) {
		return 0
	}
	year, _ := logs.Cluster.YearShift(r)
	dated := *r
	dated.Shift(year)
	return year + logs.Cluster.ZoneShift(&dated)
}

// aligned is the [clock] that puts records into UTC, and in order on the apiserver's clock.
func (logs *Logs) aligned(in *segment, r *record.Record) (shift, at int64) {
	if !in.inUTC {
		shift = logs.ShiftToUTC(r)
	}
	process := logs.Process(r)
	return shift, r.Start + shift - process.Skew + process.Moved
}

// asLogged is the [clock] that only gives records their year.
func (logs *Logs) asLogged(_ *segment, r *record.Record) (shift, at int64) {
	shift, _ = logs.Cluster.YearShift(r)
	return shift, r.Start + shift
}

// zonesDiffer reports whether the records on local time are in more than one zone.
func (logs *Logs) zonesDiffer() bool {
	zones := map[int64]bool{}
	for _, in := range logs.segments {
		for i := range in.groups {
			if first := &in.groups[i].first; first.Is(record.LocalTime) {
				year, _ := logs.Cluster.YearShift(first)
				zones[logs.ShiftToUTC(first)-year] = true
			}
		}
	}
	return len(zones) > 1
}

// MoveLocalTimes shifts, by the duration given for each process, its records and events that were logged with no zone,
// and the events of the processes that share its clock. Call it before [Logs.SettleClocks].
func (logs *Logs) MoveLocalTimes(moves map[*record.Process]time.Duration) {
	logs.dropDistantCopies()
	logs.Cluster.Move(moves)
}

// SettleClocks must be called once every process has its time zone and its clock offset, and before any window is made.
func (logs *Logs) SettleClocks() {
	for _, source := range logs.Sources() {
		if process := source.Process; process != nil && max(process.Skew, -process.Skew) > record.Reach/2 {
			logs.dropDistantCopies()
		}
	}
	logs.addWork()
}
