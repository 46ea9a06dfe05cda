// Package journal reads the events that a node logs about itself and its processes: those of the kernel,
// of systemd and of the clock's daemons, and the exits that "retrospan collect" writes down.
package journal

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/parse/wording"
)

// reach is how much of the line is read on each side of where the scanner takes the message to start.
const reach = 300

// A Parser reads a node's events. It is a [parse.Parser].
type Parser struct {
	out     *parse.Output
	current wording.Entry
}

// New returns a parser that adds to out.
func New(out *parse.Output) *Parser { return &Parser{out: out} }

// Cues returns what marks the lines that the parser reads.
func (*Parser) Cues() []envelope.Cue {
	var cues []envelope.Cue
	for _, row := range wordings.Rows() {
		cues = append(cues, envelope.Inside(row.Words))
	}
	return cues
}

// Object takes nothing: in JSON, a message is the text of a member.
func (*Parser) Object(*envelope.Message) bool { return false }

// Text parses the message that m.Text starts with. It returns its length up to what was read, or 0.
func (p *Parser) Text(m *envelope.Message) int {
	// A component that quotes such a line logs it later.
	if m.Klog {
		return 0
	}
	text := m.Text[:min(len(m.Text), reach)]
	words := m.Cue.Words()
	at := strings.Index(text, words)
	if at < 0 {
		return 0
	}
	// The message stops at the cue, or a later record on the line could decide the row. After dmesg's prefix
	// the scanner cannot tell where the message starts, so patterns see the text before it too.
	e := &p.current
	e.Reset(m)
	e.Msg, e.Raw, e.Prose = text[:at+len(words)], text, m.Before[max(0, len(m.Before)-reach):]+text
	row := wordings.Match(e)
	if row == nil {
		return 0
	}
	event, isEvent := row.Read(p, e)
	if isEvent {
		p.out.AddEvent(parse.NodeLog, m, *event)
	}
	return len(e.Msg)
}
