package cluster

import (
	"time"

	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// Options are what the user says of the cluster. Each may be zero.
type Options struct {
	// Timezone is that of clocks whose zone the logs do not show. Nil means UTC.
	Timezone *time.Location
	// Year is the year in which logs start that print none.
	Year int
	// Asked is a time that the user asked about, and Now the present. They give a year if nothing else does.
	Asked, Now time.Time
	// RenewDeadline is that of every lease, whatever the bundle says.
	RenewDeadline time.Duration
}

// A File is one file of the bundle, and what was found in it.
type File struct {
	Path   string
	Origin bundle.Origin
	// Route is the file's whole path, starting with the PATH argument as it was typed.
	Route string

	// Logs names the services whose log the file holds, and may include "audit" and "objects". [Survey.Settle] fills it
	// in.
	Logs            []string
	Records, Events int
	Looks           Looks
	// HasObjects is set if it holds Kubernetes objects.
	HasObjects bool
}

// A Survey gathers what the chunks of a bundle show. Its size grows with the writers, and not with their records.
// It is not safe for concurrent use.
type Survey struct {
	newSource func(file string) *record.Source
	objects   Objects

	writers  []*Writer // in the order of the input
	byKey    map[writerKey]*Writer
	bySource []*Writer
	logs     []*log
	byName   map[logKey]*log
	// last is where the previous chunk ended.
	last struct {
		file    *File
		section envelope.Source
	}
	// processes outlives a model, so that a process stays the same when a stream is settled again.
	processes map[processKey]*process
}

// NewSurvey returns an empty survey. newSource makes the source of a process that logged no record.
func NewSurvey(newSource func(file string) *record.Source) *Survey {
	return &Survey{
		newSource: newSource, byKey: map[writerKey]*Writer{}, byName: map[logKey]*log{},
		processes: map[processKey]*process{},
	}
}

// Add takes in the summary of a chunk. The chunks of a file must come in order.
func (s *Survey) Add(summary *Summary) {
	file := summary.files[0]
	before := s.sectionBefore(file)
	sectionOf := func(marker *envelope.Source) envelope.Source {
		if marker == nil {
			return before
		}
		return *marker
	}
	if summary.objects != nil {
		s.AddObjects(*summary.objects)
		summary.files[0].HasObjects = true
	}
	for _, text := range summary.texts {
		s.logOf(file, sectionOf(text.marker)).addText(file, text)
	}
	for _, later := range summary.files[1:] {
		s.logOf(file, sectionOf(summary.marker)).addText(later, text{})
	}
	for _, inChunk := range summary.writers {
		file, section := summary.files[inChunk.file], sectionOf(inChunk.marker)
		key := writerKey{file: file, format: inChunk.format, component: inChunk.component}
		key.location = locationOf(file.Origin, section, inChunk.wrapper)
		key.quoted = inChunk.wrapper.Quoted || inChunk.format == parse.ExitLog
		s.addChunkWriter(s.writerOf(key, s.logOf(file, section), inChunk.wrapper), inChunk)
	}
	s.last.file, s.last.section = summary.files[len(summary.files)-1], sectionOf(summary.marker)
}

// sectionBefore returns the section that a file's next chunk starts in. A section goes on into the next rotation.
func (s *Survey) sectionBefore(file *File) envelope.Source {
	previous := s.last.file
	if previous == file {
		return s.last.section
	}
	if previous != nil && previous.Origin.Log == file.Origin.Log && bundle.CompareAge(previous.Path, file.Path) < 0 {
		return s.last.section
	}
	return envelope.Source{}
}

func (s *Survey) logOf(file *File, section envelope.Source) *log {
	key := logKey{file.Origin.Log, section}
	if s.byName[key] == nil {
		s.byName[key] = &log{logKey: key}
		s.logs = append(s.logs, s.byName[key])
	}
	return s.byName[key]
}

func (s *Survey) writerOf(key writerKey, in *log, wrapper envelope.Source) *Writer {
	w := s.byKey[key]
	if w == nil {
		w = &Writer{writerKey: key, Log: key.format, log: in, tagged: wrapper.Program != ""}
		w.unit = unitOf(wrapper, key.file.Origin)
		w.inJournal = wrapper.Node != "" && wrapper.Program != ""
		s.byKey[key] = w
		s.writers, in.writers = append(s.writers, w), append(in.writers, w)
	}
	return w
}

func (s *Survey) addChunkWriter(w *Writer, inChunk *chunkWriter) {
	w.file.Records += inChunk.records
	w.file.Events += inChunk.events
	w.merge(&inChunk.findings)
	s.addSource(w, inChunk.source)
}

func (s *Survey) addSource(w *Writer, source *record.Source) {
	w.readSource(source)
	w.unsettled = append(w.unsettled, source)
	if missing := int(source.ID) + 1 - len(s.bySource); missing > 0 {
		s.bySource = append(s.bySource, make([]*Writer, missing)...)
	}
	s.bySource[source.ID] = w
}

// AddBlocks adds trace blocks that were assembled from the lines of several chunks. Those chunks must have been added
// already. Like [Summary.SeeRecords], it may give a block another source.
func (s *Survey) AddBlocks(blocks []*record.Record) {
	sources := map[*Writer]*record.Source{}
	for _, block := range blocks {
		w := s.bySource[block.Source]
		if component := block.Role.Writer(); component != w.component {
			key, all := w.writerKey, w
			key.component = component
			w = s.writerOf(key, all.log, envelope.Source{})
			w.tagged, w.inJournal, w.unit = all.tagged, all.inJournal, all.unit
			if sources[w] == nil {
				sources[w] = s.newSource(w.file.Path)
				s.addSource(w, sources[w])
			}
			block.Source = sources[w].ID
		}
		w.file.Records++
		w.see(block)
	}
}

// Writer returns the writer of a source that has been added.
func (s *Survey) Writer(source record.SourceID) *Writer { return s.bySource[source] }

// Settle works out the model, and gives every source its process. A stream may add more and settle again,
// after which the earlier model must not be used.
func (s *Survey) Settle(options Options) *Model {
	for _, l := range s.logs {
		l.sortRotations()
	}
	s.addQuietWriters()
	m := &Model{options: options, logs: s.logs, leases: map[string]Lease{}}
	for _, lease := range s.objects.Leases {
		m.leases[lease.Namespace+"/"+lease.Name] = lease
	}
	m.processes = s.findProcesses()
	m.bySource = s.bySource
	m.byRecord = make(map[*record.Process]*process, len(m.processes))
	for _, p := range m.processes {
		m.byRecord[&p.Process] = p
	}
	m.Distribution = s.findDistribution(m.processes)
	m.GuessedYear = s.findYears(options)
	s.findZones()
	m.findAssumedZones()
	m.findCoverage()
	return m
}
