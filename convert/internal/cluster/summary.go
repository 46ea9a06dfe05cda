package cluster

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A Summary is what one chunk shows of who wrote it and when. Chunks may be summarised concurrently.
type Summary struct {
	files     []*File // the rotations that it has lines of, oldest first
	newSource func(file string) *record.Source
	shares    []*share
	byKey     map[shareKey]*share
	// recent is that of the last message.
	recent *share
	// marker is the chunk's last section marker so far, or nil if it has had none.
	marker  *envelope.Source
	texts   []text
	objects *Objects
}

// A share is the lines that one writer has in a chunk. The writer's node and pod may be named by a section marker in an
// earlier chunk, and so are not known yet.
type share struct {
	shareKey
	findings
	source          *record.Source
	records, events int
	// narrowed caches the last result of [Summary.ofComponent].
	narrowed *share
}

type shareKey struct {
	file      int // an index into Summary.files
	format    parse.Log
	component record.Component
	marker    *envelope.Source
	said      envelope.Source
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
		!last.said.NamesSameWriter(&m.Source) {
		s.recent = s.shareOf(shareKey{file: m.File, format: log, marker: marker, said: m.Source})
	}
	return s.recent.source
}

var noSection envelope.Source

// SeeObjects notes what the chunk's Kubernetes objects say.
func (s *Summary) SeeObjects(objects Objects) { s.objects = &objects }

func (s *Summary) shareOf(key shareKey) *share {
	key.said.Label = ""
	if known := s.byKey[key]; known != nil {
		return known
	}
	if s.byKey == nil {
		s.byKey = map[shareKey]*share{}
	}
	key.said = key.said.Clone()
	added := &share{shareKey: key, source: s.newSource(s.files[key.file].Path)}
	s.byKey[key] = added
	s.shares = append(s.shares, added)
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
	bySource := make(map[record.SourceID]*share, len(s.shares))
	for _, part := range s.shares {
		bySource[part.source.ID] = part
	}
	all := bySource[records[0].Source]
	for _, r := range records {
		if all.source.ID != r.Source {
			all = bySource[r.Source]
		}
		part := all
		if all.format == parse.KubernetesLog {
			if component := componentOf(r, subject); component != record.OtherComponent {
				part = s.ofComponent(all, component)
				r.Source = part.source.ID
			}
		}
		part.see(r)
		if r.Kind != record.Event {
			part.records++
		} else if !r.Event.IsWork() {
			part.events++
		}
	}
}

// ofComponent returns the part of a writer's lines that only one component prints.
func (s *Summary) ofComponent(all *share, component record.Component) *share {
	if all.narrowed == nil || all.narrowed.component != component {
		key := all.shareKey
		key.component = component
		all.narrowed = s.shareOf(key)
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
	case record.StoreCallFailed, record.StoreDialFailed, record.RequestTimeout, record.WebhookFailed,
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
