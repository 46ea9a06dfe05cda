// Package wording turns log lines into events by tables. A row of a table is one way in which a program
// tells of something, so a new message, or a new release's words for an old one, is a new row.
//
// A parser decodes a line into an [Entry], asks its [Table] for the row, and adds the event that the row reads.
package wording

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/phrases"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A Row is one wording. P is the parser, whose state Refine may use.
type Row[P any] struct {
	// Words start the message, in either case, which changes between releases.
	Words string
	// Anywhere lets the words stand anywhere in the message or in a field. Only their first letter may differ.
	Anywhere bool
	// Common is set for words that other programs print too. The row then fits only an [Entry.Native] line.
	Common bool
	// Bare is set for words that are a finding even in a line with no stamp, no fields and no pattern to match.
	Bare bool
	// Pattern is a regular expression that must match. Its groups become fields, with "-" for "_" in their names.
	// They are named after the fields that structured releases have for the same values.
	Pattern string
	// Sentence is a Pattern that need not match, for words that start both a sentence and a structured message.
	Sentence string
	// Needs is a field that the entry must have, as NAME or as NAME=VALUE.
	Needs string

	Kind record.EventKind
	// Op is OpBegin or OpEnd for a line that only opens or closes something.
	Op record.Op
	// Reason is set where the wording proves more than the text of its error does.
	Reason record.Reason
	// Subject, Peer, Length and Value name the fields that hold these.
	Subject, Peer, Length, Value string
	// Refine corrects the event, and reports whether it is one.
	Refine func(P, *Entry, *parse.Event) bool
}

// A Table is rows that are tried in order. It is safe for concurrent use.
type Table[P any] struct {
	rows []Row[P]
	// patterns are compiled at their first use, since a small log needs few of them and should be read at once.
	patterns []func() *regexp.Regexp
	// byLetter has, for the first letter of a message, the rows whose words may start it.
	byLetter [letters]phrases.Set
	// anywhere finds the wordings that may occur in the middle of a message. Each is listed without its first letter,
	// which may be in either case there. It is nil if the table has none.
	anywhere *phrases.List
}

// NewTable returns the table of these rows.
func NewTable[P any](groups ...[]Row[P]) *Table[P] {
	t := &Table[P]{rows: slices.Concat(groups...)}
	anywhere := make([]string, len(t.rows))
	for i, row := range t.rows {
		if row.Anywhere {
			anywhere[i] = row.Words[1:]
		} else {
			t.byLetter[letterOf(row.Words)].Add(i)
		}
		pattern := row.Pattern + row.Sentence
		t.patterns = append(t.patterns, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) }))
	}
	if slices.ContainsFunc(t.rows, func(row Row[P]) bool { return row.Anywhere }) {
		t.anywhere = phrases.New(anywhere...)
	}
	return t
}

// letters is how many values the low bits of a byte have, which are the same for both cases of a letter.
const letters = 'a' - 'A'

func letterOf(text string) rune {
	if text == "" {
		return 0
	}
	return rune(text[0]) % letters
}

// Rows returns the rows, which must not be changed.
func (t *Table[P]) Rows() []Row[P] { return t.rows }

// Match returns the first row that fits, or nil. The entry gains the fields that the row's pattern reads.
func (t *Table[P]) Match(e *Entry) *Row[P] {
	candidates := t.byLetter[letterOf(e.Msg)]
	if t.anywhere != nil {
		searchesRaw := len(e.Fields.Members) > 0
		if searchesRaw {
			t.anywhere.Find(e.Raw, &candidates)
		}
		if !searchesRaw || !strings.Contains(e.Raw, e.Msg) {
			t.anywhere.Find(e.Msg, &candidates)
		}
	}
	for i := range candidates.All {
		row := &t.rows[i]
		text, found := e.find(row.Words, row.Anywhere)
		if found && t.fits(i, e, text) {
			return row
		}
	}
	return nil
}

// fits reports whether an entry that has the words of row i has the rest of it too.
func (t *Table[P]) fits(i int, e *Entry, text string) bool {
	row := &t.rows[i]
	if row.Common && !e.Native {
		return false
	}
	before, matched := e.read, false
	if row.Pattern != "" || row.Sentence != "" {
		matched = e.readGroups(t.patterns[i](), text)
		if !matched && row.Pattern != "" {
			return false
		}
	}
	if row.Needs != "" && !e.has(row.Needs) {
		e.read = before
		return false
	}
	e.matched = matched
	return true
}

// Read returns the event of an entry that fits the row, and whether it is one. The event is a part of the entry.
func (row *Row[P]) Read(parser P, e *Entry) (*parse.Event, bool) {
	event := &e.event
	*event = parse.Event{Kind: row.Kind, Op: row.Op, Reason: row.Reason, Fields: event.Fields[:0]}
	event.Logged, event.Subject, event.Peer = e.Logged(), e.Get(row.Subject), e.Get(row.Peer)
	event.Failure, event.Text = e.Failure(), cmp.Or(e.SafeText, e.Raw)
	event.Length, _ = e.Duration(row.Length)
	event.Value = int64(max(logtime.Digits(e.Get(row.Value)), 0))
	// With no stamp, only a program's name, fields or a pattern tell a log's line from prose that quotes it.
	isQuote := event.Logged.Quality == logtime.None && e.Source.Program == "" && !e.HasFields() && !e.matched
	if isQuote && !row.Bare {
		return event, false
	}
	if row.Refine == nil {
		return event, true
	}
	isEvent := row.Refine(parser, e, event)
	return event, isEvent
}

// has reports whether the entry has a field, given as NAME or as NAME=VALUE.
func (e *Entry) has(field string) bool {
	name, want, hasValue := strings.Cut(field, "=")
	if hasValue {
		return e.Get(name) == want
	}
	return e.Get(name) != ""
}
