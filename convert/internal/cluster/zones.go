package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

const (
	// neighbourReach is how near in time a line with a zone must be to a record to give it that zone, if no prefix
	// shows that they have one writer. Concatenated logs of different zones are further apart than this.
	neighbourReach = int64(10 * time.Minute)
	// maxKept bounds the offsets and the stretches of time that are kept for one writer.
	maxKept = 64
)

// A zoneOffset is the zone's offset at a local time.
type zoneOffset struct{ local, offset int64 }

func byLocalTime(a, b zoneOffset) int {
	return cmp.Or(cmp.Compare(a.local, b.local), cmp.Compare(a.offset, b.offset))
}

// appendOffsets adds zone offsets to a list of bounded size. Of a long run that agrees, it keeps the start and the
// last.
func appendOffsets(list []zoneOffset, added ...zoneOffset) []zoneOffset {
	for _, next := range added {
		last := len(list) - 1
		repeats := last >= maxKept/4 && list[last].offset == next.offset && list[last-1].offset == next.offset
		if repeats || len(list) == maxKept {
			list[last] = next
		} else {
			list = append(list, next)
		}
	}
	return list
}

// localTimes are what the records on a local clock show of its zone.
type localTimes struct {
	// stamped counts the records whose wrapper has an absolute timestamp. fitting counts those of them whose local time
	// differs from it by a time zone's offset.
	stamped, fitting int
	offsets          []zoneOffset
	// near is the time within neighbourReach of any of the records. It may have no year.
	near []interval.Interval
}

func (t *localTimes) see(r *record.Record) {
	if r.Is(record.Stamped) {
		t.stamped++
	}
	if r.Is(record.StampFits) {
		t.fitting++
		t.offsets = appendOffsets(t.offsets, zoneOffset{r.End, stampedOffset(r)})
	}
	t.addNear(interval.Interval{Start: r.End, End: r.End}.Widened(neighbourReach))
}

func (t *localTimes) addNear(period interval.Interval) {
	if last := len(t.near) - 1; last+1 == maxKept {
		t.near[last] = interval.Hull(t.near[last], period)
	} else {
		t.near = interval.Extend(t.near, period)
	}
}

func (t *localTimes) merge(other *localTimes) {
	t.stamped += other.stamped
	t.fitting += other.fitting
	t.offsets = appendOffsets(t.offsets, other.offsets...)
	for _, period := range other.near {
		t.addNear(period)
	}
}

// isNear reports whether a line's local time is within neighbourReach of one of the records.
func (t *localTimes) isNear(line zoneOffset) bool {
	yearless := logtime.Near(line.local, midYear)
	return slices.ContainsFunc(t.near, func(period interval.Interval) bool {
		return period.Start < line.local && line.local < period.End || period.Start < yearless && yearless < period.End
	})
}

func stampedOffset(r *record.Record) int64 { return int64(r.Zone) * int64(logtime.ZoneStep) }

func (f *findings) hasLocalTimes() bool { return len(f.localWork.near)+len(f.localEvents.near) > 0 }

// A zone is what the lines of one location show of the zone of its local clock.
type zone struct {
	work, events localTimes
	neighbours   []zoneOffset
	// neighboursApply is set if the lines that state a zone are known to share the location's clock, however far they
	// are from its records.
	neighboursApply, ownZone bool

	// byStamps is set if the wrappers' stamps are trusted.
	byStamps bool
	// trusted has the zone offsets to use, in order of time, since summer time may begin or end within a log.
	trusted []zoneOffset
}

// findZones gives every writer the zone of its location.
func (s *Survey) findZones() {
	byLocation := map[location]*zone{}
	for _, w := range s.writers {
		if byLocation[w.at] == nil {
			byLocation[w.at] = new(zone)
		}
		w.zone = byLocation[w.at]
		if !w.quoted || w.format == parse.ExitLog { // a quoted line gets its timestamp after any delay
			w.zone.addWriter(w)
		}
	}
	s.shareJournalZones()
	for _, z := range byLocation {
		z.choose()
	}
	s.shareKnownZones()
}

// shareKnownZones gives a writer with no known time zone the zone of another writer on the same clock. That is a writer
// of the same process, or else the apiserver on the same node.
func (s *Survey) shareKnownZones() {
	type clock struct {
		process *process
		format  parse.Log
	}
	ofProcess, ofAPIServer := map[clock]*zone{}, map[[2]string]*zone{}
	for _, w := range s.writers {
		if w.process == nil || len(w.zone.trusted) == 0 {
			continue
		}
		ofProcess[clock{w.process, w.format}] = w.zone
		if w.process.Service == apiserver && w.format == parse.KubernetesLog && w.at.staticProgram() != "" {
			ofAPIServer[[2]string{w.process.NodesFolder, w.at.node}] = w.zone
		}
	}
	for _, w := range s.writers {
		if w.process == nil || len(w.zone.trusted) > 0 {
			continue
		}
		known := ofProcess[clock{w.process, w.format}]
		if known == nil && w.process.runsLikeAPIServer() && w.at.staticProgram() != "" {
			known = ofAPIServer[[2]string{w.process.NodesFolder, w.at.node}]
		}
		if known != nil {
			w.zone = &zone{trusted: known.trusted}
		}
	}
}

// runsLikeAPIServer reports whether a process is installed as its node's apiserver is, and so has the same zone.
// A kubelet has its host's zone, which containers need not share.
func (p *process) runsLikeAPIServer() bool {
	return p.Component == record.Scheduler || p.Component == record.ControllerManager
}

