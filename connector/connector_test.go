package retrospanconnector

import (
	"context"
	"errors"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A pipeline is a connector with a next consumer that can refuse.
type pipeline struct {
	connector.Logs
	telemetry *componenttest.Telemetry

	mu      sync.Mutex
	refusal error
	taken   []ptrace.Traces
}

func newPipeline(t *testing.T) *pipeline {
	t.Helper()
	p := &pipeline{telemetry: componenttest.NewTelemetry()}
	next, err := consumer.NewTraces(func(_ context.Context, traces ptrace.Traces) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.refusal == nil {
			p.taken = append(p.taken, traces)
		}
		return p.refusal
	})
	must(t, err)
	factory := NewFactory()
	settings := connectortest.NewNopSettings(factory.Type())
	settings.TelemetrySettings = p.telemetry.NewTelemetrySettings()
	p.Logs, err = factory.CreateLogsToTraces(t.Context(), settings, factory.CreateDefaultConfig(), next)
	must(t, err)
	must(t, p.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() {
		must(t, errors.Join(p.Shutdown(context.Background()), p.telemetry.Shutdown(context.Background())))
	})
	return p
}

func (p *pipeline) refuse(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusal = err
}

// spans counts what was taken, by a description of each span.
func (p *pipeline) spans(describe func(pcommon.Map, ptrace.Span) string) map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := map[string]int{}
	for _, traces := range p.taken {
		for _, resource := range traces.ResourceSpans().All() {
			for _, span := range resource.ScopeSpans().At(0).Spans().All() {
				counts[describe(resource.Resource().Attributes(), span)]++
			}
		}
	}
	return counts
}

func byID(_ pcommon.Map, span ptrace.Span) string { return span.SpanID().String() }

func (p *pipeline) metric(t *testing.T, name string) (sum int64) {
	t.Helper()
	found, err := p.telemetry.GetMetric("otelcol_connector_retrospan_" + name)
	must(t, err)
	for _, point := range found.Data.(metricdata.Sum[int64]).DataPoints {
		sum += point.Value
	}
	return sum
}

// recorded returns the logs of a control plane with a slow disk, as a filelog receiver gives them.
func recorded(t *testing.T, cluster string) plog.Logs {
	t.Helper()
	logs := plog.NewLogs()
	for _, container := range []string{"etcd", "kube-apiserver"} {
		const folder = "../testdata/bundles/versions/apiserver-1.22.4-etcd-3.5/logs/cp1/"
		text, err := os.ReadFile(folder + container + ".log")
		must(t, err)
		resource := logs.ResourceLogs().AppendEmpty()
		must(t, resource.Resource().Attributes().FromRaw(map[string]any{
			clusterKey: cluster, "k8s.node.name": "paris", "k8s.namespace.name": "kube-system",
			"k8s.pod.name": container + "-paris", "k8s.container.name": container,
		}))
		records := resource.ScopeLogs().AppendEmpty().LogRecords()
		for line := range strings.Lines(string(text)) {
			records.AppendEmpty().Body().SetStr(strings.TrimSuffix(line, "\n"))
		}
	}
	return logs
}

func TestClustersComeOutApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t)
		must(t, p.ConsumeLogs(t.Context(), recorded(t, "prod")))
		must(t, p.ConsumeLogs(t.Context(), recorded(t, "staging")))
		time.Sleep(time.Minute)

		got := p.spans(func(resource pcommon.Map, span ptrace.Span) string {
			place := textOf(resource, "service.name") + " " + textOf(resource, "k8s.node.name")
			if textOf(span.Attributes(), "retrospan.join") != "" {
				place += " joined"
			}
			return textOf(resource, clusterKey) + " " + place
		})
		for _, place := range []string{"etcd paris joined", "kube-apiserver paris", "retrospan-stalls "} {
			if got["prod "+place] == 0 || got["prod "+place] != got["staging "+place] {
				t.Errorf("want as many spans of %q in each cluster: %v", place, got)
			}
		}
		for id, copies := range p.spans(byID) {
			if copies > 1 {
				t.Fatalf("span %s came %d times", id, copies)
			}
		}
		if p.metric(t, "records") == 0 || p.metric(t, "stalls") == 0 || p.metric(t, "late_records") != 0 {
			t.Error("the metrics show no record, no stall, or late records")
		}
	})
}

func TestShutdownSendsWhatIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t)
		must(t, p.ConsumeLogs(t.Context(), recorded(t, "prod")))
		before := len(p.spans(byID))
		must(t, p.Shutdown(t.Context()))
		if after := len(p.spans(byID)); before != 0 || after == 0 || p.metric(t, "open_records") != 0 {
			t.Errorf("%d spans before the shutdown, and %d after", before, after)
		}
		if err := p.ConsumeLogs(t.Context(), recorded(t, "prod")); !errors.Is(err, errShutDown) {
			t.Errorf("logs after the shutdown got %v", err)
		}
	})
}

func TestRefusalIsPassedBackAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		healthy, troubled := newPipeline(t), newPipeline(t)
		queueFull := errors.New("sending queue is full")
		troubled.refuse(queueFull)
		for _, p := range []*pipeline{healthy, troubled} {
			must(t, p.ConsumeLogs(t.Context(), recorded(t, "prod")))
		}
		time.Sleep(10*time.Minute + time.Millisecond)
		if err := troubled.ConsumeLogs(t.Context(), recorded(t, "prod")); !errors.Is(err, queueFull) {
			t.Errorf("got %v, want the next consumer's error", err)
		}
		troubled.refuse(nil)
		time.Sleep(time.Minute)
		if got, want := troubled.spans(byID), healthy.spans(byID); len(want) == 0 || !maps.Equal(got, want) {
			t.Errorf("%d spans after the refusals, want the same %d as without", len(got), len(want))
		}
	})
}

func TestPermanentRefusalIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline(t)
		p.refuse(consumererror.NewPermanent(errors.New("no")))
		must(t, p.ConsumeLogs(t.Context(), recorded(t, "prod")))
		time.Sleep(time.Minute)
		must(t, p.ConsumeLogs(t.Context(), plog.NewLogs()))
		if p.metric(t, "dropped_spans") == 0 {
			t.Error("no span was counted as dropped")
		}
	})
}

func TestTimestampGivesYearAndZone(t *testing.T) {
	logs := plog.NewLogs()
	log := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	end := time.Date(2025, 3, 4, 10, 0, 2, 0, time.UTC)
	log.SetTimestamp(pcommon.NewTimestampFromTime(end))
	log.Body().SetStr(`I0304 12:00:02.000000       1 trace.go:236] Trace[7]: "Get" url:/api/v1/nodes/a ` +
		"(04-Mar-2025 12:00:01.000) (total time: 1000ms):\nTrace[7]: [1s] [1s] END")
	p := newPipeline(t)
	must(t, p.ConsumeLogs(t.Context(), logs))
	must(t, p.Shutdown(t.Context()))
	ends := p.spans(func(_ pcommon.Map, span ptrace.Span) string { return span.EndTimestamp().String() })
	if ends[end.String()] == 0 {
		t.Errorf("spans end at %v, want %v", ends, end)
	}
}

func TestConfig(t *testing.T) {
	must(t, componenttest.CheckConfigStruct(newDefaultConfig()))
	for _, c := range []struct{ key, value, complaint string }{
		{"lateness", "1m", ""},
		{"timezone", "Asia/Tokyo", ""},
		{"min_duration", "500ms", ""},
		{"lateness", "0s", "lateness must be at least 1s"},
		{"timezone", "Mars", "timezone must be a name"},
		{"min_duration", "-1s", "must not be negative"},
	} {
		config := newDefaultConfig().(*Config)
		must(t, confmap.NewFromStringMap(map[string]any{c.key: c.value}).Unmarshal(config))
		if err := config.Validate(); (err == nil) != (c.complaint == "") ||
			err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%s: %s gives %v, want %q", c.key, c.value, err, c.complaint)
		}
	}
}
