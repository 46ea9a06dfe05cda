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
	if len(text) < shortestWithSecret || !mayHoldSecret(text) {
		return Text{text}
	}
	text = fromURLs(text)
	text = fromLogins(text)
	text = fromBootstrapTokens(text)
	text = fromEscaped(text)
	return Text{applyRules(text)}
}

// mayHoldSecret spares most text all passes but one. It reports whether a rule finds a secret, or the text has what
// another of [Scrub]'s passes looks for.
func mayHoldSecret(text string) bool {
	for from := 0; ; {
		at, candidates, passed := nextCue(text, from)
		if passed&marks != 0 || candidates&schemeEnd != 0 {
			return true
		}
		if candidates == 0 {
			return fromBootstrapTokens(text) != text
		}
		if start, end := findSecret(candidates, text, at); start < end {
			return true
		}
		from = at + 1
	}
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

// A ruleSet has a bit for each index into rules. Its highest bits stand for what the other passes look for.
type ruleSet uint64

const (
	// marks is the bit for markBytes. Every query, login or escape holds at least one of those bytes.
	marks     ruleSet = 1 << 63
	markBytes         = `?#@%&\`
	// schemeEnd is the "://" of a URL.
	schemeEnd ruleSet = 1 << 62
	allRules          = schemeEnd - 1
)

// cueStart is how many bytes of each cue are looked up. No cue is shorter.
const cueStart = 3

// rulesByByte has, for each of the first indexes in a cue, the rules whose cue has a given byte there in either case.
var rulesByByte = func() (table [cueStart][256]ruleSet) {
	add := func(cue string, bit ruleSet) {
		for i := range table {
			table[i][cue[i]] |= bit
		}
	}
	if len(rules) > bits.OnesCount64(uint64(allRules)) {
		panic("too many rules for a ruleSet")
	}
	for i, r := range rules {
		add(strings.ToLower(r.cue), 1<<i)
		add(strings.ToUpper(r.cue), 1<<i)
	}
	add("://", schemeEnd)
	for _, c := range []byte(markBytes) {
		table[0][c] |= marks
	}
	return table
}()

// nextCue returns the first index at or after from where a cue may start, and the rules whose cue that may be.
// There are none at the end of the text. passed has the rules whose first byte was met on the way.
func nextCue(text string, from int) (at int, candidates, passed ruleSet) {
	table := &rulesByByte
	// oneByte and twoBytes are the rules whose cue starts with the one or two bytes before c.
	var oneByte, twoBytes ruleSet
	for i, c := range []byte(text[from:]) {
		if twoBytes&table[2][c] != 0 {
			return from + i - 2, twoBytes & table[2][c], passed
		}
		oneByte, twoBytes = table[0][c], oneByte&table[1][c]
		passed |= oneByte
	}
	return len(text), 0, passed
}

func applyRules(text string) string {
	var out strings.Builder
	copied := 0
	for from := 0; from < len(text); {
		at, candidates, _ := nextCue(text, from)
		start, end := findSecret(candidates, text, at)
		start = max(start, copied)
		if start < end {
			out.WriteString(text[copied:start])
			out.WriteString(Redacted)
			copied = end
		}
		from = max(at+1, copied)
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func findSecret(candidates ruleSet, text string, at int) (start, end int) {
	for candidates &= allRules; candidates != 0; candidates &= candidates - 1 {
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
		if text[i] != prefix[i] && (text[i]^prefix[i] != 'a'-'A' || !isLetter(text[i])) {
			return false
		}
	}
	return true
}

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && hasPrefixFold(text[len(text)-len(suffix):], suffix)
}
