package ingest

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse/kubetrace"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// Live replaces [Read] for logs that are still being written. It parses chunks as they arrive, revises which process
// wrote each log as it learns more, and keeps no record once it has returned it. It is not safe for concurrent use.
type Live struct {
	*Logs
	parsers *parsers
	survey  *cluster.Survey
	sources *sourcePool
	// unsettled are the tables that have been parsed since the last call of [Live.Settle].
	unsettled []liveTable
	isStale   bool
}

type liveTable struct {
	*record.Table
	log *LiveLog
}

// A LiveLog is one growing log, over all its rotations.
type LiveLog struct {
	// Reached is the time of the log's last line, in UTC. It is 0 until the log's year and zone have been worked out.
	Reached int64

	file *File
	// loose are the lines that have made no whole block yet. They point to the sources in held.
	loose []kubetrace.Line
	held  []*record.Source
	// lastStamps are the timestamps of the log's last lines, as printed. [Live.Settle] works out Reached from them.
	lastStamps []logtime.Stamp
	// source is any one of the log's sources. It gives lastStamps their year and zone.
	source *record.Source
}

const (
	// sniffedBytes is how much of a log's start is searched for signs of its program.
	sniffedBytes = 64 << 10
	// maxLooseLines is more than the blocks that a log can have open at once.
	maxLooseLines = 4096
)

// NewLive returns a Live with no logs. A line with no year is taken to be as recent as it can be.
func NewLive() *Live {
	logs := &Logs{Table: record.NewTable(), Cluster: new(cluster.Model), assumeYear: true}
	sources := &sourcePool{table: logs.Table, ofWriter: map[*cluster.Writer]*record.Source{}}
	return &Live{
		Logs:    logs,
		parsers: &parsers{table: logs.Table, newSource: sources.lend},
		survey:  cluster.NewSurvey(sources.lend),
		sources: sources,
	}
}

// Open adds a log.
func (l *Live) Open(path string, origin bundle.Origin) *LiveLog {
	file := &File{Program: origin.Program}
	file.Path, file.Route, file.Origin = path, path, origin
	l.Files = append(l.Files, file)
	return &LiveLog{file: file}
}

// Parse reads the next chunk of a log.
func (l *Live) Parse(log *LiveLog, chunk envelope.Chunk) {
	if chunk.Bytes == 0 {
		return
	}
	_, log.lastStamps = envelope.EdgeTimes(chunk.Text())
	p := l.parsers.parse(job{file: log.file, chunk: chunk, first: log.file.Bytes < sniffedBytes})
	log.file.Bytes += int64(chunk.Bytes)
	l.survey.Add(p.summary)
	l.Damage = append(l.Damage, p.damage...)
	if p.overfull {
		l.Damage = append(l.Damage, record.Damage{
			Source: &record.Source{File: log.file.Path}, Line: chunk.Line, Number: record.NoNumber,
			Limit: true, Reason: "too many lines from here on belong to no whole record, and were passed over",
		})
	}
	l.unsettled, l.isStale = append(l.unsettled, liveTable{p.table, log}), true
	if len(p.loose) > 0 {
		log.loose, log.held = append(log.loose, p.loose...), append(log.held, l.sources.takeLent()...)
		l.assemble(log, len(log.loose) > maxLooseLines)
	}
	l.sources.giveBack(l.sources.takeLent())
}

// Skew is how far the clock of the log's writer has been measured to be ahead of the apiserver's.
func (log *LiveLog) Skew() int64 {
	if log.source == nil || log.source.Process == nil {
		return 0
	}
	return log.source.Process.Skew
}

// HasLooseLines reports whether a block of the log waits for its other lines.
func (log *LiveLog) HasLooseLines() bool { return len(log.loose) > 0 }

// StopWaiting assembles a log's unfinished Trace blocks from the lines that have arrived, without waiting for the rest.
func (l *Live) StopWaiting(log *LiveLog) {
	if log.HasLooseLines() {
		l.assemble(log, true)
	}
}