func (z *zone) addWriter(w *Writer) {
	z.work.merge(&w.localWork)
	z.events.merge(&w.localEvents)
	z.neighbours = append(z.neighbours, w.neighbours...)
	z.neighboursApply = z.neighboursApply || len(w.neighbours) > 0 && w.tagged
	z.ownZone = z.ownZone || w.ownZone
}

// shareJournalZones gives the kernel and systemd, whose only clock is the journal's prefix, the zone that
// other programs' lines in their log show for it.
func (s *Survey) shareJournalZones() {
	type journal struct {
		log  *log
		node string
	}
	shown, needing := map[journal][]zoneOffset{}, map[journal][]*zone{}
	for _, w := range s.writers {
		key := journal{w.log, w.at.node}
		shown[key] = append(shown[key], w.prefixZones...)
		if w.format == parse.NodeLog && !slices.Contains(needing[key], w.zone) {
			needing[key] = append(needing[key], w.zone)
		}
	}
	for key, zones := range needing {
		for _, z := range zones {
			z.neighbours = append(z.neighbours, shown[key]...)
			z.neighboursApply = z.neighboursApply || len(shown[key]) > 0
		}
	}
}

// choose decides which zone offsets to trust. The wrappers' timestamps count only if most of them fit a time zone,
// because a CI runner's is late by any amount and so fits one now and then. The offsets of event lines are used only
// where no slow record is in local time.
func (z *zone) choose() {
	deciding, applies := &z.work, z.neighboursApply
	if len(z.work.near) == 0 {
		deciding, applies = &z.events, applies || z.ownZone
	}
	switch {
	case 2*deciding.fitting > deciding.stamped:
		z.trusted, z.byStamps = deciding.offsets, true
	case applies || slices.ContainsFunc(z.neighbours, deciding.isNear):
		z.trusted = z.neighbours
	}
	slices.SortFunc(z.trusted, byLocalTime)
}

func nearest(sorted []zoneOffset, local int64) zoneOffset {
	at, _ := slices.BinarySearchFunc(sorted, local, func(z zoneOffset, t int64) int { return cmp.Compare(z.local, t) })
	if at == len(sorted) || at > 0 && local-sorted[at-1].local < sorted[at].local-local {
		at--
	}
	return sorted[at]
}

// ZoneShift returns what must be added to a record's times to put them into UTC. They must have their year.
func (m *Model) ZoneShift(r *record.Record) int64 {
	if !r.Is(record.LocalTime) {
		return 0
	}
	w := m.bySource[r.Source]
	if r.Is(record.StampFits) && w.zone.byStamps && !w.quoted {
		return w.process.zoneMoved - stampedOffset(r)
	}
	return m.zoneShift(w, r.End)
}

// zoneShift returns what must be added to a writer's local time to put it into UTC. The writer may be nil.
func (m *Model) zoneShift(w *Writer, local int64) int64 {
	switch {
	case w == nil:
		return -offsetIn(m.options.Timezone, local)
	case len(w.zone.trusted) > 0:
		return w.process.zoneMoved - nearest(w.zone.trusted, local).offset
	}
	return w.process.zoneMoved - offsetIn(m.options.Timezone, local)
}

// offsetIn returns a zone's offset at a local time. A nil zone is UTC.
func offsetIn(zone *time.Location, local int64) int64 {
	if zone == nil {
		return 0
	}
	t := time.Unix(0, local).UTC()
	instant := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
	return local - instant.UnixNano()
}

// findAssumedZones marks the processes whose time zone no line shows. For a process with timed operations, joining may
// still prove it. One that logged only events follows the apiserver whose clock it shares, if there is one.
func (m *Model) findAssumedZones() {
	var onlyEvents []*process
	inFile, onNode := map[string]*process{}, map[[2]string]*process{}
	for _, p := range m.processes {
		var hasWork, workAssumed, eventsAssumed bool
		for _, w := range p.writers {
			assumed := len(w.zone.trusted) == 0
			hasWork = hasWork || w.hasWork
			workAssumed = workAssumed || assumed && len(w.localWork.near) > 0
			eventsAssumed = eventsAssumed || assumed && len(w.localEvents.near) > 0
		}
		p.ZoneAssumed = workAssumed
		if workAssumed && p.Component == record.APIServer {
			inFile[p.writers[0].log.name], onNode[[2]string{p.NodesFolder, p.Node}] = p, p
		}
		if eventsAssumed && !hasWork {
			onlyEvents = append(onlyEvents, p)
		}
	}
	for _, p := range onlyEvents {
		p.follows = inFile[p.writers[0].log.name]
		if p.follows == nil && p.runsLikeAPIServer() {
			p.follows = onNode[[2]string{p.NodesFolder, p.Node}]
		}
		p.ZoneAssumed = p.follows == nil
	}
}

// Move corrects the zones that joined calls have proved wrong. It returns what must be added to the local times
// of each process, which includes those that share a corrected clock. It is not safe for concurrent use.
func (m *Model) Move(moves map[*record.Process]time.Duration) map[*record.Process]int64 {
	shifts := map[*record.Process]int64{}
	for _, p := range m.processes {
		by := moves[&p.Process]
		if p.follows != nil {
			by += moves[&p.follows.Process]
		}
		if by != 0 {
			p.zoneMoved += int64(by)
			shifts[&p.Process] = int64(by)
		}
	}
	m.findCoverage()
	return shifts
}
