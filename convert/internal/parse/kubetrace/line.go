package kubetrace

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// unknown stands for a time or a length that a line has lost.
const unknown = -1

type lineKind uint8

const (
	headerLine lineKind = iota
	stepLine
	nestedLine
	endLine
	cutLine // a line that is cut so short that its kind is unknown
)

func (k lineKind) isItem() bool { return k == stepLine || k == nestedLine }

// A Line is one parsed line of a block. Its text is the chunk's, until [Assemble] returns it.
type Line struct {
	source *record.Source
	label  string
	// node, pod and container name the writer. Unlike the label, they never vary within a block.
	node, pod, container string
	name, fields         string
	text                 string // text is kept for the record's excerpt.

	number int64
	// at is a header's start, a C or D item's time of day, or an A or B item's time since the start.
	at int64
	// length is a header's or END's total, or an item's printed duration.
	length int64
	stamp  logtime.Stamp // stamp is the time that the line's wrapper states.
	logged int64         // the klog header's time, in the placeholder year; or 0

	line           int32
	indent, closes int16
	kind           lineKind
	opensFile      bool // opensFile is set for a file's first line, which may have lost the start of its prefix.
	relative       bool // relative is set for a line of dialect A or B.
}

// File is the path of the file that the line is in.
func (l *Line) File() string { return l.source.File }

// detach copies the line's text out of its chunk.
func (l *Line) detach() {
	for _, text := range [...]*string{&l.label, &l.node, &l.pod, &l.container, &l.name, &l.fields, &l.text} {
		*text = strings.Clone(*text)
	}
}

func (l *Line) inDialectB() bool { return l.relative && l.number != record.NoNumber }

func (l *Line) hasExactStamp() bool { return l.stamp.Quality == logtime.Instant && !l.stamp.Coarse }

// depthChange returns how many more nested blocks the line opens than it closes.
func (l *Line) depthChange() int {
	if l.kind == nestedLine {
		return 1 - int(l.closes)
	}
	return -int(l.closes)
}

// isSameItem reports whether two lines say the same, whatever their wrappers say.
func (l *Line) isSameItem(other *Line) bool {
	return l.at == other.at && l.length == other.length && l.kind == other.kind && l.name == other.name &&
		l.indent == other.indent && l.closes == other.closes && l.fields == other.fields
}
