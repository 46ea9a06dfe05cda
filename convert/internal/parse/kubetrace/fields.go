package kubetrace

import (
	"slices"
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
	// Nothing but a new key ends a value, so a key that was seen is not one again.
	var usual [16]string
	seen, seenSlots := append(usual[:0], key), slotOf(key)
	value := len(key) + len(":")
	for at := value; len(seen) < maxFields; {
		comma := strings.IndexByte(text[at:], ',')
		if comma < 0 {
			break
		}
		end := at + comma
		at = end + 1
		next := leadingKey(text[at:])
		if next == "" || seenSlots&slotOf(next) != 0 && slices.Contains(seen, next) ||
			!mayFollow(key, text[value:end], next) {
			continue
		}
		visit(key, text[value:end])
		at += len(next) + len(":")
		key, value = next, at
		seen, seenSlots = append(seen, key), seenSlots|slotOf(key)
	}
	visit(key, text[value:])
}

// slotOf hashes a key to one bit, so that most keys need no comparing.
func slotOf(key string) uint64 { return 1 << ((uint(len(key))*7 + uint(key[0])) % 64) }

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
