package spans

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/retrospan/retrospan/internal/attrlist"
)

var contents = sync.Pool{New: func() any { return new(content) }}

// Seal makes the trace fit to send and gives it its ids. Text is made valid
// UTF-8, and the trace is cut to [MaxValueBytes] and [MaxTraceBytes].
//
// The trace id is a hash of everything that is exported, so two spans with the
// same ids have the same content, and sending twice never doubles a trace.
// Link targets must therefore be sealed first.
func (t *Trace) Seal() {
	c := contents.Get().(*content)
	defer contents.Put(c)
	if !c.read(t) {
		t.Fit()
		c.read(t)
	}
	attributes, rest := xxhash.Sum64(c.attributes), xxhash.Sum64(c.rest)
	binary.BigEndian.PutUint64(t.ID[:8], hashPair(attributes, rest))
	binary.BigEndian.PutUint64(t.ID[8:], hashPair(rest, attributes))
	prefix := IDPrefix(t.Root.Start)
	copy(t.ID[:], prefix[:])

	// Span ids count up from a hash, which keeps them apart across traces too:
	// Jaeger's UI resolves a link by span id alone.
	t.Root.number((attributes^rest)>>1 + 1)
}

// number gives a span and its descendants consecutive ids, and returns the next.
func (s *Span) number(id uint64) (next uint64) {
	binary.BigEndian.PutUint64(s.ID[:], id)
	next = id + 1
	for _, child := range s.Children {
		next = child.number(next)
	}
	return next
}

// IDPrefixBytes is how many leading bytes of a trace id depend only on the root span's start time.
const IDPrefixBytes = 2

// IDPrefix returns the first bytes of the id of any trace whose root starts at this time. A search by id can thus skip,
// without building them, the traces whose prefix differs.
func IDPrefix(start time.Time) [IDPrefixBytes]byte {
	sum := hashPair(uint64(start.UnixNano()), 0)
	return [...]byte{byte(sum >> 8), byte(sum)}
}

func hashPair(a, b uint64) uint64 {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:8], a)
	binary.LittleEndian.PutUint64(pair[8:], b)
	return xxhash.Sum64(pair[:])
}

// content is all of a trace that is exported, as the bytes to hash. Its two parts give the two halves of a 128-bit id.
type content struct {
	attributes, rest []byte
	size             int
	hasUnfitText     bool
}

// read collects a trace's content, and reports whether it is valid UTF-8 and within the size limits.
func (c *content) read(t *Trace) bool {
	c.attributes, c.rest, c.size, c.hasUnfitText = c.attributes[:0], c.rest[:0], 0, false
	c.span(t.Root, nil)
	return !c.hasUnfitText && c.size <= traceBudget
}

// span adds a span and its descendants. The second argument is the process of the span's parent.
func (c *content) span(s *Span, above *Process) {
	c.size += s.Size()
	c.hasUnfitText = c.hasUnfitText || !attrlist.Fits(s.Name) || s.Error != "" && !attrlist.Fits(s.Error)
	c.list(&s.Attributes)
	c.text(s.Name)
	c.text(string(s.Kind))
	c.text(s.Error)
	c.number(uint64(s.Start.UnixNano()))
	c.number(uint64(s.End.UnixNano()))
	c.count(int(s.SpanKind))
	c.process(s.Process, above)
	c.count(len(s.Links))
	for i := range s.Links {
		c.rest = append(c.rest, s.Links[i].TraceID[:]...)
		c.rest = append(c.rest, s.Links[i].SpanID[:]...)
	}
	c.count(len(s.Children))
	for _, child := range s.Children {
		c.span(child, s.Process)
	}
}

// process adds a span's process, or just a marker if it is the same as the parent's, as it is for most spans.
func (c *content) process(p, above *Process) {
	if p == above {
		c.count(0)
		return
	}
	c.count(1)
	for _, field := range p.fields() {
		c.text(*field)
	}
	c.list(new(NewAttributes(p.Tags...)))
}

func (c *content) list(attrs *Attributes) {
	encoded := attrs.list().Protobuf()
	c.count(len(encoded))
	c.attributes = append(c.attributes, encoded...)
}

func (c *content) text(text string) {
	c.count(len(text))
	c.rest = append(c.rest, text...)
}

func (c *content) count(n int) {
	for ; n >= 0x80; n >>= 7 {
		c.rest = append(c.rest, byte(n)|0x80)
	}
	c.rest = append(c.rest, byte(n))
}

func (c *content) number(n uint64) { c.rest = binary.LittleEndian.AppendUint64(c.rest, n) }
