// Package errorlog counts the lines that a program itself calls errors, whether or not a table has their words,
// and makes an event of each line with which a process ends. It takes no line, so other parsers read them too.
package errorlog

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/parse/wording"
	"github.com/retrospan/retrospan/convert/internal/record"
)

type errorLine = parse.ErrorLine

// A Parser reads errors. It is a [parse.Parser], and must be asked before those that may take the line.
type Parser struct {
	out *parse.Output
	// last is the last fatal line, and ending is its writer.
	ending envelope.Source
	last   errorLine
	// open is a new group whose error starts on the next line, or nil.
	open    *record.ErrorGroup
	current wording.Entry
}

// New returns a parser that adds to out.
func New(out *parse.Output) *Parser { return &Parser{out: out} }

// Cues returns what marks the lines that the parser reads.
func (*Parser) Cues() []envelope.Cue { return cues() }

// Object counts a JSON line that is an error, and reports false.
func (p *Parser) Object(m *envelope.Message) bool {
	line, isError := fromJSON(&p.current, m)
	if isError {
		p.add(m, &line)
	}
	return false
}

// Text counts the message at a cue if it is an error, and returns 0.
func (p *Parser) Text(m *envelope.Message) int {
	line, isError := fromText(&p.current, m)
	if !isError || m.Cue == cueGaveUp && !p.followsKlog() {
		return 0
	}
	// Go's runtime does not say which program panicked. If no prefix does either, the panic is taken for etcd's when
	// the lines before it are etcd's, or when it tells of corrupt data.
	isBare := (m.Cue == envelope.GoPanic || m.Cue == cueRuntimeFatal) && m.Source.Program == ""
	if isBare && (p.out.LastLog == parse.EtcdLog || parse.ReasonOf(line.Text) == record.Corrupt) {
		line.Log = parse.EtcdLog
	}
	p.add(m, &line)
	return 0
}

func (p *Parser) add(m *envelope.Message, line *errorLine) {
	p.out.LastError = m.Line
	if line.Text == "" || line.Fatal && p.repeatsFatal(m, line) || !line.Fatal && isRoutine(line.Text) {
		return
	}
	if line.Fatal {
		fatal := parse.Event{Kind: record.Fatal, Logged: line.Logged, Failure: line.Text, Text: line.Text}
		p.out.AddEvent(line.Log, m, fatal)
	}
	p.open = p.out.CountError(m, line)
	if !strings.HasSuffix(line.Text, onNextLines) {
		p.open = nil
	}
}

// Wanting reports whether the last error's text is on the next line, as klog prints one that has a newline in it.
func (p *Parser) Wanting() bool { return p.open != nil }

// More takes a line with no cue as the text of the last error, if it is the line straight after that error.
func (p *Parser) More(m *envelope.Message) {
	if text := strings.TrimSpace(m.Text); p.open != nil && m.Line == p.open.Line+1 && text != "" {
		p.open.Text = record.Quote(strings.TrimSuffix(p.open.Text.String(), onNextLines) + text)
	}
	p.open = nil
}

// followsKlog reports whether the last record has klog's clock. etcdctl and other tools fail in an apiserver's words.
func (p *Parser) followsKlog() bool {
	records := p.out.Records
	return len(records) > 0 && records[len(records)-1].Is(record.LocalTime)
}

// repeatsFatal reports whether a process is still ending. A logger's panic is followed by
// the runtime's, and old releases of klog print a fatal line once for each level.
func (p *Parser) repeatsFatal(m *envelope.Message, line *errorLine) bool {
	source := m.Source
	source.Label = ""
	follows := p.out.LastFatal > 0 && m.Line == p.out.LastFatal+1 && source == p.ending
	repeats := follows && (m.Cue == envelope.GoPanic || m.Cue == envelope.KlogError && *line == p.last)
	p.ending, p.last, p.out.LastFatal = source, *line, m.Line
	return repeats
}
