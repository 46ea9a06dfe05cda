// Package phrases tells which of a list of phrases a short text holds, in one pass over it.
// A search for each in turn would cost more than all the rest of reading an error line.
package phrases

import (
	"math/bits"

	"github.com/retrospan/retrospan/convert/internal/substring"
)

const (
	// Max is the most phrases that a list may have.
	Max = 256
	// keyLen is how many of a phrase's first bytes it is found by. None may be shorter.
	keyLen  = 3
	keyBits = 12
)

// A List is phrases in order. It is safe for concurrent use.
type List struct {
	phrases []string
	// first has, for each key, the number of a phrase that starts with it, and next that of the following one.
	// Numbers count from 1, so that 0 is none.
	first [1 << keyBits]uint16
	next  []uint16
}

// New returns the list of these phrases. An empty one keeps its index, and is never found.
func New(phrases ...string) *List {
	if len(phrases) > Max {
		panic("too many phrases")
	}
	l := &List{phrases: phrases, next: make([]uint16, len(phrases))}
	for i, phrase := range phrases {
		if phrase != "" {
			k := key(phrase)
			l.next[i], l.first[k] = l.first[k], uint16(i+1)
		}
	}
	return l
}

func key(text string) uint32 {
	_ = text[2]
	start := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16
	return keyOf(uint64(start))
}

// keyOf hashes the first bytes of a word.
func keyOf(word uint64) uint32 { return uint32(word) * (0x9E3779B1 << 8 % (1 << 32)) >> (32 - keyBits) }

// A Set is indexes into a list.
type Set [Max / 64]uint64

// Add adds an index to the set.
func (s *Set) Add(i int) { s[uint(i)/64] |= 1 << (uint(i) % 64) }

// All yields the set's indexes, lowest first.
func (s *Set) All(yield func(int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(i*64 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// Find adds the phrases that text holds to a set.
func (l *List) Find(text string, found *Set) {
	at := 0
	for ; at+substring.WordLen <= len(text); at++ {
		if first := l.first[keyOf(substring.Word(text, at))]; first != 0 {
			l.findAtStart(text[at:], first, found)
		}
	}
	for ; at+keyLen <= len(text); at++ {
		l.findAtStart(text[at:], l.first[key(text[at:])], found)
	}
}

// findAtStart adds the phrases that text starts with, of those with one key.
func (l *List) findAtStart(text string, first uint16, found *Set) {
	for number := first; number != 0; number = l.next[number-1] {
		i := number - 1
		phrase := l.phrases[i]
		// Comparing the last byte first rules out most phrases, and is cheaper than comparing the strings.
		if last := len(phrase) - 1; last < len(text) && text[last] == phrase[last] && text[:last+1] == phrase {
			found.Add(int(i))
		}
	}
}

// First returns the index of the first phrase of the list that text holds, or -1.
func (l *List) First(text string) int {
	var found Set
	l.Find(text, &found)
	for i := range found.All {
		return i
	}
	return -1
}
