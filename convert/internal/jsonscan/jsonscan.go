// Package jsonscan finds where JSON values start and end in a log's text, where they may be cut anywhere
// and followed by anything. It says where a fault is, and reads no further.
package jsonscan

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/substring"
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
	end = at + 1
	for last := len(text) - substring.WordLen; end <= last; {
		quotes := substring.Matches(substring.Word(text, end), '"')
		if quotes == 0 {
			end += substring.WordLen
			continue
		}
		end += substring.FirstMatch(quotes) + 1
		if !isEscaped(text, end-1) {
			return end, true
		}
	}
	for ; end < len(text); end++ {
		if text[end] == '"' && !isEscaped(text, end) {
			return end + 1, true
		}
	}
	return len(text), false
}

// isEscaped reports whether an odd number of backslashes stands before a byte inside a string.
func isEscaped(text string, at int) (escaped bool) {
	for ; text[at-1] == '\\'; at-- {
		escaped = !escaped
	}
	return escaped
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
	// Any letter is accepted, since Python prints its literals as True and None.
	return IsLetterOrDigit(c) || c == '-' || c == '+' || c == '.'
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
