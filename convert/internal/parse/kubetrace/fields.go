package kubetrace

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// maxFields is the limit on one line's fields. The last takes the rest of the text.
const maxFields = 64

// splitFields reads "key:value,key:value". Nothing is quoted or escaped, so a comma
// ends a value only where a new key follows it.
func splitFields(text string, visit func(key, value string)) {
	if text == "" {
		return
	}
	key := leadingKey(text)
	if key == "" {
		visit("fields", text)
		return
	}
	var usual [16]string
	seen := usual[:0]
	for key != "" {
		seen, text = append(seen, key), text[len(key)+1:]
		end, next := valueEnd(text, seen)
		visit(key, text[:end])
		key, text = next, text[min(end+1, len(text)):]
	}
}

// leadingKey returns the key of the "key:" that text starts with, or "".
func leadingKey(text string) string {
	const maxKey = 48
	if text == "" || !jsonscan.IsLetterOrDigit(text[0]) || logtime.IsDigit(text[0]) {
		return ""
	}
	text = text[:min(len(text), maxKey)]
	end := 1
	for end < len(text) && isKeyByte[text[end]] {
		end++
	}
	if end == len(text) || text[end] != ':' {
		return ""
	}
	return text[:end]
}

var isKeyByte = func() (table [256]bool) {
	for c := range table {
		table[c] = jsonscan.IsLetterOrDigit(byte(c)) || c == '-' || c == '_' || c == '.'
	}
	return table
}()

// valueEnd returns the length of the value that text starts with, and the key after it, if any. The value's own key is
// the last that was seen, and a key that was seen is not one again.
func valueEnd(text string, seen []string) (end int, next string) {
	for ; len(seen) < maxFields; end++ {
		comma := strings.IndexByte(text[end:], ',')
		if comma < 0 {
			break
		}
		end += comma
		next = leadingKey(text[end+1:])
		if next != "" && !isAmong(seen, next) && mayFollow(seen[len(seen)-1], text[:end], next) {
			return end, next
		}
	}
	return len(text), ""
}

// isAmong is [slices.Contains], but tells most keys of one length apart without a call.
func isAmong(keys []string, key string) bool {
	for _, other := range keys {
		if len(other) == len(key) && other[0] == key[0] && other == key {
			return true
		}
	}
	return false
}

// mayFollow reports whether next is a key, and not part of the value before it.
// After free text only keys that Kubernetes is known to print are believed.
func mayFollow(key, value, next string) bool {
	switch key {
	case "err", "error":
		return value == "<nil>" || next == "len" || next == "size" || next == "count"
	case "user-agent", "accept", "url", "encoder", "name", "key":
		switch next {
		case "accept", "api-group", "api-version", "audit-id", "client", "continue", "encoder", "event-count",
			"group", "limit", "mediaType", "method", "name", "namespace", "protocol", "resource", "resource-version",
			"resourceVersion", "resourceVersionMatch", "scope", "subresource", "type", "url", "user-agent", "verb":
			return true
		}
		return key == "name" || key == "key"
	}
	return true
}
