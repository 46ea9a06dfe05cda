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
	attrs := s.Attributes.list().Protobuf()
	c.attributes = append(c.attributes, attrs...)

	// The lengths come first, so that no two contents give the same bytes.
	var head [42]byte
	put := binary.LittleEndian
	put.PutUint64(head[0:], uint64(s.Start.UnixNano()))
	put.PutUint64(head[8:], uint64(s.End.UnixNano()))
	put.PutUint64(head[16:], pair(len(s.Name), len(s.Kind)))
	put.PutUint64(head[24:], pair(len(s.Error), len(attrs)))
	put.PutUint64(head[32:], pair(len(s.Links), len(s.Children)))
	head[40] = byte(s.SpanKind)
	if s.Process != above { // most spans have their parent's
		head[41] = 1
	}
	c.rest = append(c.rest, head[:]...)
	c.rest = append(c.rest, s.Name...)
	c.rest = append(c.rest, s.Kind...)
	c.rest = append(c.rest, s.Error...)
	for i := range s.Links {
		c.rest = append(c.rest, s.Links[i].TraceID[:]...)
		c.rest = append(c.rest, s.Links[i].SpanID[:]...)
	}
	if s.Process != above {
		c.process(s.Process)
	}
	for _, child := range s.Children {
		c.span(child, s.Process)
	}
}

func pair(a, b int) uint64 { return uint64(a)<<32 | uint64(b) }

func (c *content) process(p *Process) {
	rest := c.rest
	for _, field := range p.fields() {
		rest = append(binary.AppendUvarint(rest, uint64(len(*field))), *field...)
	}
	var tags attrlist.List
	for _, tag := range p.Tags {
		tags.Add(tag)
	}
	c.rest = append(binary.AppendUvarint(rest, uint64(len(tags.Protobuf()))), tags.Protobuf()...)
}
