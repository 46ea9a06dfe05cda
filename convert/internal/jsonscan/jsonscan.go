// Package jsonscan finds where JSON values start and end in a log's text, where they may be cut anywhere
// and followed by anything. It says where a fault is, and reads no further.
package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// MaxDepth is the limit on nested objects and arrays.
const MaxDepth = 200

// SkipSpace returns where the white space at text[at] ends.
func SkipSpace(text string, at int) int {
	for at < len(text) && text[at] <= ' ' && spaces&(1<<text[at]) != 0 {
		at++
	}
	return at
}

const spaces uint64 = 1<<' ' | 1<<'\n' | 1<<'\t' | 1<<'\r'

// SkipString returns the end of the string that opens at text[at].
func SkipString(text string, at int) (end int, closed bool) {
	for at++; at+WordLen <= len(text); {
		found := QuotesAndSlashes(text[at : at+WordLen])
		if found == 0 {
			at += WordLen
			continue
		}
		at += bits.TrailingZeros64(found) / 8
		if text[at] == '"' {
			return at + 1, true
		}
		at += len(`\"`)
	}
	for ; at < len(text); at++ {
		switch text[at] {
		case '"':
			return at + 1, true
		case '\\':
			at++
		}
	}
	return len(text), false
}

// WordLen is how many bytes are tested at a time. Most strings are too short to pay for a call to the vector search.
const WordLen = 8

// QuotesAndSlashes is 0 if the first [WordLen] bytes of text have no quote or backslash. Otherwise its lowest set bit
// lies in the byte that matches the first of them.
func QuotesAndSlashes(text string) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	word := binary.LittleEndian.Uint64([]byte(text))
	// A byte that matches becomes zero, and then borrows from its high bit.
	return (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) &^ word & highs
}

// SkipValue returns the end of the value at text[at], or of its well-formed part.
func SkipValue(text string, at, depth int) (end int, ok bool) {
	if at >= len(text) || depth > MaxDepth {
		return at, false
	}
	switch text[at] {
	case '"':
		return SkipString(text, at)
	case '{':
		return skipList(text, at, '}', depth)
	case '[':
		return skipList(text, at, ']', depth)
	}
	for end = at; end < len(text) && isLiteral(text[end]); {
		end++
	}
	return end, end > at
}

func isLiteral(c byte) bool {
	return IsLetterOrDigit(c) || c == '-' || c == '+' || c == '.' // Python's are True and None
}

// IsLetterOrDigit reports whether c is one in ASCII.
func IsLetterOrDigit(c byte) bool {
	const lowerCaseBit = 'a' - 'A'
	return c-'0' < 10 || c|lowerCaseBit-'a' < 26
}

// skipList is SkipValue for an object or an array.
func skipList(text string, at int, closer byte, depth int) (end int, ok bool) {
	at = SkipSpace(text, at+1)
	if at < len(text) && text[at] == closer {
		return at + 1, true
	}
	isObject := closer == '}'
	for isKey := isObject; ; isKey = isObject && !isKey {
		if isKey && (at >= len(text) || text[at] != '"') {
			return at, false
		}
		end, ok = SkipValue(text, at, depth+1)
		if !ok {
			return end, false
		}
		at = SkipSpace(text, end)
		switch {
		case at >= len(text):
			return end, false
		case !isKey && text[at] == closer:
			return at + 1, true
		case isKey && text[at] != ':', !isKey && text[at] != ',':
			return end, false
		}
		at = SkipSpace(text, at+1)
	}
}

// ObjectStart returns the first place in text[from:to] where a JSON object opens, or -1.
func ObjectStart(text string, from, to int) int {
	for from < to {
		brace := strings.IndexByte(text[from:to], '{')
		if brace < 0 {
			break
		}
		from += brace + 1
		key := SkipSpace(text, from)
		if key+1 < len(text) && text[key] == '"' && strings.IndexByte(`",}]`, text[key+1]) < 0 {
			return from - 1
		}
	}
	return -1
}
