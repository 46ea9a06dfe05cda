package tree

import (
	"fmt"
	"strconv"
	"strings"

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
	counted := func(c spans.Count) string { return c.Name + " (" + strconv.Itoa(c.Requests) + ")" }
	cited := func(e spans.Evidence) string { return e.File + ":" + strconv.Itoa(e.Line) }
	renewal := func(l spans.Lease) string { return l.Name + " (" + plain.Duration(l.Worst) + ")" }
	attrs.AddIfKnown(attrlist.NewKey("retrospan.stall.candidates"), list(stall.Candidates, asText))
	attrs.AddIfKnown(attrlist.NewKey("retrospan.stall.nodes"), list(stall.Nodes, asText))
	attrs.AddIfKnown(attrlist.NewKey("retrospan.stall.evidence"), list(stall.Evidence, cited))
	attrs.AddIfKnown(attrlist.NewKey("retrospan.stall.clients"), list(stall.Clients, counted))
	attrs.AddIfKnown(attrlist.NewKey("retrospan.stall.resources"), list(stall.Resources, counted))
	attrs.AddIfKnown(attrlist.NewKey("retrospan.stall.leases"), list(stall.Leases, renewal))
}

func asText[T ~string](value T) string { return string(value) }

// list writes the first few items, and how many more there are.
func list[T any](items []T, write func(T) string) string {
	texts := make([]string, 0, maxNamed+1)
	for _, item := range items[:min(len(items), maxNamed)] {
		texts = append(texts, write(item))
	}
	if len(items) > maxNamed {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-maxNamed))
	}
	return strings.Join(texts, ", ")
}