func (l *Live) assemble(log *LiveLog, last bool) {
	table := l.NewSibling(record.Size{})
	batch := record.Batch{Appender: table.NewAppender()}
	log.loose = kubetrace.Assemble(log.loose, &batch, last)
	l.survey.AddBlocks(batch.Records)
	table.Records, l.Damage = batch.Records, append(l.Damage, batch.Damage...)
	l.unsettled, l.isStale = append(l.unsettled, liveTable{table, log}), true
	l.sources.giveBack(l.sources.takeLent())
	if len(log.loose) == 0 {
		l.sources.giveBack(log.held)
		log.held = nil
	}
}

// Settle works out who wrote what has been parsed. It returns those records, and the damage among their lines.
// [Logs.Cluster] changes in place.
func (l *Live) Settle(options cluster.Options) (entries []Entry, damage []record.Damage) {
	if !l.isStale {
		return nil, nil
	}
	*l.Cluster = *l.survey.Settle(options)
	// Sources that were lent while settling belong to writers with no records, and are not reused.
	l.sources.takeLent()
	for _, table := range l.unsettled {
		for _, r := range table.Records {
			source := l.sources.lasting(l.Source(r), l.survey.Writer(r.Source))
			r.Source, table.log.source = source.ID, source
			entries = append(entries, Entry{Table: table.Table, Record: r, Position: l.positions})
			l.positions++
		}
		table.log.Reached = l.reached(table)
	}
	for _, found := range l.Damage {
		// The source is copied, since the parser reuses the original.
		found.Source = &record.Source{File: found.Source.File}
		damage = append(damage, found)
	}
	l.sources.recycle()
	l.unsettled, l.Damage, l.isStale = nil, nil, false
	return entries, damage
}

// reached returns the time of the last line of a table's log.
func (l *Live) reached(table liveTable) int64 {
	log, times := table.log, []int64{0}
	for _, stamp := range log.lastStamps {
		if stamp.Quality == logtime.Instant {
			times = append(times, stamp.Nanos)
		} else if log.source != nil {
			times = append(times, l.Cluster.ToUTC(log.source.ID, stamp))
		}
	}
	for _, r := range table.Records {
		times = append(times, r.End+l.ShiftToUTC(r))
	}
	if latest := slices.Max(times); latest > 0 {
		return latest
	}
	return log.Reached
}

// Align sets an entry's Shift and At from what is now known of its process's clock.
func (l *Live) Align(e *Entry) { e.Shift, e.At = l.aligned(&segment{}, e.Record) }

// A sourcePool keeps a table's sources from growing with its chunks. The parsers want new ones for
// each chunk, so those are only lent, and the records then move to one source for each writer.
type sourcePool struct {
	table    *record.Table
	ofWriter map[*cluster.Writer]*record.Source
	// lent are the sources that a parser is using, and returned are those that no line needs any more. Returned sources
	// become spare, and so free for reuse, at the next [Live.Settle].
	lent, returned, spare []*record.Source
}

func (p *sourcePool) lend(file string) *record.Source {
	if len(p.spare) == 0 {
		p.spare = append(p.spare, p.table.NewSource(file))
	}
	source := p.spare[len(p.spare)-1]
	source.File, p.spare, p.lent = file, p.spare[:len(p.spare)-1], append(p.lent, source)
	return source
}

// takeLent returns the sources that were lent since it was last called.
func (p *sourcePool) takeLent() []*record.Source {
	lent := p.lent
	p.lent = nil
	return lent
}

func (p *sourcePool) giveBack(sources []*record.Source) { p.returned = append(p.returned, sources...) }

// lasting returns the writer's one permanent source, which replaces a lent source in its records.
func (p *sourcePool) lasting(lent *record.Source, writer *cluster.Writer) *record.Source {
	if p.ofWriter[writer] == nil {
		p.ofWriter[writer] = lent
	}
	// Later lines may have shown which program the writer is.
	p.ofWriter[writer].Process = lent.Process
	return p.ofWriter[writer]
}

func (p *sourcePool) recycle() {
	isLasting := make(map[*record.Source]bool, len(p.ofWriter))
	for _, source := range p.ofWriter {
		isLasting[source] = true
	}
	for _, source := range p.returned {
		if !isLasting[source] {
			*source = record.Source{ID: source.ID}
			p.spare = append(p.spare, source)
		}
	}
	p.returned = nil
}
