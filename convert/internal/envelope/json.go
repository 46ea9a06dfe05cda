package envelope

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// Logs hold JSON that is cut anywhere and followed by anything. JSON libraries either
// reject it or read on into the next record, so this scanner is our own: it keeps
// the members before the fault, and says where the fault is.

// An Object holds the complete members of a JSON object, which may be cut short.
type Object struct {
	// Members may be changed only through the object's methods, which keep its index.
	Members []Member
	// first has, for each [slotOf] a key, the number of the first member that may have that key, or 0 if none has.
	// Each parser asks for several keys that most objects lack.
	first [keySlots]uint8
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

const keySlots = 64

func slotOf(key string) uint {
	if key == "" {
		return 0
	}
	return (uint(len(key))*5 + uint(key[0])*3 + uint(key[len(key)-1])) % keySlots
}

// Get returns the value of the first member with this key, or "".
func (o *Object) Get(key string) Value {
	// If no member has this key's slot, the unsigned index wraps around and the loop does not run.
	for i := uint(o.first[slotOf(key)]) - 1; i < uint(len(o.Members)); i++ {
		if o.Members[i].Key == key {
			return o.Members[i].Value
		}
	}
	return ""
}

// Add appends a member.
func (o *Object) Add(key string, value Value) { o.addAt(key, value, 0) }

func (o *Object) addAt(key string, value Value, at int) {
	o.Members = append(o.Members, Member{key, value, at})
	if first := &o.first[slotOf(key)]; *first == 0 {
		*first = uint8(min(len(o.Members), math.MaxUint8))
	}
}

// Delete drops the members with this key.
func (o *Object) Delete(key string) {
	members := o.Members
	o.Members, o.first = members[:0], [keySlots]uint8{}
	for _, member := range members {
		if member.Key != key {
			o.addAt(member.Key, member.Value, member.at)
		}
	}
}

// Reset empties the object, and keeps its memory.
func (o *Object) Reset() {
	members := o.Members[:0]
	*o = Object{}
	o.Members = members
}

// Parse reads the object that text starts with, reusing o's memory. It returns the
// object's length, or if it is cut, the length of the part that is well formed.
func (o *Object) Parse(text string) int { return o.parseMembers(text, 1) }

func (o *Object) parseMembers(text string, at int) int {
	o.Reset()
	o.Cut = true
	for {
		whole := at
		next := byteAt(text, at)
		if next != '"' {
			at, next = afterSpace(text, at)
		}
		if next == '}' {
			o.Cut = false
			return at + 1
		}
		if next != '"' {
			return whole
		}
		end, ok := jsonscan.SkipString(text, at)
		if !ok {
			return whole
		}
		key := text[at+1 : end-1]
		if byteAt(text, end) != ':' {
			if end, next = afterSpace(text, end); next != ':' {
				return whole
			}
		}
		start := end + 1
		if byteAt(text, start) == '"' {
			end, ok = jsonscan.SkipString(text, start)
		} else {
			start = jsonscan.SkipSpace(text, start)
			end, ok = jsonscan.SkipValue(text, start, 1)
		}
		value := Value(text[start:end])
		at, next = end, byteAt(text, end)
		if next != ',' {
			at, next = afterSpace(text, end)
		}
		// Without a comma or a brace, a number may have lost digits, and a string may end at the next record's quote.
		isLast := at == len(text) && ok && strings.IndexByte(`"[{`, text[start]) >= 0
		if !ok || next != ',' && next != '}' && !isLast {
			o.Rest = Member{key, value, start}
			return start
		}
		o.addAt(key, value, start)
		if isLast {
			return at
		}
		if next == ',' {
			at++
		}
	}
}

// byteAt returns text[at], or 0 at the end of the text.
func byteAt(text string, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

// afterSpace returns where the white space at text[at] ends, and the byte there. Logs have none in their JSON, so
// callers first test for the byte that they expect.
func afterSpace(text string, at int) (int, byte) {
	at = jsonscan.SkipSpace(text, at)
	return at, byteAt(text, at)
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
		if n+substring.WordLen <= len(s) {
			word := substring.Word(s, n)
			out, n = binary.LittleEndian.AppendUint64(out, word), n+substring.WordLen
			special := substring.Matches(word, '"') | substring.Matches(word, '\\')
			if special == 0 {
				continue
			}
			dropped := substring.WordLen - substring.FirstMatch(special)
			out, n = out[:len(out)-dropped], n-dropped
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
