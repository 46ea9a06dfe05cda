package record

// A Copier copies records from other tables into one table. All the tables must share their sources.
type Copier struct {
	to *Table
	// recent is a fixed-size cache, through which the copies share the text that the originals share.
	recent [1 << 11]copiedText
}

type copiedText struct {
	from           tableID
	original, copy Text
}

// NewCopier returns a copier that adds to the table.
func (t *Table) NewCopier() *Copier { return &Copier{to: t} }

// Copy returns a copy of a record, whose text and items are in the copier's table.
func (c *Copier) Copy(from *Table, original *Record) *Record {
	r := new(Record)
	c.CopyTo(r, from, original)
	return r
}

// CopyTo is [Copier.Copy] into memory that the caller has.
func (c *Copier) CopyTo(r *Record, from *Table, original *Record) {
	*r = *original
	c.copyText(from, &r.Name)
	c.copyText(from, &r.Key)
	c.copyText(from, &r.Fields)
	c.copyText(from, &r.Notes)
	if r.items == 0 {
		return
	}
	items := from.Items(original)
	r.items = itemsID(len(c.to.items))
	for i := range items {
		c.to.items = append(c.to.items, items[i])
		item := &c.to.items[len(c.to.items)-1]
		c.copyText(from, &item.Name)
		c.copyText(from, &item.Fields)
	}
}

// copyText changes the id of a text to that of its copy.
func (c *Copier) copyText(from *Table, id *Text) {
	if *id == 0 {
		return
	}
	recent := &c.recent[*id%Text(len(c.recent))]
	if recent.original != *id || recent.from != from.id {
		*recent = copiedText{from.id, *id, Text(len(c.to.texts))}
		c.to.texts = append(c.to.texts, from.packedText(*id)...)
	}
	*id = recent.copy
}
