package cluster

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A log is a file with all its rotations, or one section of such a file.
type log struct {
	logKey
	files        []logFile
	writers      []*Writer
	looks        Looks
	distribution Distribution

	// anchor is a time near the log's lines, from which timestamps without a year get one. It may be a guess.
	anchor      int64
	yearGuessed bool
	// period runs from its first line to its last, in UTC. It is zero if none has a time.
	period interval.Interval
}

type logKey struct {
	name    string
	section envelope.Source
}

// A logFile is one rotation of a log.
type logFile struct {
	file *File
	edges
}

// edges are the timestamps of a text's first few lines, and of its last few from the end backwards.
type edges struct{ head, tail []logtime.Stamp }

// extend adds the edges of the text that follows. The result is the same wherever a log was cut into chunks or
// rotations.
func (e *edges) extend(next edges) {
	e.head = slices.Concat(e.head, next.head)
	e.head = e.head[:min(len(e.head), envelope.EdgeCount)]
	e.tail = slices.Concat(next.tail, e.tail)
	e.tail = e.tail[:min(len(e.tail), envelope.EdgeCount)]
}

func (l *log) addText(file *File, seen text) {
	if len(l.files) == 0 || l.files[len(l.files)-1].file != file {
		l.files = append(l.files, logFile{file: file})
	}
	l.files[len(l.files)-1].extend(seen.edges)
	l.looks |= seen.looks
	l.distribution = moreSpecific(l.distribution, seen.distribution)
}

// sortRotations puts the oldest first, whatever order a tar has them in.
func (l *log) sortRotations() {
	slices.SortStableFunc(l.files, func(a, b logFile) int { return bundle.CompareAge(a.file.Path, b.file.Path) })
}

// printed returns the times that the log's lines run from and to.
func (l *log) printed() periods {
	var whole edges
	for _, rotation := range l.files {
		whole.extend(rotation.edges)
	}
	var printed periods
	for _, stamp := range slices.Concat(whole.head, whole.tail) {
		printed.add(stamp)
	}
	for _, w := range l.writers {
		if !w.quoted {
			printed.merge(&w.logged)
		}
	}
	return printed
}

// periods hold the first and the last timestamp of a log. Those with no year, those with no zone and full ones cannot
// be compared, so each sort is kept apart. Those with no year are kept by half-year, since a log may cross New Year.
type periods struct {
	yearless       [2]interval.Interval
	local, instant interval.Interval
}

var midYear, _ = logtime.Date(logtime.PlaceholderYear, 7, 1)

func (p *periods) add(stamp logtime.Stamp) {
	period := &p.instant
	switch stamp.Quality {
	case logtime.Yearless:
		period = &p.yearless[count(stamp.Nanos >= midYear)]
	case logtime.Local:
		period = &p.local
	default:
	}
	*period = hull(*period, interval.Interval{Start: stamp.Nanos, End: stamp.Nanos})
}

func (p *periods) merge(other *periods) {
	for half := range p.yearless {
		p.yearless[half] = hull(p.yearless[half], other.yearless[half])
	}
	p.local, p.instant = hull(p.local, other.local), hull(p.instant, other.instant)
}

// dated returns the period of the times that have a year, whatever their zone.
func (p *periods) dated() interval.Interval { return hull(p.local, p.instant) }

// never is the period of no time at all.
var never interval.Interval

func hull(a, b interval.Interval) interval.Interval {
	switch {
	case a == never:
		return b
	case b == never:
		return a
	}
	return interval.Hull(a, b)
}

// inUTC converts the printed periods to UTC by the time zone of w, which may be nil. It leaves out empty periods.
func (m *Model) inUTC(printed periods, l *log, w *Writer) []interval.Interval {
	local := printed.local
	for _, half := range printed.yearless {
		if half != never {
			start, end := logtime.Near(half.Start, l.anchor), logtime.Near(half.End, l.anchor)
			local = hull(local, interval.Interval{Start: min(start, end), End: max(start, end)})
		}
	}
	if local != never {
		local.Start += m.zoneShift(w, local.Start)
		local.End += m.zoneShift(w, local.End)
	}
	isNever := func(period interval.Interval) bool { return period == never }
	return slices.DeleteFunc([]interval.Interval{printed.instant, local}, isNever)
}

func (m *Model) findCoverage() {
	for _, p := range m.processes {
		p.covered, p.coveredIfIdle, p.lines = nil, nil, never
	}
	for _, l := range m.logs {
		l.period = never
		writers := slices.DeleteFunc(slices.Clone(l.writers), (*Writer).coversNothing)
		if len(writers) > 0 || l.looks != 0 {
			m.coverLog(l, writers)
		}
	}
	for _, p := range m.processes {
		p.covered = interval.Union(p.covered)
		p.coveredIfIdle = interval.Union(slices.Concat(p.covered, p.coveredIfIdle))
	}
}

