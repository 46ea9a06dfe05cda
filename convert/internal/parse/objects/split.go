package objects

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
)

// An Item is the text of one object, which may be an entry of a list.
type Item struct {
	Line   int
	text   string
	isJSON bool
}

// maxItem bounds the text that is held. etcd stores no object of over 1.5 MiB, which indenting makes longer.
const maxItem = 8 << 20

// A Splitter finds the objects in the chunks of one file, which it takes in order. It decodes nothing, and
// holds one object at a time, so a list may be of any length. Its zero value is ready for use.
type Splitter struct {
	// syntax follows the document at hand. It is nil between documents.
	syntax syntax
	// isDump is set if the file began with objects. Only then may more of them follow a log.
	isDump bool
	cutter
}

// A syntax finds where the items of one document start and end.
type syntax interface {
	// scan reads the current chunk from an offset, and cuts out each object that ends in it. It returns where it
	// stopped, and whether the document ended there.
	scan(c *cutter, from int) (end int, isOver bool)
}

// Split returns the objects that end in a chunk, and reports whether the chunk
// holds a log too. If so, it blanks the objects, since the log lines that they quote are not the file's own.
func (s *Splitter) Split(chunk envelope.Chunk) (items []Item, hasLog bool) {
	text := chunk.Text()
	if chunk.Line == 1 && !s.isDump {
		s.isDump = syntaxOf(text) != nil
	}
	if !s.isDump {
		return nil, true
	}
	s.text, s.line, s.counted, s.start = text, chunk.Line, 0, 0
	var documents [][2]int
	for at := 0; at < len(text); {
		if s.syntax == nil {
			s.syntax = syntaxOf(text[at:])
		}
		if s.syntax == nil {
			end := endOfLog(text, at)
			hasLog = hasLog || strings.TrimSpace(text[at:end]) != ""
			at = end
			continue
		}
		end, isOver := s.syntax.scan(&s.cutter, at)
		if isOver {
			s.close(end)
			s.syntax = nil
		}
		documents, at = append(documents, [2]int{at, end}), end
	}
	s.hold()
	if hasLog {
		for _, document := range documents {
			chunk.Blank(document[0], document[1])
		}
	}
	items, s.items = s.items, nil
	return items, hasLog
}

// Finish returns the object that the end of the file ends, if any.
func (s *Splitter) Finish() []Item {
	s.text, s.start = "", 0
	s.close(0)
	return s.items
}

// endOfLog returns where objects may start again. "kubectl cluster-info dump" prints them after a marker.
func endOfLog(text string, from int) int {
	marker := strings.Index(text[from:], "==== END logs for container ")
	if marker < 0 {
		return len(text)
	}
	return endOfLine(text, from+marker)
}

// endOfLine returns the start of the next line, or the end of the text.
func endOfLine(text string, from int) int {
	if length := strings.IndexByte(text[from:], '\n'); length >= 0 {
		return from + length + 1
	}
	return len(text)
}

// Kubernetes prints an object's keys in one of two orders, so these start every object and list. Entries of
// a list that came from a typed client have no kind.
const (
	apiVersion = `(?:[a-z0-9.-]+/)?v\d\w*`
	yamlHead   = `^(?:(?:---|#.*|)\r?\n)*(?:- )?(?:` +
		`(?:kind: \w+\r?\n *)?apiVersion: ` + apiVersion + `\r?\n|` +
		`(?:items:\r?\n *- )?metadata:\r?\n +(?:annotations|creationTimestamp|name|resourceVersion):)`
	jsonHead = `^\s*(?:\[\s*)?\{\s*(?:` +
		`(?:"kind": ?"\w+",\s*)?"apiVersion": ?"` + apiVersion + `"|` +
		`"metadata": ?\{\s*` +
		`(?:"name": ?"[^"]*",\s*"(?:generateName|namespace|selfLink|uid)"|"selfLink"|"resourceVersion"))`
	// headBytes is more text than yamlHead and jsonHead need in order to match.
	headBytes = 512
)

var yamlStart, jsonStart = regexp.MustCompile(yamlHead), regexp.MustCompile(jsonHead)

// syntaxOf returns the syntax of the document of objects that text starts with, or nil.
func syntaxOf(text string) syntax {
	head := text[:min(len(text), headBytes)]
	switch {
	case strings.Contains(head, "audit.k8s.io/"): // an audit log is made of objects too
		return nil
	case jsonStart.MatchString(head):
		return new(jsonSyntax)
	case yamlStart.MatchString(head):
		return new(yamlSyntax)
	}
	return nil
}

// A cutter copies items out of the text of chunks.
type cutter struct {
	text string
	// Newlines have been counted up to the offset counted, which is on this line of the file.
	line, counted int

	isOpen bool
	open   Item
	// start is where the open item starts or goes on in text, and held is its part in earlier chunks.
	start int
	held  []byte
	items []Item
}

// begin starts an item, and forgets any that is open.
func (c *cutter) begin(at int, isJSON bool) {
	c.line += strings.Count(c.text[c.counted:at], "\n")
	c.counted, c.start, c.held = at, at, c.held[:0]
	c.isOpen, c.open = true, Item{Line: c.line, isJSON: isJSON}
}

// close ends the open item, if there is one.
func (c *cutter) close(at int) {
	if !c.isOpen {
		return
	}
	text := c.text[c.start:at]
	if len(c.held) > 0 {
		text = string(c.held) + text
	}
	if len(text) <= maxItem {
		c.open.text = strings.Clone(text)
		c.items = append(c.items, c.open)
	}
	c.isOpen = false
}

// hold keeps the start of the open item for the next chunk.
func (c *cutter) hold() {
	c.isOpen = c.isOpen && len(c.held)+len(c.text)-c.start <= maxItem
	if c.isOpen {
		c.held = append(c.held, c.text[c.start:]...)
	}
}
