package plain

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A JSONWriter is [Text] for JSON. It escapes what an encoder lets through and a terminal would act on: DEL, the C1
// controls and direction overrides. Each write must hold whole characters.
type JSONWriter struct{ io.Writer }

func (w JSONWriter) Write(text []byte) (int, error) {
	var out []byte
	copied := 0
	for i, b := range text {
		if b <= '~' || !utf8.RuneStart(b) {
			continue
		}
		r, n := utf8.DecodeRune(text[i:])
		if unicode.IsGraphic(r) {
			continue
		}
		out = append(out, text[copied:i]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
		copied = i + n
	}
	if out == nil {
		return w.Writer.Write(text)
	}
	_, err := w.Writer.Write(append(out, text[copied:]...))
	return len(text), err
}
