package record

import (
	"hash/maphash"
	"unsafe"

	"github.com/retrospan/retrospan/convert/internal/secret"
	"github.com/retrospan/retrospan/convert/internal/substring"
	"github.com/retrospan/retrospan/internal/plain"
)

const (
	// MaxValue caps a kept name, key or value. It is above what a span can carry,
	// so that the span still says that it was cut.
	MaxValue = 4096
	// MaxExcerpt caps the text that a record keeps for reports.
	MaxExcerpt = 1200
	// MaxFields is the limit on the fields of one record or step.
	MaxFields = 128

	recordsPerBlock = 128
	recentBits      = 12
)

// An Appender copies text, items and records into a table. All text passes through it, so
// this is where secrets are taken out. It is not safe for concurrent use.
type Appender struct {
	table *Table
	// recent is a fixed-size cache, through which repeated text is stored only once.
	recent [1 << recentBits]Text
	// blocks hold the records, and used counts the records that have been handed out.
	blocks []*[recordsPerBlock]Record
	used   int

	// fields and notes are packed as they were logged. They are scrubbed when they are taken.
	fields, notes []byte
	fieldCount    int
}

// NewAppender returns an appender that adds to the table.
func (t *Table) NewAppender() *Appender { return &Appender{table: t} }

// Reset empties the table, and uses its memory again. Its records and texts are then no longer valid.
func (a *Appender) Reset() {
	if len(a.table.texts) > 1 {
		clear(a.recent[:])
	}
	a.table.empty()
	a.used = 0
}

// NewRecord returns an empty record.
func (a *Appender) NewRecord() *Record {
	if a.used == len(a.blocks)*recordsPerBlock {
		a.blocks = append(a.blocks, new([recordsPerBlock]Record))
	}
	r := &a.blocks[a.used/recordsPerBlock][a.used%recordsPerBlock]
	a.used++
	*r = Record{}
	return r
}

// SetItems gives a record a copy of items.
func (a *Appender) SetItems(r *Record, items Items) { a.table.SetItems(r, items) }

// Keep copies text into the table.
func (a *Appender) Keep(text string) Text {
	if text == "" {
		return 0
	}
	return a.keep(text, hashOfEnds(text), scrubbed)
}

// keep stores what scrub leaves of text. Most texts were kept a moment ago, and so are known to hold no secret.
func (a *Appender) keep(text string, hash uint64, scrub func(string) string) Text {
	recent := &a.recent[hash>>(64-recentBits)]
	kept := a.table.Text(*recent)
	if kept == text {
		return *recent
	}
	if safe := scrub(text); safe != kept {
		*recent = a.table.addText(safe)
	}
	return *recent
}

// hashOfEnds hashes the parts in which names and keys mostly differ. It is several times as quick as a hash of all
// their bytes, and a collision costs only another copy.
func hashOfEnds(text string) uint64 {
	const odd, wordLen = 0x9E3779B97F4A7C15, substring.WordLen
	sum := uint64(len(text))
	if len(text) < wordLen {
		for i := range len(text) {
			sum = sum<<8 | uint64(text[i])
		}
		return sum * odd
	}
	last := len(text) - wordLen
	sum = (sum ^ substring.Word(text, last/2)) * odd
	sum = (sum ^ sum>>32 ^ substring.Word(text, max(last-wordLen, 0))) * odd
	return (sum ^ sum>>32 ^ substring.Word(text, last)) * odd
}

// scrubbed cuts the text only after its secrets are out, since half a secret is harder to recognise.
func scrubbed(text string) string {
	text = secret.Scrub(text).String()
	return text[:min(len(text), MaxValue)]
}

// scrubbedFields is [scrubbed] for each name and value of packed fields.
func scrubbedFields(packed string) string {
	var safe []byte
	copied := 0
	for rest := packed; rest != ""; {
		name, logged, value, after := unpackField(rest)
		safeLogged, safeValue := logged, value
		if name <= OtherDuration {
			safeLogged, safeValue = scrubbed(logged), secret.ScrubField(logged, value).String()
		}
		safeValue = scrubbed(safeValue)
		if name == NoteExcerpt && len(safeValue) > MaxExcerpt {
			safeValue = plain.Head(safeValue, MaxExcerpt)
		}
		if safeValue != value || safeLogged != logged {
			safe = append(safe, packed[copied:len(packed)-len(rest)]...)
			safe, copied = packField(safe, name, safeLogged, safeValue), len(packed)-len(after)
		}
		rest = after
	}
	if copied == 0 {
		return packed
	}
	return string(safe) + packed[copied:]
}

var storeSeed = maphash.MakeSeed()

// keepFields need not copy the bytes to a string, since nothing retains a reference to them.
func (a *Appender) keepFields(packed []byte) Text {
	if len(packed) == 0 {
		return 0
	}
	text := unsafe.String(unsafe.SliceData(packed), len(packed))
	return a.keep(text, maphash.String(storeSeed, text), scrubbedFields)
}

// AddLogged adds a field, by its logged name, to the set that [Appender.TakeFields] returns next.
// It reports false, and drops the field, if the set has [MaxFields] already.
func (a *Appender) AddLogged(name, value string) bool { return a.add(fieldNamed(name), name, value) }

// Add is [Appender.AddLogged] for a name that is known.
func (a *Appender) Add(name FieldName, value string) { a.add(name, "", value) }

// AddField is [Appender.AddLogged] for a [Field], whose name may be known or not. Notes are exempt from the limit.
func (a *Appender) AddField(field Field) bool { return a.add(field.Name, field.Logged, field.Value) }

// add takes a field's parts, since those fit in registers and a [Field] does not.
func (a *Appender) add(name FieldName, logged, value string) bool {
	if a.fieldCount >= MaxFields && !name.IsNote() {
		return false
	}
	a.fieldCount++
	a.fields = packField(a.fields, name, logged, value)
	return true
}

// TakeFields returns the fields that were added since the last call.
func (a *Appender) TakeFields() Text {
	id := a.keepFields(a.fields)
	a.fields, a.fieldCount = a.fields[:0], 0
	return id
}

// AddNote adds a note, unless it is empty, to the set that [Appender.TakeNotes] returns next.
func (a *Appender) AddNote(name FieldName, value string) {
	if value != "" {
		a.notes = packField(a.notes, name, "", value)
	}
}

// TakeNotes returns the notes that were added since the last call.
func (a *Appender) TakeNotes() Text {
	id := a.keepFields(a.notes)
	a.notes = a.notes[:0]
	return id
}
