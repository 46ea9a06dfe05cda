// Package envelope finds records in a log and takes off whatever wraps them.
//
// Wrappers nest and new ones appear, so it works from a few rules and not from a
// parser per vendor:
//
//  1. Decode the text and cut it into chunks that can be scanned apart ([Chunks]).
//  2. Look only at lines that hold a cue, a substring that a parser asked for ([Cues]).
//  3. Rejoin lines that a runtime, a terminal or a JSON formatter split.
//  4. Look inside JSON objects, quoted strings and CSV cells, to any depth.
//  5. Whatever precedes a record is a prefix that may name a source and an instant.
package envelope

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// A Message is a place in a log where a record may start. It is valid only
// during the call that it is passed to, and its strings until the chunk is released.
type Message struct {
	// Line is the line's number in its file, and File is that file's index among the chunk's files.
	Line, File int
	Source     Source
	// Stamp is the instant that the innermost wrapper states, if any.
	Stamp logtime.Stamp
	// Clock is the last time printed before the text: klog's or etcd's own, else a wrapper's.
	Clock logtime.Stamp
	// Klog is set when Clock is from a klog header.
	Klog bool

	// Cue is the substring that Text starts with, and Before what precedes it on
	// the line. Text runs to the end of the line, which may hold further records.
	Cue    Cue
	Before string
	Text   string

	// Object is set for a JSON object, whose text is Text.
	Object Object
}

// A Source is what a prefix, a wrapper or a section marker says of who wrote a line.
type Source struct {
	Node, Namespace, Pod, Container, Program string
	// Instance tells apart writers that the other fields do not: a container id, a file, a stream.
	Instance string
	// Unit is the systemd unit, as the journal gives it.
	Unit string
	// Quoted is set for a line that another program quotes in its own message, naming the writer.
	Quoted bool
	// Label is all of the prefix that is not a time. It may vary from line to line.
	Label string
}

// A Reader parses messages.
type Reader interface {
	// Object reports whether the JSON object is a record. If not, the scanner looks inside it.
	Object(m *Message) bool
	// Text returns the length of the record that m.Text starts with, or 0 if there is none.
	Text(m *Message) int
	// Wanting reports whether the last record goes on in lines that hold no cue.
	// Those lines are then passed to More.
	Wanting() bool
	More(m *Message)
	// Section is told of a marker line: what follows was written by source.
	Section(source Source)
	// Refused is told of text that passes a limit. [Chunk.Locate] finds the line.
	Refused(line int, reason string)
}

// Clone returns a copy that outlives the chunk.
func (s *Source) Clone() Source {
	c := *s
	for _, field := range [...]*string{
		&c.Node, &c.Namespace, &c.Pod, &c.Container, &c.Program, &c.Instance, &c.Unit, &c.Label,
	} {
		*field = strings.Clone(*field)
	}
	return c
}

// overlay returns s with each field replaced that the inner wrapper's source has set. Labels are concatenated.
func (s *Source) overlay(inner *Source) *Source {
	if s == &noSource {
		return inner
	}
	if inner.Label == "" && inner.NamesSameWriter(&noSource) {
		return s
	}
	both := *s
	for _, field := range [...]struct {
		to   *string
		from string
	}{
		{&both.Node, inner.Node}, {&both.Namespace, inner.Namespace}, {&both.Pod, inner.Pod},
		{&both.Container, inner.Container}, {&both.Program, inner.Program}, {&both.Instance, inner.Instance},
		{&both.Unit, inner.Unit},
	} {
		if field.from != "" {
			*field.to = field.from
		}
	}
	both.Label += inner.Label
	return &both
}

// NamesSameWriter reports whether two sources are equal but for their labels.
func (s *Source) NamesSameWriter(other *Source) bool {
	return same(s.Node, other.Node) && same(s.Namespace, other.Namespace) && same(s.Pod, other.Pod) &&
		same(s.Container, other.Container) && same(s.Program, other.Program) && same(s.Instance, other.Instance) &&
		same(s.Unit, other.Unit) && s.Quoted == other.Quoted
}

// same reports whether two strings are equal. It is quicker than == where both are empty, as most are here.
func same(a, b string) bool { return len(a) == len(b) && (a == "" || a == b) }
