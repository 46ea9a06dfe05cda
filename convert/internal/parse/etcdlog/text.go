package etcdlog

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
)

// splitText parts zap's console format, `msg<TAB>{…}`, or PD's, `msg"] [key=value]…`, and
// returns the record's length. Anything else is all message.
func (p *Parser) splitText(e *entry) int {
	text := e.Text
	p.object.Reset()
	if strings.HasPrefix(text, "trace_id=") {
		e.Msg = "trace"
		return p.bracketedFields(text, 0)
	}
	head := text[:min(len(text), 200)]
	end := strings.IndexAny(head, "\t{\"")
	if end < 0 {
		end = len(head)
	}
	e.Msg = strings.TrimRight(strings.TrimSuffix(head[:end], "#011"), " ")
	rest := strings.TrimLeft(text[end:], "\t ")
	at := len(text) - len(rest)
	switch {
	case strings.HasPrefix(rest, `{"`):
		n := p.object.Parse(rest)
		if p.object.Cut && !p.object.Rest.Value.IsString() {
			n += len(p.object.Rest.Value)
		}
		return at + n
	case strings.HasPrefix(rest, `"] [`):
		return p.bracketedFields(text, at+len(`"] [`))
	}
	e.Msg = head
	return len(head)
}

// bracketedFields reads PD's fields from after the first bracket, and returns where they end.
func (p *Parser) bracketedFields(text string, at int) int {
	p.object.Cut = true
	for {
		key, keyLength := bracketedText(text[at:], '=')
		value, valueLength := bracketedText(text[at+keyLength:], ']')
		if keyLength == 0 || valueLength == 0 {
			return at
		}
		if strings.HasPrefix(value, `"[`) {
			value = envelope.Value(value).Text() // The value is an array that was printed as JSON and then quoted.
		}
		p.object.Add(envelope.Value(key).Text(), envelope.Value(value))
		at += keyLength + valueLength
		// A bracket with a year in it starts the next record.
		if !strings.HasPrefix(text[at:], " [") || strings.HasPrefix(text[at:], " [2") {
			p.object.Cut = false
			return at
		}
		at += len(" [")
	}
}

// bracketedText reads a quoted or bare word that ends with closer. n is 0 if there is none.
func bracketedText(text string, closer byte) (word string, n int) {
	if strings.HasPrefix(text, `"`) {
		_, n = envelope.Unescape(text[1:])
		n++
	} else {
		n = strings.IndexAny(text[:min(len(text), 256)], "=[]")
	}
	if n < 0 || n >= len(text) || text[n] != closer {
		return "", 0
	}
	return text[:n], n + 1
}
