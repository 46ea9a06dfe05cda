package wording

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
)

// An Entry is one log record, whatever its encoding. A parser uses one for all its lines, so that none allocates.
type Entry struct {
	*envelope.Message
	// Msg is the message, and Fields are the values that are logged beside it.
	Msg    string
	Fields envelope.Object
	// Raw is all of the record after any header.
	Raw string
	// Prose is what patterns are matched against, where that is more than Msg.
	Prose string
	// Native is set if the line was certainly written by the program that the table is for.
	Native bool

	// SafeText stands for Raw where that holds a token or a stored value.
	SafeText string

	// Matches is an optional cache, so that a pattern is not run again on the text that it was last tried on.
	Matches Matches

	// read are the fields that were read from the message itself, and matched is set if a row's pattern did that.
	read    []field
	matched bool
	// textFields keeps the memory of the fields of lines that are not JSON.
	textFields envelope.Object
	event      parse.Event
}

// Reset starts the entry of another message, with no text or fields.
func (e *Entry) Reset(m *envelope.Message) {
	e.Message, e.Fields = m, envelope.Object{}
	e.Msg, e.Raw, e.Prose, e.SafeText = "", "", "", ""
	e.Native, e.read, e.matched = false, e.read[:0], false
}

type field struct{ name, value string }

// Get returns a field's text, or "". Of an object, as JSON has for a pod or a node, it returns the name.
func (e *Entry) Get(name string) string {
	if name == "" {
		return ""
	}
	for i := range e.read {
		if e.read[i].name == name {
			return e.read[i].value
		}
	}
	value := e.Fields.Get(name)
	if strings.HasPrefix(string(value), "{") {
		value = value.Object().Get("name")
	}
	return value.Text()
}

// Set gives the entry a field, which hides a logged one of that name. An empty value is left out.
func (e *Entry) Set(name, value string) {
	if name != "" && value != "" {
		e.read = append(e.read, field{name, value})
	}
}

// HasFields is false for prose, and for text that only quotes a message.
func (e *Entry) HasFields() bool { return len(e.Fields.Members) > 0 || e.Fields.Cut }

// Failure returns the error that the entry tells of, if any.
func (e *Entry) Failure() string {
	return strings.TrimSpace(cmp.Or(e.Get("err"), e.Get("error"), e.Get("output")))
}

// Duration reads a field as Go prints it, or as seconds, as zap's production encoder and the kernel do.
func (e *Entry) Duration(name string) (nanos int64, ok bool) {
	text := e.Get(name)
	var length time.Duration
	if strings.HasSuffix(text, "s") {
		length, ok = logtime.Duration(text)
	} else if text != "" {
		length, ok = logtime.Seconds(text)
	}
	if !ok || length < 0 {
		return 0, false
	}
	return int64(length), true
}

// Logged is when the record was written.
func (e *Entry) Logged() logtime.Stamp {
	if e.Klog && e.Cue != "" {
		return e.Clock // after a klog header, a field with such a name is not the line's time
	}
	for _, name := range [...]string{"ts", "time", "timestamp", "@timestamp"} {
		value := e.Fields.Get(name)
		if value == "" {
			continue
		}
		stamp := logtime.Parse(value.Text())
		if stamp.Quality != logtime.None {
			return stamp
		}
	}
	return e.Clock
}

// Caller returns text that names the source file or the package which wrote the record.
func (e *Entry) Caller() string { return cmp.Or(e.Get("caller"), e.Head()) }

// Head returns enough of the text before the message to hold the logger's and the caller's names.
func (e *Entry) Head() string {
	const longest = 120
	return e.Before[max(0, len(e.Before)-longest):]
}

// find returns the part of the entry that has the words.
func (e *Entry) find(words string, anywhere bool) (text string, found bool) {
	if !anywhere {
		return cmp.Or(e.Prose, e.Msg), startsWithFold(e.Msg, words)
	}
	if strings.Contains(e.Msg, words[1:]) {
		return cmp.Or(e.Prose, e.Msg), true
	}
	for _, member := range e.Fields.Members {
		if strings.Contains(string(member.Value), words[1:]) {
			return member.Value.Text(), true
		}
	}
	return "", false
}

func startsWithFold(text, words string) bool {
	return len(text) >= len(words) && strings.EqualFold(text[:len(words)], words)
}

// readGroups gives the entry a field for each named group of the pattern, and reports whether that matches.
func (e *Entry) readGroups(pattern *regexp.Regexp, text string) bool {
	groups := e.Matches.find(pattern, text)
	for i, group := range groups {
		if name := pattern.SubexpNames()[i]; name != "" {
			e.Set(strings.ReplaceAll(name, "_", "-"), group)
		}
	}
	return groups != nil
}

// Matches has the last match of each pattern, since a program in trouble logs one error over and over. It keeps the
// texts, so it must not outlive its chunk.
type Matches map[*regexp.Regexp]match

type match struct {
	text   string
	groups []string
}

func (m Matches) find(pattern *regexp.Regexp, text string) (groups []string) {
	if last, tried := m[pattern]; tried && last.text == text {
		return last.groups
	}
	groups = pattern.FindStringSubmatch(text)
	if m != nil {
		m[pattern] = match{text, groups}
	}
	return groups
}
