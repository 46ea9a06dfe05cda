package spans

import (
	"fmt"
	"slices"

	"github.com/retrospan/retrospan/internal/attrlist"
)

// Tempo's default limits. Past them it cuts or drops data and still answers OK.
const (
	MaxValueBytes = attrlist.MaxTextBytes
	MaxTraceBytes = 5_000_000
)

const (
	// traceBudget leaves space for tags, and keeps a whole trace under gRPC's 4 MiB a message.
	traceBudget = 3_000_000
	// Upper bounds of the protobuf framing.
	spanOverhead, linkBytes = 128, 40
)

// Fit escapes the bytes of names and errors that are not UTF-8, cuts long ones to [MaxValueBytes], and drops the last
// spans of a trace that would pass [MaxTraceBytes]. Cut text ends in a note, and a root that lost spans has [CutKey].
// It leaves the ids alone.
func (t *Trace) Fit() {
	size := 0
	for span := range t.All() {
		span.Name, span.Error = attrlist.Fit(span.Name), attrlist.Fit(span.Error)
		size += span.Size()
	}
	if size > traceBudget {
		t.prune()
	}
}

// Size is an upper bound of the span's size as protobuf, without its children and resource.
func (s *Span) Size() int {
	return spanOverhead + len(s.Name) + len(s.Error) + len(s.Links)*linkBytes + s.Attributes.list().Size()
}

// prune keeps spans level by level until the budget is spent, so that the top of the tree survives.
func (t *Trace) prune() {
	before := t.Len()
	left := traceBudget - t.Root.Size() - MaxValueBytes
	for queue := []*Span{t.Root}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		parent.Children = slices.DeleteFunc(parent.Children, func(child *Span) bool {
			left -= child.Size()
			return left < 0
		})
		queue = append(queue, parent.Children...)
	}
	note := fmt.Sprintf("%d of %d spans left out to fit the size limit of a trace", before-t.Len(), before)
	t.Root.Attributes = t.Root.Attributes.without(CutKey).With(CutKey.String(note))
}
