package record

import "slices"

// A Batch collects what the parsers find in one stretch of a log.
type Batch struct {
	*Store
	Records []*Record
	Damage  []Damage
	// Excerpts asks for the text of each record to be kept.
	Excerpts bool
}

// Arrange sorts the batch by moving the records themselves, while they are in the
// processor's cache. Every later pass then reads memory in order, which is much quicker.
func (b *Batch) Arrange() {
	if len(b.Damage) > 0 {
		return // it points at records
	}
	places := slices.Clone(b.Records)
	Sort(b.Records)
	b.spare = b.spare[:0]
	for _, r := range b.Records {
		b.spare = append(b.spare, *r)
	}
	for i, place := range places {
		*place = b.spare[i]
	}
	b.Records = places
}

// Damage is a record that lacks its name, start or duration.
type Damage struct {
	Source *Source
	Line   int
	Reason string
	// Kind, Number and Total (if not 0) are what is left to recognise a whole copy by.
	Kind   Kind
	Number int64
	Total  int64
	// Kept is the incomplete record that was made of it, if any.
	Kept *Record
}
