package record

import (
	"strings"
)

// A Cloner copies strings out of a table, since one string that points into a table keeps all its text in memory. Most
// names repeat, so recent copies are shared. The zero Cloner is ready for use.
type Cloner struct{ recent [1 << clonerBits]string }

const clonerBits = 8

// Detach replaces each string with a copy.
func (c *Cloner) Detach(texts ...*string) {
	for _, text := range texts {
		if *text == "" {
			continue
		}
		recent := &c.recent[hashOfEnds(*text)>>(64-clonerBits)]
		if *recent != *text {
			*recent = strings.Clone(*text)
		}
		*text = *recent
	}
}
