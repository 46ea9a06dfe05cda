package join

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A Zone is the time zone of a log that prints none, as proved by matching its records to another log's.
type Zone struct {
	Process *record.Process
	// By is how far the process's local times must be moved back, and ProvedBy names the log that proved the zone.
	By       time.Duration
	ProvedBy string
	Pairs    int
}

// Moves returns what must be added to the local times of each process that is in another zone.
func Moves(zones []Zone) map[*record.Process]time.Duration {
	moves := map[*record.Process]time.Duration{}
	for _, zone := range zones {
		moves[zone.Process] -= zone.By
	}
	return moves
}

// zonesFromClocks finds the logs that print no time zone, and whose clock offset is that of a time zone. It clears
// ZoneAssumed for each zone that it proves, even UTC. Smaller offsets are trusted first.
func zonesFromClocks(clocks []ClockOffset) (zones []Zone) {
	byOffset := func(a, b ClockOffset) int { return cmp.Compare(abs(a.Offset), abs(b.Offset)) }
	for _, clock := range slices.SortedStableFunc(slices.Values(clocks), byOffset) {
		offset, whole := logtime.Zone(time.Duration(clock.Offset), time.Minute)
		zone := Zone{Process: clock.APIServer, By: -offset, ProvedBy: clock.Member.String(), Pairs: clock.Pairs}
		if !clock.APIServer.ZoneAssumed {
			zone = Zone{Process: clock.Member, By: offset, ProvedBy: clock.APIServer.String(), Pairs: clock.Pairs}
		}
		provesNothing := offset == 0 && clock.Member.ZoneAssumed && clock.APIServer.ZoneAssumed
		if !whole || !zone.Process.ZoneAssumed || provesNothing {
			continue
		}
		zone.Process.ZoneAssumed = false
		if offset != 0 {
			zones = append(zones, zone)
		}
	}
	return zones
}

// zonesFromAudit finds the zone of blocks and of the request log by their audit events, whose times are in UTC.
func (f *Forest) zonesFromAudit(events []*record.Record) (zones []Zone) {
	events = slices.DeleteFunc(slices.Clone(events), func(r *record.Record) bool {
		return r.Is(record.LocalTime) && f.Process(r).ZoneAssumed
	})
	if len(events) == 0 {
		return nil
	}
	lacksZone := func(r *record.Record) bool {
		return r.Kind.IsKubernetes() && r.Is(record.LocalTime) && f.Process(r).ZoneAssumed
	}
	index := f.byAuditID(events)
	for _, blocks := range f.ByProcess(f.Records, lacksZone) {
		votes := map[time.Duration]int{}
		zone := Zone{Process: f.Process(blocks[0]), ProvedBy: "the audit log"}
		for _, block := range blocks {
			same := index[f.auditID(block)]
			if len(same) != 1 {
				continue
			}
			offset, whole := logtime.Zone(time.Duration(block.End-same[0].End), 5*time.Second)
			if !whole {
				continue
			}
			votes[offset]++
			if votes[offset] > zone.Pairs {
				zone.By, zone.Pairs = offset, votes[offset]
			}
		}
		if zone.Pairs > 0 {
			zone.Process.ZoneAssumed = false
		}
		if zone.By != 0 {
			zones = append(zones, zone)
		}
	}
	return zones
}
