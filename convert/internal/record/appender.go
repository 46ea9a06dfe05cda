package record

import (
	"encoding/binary"
	"hash/maphash"
	"unsafe"

	"github.com/retrospan/retrospan/convert/internal/secret"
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
	recent  [1 << recentBits]Text
	records []Record

	// fields and notes are packed as they were logged. They are scrubbed when they are taken.
	fields, notes []byte
	fieldCount    int
}

// NewAppender returns an appender that adds to the table.
func (t *Table) NewAppender() *Appender { return &Appender{table: t} }

// MoveTo has the appender add to another table from now on.
func (a *Appender) MoveTo(table *Table) {
	a.table = table
	clear(a.recent[:])
}

// NewRecord returns an empty record.
func (a *Appender) NewRecord() *Record {
	if len(a.records) == 0 {
		a.records = make([]Record, recordsPerBlock)
	}
	r := &a.records[0]
	a.records = a.records[1:]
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
	if a.table.Text(*recent) == text {
		return *recent
	}
	safe := scrub(text)
	if a.table.Text(*recent) != safe {
		*recent = a.table.addText(safe)
	}
	return *recent
}

// hashOfEnds hashes the parts in which names and keys mostly differ. It is several times as quick as a hash of all
// their bytes, and a collision costs only another copy.
func hashOfEnds(text string) uint64 {
	const odd, wordLen = 0x9E3779B97F4A7C15, 8
	sum := uint64(len(text))
	if len(text) < wordLen {
		for i := range len(text) {
			sum = sum<<8 | uint64(text[i])
		}
		return sum * odd
	}
	last := len(text) - wordLen
	for _, at := range [...]int{last / 2, max(last-wordLen, 0), last} {
		sum = (sum ^ sum>>32 ^ binary.LittleEndian.Uint64([]byte(text[at:at+wordLen]))) * odd
	}
	return sum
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
		start := len(packed) - len(rest)
		var field Field
		field, rest = unpackField(rest)
		clean := field.scrubbed()
		if clean != field {
			safe = clean.appendTo(append(safe, packed[copied:start]...))
			copied = len(packed) - len(rest)
		}
	}
	if copied == 0 {
		return packed
	}
	return string(safe) + packed[copied:]
}

func (f Field) scrubbed() Field {
	if f.Name <= OtherDuration {
		f.Value = secret.ScrubField(f.Logged, f.Value).String()
		f.Logged = scrubbed(f.Logged)
	}
	f.Value = scrubbed(f.Value)
	if f.Name == NoteExcerpt && len(f.Value) > MaxExcerpt {
		f.Value = plain.Head(f.Value, MaxExcerpt)
	}
	return f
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
func (a *Appender) AddLogged(name, value string) bool { return a.AddField(Logged(name, value)) }

// Add is [Appender.AddLogged] for a name that is known.
func (a *Appender) Add(name FieldName, value string) { a.AddField(Field{Name: name, Value: value}) }

// AddField is [Appender.AddLogged] for a [Field], whose name may be known or not. Notes are exempt from the limit.
func (a *Appender) AddField(field Field) bool {
	if a.fieldCount >= MaxFields && !field.Name.IsNote() {
		return false
	}
	a.fieldCount++
	a.fields = field.appendTo(a.fields)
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
		a.notes = Field{Name: name, Value: value}.appendTo(a.notes)
	}
}

// TakeNotes returns the notes that were added since the last call.
func (a *Appender) TakeNotes() Text {
	id := a.keepFields(a.notes)
	a.notes = a.notes[:0]
	return id
}
