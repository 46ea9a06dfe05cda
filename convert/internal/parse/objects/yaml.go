package objects

import "strings"

// A yamlSyntax follows a stream of YAML documents in block style, as Kubernetes' tools print them. Its items
// are the entries of a document's "items" or of a document that is a sequence, or else the documents.
type yamlSyntax struct {
	inDocument, inList bool
	// dash is how each entry of the list starts, with its indentation.
	dash string
}

func (y *yamlSyntax) scan(c *cutter, from int) (end int, isOver bool) {
	for at, next := from, 0; at < len(c.text); at = next {
		next = endOfLine(c.text, at)
		line := c.text[at:next]
		isTopLevel := strings.IndexByte(" \r\n#'\"", line[0]) < 0
		if y.dash == "" && (y.inList || !y.inDocument) {
			if indent := indentOf(line); strings.HasPrefix(line[indent:], "- ") {
				y.inDocument, y.inList, y.dash = true, true, strings.Clone(line[:indent+len("- ")])
			}
		}
		switch {
		case y.dash != "" && strings.HasPrefix(line, y.dash):
			c.close(at)
			c.begin(at, false)
		case !isTopLevel, y.inDocument && strings.HasPrefix(line, "- "):
		case strings.HasPrefix(line, "---"):
			c.close(at)
			*y = yamlSyntax{}
		default:
			key, isKey := keyOf(line)
			if !isKey {
				return at, true
			}
			y.see(c, at, key)
		}
	}
	return len(c.text), false
}

// see takes in a key of the document itself.
func (y *yamlSyntax) see(c *cutter, at int, key string) {
	switch {
	case key == "items":
		c.isOpen = false
	case y.inList:
		c.close(at)
	case !y.inDocument:
		c.begin(at, false)
	}
	*y = yamlSyntax{inDocument: true, inList: key == "items"}
}

func indentOf(line string) int {
	indent := 0
	for indent < len(line) && line[indent] == ' ' {
		indent++
	}
	return indent
}

// keyOf returns the key that text starts with, if that is the name of a field.
func keyOf(text string) (key string, isKey bool) {
	end := 0
	for end < len(text) && ('a' <= text[end]|' ' && text[end]|' ' <= 'z' || '0' <= text[end] && text[end] <= '9') {
		end++
	}
	rest, found := strings.CutPrefix(text[end:], ":")
	return text[:end], found && end > 0 && (rest == "" || rest[0] <= ' ')
}

// prune returns an item's YAML without the fields that are not wanted. Decoding YAML is slow, and most of an
// object is of no interest. It also keeps the values of environment variables from ever being decoded.
func prune(item string, wanted map[string]depth) []byte {
	kept := make([]byte, 0, len(item)/4)
	// The lines nested under a key are kept or dropped with it. column is the indentation of that key.
	column, isKept := -1, false
	for line := range strings.Lines(item) {
		indent := indentOf(line)
		rest := line[indent:]
		isEntry := strings.HasPrefix(rest, "- ")
		isBelow := column >= 0 && (indent > column || indent == column && isEntry || len(line) <= indent+len("'\r\n"))
		if isBelow {
			if isKept {
				kept = append(kept, line...)
			}
			continue
		}
		if isEntry {
			indent += len("- ")
		}
		column, isKept = -1, true
		if key, isKey := keyOf(line[indent:]); isKey && wanted[key] != someFields {
			column, isKept = indent, wanted[key] == allFields
		}
		switch {
		case isKept:
			kept = append(kept, line...)
		case isEntry:
			kept = append(append(kept, line[:indent]...), '\n')
		}
	}
	return kept
}

// A depth says how much of a field is wanted.
type depth uint8

const (
	noFields   depth = iota
	someFields       // each of the fields in it is looked up again
	allFields
)
