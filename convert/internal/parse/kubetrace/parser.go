// Package kubetrace reads the Trace[N] blocks that k8s.io/utils/trace prints, in every dialect:
//
//	A  to Kubernetes 1.7   no number; steps are "[since start] [length] name"
//	B  1.8 to 1.18         as A with a number, a total in the header, and END only when slow
//	C  1.19 to 1.21.10     as D, with 00 for the seconds of each step's clock
//	D  since               steps are `---"name" 12ms (clock)`, and blocks nest
//
// A [Parser] turns messages into lines, and [Assemble] turns lines into records,
// because the lines of one block may be interleaved, reversed, or in two files.
package kubetrace

import (
	"strconv"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

const (
	cueNumbered envelope.Cue = "Trace["
	cueDialectA envelope.Cue = `Trace "`
	// cueStarted finds dialect A where a wrapper has escaped its quotes.
	cueStarted envelope.Cue = "(started 2"
)

const (
	// maxBody is the limit on one line of a block, with any lines that continue it.
	maxBody = 64 << 10
	// MaxLines is the limit on the lines of blocks that are held in memory at once.
	MaxLines = 1_000_000
)

// A Parser reads the lines of blocks. It is a [parse.Parser].
type Parser struct {
	out   *parse.Output
	Lines []Line
	// Overfull is set when lines were dropped, because there were more than [MaxLines].
	Overfull bool
	// DialectA is set once a header of that dialect is met. Its other lines hold no cue and
	// may precede the header, so the caller then scans the text again with AllLines set.
	DialectA, AllLines bool

	// header is the number of the last header.
	header    int64
	more      continuation
	assembler assembler
}

// New returns a parser that adds to out.
func New(out *parse.Output) *Parser { return &Parser{out: out} }

// Reset readies the parser for another chunk, and keeps its memory.
func (p *Parser) Reset() { *p = Parser{out: p.out, Lines: p.Lines[:0], assembler: p.assembler} }

// Cues mark the lines that the parser reads.
func (*Parser) Cues() []envelope.Cue { return []envelope.Cue{cueNumbered, cueDialectA, cueStarted} }

// Object takes nothing: in JSON, a block is the text of a member.
func (*Parser) Object(*envelope.Message) bool { return false }

// Text parses the line that m.Text starts with, and returns its length, or 0.
func (p *Parser) Text(m *envelope.Message) int {
	number, labelEnd := lineLabel(m)
	if labelEnd == 0 {
		p.noteCutLabel(m)
		return 0
	}
	rest := strings.TrimLeft(m.Text[labelEnd:], " ")
	bodyStart := len(m.Text) - len(rest)
	indent := max(bodyStart-labelEnd-len(" "), 0)
	line := Line{number: number, indent: int16(min(indent, maxDepth))}
	body := ownText(rest)
	n := parseBody(&line, body)

	if m.Cue == cueDialectA {
		if !isDialectAHeader(&line, m) {
			return 0
		}
		p.DialectA = true
		p.add(&line, m, m.Text[:bodyStart+n])
		p.more = continuation{expects: bareSteps, linesLeft: maxFollowing}
		return bodyStart + n + p.readBareSteps(body[n:], m)
	}

	// An item that reaches the end of the line before its times may have a newline in a value.
	unfinished := line.kind.isItem() && line.at == unknown && body == rest
	if unfinished && p.finishFromEarlier(&line, body) {
		unfinished = false
	}
	p.add(&line, m, m.Text[:bodyStart+n])
	p.more = continuation{}
	switch {
	case unfinished:
		p.more = continuation{expects: restOfItem, linesLeft: maxFollowing, item: body}
	case line.kind == headerLine:
		p.header = line.number
	case line.number != p.header: // The line does not follow its header, so the block may come newest first.
		p.more = continuation{expects: endOfNextItem, linesLeft: maxFollowing}
	}
	return bodyStart + n
}

// lineLabel reads "Trace[N]:", or dialect A's "Trace". It returns N and the label's length, or 0.
func lineLabel(m *envelope.Message) (number int64, length int) {
	switch m.Cue {
	case cueNumbered:
		return lineNumber(m.Text)
	case cueDialectA:
		return record.NoNumber, len("Trace")
	}
	return 0, 0
}

// noteCutLabel marks the open block as cut if m follows its last line, and starts with a part of its label.
func (p *Parser) noteCutLabel(m *envelope.Message) {
	if m.Cue != cueNumbered || m.Klog || len(p.Lines) == 0 || p.Wanting() {
		return
	}
	last := &p.Lines[len(p.Lines)-1]
	if last.kind == endLine || last.kind == cutLine || m.Line > int(last.line)+1 {
		return
	}
	text := m.Text[len(cueNumbered):]
	digits := text[:len(text)-len(strings.TrimLeft(text, "0123456789"))]
	if strings.HasPrefix(strconv.FormatInt(last.number, 10), digits) {
		p.add(&Line{kind: cutLine, number: last.number, at: unknown, length: unknown}, m, "")
	}
}

// isDialectAHeader tells a header from what other programs print after `Trace "`. A header that is cut before its start
// time counts only if klog names trace.go as its caller.
func isDialectAHeader(line *Line, m *envelope.Message) bool {
	return line.relative || line.at == unknown && m.Klog && strings.Contains(m.Before, " trace.go:")
}

func (p *Parser) add(line *Line, m *envelope.Message, text string) {
	if len(p.Lines) == MaxLines {
		p.Overfull = true
		return
	}
	line.source, line.line, line.stamp = p.out.Source(parse.KubernetesLog, m), int32(m.Line), m.Stamp
	line.label, line.node, line.pod, line.container = m.Source.Label, m.Source.Node, m.Source.Pod, m.Source.Container
	line.opensFile = m.Line == 1 && len(p.Lines) == 0
	if m.Klog {
		line.logged = m.Clock.Nanos
	}
	if p.out.Excerpts {
		line.text = text
	}
	p.Lines = append(p.Lines, *line)
}

// lineNumber reads "Trace[N]:", and returns N and the length, or 0.
func lineNumber(text string) (int64, int) {
	const first, maxDigits = len(cueNumbered), 18
	end := strings.IndexByte(text[:min(len(text), first+maxDigits+1)], ']')
	if end < 0 || end+1 < len(text) && text[end+1] != ':' {
		return 0, 0
	}
	number := logtime.Digits(text[first:end])
	if number < 0 {
		return 0, 0
	}
	return int64(number), min(end+len("]:"), len(text))
}

// ownText cuts text where another record starts, for logs that have lost their newlines.
func ownText(text string) string {
	text = text[:min(len(text), maxBody)]
	for from := 0; ; {
		at := substring.IndexBy(text[from:], string(cueNumbered), len("Trace"))
		if at < 0 {
			break
		}
		_, n := lineNumber(text[from+at:])
		if n > 0 {
			text = text[:from+at]
			break
		}
		from += at + 1
	}
	header := logtime.NextKlogHeader(text)
	if header >= 0 {
		text = text[:header]
	}
	text, _, _ = substring.Cut(text, `{"level"`)
	return text
}
