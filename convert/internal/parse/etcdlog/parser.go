// Package etcdlog reads etcd's trace records and their companions: request stats,
// slow-apply warnings, background work and events. It knows zap's JSON, console and
// production encoders, PD's text format, and capnslog's prose.
package etcdlog

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/parse/wording"
	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	cueTrace   envelope.Cue = "trace["
	cueTraceID envelope.Cue = "trace_id" // 3.7 moved the number into a field
	cueStats   envelope.Cue = "request stats"
	cueApply   envelope.Cue = "apply request took too long"

	// longestMessage is longer than any message of etcd's. A longer message is a wrapper around a record.
	longestMessage = 256
)

// A Parser reads etcd's log. It is a [parse.Parser].
type Parser struct {
	out *parse.Output

	current entry
	object  envelope.Object
	steps   []string // steps are the steps of the trace that is being read.
	// unescaped holds the decoded strings of the current entry.
	unescaped []byte
	repeats   parse.Repeats
	// learners are the ids of the learners in the last raft configuration that was logged.
	learners []string
	items    record.Items
	// last is the last trace that was met, whose fragments count once.
	last struct {
		number  int64
		line    int
		damaged bool
	}
}

// New returns a parser that adds to out.
func New(out *parse.Output) *Parser { return &Parser{out: out} }

// Cues returns what marks the lines that the parser reads.
func (*Parser) Cues() []envelope.Cue {
	cues := []envelope.Cue{cueTrace, cueTraceID, cueStats, cueApply, cueProseApply, cueProseApplyEnd, cueEntries}
	// The field name trace_id alone is too short to mark a line, so it is given as it stands in JSON, in JSON inside a
	// string, and in PD's format.
	cues = append(cues, `"trace_id"`, `"trace_id\`, "[trace_id=")
	for _, row := range wordings.Rows() {
		cues = append(cues, envelope.Cue(row.Words))
	}
	return append(cues, ownID)
}

// An entry is one log record, whatever its encoding.
type entry struct{ wording.Entry }

// Object parses a JSON record, and reports whether it is one of etcd's.
func (p *Parser) Object(m *envelope.Message) bool {
	// Log stores rename the key when they parse a record.
	msg := m.Object.Get("msg")
	if msg == "" {
		msg = cmp.Or(m.Object.Get("message"), m.Object.Get("body"))
	}
	if msg == "" && m.Object.Rest.Key == "msg" {
		msg = m.Object.Rest.Value
	}
	if len(msg) > longestMessage {
		return false
	}
	e := p.newEntry(m, &m.Object, m.Text)
	e.Msg = msg.Text()
	if mayHoldRecord(e.Msg) && !strings.HasPrefix(e.Msg, "published") {
		return false
	}
	// Datadog and OpenTelemetry keep the message, and move the other fields one level down.
	attributes := m.Object.Get("attributes")
	if attributes != "" {
		inner := attributes.Object()
		if inner.Get("caller") != "" && inner.Get("msg") == "" {
			e.Fields = *inner
		}
	}
	if !p.entry(e) {
		return false
	}
	p.seeDelay(e)
	return true
}

// mayHoldRecord reports whether a message has a brace or a line break, and so may be a wrapper's.
func mayHoldRecord(message string) bool {
	for i := range len(message) {
		if message[i] == '{' || message[i] < ' ' {
			return true
		}
	}
	return false
}

// Text parses the record that m.Text starts with, and returns its length, or 0.
func (p *Parser) Text(m *envelope.Message) int {
	if m.Cue == cueProseApply {
		return p.proseApply(m)
	}
	if m.Cue == cueEntries {
		return p.slowEntries(m)
	}
	e := p.newEntry(m, &envelope.Object{}, "")
	n := p.splitText(e)
	e.Fields = p.object
	e.Raw = m.Text[:n]
	if !p.entry(e) {
		return 0
	}
	if len(p.object.Members) > 0 {
		return n
	}
	if e.Get(isProse) == "" {
		return len(m.Cue) // The text is only a fragment of a trace.
	}
	return max(len(m.Cue), proseEnd(m.Text))
}

var timeOfDay = regexp.MustCompile(`\d\d:\d\d:\d\d`)

// proseEnd returns how much of text is surely one sentence. Where newlines were lost, the next line's stamp follows it.
func proseEnd(text string) int {
	const longestPrefix = 80
	text = text[:min(len(text), longestProse)]
	stamp := timeOfDay.FindStringIndex(text)
	if stamp == nil && len(text) < longestProse {
		return len(text)
	}
	if stamp == nil {
		return len(text) - longestPrefix
	}
	return stamp[0] - longestPrefix
}

func (p *Parser) entry(e *entry) bool {
	switch e.Msg {
	case string(cueStats):
		return p.stats(e)
	case string(cueApply):
		return p.apply(e)
	}
	return p.trace(e) || p.event(e)
}

// newEntry resets the parser's current entry and returns it. It is reused so that no line costs an allocation.
func (p *Parser) newEntry(m *envelope.Message, fields *envelope.Object, raw string) *entry {
	p.current.Reset(m)
	p.current.Fields, p.current.Raw, p.unescaped = *fields, raw, p.unescaped[:0]
	return &p.current
}

func (p *Parser) source(m *envelope.Message) *record.Source { return p.out.Source(parse.EtcdLog, m) }

// newRecord starts a record from start to end, both on the clock of stamp. [Parser.finish] adds it.
func (p *Parser) newRecord(e *entry, kind record.Kind, stamp logtime.Stamp, start, end int64) *record.Record {
	r := p.out.NewRecord()
	r.Kind, r.Start, r.End = kind, start, end
	r.Source, r.Line, r.Number = p.source(e.Message).ID, int32(e.Line), record.NoNumber
	parse.SetClock(r, stamp, e.Message)
	if e.Fields.Cut {
		r.Flags |= record.Incomplete
	}
	if stamp.Coarse && kind != record.Trace && kind != record.RPC {
		r.Timing = record.CoarseStamp
	}
	return r
}

func (p *Parser) finish(e *entry, r *record.Record) {
	text := e.Raw
	// A cut record may end inside a secret, where nothing shows that it is one.
	if e.SafeText != "" || e.Fields.Cut {
		text = e.SafeText
	}
	p.out.Finish(r, text)
}

// damaged reports a companion record that has lost its times.
func (p *Parser) damaged(e *entry, kind record.Kind, name string) {
	p.out.Damage = append(p.out.Damage, record.Damage{Source: p.source(e.Message), Line: e.Line,
		Kind: kind, Number: record.NoNumber, Reason: `"` + name + `" record lacks its time or duration`})
}
