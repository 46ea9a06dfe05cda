package cluster

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A Writer is the lines that one program wrote in one format in one file.
type Writer struct {
	writerKey
	// Log is the format of the lines.
	Log parse.Log
	findings

	log *log
	// tagged is set if its lines' prefix names their program, and inJournal if that names their host too.
	tagged, inJournal bool
	unit              string
	// These fields hold what the process logged about itself.
	versions                    []string
	member, memberID, clusterID string
	settings                    record.Settings
	// unsettled are the writer's sources that have no process yet.
	unsettled []*record.Source

	// These are set by [Survey.Settle]. at is the writer's location, completed from the Node and Pod objects.
	at      location
	process *process // process is nil for a writer whose lines only show a time zone.
	zone    *zone
}

type writerKey struct {
	file     *File
	location location
	format   parse.Log
	// component is set for the records that only this component prints. In k3s, one process prints those of all.
	component record.Component
	// quoted is set for lines about the process in another's log. They do not show what time its own log covers.
	quoted bool
}

// findings are what is kept of a writer's records. Their size is bounded.
type findings struct {
	// logged has the times at which its records were logged.
	logged periods
	// hasWork is set if the writer logged timed operations, and not only events.
	hasWork bool
	// serves is set if it logged an apiserver's handlers, and stores if it logged their calls to the datastore.
	serves, stores bool
	// localWork and localEvents are what its timed operations and its events in local time show of the time zone.
	localWork, localEvents localTimes
	// neighbours are the zone offsets of its lines that state one. prefixZones are the zone offsets of the journal's
	// prefix on those lines.
	neighbours, prefixZones []zoneOffset
	// ownZone is set if one of the neighbours is a block's start, which is on the clock of klog's headers.
	ownZone bool
}

func (f *findings) see(r *record.Record) {
	quality := logtime.Instant
	switch {
	case r.Is(record.NoYear):
		quality = logtime.Yearless
	case r.Is(record.LocalTime):
		quality = logtime.Local
	}
	f.logged.add(logtime.Stamp{Nanos: r.End, Quality: quality})
	f.hasWork = f.hasWork || r.Kind != record.Event
	if r.Kind == record.Block {
		f.serves = f.serves || r.Role == record.APIRequest
		f.stores = f.stores || r.Role == record.Storage || r.Role == record.EtcdRange
	}
	switch {
	case quality == logtime.Instant:
	case r.Kind == record.Event:
		f.localEvents.see(r)
	default:
		f.localWork.see(r)
	}
}

func (f *findings) merge(other *findings) {
	f.logged.merge(&other.logged)
	f.hasWork, f.ownZone = f.hasWork || other.hasWork, f.ownZone || other.ownZone
	f.serves, f.stores = f.serves || other.serves, f.stores || other.stores
	f.localWork.merge(&other.localWork)
	f.localEvents.merge(&other.localEvents)
	f.neighbours = appendOffsets(f.neighbours, other.neighbours...)
	f.prefixZones = appendOffsets(f.prefixZones, other.prefixZones...)
}

// readSource copies the version, member ids and settings that the parsers noted on a source.
func (w *Writer) readSource(source *record.Source) {
	if source.Version != "" && !slices.Contains(w.versions, source.Version) {
		w.versions = append(w.versions, source.Version)
	}
	w.member = cmp.Or(source.Member, w.member)
	w.memberID = cmp.Or(source.MemberID, w.memberID)
	w.clusterID = cmp.Or(source.ClusterID, w.clusterID)
	w.settings = source.Settings.Or(w.settings)
}

// Rank says how much a writer's lines tell of who wrote them and when. Of the copies of a record, that
// with the highest rank is kept. It is the same for all of a file's records, so they stay with one process.
func (w *Writer) Rank() int {
	// A known time zone outweighs a known location, which outweighs a known program.
	const zoned, located, named = 16, 4, 2
	return zoned*count(len(w.zone.trusted) > 0) + located*count(w.at.node != "", w.at.pod != "", w.at.namespace != "") +
		named*count(w.at.program != "") + count(!w.quoted)
}

func count(facts ...bool) (n int) {
	for _, fact := range facts {
		if fact {
			n++
		}
	}
	return n
}
