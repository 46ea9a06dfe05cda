package secret

import "strings"

// longestName bounds the search for the ends of a name, which keeps the scrubber's time linear.
const longestName = 128

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func isAlphanumeric(c byte) bool { return isLetter(c) || c >= '0' && c <= '9' }

func isNameByte(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

// nameAround returns the ends of the name that has the byte at this position.
func nameAround(text string, at int) (start, end int) {
	start, end = at, at
	for start > 0 && at-start < longestName && isNameByte(text[start-1]) {
		start--
	}
	for end < len(text) && end-at < longestName && isNameByte(text[end]) {
		end++
	}
	// The letter of an escaped line break or tab is no part of the name.
	if start > 0 && start < at && text[start-1] == '\\' {
		start++
	}
	return start, end
}

// skip returns the first position from at whose byte is not in the set.
func skip(text string, at int, set string) int {
	for at < len(text) && strings.IndexByte(set, text[at]) >= 0 {
		at++
	}
	return at
}

// quoteAt returns the quotation mark at this position with the backslashes that escape it, or "".
func quoteAt(text string, at int) string {
	mark := skip(text, at, `\`)
	if mark < len(text) && (text[mark] == '"' || text[mark] == '\'' || text[mark] == '`') {
		return text[at : mark+1]
	}
	return ""
}

// closingQuote returns where the string that was opened by quote ends, or the end of a text that was cut.
// Each level of quoting doubles the backslashes and adds one before a quotation mark, so their
// number tells the closing mark from one that is part of the string.
func closingQuote(text string, from int, quote string) int {
	escapes, backslashes := len(quote)-1, 0
	for at := from; at < len(text); at++ {
		if text[at] == '\\' {
			backslashes++
			continue
		}
		if text[at] == quote[escapes] && backslashes%(2*len(quote)) == escapes {
			return at - escapes
		}
		backslashes = 0
	}
	return len(text)
}

// closingBracket returns where the bracket at open is closed, or the end of a text that was cut.
func closingBracket(text string, open int) int {
	opening := text[open]
	closing := "}]>"[strings.IndexByte("{[<", opening)]
	depth := 0
	for at := open; at < len(text); at++ {
		switch text[at] {
		case opening:
			depth++
		case closing:
			depth--
			if depth == 0 {
				return at
			}
		case '"', '\\':
			quote := quoteAt(text, at)
			if strings.HasSuffix(quote, `"`) {
				at = closingQuote(text, at+len(quote), quote) + len(quote) - 1
			} else {
				at = max(at, skip(text, at, `\`)-1)
			}
		}
	}
	return len(text)
}

// endOfWord returns the end of a value that has no quotes, without the punctuation that follows it.
func endOfWord(text string, from int) int {
	end := from
	for end < len(text) && text[end] > ' ' && text[end] != '"' && !strings.HasPrefix(text[end:], `\n`) {
		end++
	}
	return from + len(strings.TrimRight(text[from:end], "\\,;:.)]}>'`"))
}
