package kubetrace

import (
	"regexp"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// brackets reads "[1.2s] [30ms] ".
func brackets(text string) (since, length time.Duration, n int) {
	first, rest, ok := substring.Cut(text[:min(len(text), 64)], "] [")
	second, _, closed := substring.CutByte(rest, ']')
	if !ok || !closed || !strings.HasPrefix(first, "[") {
		return 0, 0, 0
	}
	since, sinceOK := logtime.Duration(first[1:])
	length, ok = since, sinceOK
	if second != first[1:] { // END prints its total twice
		length, ok = logtime.Duration(second)
	}
	if !sinceOK || !ok || since < 0 {
		return 0, 0, 0
	}
	return since, length, len(first) + len("] [") + len(second) + 1
}

// parseBrackets reads an END line, or a step of dialect A or B.
func parseBrackets(line *Line, body string) int {
	since, length, n := brackets(body)
	message := strings.TrimLeft(body[n:], " ")
	at := len(body) - len(message)
	switch {
	case n > 0 && strings.HasPrefix(message, "END"):
		line.kind, line.length = endLine, int64(since)
		return at + len("END")
	case n == 0 || strings.HasPrefix("END", strings.TrimSpace(message)):
		line.kind = cutLine
		return 0
	}
	message = stepMessage(message)
	name, fields := message, ""
	if line.number != record.NoNumber {
		name, fields = splitMessage(message)
	}
	line.kind, line.relative, line.at, line.length = stepLine, true, int64(since), int64(length)
	line.name, line.fields = name, fields
	return at + len(message)
}

// readBareSteps reads the lines of dialect A in text, and returns how much of it they take.
func (p *Parser) readBareSteps(text string, m *envelope.Message) (used int) {
	for at := nextBrackets(text, 0); at >= 0 && p.Wanting(); {
		next := nextBrackets(text, at+1)
		end := len(text)
		if next >= 0 {
			end = next
		}
		line := Line{number: record.NoNumber, at: unknown, length: unknown}
		used = at + parseBrackets(&line, text[at:end])
		p.add(&line, m, text[at:used])
		if line.kind == endLine {
			p.Stop()
		}
		at = next
	}
	return used
}

func nextBrackets(text string, from int) int {
	for ; ; from++ {
		at := strings.IndexByte(text[from:], '[')
		if at < 0 {
			return -1
		}
		from += at
		_, _, n := brackets(text[from:])
		if n > 0 {
			return from
		}
	}
}

// afterMessage is what may follow a step's unquoted message once newlines are lost:
// the next line's time or prefix, an escaped newline, or the end of a quoted cell.
var afterMessage = regexp.MustCompile(strings.Join([]string{
	`\\n|\t|\r`,                     // the end of a line or of a column
	`(?:^| )"|"[,;}\]]|"$|` + "```", // a quote, or Markdown's fence
	` \d{4}-\d\d-\d\dT|[,;]\d{4}`,   // the next line's date
	` [A-Za-z]{3} +\d+ \d\d:\d\d:`,  // syslog's
	` \[(?:pod/|[A-Z]+\] )`,         // kubectl's prefix, or a level
	` [*>] *$| \S*[-_\d]\S* +\| *$`, // the prefix of minikube, a reply or Compose
}, "|"))

// stepMessage returns the message of a step in dialect A or B.
func stepMessage(text string) string {
	at := afterMessage.FindStringIndex(text)
	// An error's text may hold anything.
	if at != nil && !strings.Contains(text[:at[0]], "err") {
		text = text[:at[0]]
	}
	return strings.TrimRight(text, " `") // Markdown's code span
}

// splitMessage parts "Writing http response done count:500" before its first key.
func splitMessage(message string) (name, fields string) {
	for at := 0; ; {
		space := strings.IndexByte(message[at:], ' ')
		if space < 0 {
			return message, ""
		}
		at += space + 1
		key := leadingKey(message[at:])
		if key != "" && !strings.HasPrefix(message[at+len(key):], ": ") {
			return message[:at-1], message[at:]
		}
	}
}
