package attrlist

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/retrospan/retrospan/internal/jsonout"
)

// MaxTextBytes is Tempo's default limit on a key or a value. Past it Tempo cuts the text, and still answers OK.
const MaxTextBytes = 2048

// Fits reports whether text is valid UTF-8 and within the limit.
func Fits(text string) bool {
	return len(text) <= MaxTextBytes && (jsonout.IsPlain(text) || utf8.ValidString(text))
}

// Fit escapes the bytes that are not UTF-8. It cuts long text, which then ends in a note.
func Fit(text string) string {
	if len(text) <= MaxTextBytes && utf8.ValidString(text) {
		return text
	}
	note := fmt.Sprintf("… [cut from %d bytes]", len(text))
	var out strings.Builder
	keep := 0 // the longest whole-character prefix that leaves space for the note
	for text != "" && out.Len() <= MaxTextBytes {
		r, n := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && n == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[0])
		} else {
			out.WriteString(text[:n])
		}
		text = text[n:]
		if out.Len() <= MaxTextBytes-len(note) {
			keep = out.Len()
		}
	}
	if out.Len() <= MaxTextBytes {
		return out.String()
	}
	return out.String()[:keep] + note
}
