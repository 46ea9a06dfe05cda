package envelope

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// Logs hold JSON that is cut anywhere and followed by anything. JSON libraries either
// reject it or read on into the next record, so this scanner is our own: it keeps
// the members before the fault, and says where the fault is.

// An Object holds the complete members of a JSON object, which may be cut short.
type Object struct {
	Members []Member
	// Rest is the member in which the object was cut, with what there is of its value.
	Rest Member
	Cut  bool
	// RunsIntoNext is set when the cut is the start of another object, with no newline between.
	RunsIntoNext bool
}

// A Member is a key and its value.
type Member struct {
	Key   string
	Value Value
	at    int // where the value starts in the object's text
}

// A Value is the text of a JSON value.
type Value string

// Get returns the value of the first member with this key, or "".
func (o *Object) Get(key string) Value {
	for i := range o.Members {
		if o.Members[i].Key == key {
			return o.Members[i].Value
		}
	}
	return ""
}

// Parse reads the object that text starts with, reusing o's memory. It returns the
// object's length, or if it is cut, the length of the part that is well formed.
func (o *Object) Parse(text string) int { return o.parseMembers(text, 1) }

func (o *Object) parseMembers(text string, at int) int {
	*o = Object{Members: o.Members[:0], Cut: true}
	for {
		whole := at
		at = jsonscan.SkipSpace(text, at)
		if at < len(text) && text[at] == '}' {
			o.Cut = false
			return at + 1
		}
		if at >= len(text) || text[at] != '"' {
			return whole
		}
		keyEnd, ok := jsonscan.SkipString(text, at)
		colon := jsonscan.SkipSpace(text, keyEnd)
		if !ok || colon >= len(text) || text[colon] != ':' {
			return whole
		}
		start := jsonscan.SkipSpace(text, colon+1)
		var end int
		if start < len(text) && text[start] == '"' { // the commonest value is spared a call
			end, ok = jsonscan.SkipString(text, start)
		} else {
			end, ok = jsonscan.SkipValue(text, start, 1)
		}
		key, value := text[at+1:keyEnd-1], Value(text[start:end])
		at = jsonscan.SkipSpace(text, end)
		isFollowed := at < len(text) && (text[at] == ',' || text[at] == '}')
		// Otherwise a number may have lost digits, and a string may end at the next record's quote.
		if !ok || !isFollowed && (at < len(text) || strings.IndexByte(`"[{`, text[start]) < 0) {
			o.Rest = Member{key, value, start}
			return start
		}
		o.Members = append(o.Members, Member{})
		added := &o.Members[len(o.Members)-1] // filled in place, which is quicker than copying
		added.Key, added.Value, added.at = key, value, start
		if !isFollowed {
			return at
		}
		if text[at] == ',' {
			at++
		}
	}
}

// Object reads v as an object. The result has no members if v is something else.
func (v Value) Object() *Object {
	o := new(Object)
	if strings.HasPrefix(string(v), "{") {
		o.Parse(string(v))
	}
	return o
}

// Elements calls visit with each whole element of an array, and its offset.
func (v Value) Elements(visit func(element Value, at int)) {
	text := string(v)
	if !strings.HasPrefix(text, "[") {
		return
	}
	for at := 1; ; {
		start := jsonscan.SkipSpace(text, at)
		end, ok := jsonscan.SkipValue(text, start, 1)
		at = jsonscan.SkipSpace(text, end)
		if !ok || at < len(text) && text[at] != ',' && text[at] != ']' {
			return
		}
		visit(v[start:end], start)
		if at >= len(text) || text[at] == ']' {
			return
		}
		at++
	}
}

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v != "" && v[0] == '"' }

// Text returns a string's content, and any other value as it is written. A whole number has no ".0",
// which stores add that keep every number as a float.
func (v Value) Text() string {
	if !v.IsString() {
		whole, hasPoint := strings.CutSuffix(string(v), ".0")
		if hasPoint && logtime.Digits(whole) >= 0 {
			return whole
		}
		return string(v)
	}
	inner := string(v[1:])
	if strings.IndexByte(inner, '\\') < 0 {
		return strings.TrimSuffix(inner, `"`)
	}
	text, _ := appendUnescaped(make([]byte, 0, len(inner)), inner)
	return asString(text)
}

// AppendText is [Value.Text] that decodes into buf where it has to, so the text is valid only while buf is unchanged.
func (v Value) AppendText(buf []byte) (text string, grown []byte) {
	if !v.IsString() || strings.IndexByte(string(v), '\\') < 0 {
		return v.Text(), buf
	}
	grown, _ = appendUnescaped(buf, string(v[1:]))
	return asString(grown[len(buf):]), grown
}

// Unescape decodes a string with the backslash escapes of JSON and Go, from after
// its opening quote. It returns the length that it read, closing quote included.
func Unescape(s string) (text string, n int) {
	end := strings.IndexByte(s, '"')
	if end >= 0 && strings.IndexByte(s[:end], '\\') < 0 {
		return s[:end], end + 1
	}
	out, n := appendUnescaped(make([]byte, 0, min(len(s), 512)), s)
	return asString(out), n
}

func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func appendUnescaped(out []byte, s string) (_ []byte, n int) {
	for n < len(s) {
		// A whole word is copied, and what follows a quote or a backslash in it is dropped again.
		if n+jsonscan.WordLen <= len(s) {
			word := s[n : n+jsonscan.WordLen]
			plain := bits.TrailingZeros64(jsonscan.QuotesAndSlashes(word)) / 8
			out = binary.LittleEndian.AppendUint64(out, binary.LittleEndian.Uint64([]byte(word)))[:len(out)+plain]
			n += plain
			if plain == jsonscan.WordLen {
				continue
			}
		}
		switch c := s[n]; {
		case c == '"':
			return out, n + 1
		case c != '\\' || n+1 == len(s):
			out, n = append(out, c), n+1
		case s[n+1] == '"' || s[n+1] == '\\' || s[n+1] == '/' || s[n+1] == '\'':
			out, n = append(out, s[n+1]), n+2
		default:
			var rest string
			out, rest = appendEscaped(out, s[n:])
			n = len(s) - len(rest)
		}
	}
	return out, n
}

// appendEscaped decodes the escape that s starts with.
func appendEscaped(out []byte, s string) (_ []byte, rest string) {
	high, low := hexRune(s), hexRune(s[min(6, len(s)):])
	if utf16.IsSurrogate(high) && low != 0 {
		return utf8.AppendRune(out, utf16.DecodeRune(high, low)), s[12:]
	}
	r, multibyte, rest, err := strconv.UnquoteChar(s, '"')
	switch {
	case err != nil:
		return append(out, '\\'), s[1:]
	case multibyte:
		return utf8.AppendRune(out, r), rest
	}
	return append(out, byte(r)), rest
}

func hexRune(s string) rune {
	if len(s) < 6 || s[:2] != `\u` {
		return 0
	}
	n, _ := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n)
}
