package redact

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// A copier moves the text of records from one table to another, and redacts it on the way.
type copier struct {
	*Pseudonyms
	from *record.Table
	to   *record.Appender
	// copies caches redacted text, which many records share. It is cleared when it reaches maxCopies.
	copies map[original]copied
}

const maxCopies = 1 << 16

// A use is the part that a text plays in a record.
type use uint8

const (
	asName use = iota
	asPath
	asKey
	asFields
)

type original struct {
	id  record.Text
	use use
}

type copied struct {
	id     record.Text
	text   string         // text is set for a name, a path or a key.
	fields []record.Field // fields is set for a list of fields.
}

func keyUse(r *record.Record) use {
	if r.Kind.IsCall() {
		return asKey
	}
	return asPath
}

// visitNames passes a survey the texts that best show what kind of thing a name is: keys, paths and Kubernetes' fields.
func (c *copier) visitNames() {
	seen := map[record.Text]bool{}
	visit := func(id record.Text, as use) {
		if seen[id] {
			return
		}
		seen[id] = true
		if as == asFields {
			c.redactFields(id)
		} else {
			c.redactText(id, as)
		}
	}
	for r := range inOrderOfTime(c.from) {
		visit(r.Key, keyUse(r))
		if r.Kind == record.Event {
			c.subject(r.Event, c.from.Note(r, record.NoteSubject))
		}
		if r.Kind.IsKubernetes() {
			visit(r.Fields, asFields)
			for _, item := range c.from.Items(r) {
				visit(item.Fields, asFields)
			}
		}
	}
}

func (c *copier) redactText(id record.Text, as use) string {
	text := c.from.Text(id)
	switch as {
	case asName:
		return c.stepName(text)
	case asKey:
		return c.key(text)
	default:
		return c.urlPath(text)
	}
}

func (c *copier) copy(id record.Text, as use) copied {
	result, done := c.copies[original{id, as}]
	if done {
		return result
	}
	if as == asFields {
		result.fields = c.redactFields(id)
		for _, field := range result.fields {
			c.to.AddField(field)
		}
		result.id = c.to.TakeFields()
	} else {
		result.text = c.redactText(id, as)
		result.id = c.to.Keep(result.text)
	}
	if len(c.copies) == maxCopies {
		clear(c.copies)
	}
	c.copies[original{id, as}] = result
	return result
}

func (c *copier) redactFields(id record.Text) (kept []record.Field) {
	for field := range c.from.Fields(id).All() {
		if safe, keep := c.field(field); keep {
			kept = append(kept, safe)
		}
	}
	return kept
}

// redactNotes returns a record's notes without its excerpt, and whether it had one.
func (c *copier) redactNotes(r *record.Record) (kept []record.Field, hasExcerpt bool) {
	for note := range c.from.Fields(r.Notes).All() {
		switch note.Name {
		case record.NoteExcerpt:
			hasExcerpt = true
		case record.NoteSubject:
			kept = append(kept, record.Field{Name: note.Name, Value: c.subject(r.Event, note.Value)})
		default:
			safe, _ := c.field(note)
			kept = append(kept, safe)
		}
	}
	return kept, hasExcerpt
}

func (c *copier) copyName(r *record.Record) copied {
	if name := r.Event.String(); name != "" && name == c.from.Text(r.Name) {
		return copied{id: c.to.Keep(name), text: name}
	}
	return c.copy(r.Name, asName)
}

func (c *copier) copyRecord(r *record.Record) {
	name, key, fields := c.copyName(r), c.copy(r.Key, keyUse(r)), c.copy(r.Fields, asFields)
	notes, hasExcerpt := c.redactNotes(r)
	var text excerpt
	if hasExcerpt {
		text.head(r, name.text, key.text)
		text.fields(fields.fields)
		text.fields(notes)
	}

	items := slices.Clone(c.from.Items(r))
	for i := range items {
		item := &items[i]
		itemName, itemFields := c.copy(item.Name, asName), c.copy(item.Fields, asFields)
		item.Name, item.Fields = itemName.id, itemFields.id
		if hasExcerpt {
			text.item(item, itemName.text)
		}
	}
	c.to.SetItems(r, items)

	for _, note := range notes {
		c.to.AddNote(note.Name, note.Value)
	}
	c.to.AddNote(record.NoteExcerpt, text.String())
	r.Name, r.Key, r.Fields, r.Notes = name.id, key.id, fields.id, c.to.TakeNotes()
	if r.Kind == record.Apply && r.Number != record.NoNumber {
		r.Number = c.requestNumber(r.Number)
	}
}

// requestNumber redacts the top bits of an etcd request id, which come from the id of the member that took the request.
func (c *copier) requestNumber(number int64) int64 {
	const ownBits = 47
	return int64(c.tag(uint16(number>>ownBits)))<<ownBits | number&(1<<ownBits-1)
}
