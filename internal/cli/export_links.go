package cli

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/weblink"
	"github.com/retrospan/retrospan/spans"
)

// The longest names of a trace and of its node that are printed beside a link.
const labelRunes, hostRunes = 48, 20

// parseViewer reads --ui. It returns nil if the flag was not given.
func parseViewer(text string) (*weblink.Viewer, error) {
	if text == "" {
		return nil, nil
	}
	viewer, err := weblink.Parse(text)
	if err != nil {
		return nil, usageError(fmt.Errorf("--ui: %w", err),
			"write it as in http://jaeger:16686 or https://grafana.example.com/explore?datasource=UID")
	}
	return viewer, nil
}

// exportLinks are what export prints to open the traces with.
type exportLinks struct {
	shortlist  *weblink.Shortlist
	viewer     *weblink.Viewer      // nil for trace ids in place of links
	tags       []attribute.KeyValue // narrow the searches to this run
	start, end time.Time            // of all traces
	worst      *spans.Trace         // the stall that the verdict is about, or nil
}

// print writes one labelled link on each line.
func (l *exportLinks) print(out io.Writer, now time.Time) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	l.printTraces(table, "stall", l.stalls())
	l.printTraces(table, "condition", l.shortlist.Conditions())
	l.printTraces(table, "event", l.shortlist.Events())
	l.printTraces(table, "slowest", l.shortlist.Slowest())
	const search = "search\t\t%s\t\t%s\n"
	if l.viewer != nil && len(l.shortlist.Stalls()) > 0 {
		_, _ = fmt.Fprintf(table, search, "all stalls", l.viewer.StallSearch(l.tags, l.start, l.end, now))
	}
	switch {
	case l.viewer == nil:
	case l.viewer.IsGrafana():
		_, _ = fmt.Fprintf(table, search, "all services", l.viewer.GrafanaSearch(l.tags, l.start, l.end, now))
	default:
		for _, service := range l.shortlist.Services() {
			_, _ = fmt.Fprintf(table, search, label(service), l.viewer.JaegerSearch(service, l.tags, l.start, l.end))
		}
	}
	_ = table.Flush()
}

// stalls returns the worst stall, and then the longest.
func (l *exportLinks) stalls() []weblink.Entry {
	if l.worst == nil {
		return l.shortlist.Stalls()
	}
	isWorst := func(entry weblink.Entry) bool { return entry.ID == l.worst.ID }
	others := slices.DeleteFunc(slices.Clone(l.shortlist.Stalls()), isWorst)
	return slices.Insert(others, 0, weblink.NewEntry(l.worst))
}

// addTargets notes the number of spans of each trace that has a link.
func (l *exportLinks) addTargets(spanCounts map[trace.TraceID]int) {
	list := l.shortlist
	for _, entry := range slices.Concat(l.stalls(), list.Conditions(), list.Events(), list.Slowest()) {
		spanCounts[entry.ID] = entry.Spans
	}
}

// best returns the link to open first: the first stall or condition, or else a search over the whole time.
func (l *exportLinks) best(now time.Time) string {
	findings, services := slices.Concat(l.stalls(), l.shortlist.Conditions()), l.shortlist.Services()
	switch {
	case len(findings) > 0:
		return l.viewer.Trace(findings[0].ID, l.start, l.end)
	case len(services) > 0:
		return l.viewer.JaegerSearch(services[0], l.tags, l.start, l.end)
	case len(l.shortlist.Events()) > 0:
		return l.viewer.Trace(l.shortlist.Events()[0].ID, l.start, l.end)
	}
	return l.viewer.StallSearch(l.tags, l.start, l.end, now)
}

func (l *exportLinks) printTraces(table io.Writer, kind string, entries []weblink.Entry) {
	layout := "15:04:05Z"
	if l.start.UTC().Format(time.DateOnly) != l.end.UTC().Format(time.DateOnly) {
		layout = time.DateOnly + "T" + layout
	}
	for _, entry := range entries {
		target := entry.ID.String()
		if l.viewer != nil {
			target = l.viewer.Trace(entry.ID, l.start, l.end)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
			kind, plain.Duration(entry.Duration), describeEntry(entry), entry.Start.UTC().Format(layout), target)
	}
}

// describeEntry adds a trace's node to its name, as in "etcd.disk on cp1", since many traces share a name.
func describeEntry(entry weblink.Entry) string {
	text := label(entry.Name)
	if first, _, several := strings.Cut(entry.Node, ", "); several {
		text += " on several nodes"
	} else if first != "" {
		text += " on " + shortNodeName(first)
	}
	if entry.Planned {
		text += " (planned)"
	}
	return text
}

// shortNodeName drops a node name's domain, and cuts a long host name at its start, since node names differ at the end.
func shortNodeName(node string) string {
	if net.ParseIP(node) == nil {
		node, _, _ = strings.Cut(node, ".")
	}
	runes := []rune(plain.Text(node))
	if len(runes) > hostRunes {
		return "…" + string(runes[len(runes)-hostRunes+1:])
	}
	return string(runes)
}

func label(name string) string {
	runes := []rune(plain.Text(name))
	if len(runes) > labelRunes {
		return string(runes[:labelRunes-1]) + "…"
	}
	return string(runes)
}
