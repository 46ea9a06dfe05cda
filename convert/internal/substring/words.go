package substring

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Most names and values in a log are too short to pay for a call to the vector search, so they are tested a word at a
// time.

// WordLen is how many bytes a word has.
const WordLen = 8

// Word returns text[at:at+WordLen] with its first byte lowest. The caller must have checked that those bytes exist.
// Checking that again would cost as much as all that is done with the word.
func Word(text string, at int) uint64 {
	first := unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), at)
	return binary.LittleEndian.Uint64((*[WordLen]byte)(first)[:])
}

// Matches is 0 if no byte of the word is c. Otherwise its lowest bit lies in the first such byte.
func Matches(word uint64, c byte) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	word ^= ones * uint64(c)
	return (word - ones) &^ word & highs // a byte that is now zero borrows from its high bit
}

// FirstMatch returns the index of the first byte that [Matches] found, or [WordLen] if it found none.
func FirstMatch(matches uint64) int { return int(uint(bits.TrailingZeros64(matches)) / 8) }

// NearByte returns the index of the first c in text, or len(text). It is for a byte that lies near the start.
func NearByte(text string, c byte) int {
	at := 0
	for last := len(text) - WordLen; last >= 0; at = min(at+WordLen, last) { // the last two words may overlap
		if matches := Matches(Word(text, at), c); matches != 0 {
			return at + FirstMatch(matches)
		}
		if at == last {
			return len(text)
		}
	}
	for at < len(text) && text[at] != c {
		at++
	}
	return at
}
