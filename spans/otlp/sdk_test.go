package otlp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/retrospan/retrospan/internal/tempotest"
	"github.com/retrospan/retrospan/spans"
)

func TestSDKExporterGetsTheTreesThatWereSent(t *testing.T) {
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "host.name=runner")
	// One span has more attributes and links than the SDK's default limit of 128.
	want := requests(30)
	crowded := want[29].Root.Children[0]
	for i := range 200 {
		crowded.Attributes = crowded.Attributes.With(attribute.Int(fmt.Sprint("field", i), i))
		crowded.Links = append(crowded.Links, spans.Link{TraceID: want[0].ID, SpanID: want[0].Root.ID})
	}
	want[29].Seal()

	server := startTempo(t, tempotest.Options{})
	exporter, err := otlptracegrpc.New(t.Context(), otlptracegrpc.WithEndpointURL("http://"+server.GRPC))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = exporter.Shutdown(t.Context()) }()
	count, err := ExportSpans(t.Context(), exporter, slices.Values(want))
	if err != nil || count != (Count{30, 30 * spansPerRequest}) {
		t.Fatalf("count %+v, error %v", count, err)
	}
	if diff := diffTraces(want, heldTraces(t, server, "")); diff != "" {
		t.Errorf("(-sent +held):\n%s", diff)
	}
}

// A fullExporter takes one call, and fails from then on.
type fullExporter struct{ tracetest.InMemoryExporter }

var errFull = errors.New("full")

func (e *fullExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if len(e.GetSpans()) > 0 {
		return errFull
	}
	return e.InMemoryExporter.ExportSpans(ctx, spans)
}

func TestExportSpansCountsWhatWasTakenBeforeAnError(t *testing.T) {
	traces := slices.Values(requests(2000))
	exporter := new(fullExporter)
	count, err := ExportSpans(t.Context(), exporter, traces)
	taken := len(exporter.GetSpans())
	if !errors.Is(err, errFull) || taken == 0 || count != (Count{taken / spansPerRequest, taken}) {
		t.Errorf("count %+v and error %v, after %d spans were taken", count, err, taken)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	count, err = ExportSpans(ctx, new(fullExporter), traces)
	if !errors.Is(err, context.Canceled) || count != (Count{}) {
		t.Errorf("with a cancelled context: count %+v, error %v", count, err)
	}
}
