// Package klog reads the events in the logs of Kubernetes' components: the apiserver, the kubelet, and
// clients such as the scheduler. It knows klog's text and JSON formats, and the lines that zap and
// logrus write in the same processes. A new event is a row of [wordings].
package klog

import (
	"cmp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/parse/wording"
	"github.com/retrospan/retrospan/convert/internal/record"
)

type (
	message = wording.Entry
	event   = parse.Event
)

// A Parser reads the events of Kubernetes' components. It is a [parse.Parser].
type Parser struct {
	out     *parse.Output
	history map[*record.Source]*history
	repeats parse.Repeats
	current message
	opened  opening
}

// New returns a parser that adds to out.
func New(out *parse.Output) *Parser {
	p := &Parser{out: out, history: map[*record.Source]*history{}}
	p.current.Matches = wording.Matches{}
	return p
}

// Cues returns what marks the lines that the parser reads.
func (*Parser) Cues() []envelope.Cue {
	var cues []envelope.Cue
	for _, row := range wordings.Rows() {
		cues = append(cues, envelope.Inside(row.Words[1:]))
	}
	return append(cues, envelope.Inside(opensError))
}

// Object parses a JSON line, and reports whether it has one of the wordings.
func (p *Parser) Object(m *envelope.Message) bool {
	return p.current.ReadJSON(m) && p.read(&p.current)
}

// Text parses the message that m.Text starts with, and returns its length, or 0.
func (p *Parser) Text(m *envelope.Message) int {
	p.current.ReadText(m)
	length := len(p.current.Raw)
	p.followLines(&p.current)
	if !p.read(&p.current) {
		return 0
	}
	return length
}

// read adds the event that a message shows, if any, and reports whether it has one of the wordings.
func (p *Parser) read(m *message) bool {
	row := wordings.Match(m)
	if row == nil {
		return false
	}
	e, isEvent := row.Read(p, m)
	if isEvent {
		e.AuditID = m.Get("auditID")
		e.Path = pathOf(cmp.Or(m.Get("URI"), m.Get("URL"), m.Get("url"), m.Get("path")))
		p.out.AddEvent(m.Log(), m.Message, *e)
	}
	return true
}

// pathOf drops a URL's host and query.
func pathOf(url string) string {
	url, _, _ = strings.Cut(url, "?")
	_, afterScheme, hasHost := strings.Cut(url, "://")
	if !hasHost {
		return url
	}
	_, path, _ := strings.Cut(afterScheme, "/")
	return "/" + path
}
