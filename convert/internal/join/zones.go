package join

import (
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// zonesFromClocks corrects the logs that show no zone and are a whole zone from their partner.
func zonesFromClocks(records []*record.Record, clocks []Clock) (zones []Zone) {
	for _, clock := range clocks {
		offset, whole := logtime.Zone(time.Duration(clock.Offset), time.Minute)
		zone := Zone{Process: clock.APIServer, By: -offset, Witness: clock.Member.String(), Pairs: clock.Pairs}
		if !clock.APIServer.ZoneAssumed {
			zone = Zone{Process: clock.Member, By: offset, Witness: clock.APIServer.String(), Pairs: clock.Pairs}
		}
		if !whole || !zone.Process.ZoneAssumed || offset == 0 && clock.Member.ZoneAssumed && clock.APIServer.ZoneAssumed {
			continue
		}
		if zone.Process.ZoneAssumed = false; offset != 0 {
			zones = append(zones, zone)
		}
	}
	applyZones(records, zones)
	return zones
}

// zonesFromAudit corrects the zone of blocks by their audit events, whose times are in UTC.
func zonesFromAudit(records []*record.Record) (zones []Zone) {
	events := slices.DeleteFunc(slices.Clone(records), func(r *record.Record) bool { return r.Kind != record.Audit })
	index := byAuditID(events)
	zoneless := func(r *record.Record) bool {
		return r.Kind == record.Block && r.Is(record.LocalTime) && r.Process().ZoneAssumed
	}
	for _, blocks := range record.ByProcess(records, zoneless) {
		votes := map[time.Duration]int{}
		zone := Zone{Process: blocks[0].Process(), Witness: "the audit log"}
		for _, block := range blocks {
			if same := index[block.AuditID]; len(same) == 1 {
				if offset, ok := logtime.Zone(time.Duration(block.End-same[0].End), 5*time.Second); ok {
					if votes[offset]++; votes[offset] > zone.Pairs {
						zone.By, zone.Pairs = offset, votes[offset]
					}
				}
			}
		}
		if zone.Pairs > 0 {
			zone.Process.ZoneAssumed = false
		}
		if zone.By != 0 {
			zones = append(zones, zone)
		}
	}
	applyZones(records, zones)
	return zones
}

func applyZones(records []*record.Record, zones []Zone) {
	if len(zones) == 0 {
		return
	}
	by := map[*record.Process]int64{}
	for _, zone := range zones {
		by[zone.Process], zone.Process.ZoneAssumed = int64(zone.By), false
	}
	for _, r := range records {
		if r.Is(record.LocalTime) {
			r.Shift(-by[r.Process()])
		}
	}
	record.Sort(records)
}
