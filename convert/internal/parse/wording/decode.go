package wording

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

const (
	// maxMessage is how much of a line is read.
	maxMessage = 8 << 10
	// maxFields is more than any message of interest has.
	maxFields = 24
	// unhandled is the message in which Kubernetes 1.31 and later wraps an error that was the message before.
	unhandled = "Unhandled Error"
)

// ReadJSON reads a line of klog's JSON format or of zap's. It reports false for any other object, such as a wrapper.
// The entry is native if klog wrote it, as with [Entry.ReadText].
func (e *Entry) ReadJSON(m *envelope.Message) bool {
	msg := m.Object.Get("msg")
	if msg == "" && m.Object.Get("caller") != "" {
		msg = m.Object.Get("message") // log stores rename the key
	}
	// Most messages that start with "Trace[ hold a whole block, which would be slow to decode.
	if msg == "" || len(msg) > maxMessage || strings.HasPrefix(string(msg), `"Trace[`) {
		return false
	}
	e.Reset(m)
	e.Msg, e.Fields, e.Raw = msg.Text(), m.Object, m.Text
	if logtime.NextKlogHeader(e.Msg) >= 0 || strings.HasPrefix(e.Msg, "{") {
		return false
	}
	e.Native = m.Object.Get("level") == "" && m.Object.Get("caller") != ""
	unwrap(e)
	return true
}

// ReadText reads a sentence, klog's `"message" key="value"`, or logrus's `time="…" msg="message"`.
func (e *Entry) ReadText(m *envelope.Message) {
	text := ownText(m.Text)
	e.Reset(m)
	e.Msg, e.Raw, e.Native = text, text, m.Klog
	first, _, _ := strings.Cut(text, "=")
	switch {
	case first == "time", first == "level", first == "ts", first == `"msg"`:
		readFields(e, text)
		e.Msg = e.Get("msg")
		dropTransaction(e)
	case strings.HasPrefix(text, `"`):
		msg, n := envelope.Unescape(text[1:])
		e.Msg = msg
		readFields(e, text[1+n:])
	}
	unwrap(e)
}

// ownText cuts text where the next record starts, since newlines may have been lost.
func ownText(text string) string {
	text = text[:min(len(text), maxMessage)]
	header := logtime.NextKlogHeader(text)
	if header >= 0 {
		text = text[:header]
	}
	for _, next := range [...]string{"Trace[", `{"level":`, "\n"} {
		text, _, _ = substring.Cut(text, next)
	}
	return strings.TrimRight(text, " ")
}

// readFields reads `key=value key="value"` for as long as text has that form.
func readFields(e *Entry, text string) {
	fields := &e.textFields
	fields.Reset()
	for len(fields.Members) < maxFields {
		key, rest, found := strings.Cut(text, "=")
		if !found {
			break
		}
		end := valueEnd(rest)
		// A value with no quotes may hold spaces, so the key is only the last word.
		key = strings.Trim(key[strings.LastIndexByte(key, ' ')+1:], `"`)
		fields.Add(key, envelope.Value(rest[:end]))
		text = rest[end:]
	}
	e.Fields = *fields
}

func valueEnd(text string) int {
	if strings.HasPrefix(text, `"`) {
		_, n := envelope.Unescape(text[1:])
		return 1 + n
	}
	value, _, _ := strings.Cut(text, " ")
	return len(value)
}

func unwrap(e *Entry) {
	if e.Msg == unhandled {
		e.Msg = e.Get("err")
	}
}

// dropTransaction keeps only the error of kine's "error in txn", which prints the transaction with its values.
func dropTransaction(e *Entry) {
	const words = "error in txn"
	if !strings.HasPrefix(e.Msg, words+" ") {
		return
	}
	failure := e.Msg[strings.LastIndexAny(e.Msg, `">}`)+1:]
	if !strings.HasSuffix(e.Raw, `"`) || len(e.Raw) >= maxMessage || failure == e.Msg {
		failure = "" // The line is cut, and so may end inside a stored value.
	}
	e.Msg = words + ": " + strings.TrimLeft(failure, " :")
	e.SafeText = e.Msg
	e.Fields.Delete("msg")
}
