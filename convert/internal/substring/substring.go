// Package substring searches the lines of a log more quickly than package strings does. That looks for a needle's first
// byte, which in a log is often a space or a common letter, and sets up a hash for each search from the end.
package substring

import (
	"strings"
)

// Index is [strings.Index] for a needle whose first byte is rare.
func Index(text, needle string) int { return IndexBy(text, needle, 0) }

// IndexBy is [strings.Index] for a needle that has a rare byte at this offset.
func IndexBy(text, needle string, rare int) int {
	for start := 0; start+len(needle) <= len(text); start++ {
		next := strings.IndexByte(text[start+rare:], needle[rare])
		if next < 0 {
			break
		}
		start += next
		if strings.HasPrefix(text[start:], needle) {
			return start
		}
	}
	return -1
}

// LastIndex is [strings.LastIndex] for a needle that lies near the end of the text.
func LastIndex(text, needle string) int {
	for start := len(text) - len(needle); start >= 0; start-- {
		if text[start] == needle[0] && text[start:start+len(needle)] == needle {
			return start
		}
	}
	return -1
}

// Cut is [strings.Cut] for a separator whose first byte is rare.
func Cut(text, separator string) (before, after string, found bool) {
	at := Index(text, separator)
	if at < 0 {
		return text, "", false
	}
	return text[:at], text[at+len(separator):], true
}

// CutByte is [strings.Cut] for one byte that lies near the start of the text.
func CutByte(text string, separator byte) (before, after string, found bool) {
	at := NearByte(text, separator)
	if at == len(text) {
		return text, "", false
	}
	return text[:at], text[at+1:], true
}
