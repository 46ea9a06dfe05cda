package otlp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/tempotest"
	"github.com/retrospan/retrospan/spans"
)

var (
	epoch     = time.Date(2026, 2, 22, 17, 44, 0, 0, time.UTC)
	apiserver = &spans.Process{Service: "kube-apiserver", Node: "cp1", Version: "1.34.1"}
	etcd      = &spans.Process{Service: "etcd", Node: "cp1", Tags: []attribute.KeyValue{attribute.String("zone", "a")}}
)

// spansPerRequest is the size of each trace of [requests].
const spansPerRequest = 4

// requests returns n sealed traces that cross two processes. Each links to the one before.
func requests(n int) []*spans.Trace {
	traces := make([]*spans.Trace, n)
	for i := range traces {
		start := epoch.Add(time.Duration(i) * time.Millisecond)
		span := func(name string, kind spans.Kind, process *spans.Process, children ...*spans.Span) *spans.Span {
			return &spans.Span{
				Name: name, Kind: kind, SpanKind: trace.SpanKindInternal, Process: process,
				Start: start, End: start.Add(time.Second + 1), Children: children,
			}
		}
		raft := span("process raft request", spans.KindStep, etcd)
		txn := span("transaction", spans.KindTrace, etcd, raft)
		txn.Attributes = spans.NewAttributes(
			spans.LogIDKey.String(fmt.Sprint(1e9+i)), spans.LogFileKey.String("cp1/etcd.log"),
			spans.LogLineKey.Int(i),
			attribute.Bool("read_only", false), attribute.Int("response_revision", 1000+i),
			attribute.Float64("share", 0.5),
			spans.JoinKey.String("key, revision, time"),
		)
		root := span("Update leases", spans.KindTrace, apiserver,
			span("Txn call completed", spans.KindStep, apiserver, txn))
		root.SpanKind = trace.SpanKindServer
		root.Attributes = spans.NewAttributes(
			spans.LogIDKey.String(fmt.Sprint(2e9+i)), spans.LogFileKey.String("cp1/kube-apiserver.log"),
			spans.LogLineKey.Int(i),
			attribute.String("url.path", "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler"),
			attribute.String("user_agent.original", "kube-scheduler/v1.34.1 (linux/amd64) kubernetes/leader-election"),
			attribute.StringSlice("groups", []string{"a", "b"}), spans.CauseKey.String("etcd.disk"),
		)
		if i%7 == 1 {
			root.Error = "context deadline exceeded"
		}
		if i > 0 {
			raft.Links = []spans.Link{{TraceID: traces[i-1].ID, SpanID: traces[i-1].Root.Children[0].ID}}
		}
		traces[i] = &spans.Trace{Root: root}
		traces[i].Seal()
	}
	return traces
}

// large returns a sealed trace of n spans that each hold a long value.
func large(n int) *spans.Trace {
	return wide(n, attribute.String("key", strings.Repeat("k", spans.MaxValueBytes)))
}

// wide returns a sealed trace of n spans, all steps of the root, that each hold attr.
func wide(n int, attr attribute.KeyValue) *spans.Trace {
	root := &spans.Span{Name: "List pods", Kind: spans.KindTrace, Process: apiserver, Start: epoch, End: epoch}
	for range n - 1 {
		root.Children = append(root.Children, &spans.Span{
			Name: "step", Kind: spans.KindStep, Process: apiserver, Start: epoch, End: epoch,
			Attributes: spans.NewAttributes(attr),
		})
	}
	t := &spans.Trace{Root: root}
	t.Seal()
	return t
}

// diffTraces compares traces in any order.
func diffTraces(want, got []*spans.Trace) string {
	byID := func(a, b *spans.Trace) int { return bytes.Compare(a.ID[:], b.ID[:]) }
	want, got = slices.SortedFunc(slices.Values(want), byID), slices.SortedFunc(slices.Values(got), byID)
	return gocmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(attribute.Value{}))
}

func startTempo(tb testing.TB, options tempotest.Options) *tempotest.Server {
	tb.Helper()
	server, err := tempotest.Start(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(server.Close)
	return server
}

func receiver(server *tempotest.Server, protocol Protocol) string {
	if protocol == HTTP {
		return server.HTTP
	}
	return server.GRPC
}

func dial(tb testing.TB, server *tempotest.Server, config Config) *Exporter {
	tb.Helper()
	config.Protocol = cmp.Or(config.Protocol, GRPC)
	config.Endpoint.Host = receiver(server, config.Protocol)
	exporter, err := Dial(tb.Context(), config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(exporter.Close)
	return exporter
}

func parseURL(tb testing.TB, text string) url.URL {
	tb.Helper()
	u, err := url.Parse(text)
	if err != nil {
		tb.Fatal(err)
	}
	return *u
}

func eachProtocol(t *testing.T, test func(t *testing.T, protocol Protocol)) {
	t.Parallel()
	for _, protocol := range []Protocol{GRPC, HTTP} {
		t.Run(string(protocol), func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

func wantProblem(t *testing.T, err error, want Problem) Error {
	t.Helper()
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Problem != want {
		t.Fatalf("error is %v (%#v), want problem %d", err, failure, want)
	}
	return *failure
}

// wantHeld checks that the server holds every span of traces, and no other.
func wantHeld(t *testing.T, server *tempotest.Server, tenant string, traces []*spans.Trace) {
	t.Helper()
	held, want := server.Spans(tenant), 0
	for _, sent := range traces {
		for span := range sent.All() {
			want++
			if held[sent.ID.String()+"/"+span.ID.String()] == nil {
				t.Fatalf("span %s of trace %s did not arrive", span.ID, sent.ID)
			}
		}
	}
	if len(held) != want {
		t.Fatalf("the server holds %d spans, want %d", len(held), want)
	}
}
