package retrospanconnector

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.uber.org/zap"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans/otlp"
)

// A cluster is the stream of one cluster, and the traces that it could not hand on yet.
type cluster struct {
	connector *logsToTraces
	name      string
	// asked is when the cluster's logs last arrived. The connector's mutex guards it.
	asked time.Time

	mu      sync.Mutex
	stream  *convert.Stream
	rewrite *otlp.Rewrite
	metrics clusterMetrics
	// unsent are OTLP requests. They are decoded for each try, since a consumer may change what it is given.
	unsent [][]byte
	// failure is why the next consumer refused the first of the unsent requests.
	failure error
	text    []byte
}

func newCluster(connector *logsToTraces, name string) (*cluster, error) {
	var tags []attribute.KeyValue
	if name != "" {
		tags = append(tags, attribute.String(clusterKey, name))
	}
	rewrite, err := otlp.NewRewrite(0, tags)
	if err != nil {
		return nil, err
	}
	return &cluster{
		connector: connector, name: name, stream: convert.NewStream(connector.options),
		rewrite: rewrite, metrics: connector.metrics.of(tags),
	}, nil
}

func (c *cluster) refusal() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure
}

func (c *cluster) write(ctx context.Context, resource plog.ResourceLogs) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, scope := range resource.ScopeLogs().All() {
		for _, log := range scope.LogRecords().All() {
			c.text = appendLines(c.text[:0], log)
			c.stream.Write(sourceOf(resource.Resource(), log), c.text)
			if c.stream.Full() {
				c.queue(ctx, c.stream.Advance(time.Now()))
				c.send(ctx)
			}
		}
	}
}

// advance lets the stream's time move on, unless traces are waiting to be sent. Logs are refused meanwhile, and would
// seem late.
func (c *cluster) advance(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure == nil {
		c.queue(ctx, c.stream.Advance(time.Now()))
	}
	c.send(ctx)
	return c.failure
}

func (c *cluster) close(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue(ctx, c.stream.Close())
	c.send(ctx)
	if c.failure == nil {
		return nil
	}
	lost := 0
	for _, request := range c.unsent {
		if traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(request); err == nil {
			lost += traces.SpanCount()
		}
	}
	c.metrics.countDropped(ctx, lost)
	return fmt.Errorf("%d spans of cluster %q were lost: %w", lost, c.name, c.failure)
}

func (c *cluster) queue(ctx context.Context, update convert.Update) {
	c.metrics.count(ctx, c.stream.Account(), update.Traces)
	for _, damage := range update.Damage {
		c.connector.logger.Debug("damaged record", zap.String("cluster", c.name),
			zap.String("log", damage.File), zap.String("reason", damage.Reason))
	}
	requests, err := otlp.Marshal(c.rewrite.Apply(slices.Values(update.Traces)))
	if err != nil {
		c.connector.logger.Error("traces could not be encoded", zap.String("cluster", c.name), zap.Error(err))
	}
	c.unsent = append(c.unsent, requests...)
}

// send hands the unsent traces to the next consumer. It stops at the first failure that is worth retrying.
func (c *cluster) send(ctx context.Context) {
	for c.failure = nil; len(c.unsent) > 0; c.unsent = slices.Delete(c.unsent, 0, 1) {
		traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(c.unsent[0])
		if err != nil {
			c.connector.logger.Error("traces could not be decoded", zap.String("cluster", c.name), zap.Error(err))
			continue
		}
		count := traces.SpanCount()
		err = c.connector.next.ConsumeTraces(ctx, traces)
		if consumererror.IsPermanent(err) {
			c.connector.logger.Error("traces were refused for good", zap.String("cluster", c.name), zap.Error(err))
			c.metrics.countDropped(ctx, count)
		} else if err != nil {
			c.failure = err
			return
		}
	}
}
