package cli

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/weblink"
	"github.com/retrospan/retrospan/spans"
)

func TestLinks(t *testing.T) {
	start := time.Unix(1_700_000_000, 0)
	l := exportLinks{
		shortlist: new(weblink.Shortlist),
		tags:      []attribute.KeyValue{attribute.String("my run", `a&"b"`)},
		start:     start,
		end:       start.Add(9 * time.Second),
	}
	see := func(id byte, name string, kind spans.Kind, seconds time.Duration, attrs ...attribute.KeyValue) {
		l.shortlist.Add(&spans.Trace{ID: trace.TraceID{id}, Root: &spans.Span{
			Name: name, Kind: kind, Start: start, End: start.Add(seconds * time.Second),
			Attributes: spans.NewAttributes(attrs...),
			Process:    &spans.Process{Service: "a&b"},
		}})
	}
	cause := spans.CauseKey.String("etcd.disk")
	see(1, "compaction", spans.KindBackground, 9)
	see(2, "Get\x1b[2J\tpods", spans.KindTrace, 1, cause)
	see(3, "List pods", spans.KindTrace, 2, cause)
	see(4, "stall", spans.KindStall, 3, cause)
	printed := func(ui string, now time.Time) string {
		v, err := parseViewer(ui)
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		l.viewer = v
		l.print(&out, now)
		return out.String()
	}

	search := func(service string) string {
		return "https://ui.example/jaeger/search?end=1700000069000000&limit=1500&lookback=custom&service=" + service +
			"&start=1699999940000000&tags=%7B%22my%20run%22%3A%22a%5Cu0026%5C%22b%5C%22%22%7D"
	}
	want := `stall    3s  etcd.disk         22:13:20Z  https://ui.example/jaeger/trace/04000000000000000000000000000000
slowest  2s  List pods         22:13:20Z  https://ui.example/jaeger/trace/03000000000000000000000000000000
slowest  1s  Get\x1b[2J\tpods  22:13:20Z  https://ui.example/jaeger/trace/02000000000000000000000000000000
search       all stalls                   ` + search("retrospan-stalls") + `
search       a&b                          ` + search("a%26b") + "\n"
	if diff := cmp.Diff(want, printed("https://me:secret@ui.example/jaeger/", start)); diff != "" {
		t.Errorf("Jaeger (-want +got):\n%s", diff)
	}

	for age, to := range map[time.Duration]string{time.Hour: "1700003660000", 30 * 24 * time.Hour: "1700000069000"} {
		words := strings.Fields(printed("ui.example/explore?datasource=P1&orgId=2", start.Add(age)))
		link, err := url.Parse(words[len(words)-1])
		if err != nil {
			t.Fatal(err)
		}
		want := url.Values{"schemaVersion": {"1"}, "orgId": {"2"}, "panes": {
			`{"a":{"datasource":"P1","queries":[{"refId":"A","datasource":{"type":"tempo","uid":"P1"},` +
				`"queryType":"traceql",` +
				`"query":"{ span.retrospan.kind != \"\" \u0026\u0026 resource.\"my run\" = \"a\u0026\\\"b\\\"\" }"}],` +
				`"range":{"from":"1699999940000","to":"` + to + `"}}}`,
		}}
		if diff := cmp.Diff(want, link.Query()); diff != "" || link.Path != "/explore" {
			t.Errorf("Grafana at %s, logs %v old (-want +got):\n%s", link.Path, age, diff)
		}
	}

	see(5, "leader-lost", spans.KindEvent, 41)
	l.end = start.Add(48 * time.Hour)
	if got := printed("", start); !strings.Contains(got, "event    41s  a&b leader-lost   2023-11-14T22:13:20Z  05") {
		t.Errorf("want the event, with its date since the logs span days:\n%s", got)
	}
}

func TestLinksPutWhatHurtFirst(t *testing.T) {
	start := time.Unix(1_700_000_000, 0)
	l := exportLinks{shortlist: new(weblink.Shortlist), start: start, end: start}
	see := func(name string, kind spans.Kind, seconds time.Duration, attrs ...attribute.KeyValue) *spans.Trace {
		t := &spans.Trace{ID: trace.TraceID{byte(seconds)}, Root: &spans.Span{
			Name: name, Kind: kind, Start: start, End: start.Add(seconds * time.Second),
			Attributes: spans.NewAttributes(attrs...).With(spans.CauseKey.String(name)),
			Process:    &spans.Process{Service: "operator"},
		}}
		l.shortlist.Add(t)
		return t
	}
	const nodes attribute.Key = "retrospan.stall.nodes"
	see("apiserver.down", spans.KindStall, 9, spans.PlannedKey.Bool(true), nodes.String("10.0.0.1"))
	see("etcd", spans.KindStall, 8, nodes.String("cp1, cp2"))
	l.worst = see("etcd.disk", spans.KindStall, 7, nodes.String("a-cluster-with-a-long-name-master-2.example.com"))
	see("Reflector ListAndWatch", spans.KindTrace, 6)
	see("Get pods", spans.KindTrace, 5)

	var out strings.Builder
	l.print(&out, start)
	var got []string
	for line := range strings.Lines(out.String()) {
		words := strings.Fields(line)
		got = append(got, strings.Join(words[2:len(words)-2], " "))
	}
	want := []string{
		"etcd.disk on …-long-name-master-2", "etcd on several nodes", "apiserver.down on 10.0.0.1 (planned)",
		"Get pods", "operator Reflector ListAndWatch",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
