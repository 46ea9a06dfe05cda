package cluster

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A Summary is what one chunk shows of who wrote it and when. Chunks may be summarised concurrently.
type Summary struct {
	files     []*File // files are the rotations that the chunk has lines of, oldest first.
	newSource func(file string) *record.Source
	writers   []*chunkWriter
	byKey     map[chunkWriterKey]*chunkWriter
	// recent caches the writer of the last message.
	recent *chunkWriter
	// marker is the chunk's last section marker so far, or nil if it has had none.
	marker  *envelope.Source
	texts   []text
	objects *Objects
}

// A chunkWriter is a writer as one chunk shows it. Its node and pod may be named by a section marker in an earlier
// chunk, and so are not known yet.
type chunkWriter struct {
	chunkWriterKey
	findings
	source          *record.Source
	records, events int
	// narrowed caches the last result of [Summary.ofComponent].
	narrowed *chunkWriter
}

type chunkWriterKey struct {
	file      int // an index into Summary.files
	format    parse.Log
	component record.Component
	marker    *envelope.Source
	wrapper   envelope.Source
}

// A text is what the lines of one section of a chunk show, whatever records they hold.
type text struct {
	marker *envelope.Source
	edges
	looks        Looks
	distribution Distribution
}

// NewSummary starts the summary of a chunk that begins in file. If the chunk runs on into newer rotations of that file,
// they are passed too.
func NewSummary(file *File, newSource func(file string) *record.Source, later ...*File) *Summary {
	return &Summary{files: append([]*File{file}, later...), newSource: newSource}
}

// Source returns the source of a message's records. It serves as [parse.Output.Source].
func (s *Summary) Source(log parse.Log, m *envelope.Message) *record.Source {
	marker := s.marker
	if log == parse.ExitLog && m.Source.Quoted {
		marker = &noSection // an object names its own pod, so the section of the dump does not matter
	}
	last := s.recent
	if last == nil || last.file != m.File || last.format != log || last.marker != marker ||
		!last.wrapper.NamesSameWriter(&m.Source) {
		s.recent = s.chunkWriterOf(chunkWriterKey{file: m.File, format: log, marker: marker, wrapper: m.Source})
	}
	return s.recent.source
}

var noSection envelope.Source

// SeeObjects notes what the chunk's Kubernetes objects say.
func (s *Summary) SeeObjects(objects Objects) { s.objects = &objects }

func (s *Summary) chunkWriterOf(key chunkWriterKey) *chunkWriter {
	key.wrapper.Label = ""
	if known := s.byKey[key]; known != nil {
		return known
	}
	if s.byKey == nil {
		s.byKey = map[chunkWriterKey]*chunkWriter{}
	}
	key.wrapper = key.wrapper.Clone()
	added := &chunkWriter{chunkWriterKey: key, source: s.newSource(s.files[key.file].Path)}
	s.byKey[key] = added
	s.writers = append(s.writers, added)
	for key.file--; key.file >= 0; key.file-- {
		if earlier := s.byKey[key]; earlier != nil {
			added.source.Continue(earlier.source)
			break
		}
	}
	return added
}

// Section notes a marker line, which says who wrote the lines after it.
func (s *Summary) Section(source envelope.Source) { s.marker = new(source.Clone()) }

// SeeText notes what the chunk's lines look like, and their first and last times. Call it after the chunk
// has been scanned. first says that the chunk starts its log.
func (s *Summary) SeeText(chunk envelope.Chunk, first bool) {
	if s.marker == nil {
		s.seeSection(nil, chunk.Text(), first)
		return
	}
	for marker, lines := range envelope.Sections(chunk.Text()) {
		s.seeSection(marker, lines, first || marker != nil)
	}
}

func (s *Summary) seeSection(marker *envelope.Source, lines string, isStart bool) {
	seen := text{marker: marker}
	seen.head, seen.tail = envelope.EdgeTimes(lines)
	if isStart {
		seen.looks, seen.distribution = sniff(lines)
	}
	s.texts = append(s.texts, seen)
}

// SeeRecords notes the chunk's records. A record that only one component prints gets a source of its own, so
// that no source has to change once the bundle has been read. subject returns an event's [record.NoteSubject].
func (s *Summary) SeeRecords(records []*record.Record, subject func(event *record.Record) string) {
	if len(records) == 0 {
		return
	}
	bySource := make(map[record.SourceID]*chunkWriter, len(s.writers))
	for _, writer := range s.writers {
		bySource[writer.source.ID] = writer
	}
	all := bySource[records[0].Source]
	for _, r := range records {
		if all.source.ID != r.Source {
			all = bySource[r.Source]
		}
		writer := all
		if all.format == parse.KubernetesLog {
			if component := componentOf(r, subject); component != record.OtherComponent {
				writer = s.ofComponent(all, component)
				r.Source = writer.source.ID
			}
		}
		writer.see(r)
		if r.Kind != record.Event {
			writer.records++
		} else if !r.Event.IsWork() {
			writer.events++
		}
	}
}

// ofComponent returns the writer of those lines of another that only one component prints.
func (s *Summary) ofComponent(all *chunkWriter, component record.Component) *chunkWriter {
	if all.narrowed == nil || all.narrowed.component != component {
		key := all.chunkWriterKey
		key.component = component
		all.narrowed = s.chunkWriterOf(key)
	}
	return all.narrowed
}

// componentOf returns the component that must have printed a block or an event, where only one does.
func componentOf(r *record.Record, subject func(*record.Record) string) record.Component {
	switch {
	case r.Kind == record.Block:
		return r.Role.Writer()
	case r.Kind != record.Event:
		return record.OtherComponent
	}
	switch r.Event {
	case record.DatastoreCallFailed, record.DatastoreDialFailed, record.RequestTimeout, record.WebhookFailed,
		record.CacheReset, record.SlowWatcher, record.SlowFirstEvents:
		return record.APIServer
	case record.NodeSlow, record.RuntimeStuck, record.ProbeFailed, record.ProbeKill, record.CrashLoop, record.Eviction:
		return record.Kubelet
	case record.HeartbeatFailed:
		if strings.HasPrefix(subject(r), "kube-node-lease/") {
			return record.Kubelet
		}
	case record.NodeNotReady:
		return record.ControllerManager
	case record.LeaseAttemptFailed, record.RenewalFailed, record.LeaderExited, record.LeaseAcquired:
		return holderOf(subject(r))
	default:
	}
	return record.OtherComponent
}
