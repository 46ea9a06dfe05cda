package deliver

import (
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/tempotest"
	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

type silentObserver struct{}

func (silentObserver) Notice(string)               {}
func (silentObserver) Sending(*spans.Trace)        {}
func (silentObserver) Verifying(otlp.Product, int) {}

// deliverLocally sends traces of one span each to a backend, and adds the second of them to the sample.
func deliverLocally(t *testing.T, count int, options tempotest.Options) (_ Outcome, held int) {
	t.Helper()
	server, err := tempotest.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	flags := Flags{Endpoint: "http://" + server.HTTP, Protocol: "http", Verify: server.Query, Timeout: 8 * time.Second}
	settings, err := NewSettings(flags, func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	connection, err := Connect(t.Context(), settings, silentObserver{})
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()

	traces, process := make([]*spans.Trace, count), &spans.Process{Service: "etcd"}
	for i := range traces {
		at := time.Unix(1e9, int64(i))
		root := &spans.Span{Name: "range", Kind: spans.KindTrace, Process: process, Start: at, End: at}
		traces[i] = &spans.Trace{Root: root}
		traces[i].Seal()
	}
	addSecond := func(sample map[trace.TraceID]int) { sample[traces[1].ID] = 1 }
	outcome, err := connection.DeliverLocally(t.Context(), slices.Values(traces), count, addSecond)
	if err != nil {
		t.Fatal(err)
	}
	return outcome, len(server.Spans(""))
}

func TestALocalBackendIsAskedForASample(t *testing.T) {
	t.Parallel()
	outcome, held := deliverLocally(t, 3*sampledTraces, tempotest.Options{})
	if outcome.Verification != nil || outcome.Sampled != sampledTraces+1 || held != 3*sampledTraces {
		t.Errorf("%d spans arrived, and the outcome is %+v with %+v", held, outcome, outcome.Verification)
	}
}

func TestALossInTheSampleHasAllTracesReadBack(t *testing.T) {
	t.Parallel()
	const count = 2 * sampledTraces
	losesFirst := tempotest.Options{Fault: func(n int) tempotest.Fault { return tempotest.Fault{Drop: n == 1} }}
	outcome, held := deliverLocally(t, count, losesFirst)
	if outcome.Sampled > 0 || outcome.Verification.Total.Traces != count || held != count {
		t.Errorf("%d spans arrived, and the outcome is %+v with %+v", held, outcome, outcome.Verification)
	}
}
