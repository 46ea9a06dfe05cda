package retrospanconnector

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// metrics are the connector's own, which the Collector serves with the rest of its telemetry.
type metrics struct {
	records, late, duplicates, damaged, stalls, droppedSpans metric.Int64Counter
	open                                                     metric.Int64UpDownCounter
}

func newMetrics(provider metric.MeterProvider) (*metrics, error) {
	const prefix = "otelcol_connector_retrospan_"
	meter := provider.Meter("github.com/retrospan/retrospan/connector")
	var errs []error
	counter := func(name, unit, description string) metric.Int64Counter {
		made, err := meter.Int64Counter(prefix+name, metric.WithUnit(unit), metric.WithDescription(description))
		errs = append(errs, err)
		return made
	}
	m := &metrics{
		records:      counter("records", "{record}", "Slow-request records that were converted."),
		late:         counter("late_records", "{record}", "Records that came too late to be joined."),
		duplicates:   counter("duplicate_records", "{record}", "Records that were dropped as copies."),
		damaged:      counter("damaged_records", "{record}", "Records that were cut or malformed."),
		stalls:       counter("stalls", "{stall}", "Stalls that have ended, by cause."),
		droppedSpans: counter("dropped_spans", "{span}", "Spans that the next consumer would not take."),
	}
	var err error
	m.open, err = meter.Int64UpDownCounter(prefix+"open_records",
		metric.WithUnit("{record}"), metric.WithDescription("Records and events that wait for their window to close."))
	return m, errors.Join(append(errs, err)...)
}

// clusterMetrics update the connector's metrics for one cluster.
type clusterMetrics struct {
	*metrics
	cluster metric.MeasurementOption
	counted convert.StreamAccount
}

func (m *metrics) of(cluster []attribute.KeyValue) clusterMetrics {
	return clusterMetrics{metrics: m, cluster: metric.WithAttributes(cluster...)}
}

func (m *clusterMetrics) count(ctx context.Context, account convert.StreamAccount, traces []*spans.Trace) {
	m.records.Add(ctx, int64(account.Records-m.counted.Records), m.cluster)
	m.late.Add(ctx, int64(account.Late-m.counted.Late), m.cluster)
	m.duplicates.Add(ctx, int64(account.Duplicates-m.counted.Duplicates), m.cluster)
	m.damaged.Add(ctx, int64(account.Damaged-m.counted.Damaged), m.cluster)
	m.open.Add(ctx, int64(account.Open-m.counted.Open), m.cluster)
	m.counted = account
	for _, t := range traces {
		if cause, _ := t.Root.Attribute(spans.CauseKey); t.Root.Kind == spans.KindStall {
			m.stalls.Add(ctx, 1, m.cluster, metric.WithAttributes(attribute.String("cause", cause.AsString())))
		}
	}
}

func (m *clusterMetrics) countDropped(ctx context.Context, spans int) {
	m.droppedSpans.Add(ctx, int64(spans), m.cluster)
}
