package otlp

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/spans"
)

// OriginalStartKey holds the logged start of a span that was shifted, in RFC 3339 and UTC.
const OriginalStartKey attribute.Key = "retrospan.original.start"

// A Rewrite moves sealed traces in time and tags them. The new ids depend only on
// the old ones, the shift and the tags: so links stay whole, the same rewrite gives
// the same ids, and a backend never mixes two different copies of a trace.
type Rewrite struct {
	shift time.Duration
	tags  []attribute.KeyValue
	salt  [sha256.Size]byte
}

// NewRewrite returns a rewrite that adds shift to every time, and tags to every
// resource. Of two tags with one key the later counts, and long ones are cut to
// [spans.MaxValueBytes]. A tag may not replace what the logs say, such as service.name.
func NewRewrite(shift time.Duration, tags []attribute.KeyValue) (*Rewrite, error) {
	for _, tag := range tags {
		if len(spans.NewProcess([]attribute.KeyValue{tag}).Tags) == 0 {
			return nil, fmt.Errorf("%s is taken from the logs, and cannot be a tag", tag.Key)
		}
	}
	fitted := spans.NewAttributes(mergeTags(nil, tags)...)
	r := &Rewrite{shift: shift, tags: slices.Collect(fitted.All())}
	text := fmt.Appendf(nil, "%d", shift)
	for _, tag := range r.tags {
		text = fmt.Appendf(text, " %q %s %q", tag.Key, tag.Value.Type(), tag.Value.String())
	}
	r.salt = sha256.Sum256(text)
	return r, nil
}

// mergeTags returns the tags in order of key, with the last value of each.
func mergeTags(old, added []attribute.KeyValue) []attribute.KeyValue {
	tags := slices.Concat(old, added)
	slices.Reverse(tags)
	slices.SortStableFunc(tags, func(a, b attribute.KeyValue) int { return cmp.Compare(a.Key, b.Key) })
	return slices.CompactFunc(tags, func(a, b attribute.KeyValue) bool { return a.Key == b.Key })
}

// Apply yields rewritten traces. It changes a lent trace in place, and copies any other. With no shift and no tag it
// yields them as they are.
func (r *Rewrite) Apply(traces iter.Seq[*spans.Trace]) iter.Seq[*spans.Trace] {
	if r.shift == 0 && len(r.tags) == 0 {
		return traces
	}
	return func(yield func(*spans.Trace) bool) {
		tagged := map[*spans.Process]*spans.Process{}
		for t := range traces {
			if t.Memory == nil {
				t = &spans.Trace{ID: t.ID, Root: copyTree(t.Root)}
			}
			var offset uint64
			t.ID, offset = r.ids(t.ID)
			r.change(t.Root, offset, tagged)
			if !yield(t) {
				return
			}
		}
	}
}

// ids returns a trace's new id, and an offset for the ids of its spans. Adding one offset keeps their order.
func (r *Rewrite) ids(old trace.TraceID) (id trace.TraceID, offset uint64) {
	var input [len(r.salt) + len(old)]byte
	copy(input[:], r.salt[:])
	copy(input[len(r.salt):], old[:])
	sum := sha256.Sum256(input[:])
	copy(sum[:], old[:spans.IDPrefixBytes]) // the id keeps its prefix, by which "show" finds the trace in the logs
	return trace.TraceID(sum[:]), binary.BigEndian.Uint64(sum[len(id):])
}

func moveID(old trace.SpanID, offset uint64) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], binary.BigEndian.Uint64(old[:])+offset)
	return id
}

func copyTree(old *spans.Span) *spans.Span {
	s := *old
	s.Links, s.Children = slices.Clone(old.Links), slices.Clone(old.Children)
	for i, child := range old.Children {
		s.Children[i] = copyTree(child)
	}
	return &s
}

// change rewrites a span and its descendants. The map has the tagged copy of each process that was met so far.
func (r *Rewrite) change(s *spans.Span, offset uint64, tagged map[*spans.Process]*spans.Process) {
	s.ID = moveID(s.ID, offset)
	if r.shift != 0 {
		// A span that was shifted before keeps the start that it has.
		s.Attributes = s.Attributes.With(OriginalStartKey.String(s.Start.UTC().Format(time.RFC3339Nano)))
		s.Start, s.End = s.Start.Add(r.shift), s.End.Add(r.shift)
	}
	process := tagged[s.Process]
	if process == nil {
		process = new(*s.Process)
		process.Tags = mergeTags(s.Process.Tags, r.tags)
		tagged[s.Process] = process
	}
	s.Process = process
	for i, link := range s.Links {
		id, offset := r.ids(link.TraceID)
		s.Links[i] = spans.Link{TraceID: id, SpanID: moveID(link.SpanID, offset)}
	}
	for _, child := range s.Children {
		r.change(child, offset, tagged)
	}
}
