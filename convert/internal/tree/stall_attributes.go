package tree

import (
	"fmt"
	"strconv"

	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// maxNamed caps the items of each list on a stall's root.
const maxNamed = 10

func addStall(attrs *attrlist.List, stall *spans.Stall) {
	attrs.AddString(causeKey, string(stall.Cause))
	attrs.AddString(confidenceKey, string(stall.Confidence))
	attrs.AddString(attrlist.NewKey("retrospan.stall.reason"), stall.Reason)
	attrs.AddInt(attrlist.NewKey("retrospan.stall.requests"), int64(stall.Requests))
	attrs.AddInt(attrlist.NewKey("retrospan.stall.failed"), int64(stall.Failed))
	if stall.Planned {
		attrs.AddBool(plannedKey, true)
	}
	attrs.AddIfKnown(attrlist.NewKey("retrospan.stall.culprit"), stall.Culprit)
	if len(stall.Advice) > 0 {
		attrs.AddIfKnown(attrlist.NewKey("retrospan.stall.advice"), stall.Advice[0].Text)
	}
	buffer := make([]byte, 0, 256)
	buffer = addList(attrs, "retrospan.stall.candidates", stall.Candidates, appendName, buffer)
	buffer = addList(attrs, "retrospan.stall.nodes", stall.Nodes, appendName, buffer)
	buffer = addList(attrs, "retrospan.stall.evidence", stall.Evidence, appendCitation, buffer)
	buffer = addList(attrs, "retrospan.stall.clients", stall.Clients, appendCount, buffer)
	buffer = addList(attrs, "retrospan.stall.resources", stall.Resources, appendCount, buffer)
	addList(attrs, "retrospan.stall.leases", stall.Leases, appendRenewal, buffer)
}

func appendName[T ~string](out []byte, name *T) []byte { return append(out, *name...) }

func appendCitation(out []byte, e *spans.Evidence) []byte {
	return strconv.AppendInt(append(append(out, e.File...), ':'), int64(e.Line), 10)
}

func appendCount(out []byte, c *spans.Count) []byte {
	return append(strconv.AppendInt(append(append(out, c.Name...), " ("...), int64(c.Requests), 10), ')')
}

func appendRenewal(out []byte, l *spans.Lease) []byte {
	return append(out, l.Name+" ("+plain.Duration(l.Worst)+")"...)
}

// addList adds the first few items as one text, and how many more there are. It may use the buffer, and returns one for
// the next call.
func addList[T any](
	attrs *attrlist.List, key attribute.Key, items []T, appendItem func([]byte, *T) []byte, buffer []byte,
) []byte {
	text := buffer[:0]
	for i := range min(len(items), maxNamed) {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = appendItem(text, &items[i])
	}
	if len(items) > maxNamed {
		text = fmt.Appendf(text, ", and %d more", len(items)-maxNamed)
	}
	attrs.AddIfKnown(attrlist.NewKey(key), string(text))
	return text
}
