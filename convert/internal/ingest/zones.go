package ingest

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// neighbourReach is how near in time a zap line must be to show the zone of blocks
// that no prefix ties it to. Two logs that were merely concatenated are further apart,
// if their zones differ.
const neighbourReach = 10 * time.Minute

// zoneEvidence is what the lines of one place show of its zone.
type zoneEvidence struct {
	stamped      int
	fromStamps   []sighting
	fromZapLines []sighting
	zapLineNear  bool
	// trusted is in order of time, since summer time may begin or end within a log.
	trusted []sighting
}

// A sighting is the zone's offset at a local time.
type sighting struct{ local, offset int64 }

type zones struct{ local bool }

// findZones gathers the evidence of every place.
func findZones(records []*record.Record, writers []*writer, bySource map[*record.Source]*writer) zones {
	byPlace := map[place]*zoneEvidence{}
	for _, w := range writers {
		if byPlace[w.place] == nil {
			byPlace[w.place] = new(zoneEvidence)
		}
		w.zone = byPlace[w.place]
		w.zone.zapLineNear = w.zone.zapLineNear || len(w.zapTimes) > 0 && w.said.Program != ""
		for _, stamp := range w.zapTimes {
			offset := int64(stamp.Offset) * record.Second
			w.zone.fromZapLines = append(w.zone.fromZapLines, sighting{stamp.Nanos + offset, offset})
		}
	}
	byLocal := func(a, b sighting) int { return cmp.Or(cmp.Compare(a.local, b.local), cmp.Compare(a.offset, b.offset)) }
	for _, zone := range byPlace {
		slices.SortFunc(zone.fromZapLines, byLocal)
	}
	var z zones
	for _, r := range records {
		if !r.Is(record.LocalTime) {
			continue
		}
		z.local = true
		zone := bySource[r.Source].zone
		if r.Is(record.Stamped) {
			zone.stamped++
		}
		if r.Is(record.StampFits) {
			zone.fromStamps = append(zone.fromStamps, sighting{r.End, int64(r.Zone) * int64(logtime.ZoneStep)})
		}
		if !zone.zapLineNear && len(zone.fromZapLines) > 0 {
			zone.zapLineNear = time.Duration(nearest(zone.fromZapLines, r.End).local-r.End).Abs() < neighbourReach
		}
	}
	for _, zone := range byPlace {
		// A CI runner's stamp is late by any amount, and so fits a zone now and then.
		if 2*len(zone.fromStamps) > zone.stamped {
			zone.trusted = zone.fromStamps
			slices.SortFunc(zone.trusted, byLocal)
		} else if zone.fromStamps = nil; zone.zapLineNear {
			zone.trusted = zone.fromZapLines
		}
	}
	return z
}

func nearest(sorted []sighting, local int64) sighting {
	at, _ := slices.BinarySearchFunc(sorted, local, func(s sighting, t int64) int { return cmp.Compare(s.local, t) })
	if at == len(sorted) || at > 0 && local-sorted[at-1].local < sorted[at].local-local {
		at--
	}
	return sorted[at]
}

// apply moves local times to UTC, and reports whether any moved.
func (z zones) apply(records []*record.Record, bySource map[*record.Source]*writer, fallback *time.Location) (moved bool) {
	if !z.local {
		return false
	}
	for _, r := range records {
		if !r.Is(record.LocalTime) {
			continue
		}
		var offset int64
		switch zone := bySource[r.Source].zone; {
		case r.Is(record.StampFits) && zone.fromStamps != nil:
			offset = int64(r.Zone) * int64(logtime.ZoneStep)
		case len(zone.trusted) > 0:
			offset = nearest(zone.trusted, r.End).offset
		default:
			r.Process().ZoneAssumed = true
			if fallback != nil {
				t := time.Unix(0, r.Start).UTC()
				offset = r.Start - time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), fallback).UnixNano()
			}
		}
		if offset != 0 {
			r.Shift(-offset)
			moved = true
		}
	}
	return moved
}

// giveYears dates the records whose only clock is syslog's by the bundle's other records.
func (logs *Logs) giveYears() {
	dated := slices.IndexFunc(logs.Records, func(r *record.Record) bool { return !r.Is(record.NoYear) })
	anchor := int64(0)
	if dated >= 0 {
		anchor = logs.Records[dated].Start
	}
	logs.Records = slices.DeleteFunc(logs.Records, func(r *record.Record) bool {
		switch {
		case r.Is(record.NoYear) && dated >= 0:
			r.Shift(logtime.Near(r.End, anchor) - r.End)
		case r.Is(record.NoYear) && r.Kind != record.Mark:
			logs.Undated++
		}
		return r.Is(record.NoYear) && dated < 0
	})
}