func (w *Writer) coversNothing() bool { return w.process == nil || w.quoted }

// coverLog notes, for the process of each writer in a log, the time that the log covers.
func (m *Model) coverLog(l *log, writers []*Writer) {
	var clock *Writer
	isAlone, isOneProgram := true, true
	for _, w := range writers {
		if clock == nil || !clock.hasLocalTimes() && w.hasLocalTimes() {
			clock = w
		}
		isAlone = isAlone && w.process == writers[0].process
		isOneProgram = isOneProgram && w.at == writers[0].at && w.at.program != ""
	}
	// A log with two clocks gives two periods, hours apart if one's zone is only assumed. The longer is taken.
	whole := m.inUTC(l.printed(), l, clock)
	for _, period := range whole {
		if l.period == never || period.Length() > l.period.Length() {
			l.period = period
		}
	}
	for _, w := range writers {
		// Logs that were merely put into one file may be of different hours.
		own := m.inUTC(w.logged, l, w)
		covered := own
		if isAlone || isOneProgram || w.inJournal {
			covered = slices.Concat(own, whole)
		}
		w.process.covered = append(w.process.covered, covered...)
		// An idle member logs only at compactions, so its log covers some time after its last line. A journal that
		// other programs share does not: it ends when it was saved.
		if w.process.Component == record.Etcd && (isAlone || !w.inJournal) {
			for _, period := range covered {
				period.End += compactionPeriod
				w.process.coveredIfIdle = append(w.process.coveredIfIdle, period)
			}
		}
		if (isAlone || isOneProgram) && !w.inJournal {
			own = []interval.Interval{l.period}
		}
		for _, period := range own {
			if !l.yearGuessed {
				w.process.lines = hull(w.process.lines, period)
			}
		}
	}
}

// compactionPeriod is how often an apiserver has etcd compact. An idle member logs nothing in between.
const compactionPeriod = 5 * 60 * record.Second

// Covered returns the periods that a process's logs cover, in order and on the apiserver's clock.
func (m *Model) Covered(p *record.Process) []interval.Interval {
	own := m.byRecord[p]
	if own == nil {
		return nil
	}
	covered := make([]interval.Interval, len(own.covered))
	for i, period := range own.covered {
		covered[i] = p.AlignedAsLogged(period)
	}
	return covered
}

// Covers reports whether a process's logs would show what it did in a stretch of time on the apiserver's clock.
func (m *Model) Covers(p *record.Process, during interval.Interval) bool {
	own := m.byRecord[p]
	if own == nil {
		return false
	}
	return slices.ContainsFunc(own.coveredIfIdle, func(period interval.Interval) bool {
		period = p.AlignedAsLogged(period)
		return period.Start <= during.Start && during.End <= period.End
	})
}

// Lines returns the times of a process's first and last dated line. In a log that it shares with others,
// only the lines that were read as records or events count.
func (m *Model) Lines(p *record.Process) (period interval.Interval, known bool) {
	own := m.byRecord[p]
	if own == nil {
		return never, false
	}
	return own.lines, own.lines != never
}

// Periods returns the time for which the bundle has logs, in order. If it has logs of a datastore or an
// apiserver, only those count: a scheduler or a kubelet logs little, so its log may reach weeks further back.
func (m *Model) Periods() []interval.Interval {
	var serving, others []interval.Interval
	for _, l := range m.logs {
		switch {
		case l.period == never:
		case l.looks&LooksAudit != 0, slices.ContainsFunc(l.writers, (*Writer).servesRequests):
			serving = append(serving, l.period)
		default:
			others = append(others, l.period)
		}
	}
	if len(serving) == 0 {
		return interval.Union(others)
	}
	return interval.Union(serving)
}

func (w *Writer) servesRequests() bool {
	if w.coversNothing() {
		return false
	}
	component := w.process.Component
	isServer := component == record.Etcd || component == record.Kine || component == record.APIServer
	return isServer && w.process.Part == record.ControlPlane || w.format == parse.AuditLog
}

// Extent runs from the first to the last instant of [Model.Periods]. It is zero if there are none.
func (m *Model) Extent() interval.Interval {
	periods := m.Periods()
	if len(periods) == 0 {
		return never
	}
	return interval.Hull(periods[0], periods[len(periods)-1])
}
