// Package secret takes credentials and stored values out of text from a log.
//
// A record.Appender scrubs all that it keeps. Whatever holds text from a bundle anywhere else holds it as a [Text].
package secret

import (
	"math/bits"
	"strings"
)

// Redacted stands where something was taken out.
const Redacted = "[redacted]"

// Text is text whose secrets have been taken out. Only this package can make one that is not empty.
type Text struct{ text string }

// String returns the text.
func (t Text) String() string { return t.text }

// Scrub takes the secrets out of text. It allocates nothing for most text that has none.
func Scrub(text string) Text {
	if len(text) < shortestWithSecret {
		return Text{text}
	}
	found := signsIn(text)
	if found.has(doubleSlash | escapeMark | queryMark) {
		text = fromURLs(text)
	}
	if found.has(atSign) {
		text = fromLogins(text)
	}
	if found.has(dot) {
		text = fromBootstrapTokens(text)
	}
	if found.has(escapeMark) {
		text = fromEscaped(text)
	}
	if found.has(letter) {
		text = applyRules(text)
	}
	return Text{text}
}

// ScrubField is [Scrub] for a value whose name has been parsed off, and may show that all of it is secret.
func ScrubField(name, value string) Text {
	if isSecretValue(name, value) {
		return Text{Redacted}
	}
	return Scrub(value)
}

const shortestWithSecret = len("pwd=x")

// A rule finds one sort of secret. Wherever the text contains cue, in upper or lower case, find is called with that
// position. It returns the range to redact, which is empty if there is no secret.
type rule struct {
	cue  string
	find func(text string, at int) (start, end int)
}

var rules = append([]rule{
	{"pass", namedValue}, {"pwd", namedValue}, {"token", namedValue}, {"secret", namedValue}, {"key", namedValue},
	{"credential", namedValue}, {"cookie", namedValue}, {"signature", namedValue}, {"auth", namedValue},
	{"bearer", namedValue},
	{"data", objectContent}, {"env", objectContent}, {"annotations", objectContent},
	{"data[", refusedValue}, {"env[", refusedValue}, {"value:", protobufValue},
	{"@tcp", dsnPassword}, {"@unix(", dsnPassword},
}, shapeRules...)

// A ruleSet has a bit for each index into rules.
type ruleSet uint64

// cueStart is how many bytes of each cue are looked up. No cue is shorter.
const cueStart = 3

// rulesByByte has, for each of the first indexes in a cue, the rules whose cue has a given byte there in either case.
var rulesByByte = func() (table [cueStart][256]ruleSet) {
	for i, r := range rules {
		rule := ruleSet(1) << i
		if rule == 0 {
			panic("too many rules for a ruleSet")
		}
		for _, cue := range [...]string{strings.ToLower(r.cue), strings.ToUpper(r.cue)} {
			for index := range table {
				table[index][cue[index]] |= rule
			}
		}
	}
	return table
}()

// nextCue returns the first index at or after from where a cue may start, and the rules whose cue that may be.
// There are none at the end of the text.
func nextCue(text string, from int) (at int, candidates ruleSet) {
	table := &rulesByByte
	var oneByte, twoBytes ruleSet // the rules whose cue starts with that much of the text before text[i]
	for i := from; i < len(text); i++ {
		c := text[i]
		candidates = twoBytes & table[2][c]
		if candidates != 0 {
			return i - 2, candidates
		}
		oneByte, twoBytes = table[0][c], oneByte&table[1][c]
	}
	return len(text), 0
}

func applyRules(text string) string {
	var out strings.Builder
	copied := 0
	for at, candidates := nextCue(text, 0); candidates != 0; at, candidates = nextCue(text, max(at+1, copied)) {
		start, end := findSecret(candidates, text, at)
		start = max(start, copied)
		if start < end {
			out.WriteString(text[copied:start])
			out.WriteString(Redacted)
			copied = end
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func findSecret(candidates ruleSet, text string, at int) (start, end int) {
	for ; candidates != 0; candidates &= candidates - 1 {
		r := &rules[bits.TrailingZeros64(uint64(candidates))]
		if !hasPrefixFold(text[at:], r.cue) {
			continue
		}
		start, end = r.find(text, at)
		if start < end {
			return start, end
		}
	}
	return 0, 0
}

// hasPrefixFold ignores the case of ASCII letters, which is all that the cues and names have.
func hasPrefixFold(text, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if text[i] != prefix[i] && (text[i]^prefix[i] != 'a'-'A' || signOf[text[i]] != letter) {
			return false
		}
	}
	return true
}

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && hasPrefixFold(text[len(text)-len(suffix):], suffix)
}
