package record

// A Batch collects what the parsers find in one stretch of a log.
type Batch struct {
	*Store
	Records []*Record
	Damage  []Damage
	// Excerpts asks for the text of each record to be kept.
	Excerpts bool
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
