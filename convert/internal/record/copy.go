package record

// A Copier copies records from other tables into one table. All the tables must share their sources.
type Copier struct {
	to *Table
	// names and others are fixed-size caches, through which the copies share the text that the originals share. Names
	// have their own cache, since they are few and repeat for long, and the other texts would keep pushing them out.
	names, others textCache
}

type textCache [1 << 9]copiedText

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
	c.copyText(&c.names, from, &r.Name)
	c.copyText(&c.others, from, &r.Key)
	c.copyText(&c.others, from, &r.Fields)
	c.copyText(&c.others, from, &r.Notes)
	if r.items == 0 {
		return
	}
	items := from.Items(original)
	r.items = itemsID(len(c.to.items))
	for i := range items {
		c.to.items = append(c.to.items, items[i])
		item := &c.to.items[len(c.to.items)-1]
		c.copyText(&c.names, from, &item.Name)
		c.copyText(&c.others, from, &item.Fields)
	}
}

// copyText changes the id of a text to that of its copy.
func (c *Copier) copyText(cache *textCache, from *Table, id *Text) {
	if *id == 0 {
		return
	}
	recent := &cache[*id%Text(len(cache))]
	if recent.original != *id || recent.from != from.id {
		*recent = copiedText{from.id, *id, Text(len(c.to.texts))}
		c.to.texts = append(c.to.texts, from.packedText(*id)...)
	}
	*id = recent.copy
}
