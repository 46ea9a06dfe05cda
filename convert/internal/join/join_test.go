package join_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/join"
)

// A shape is a bundle of gets and their reads, on nodes that each log apart after the one before.
type shape struct {
	nodes, gets, keys int
	apart             time.Duration
	// ahead is how far etcd's clock is ahead.
	ahead time.Duration
}

func (s shape) logs(t testing.TB) *ingest.Logs {
	var options ingest.Options
	for node := range s.nodes {
		var apiserver, etcd strings.Builder
		at := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(node) * s.apart)
		for i := range s.gets {
			number := node*s.gets + i
			at = at.Add(time.Duration(20+(number*number)%97) * time.Millisecond)
			fmt.Fprintf(&apiserver, "Trace[%d]: \"Get\" url:/api/v1/nodes/n%d (%s) (total time: 900ms):\n"+
				"Trace[%[1]d]: [900ms] [900ms] END\n", number, i%s.keys, at.Format("02-Jan-2006 15:04:05.000"))
			fmt.Fprintf(&etcd, `{"level":"info","caller":"traceutil/trace.go:171","msg":"trace[%d] range",`+
				`"detail":"{range_begin:/registry/minions/n%d; range_end:; `+
				`response_count:1; response_revision:%[1]d; }",`+
				`"duration":"898ms","start":%[3]q,"steps":[]}`+"\n",
				number, i%s.keys, at.Add(s.ahead+1100*time.Microsecond).Format(time.RFC3339Nano))
		}
		for name, text := range map[string]string{"kube-apiserver": apiserver.String(), "etcd": etcd.String()} {
			file := bundle.Reader{Name: fmt.Sprintf("cp%d/%s.log", node, name), Reader: strings.NewReader(text)}
			options.Readers = append(options.Readers, file)
		}
	}
	return read(t, options)
}

func read(t testing.TB, options ingest.Options) *ingest.Logs {
	logs, err := ingest.Read(t.Context(), nil, options)
	if err != nil {
		t.Fatal(err)
	}
	return logs
}

func survey(ctx context.Context, logs *ingest.Logs) (*join.Plan, []join.Zone) {
	sample := join.Sample{Sources: logs.Sources(), Near: logs.Sample}
	if !logs.IsOwnSample() {
		sample.Far = logs.FarSample
	}
	return join.Survey(ctx, sample, join.Options{})
}

// joinAll joins all the records as one window.
func joinAll(ctx context.Context, plan *join.Plan, logs *ingest.Logs) *join.Forest {
	for stretch := range logs.Stretches(math.MaxInt) {
		forest := plan.Join(ctx, logs.NewWindow(stretch).Table)
		if forest != nil {
			forest.ClaimAll()
		}
		return forest
	}
	return nil
}

func TestEachOfManyNodesJoinsItsOwnMember(t *testing.T) {
	for _, apart := range []time.Duration{24 * time.Hour, time.Minute} {
		logs := shape{40, 20, 20, apart, 0}.logs(t)
		plan, _ := survey(t.Context(), logs)
		forest := joinAll(t.Context(), plan, logs)
		if len(forest.Roots) != 40*20 {
			t.Fatalf("%v apart: %d trees, want one for each get", apart, len(forest.Roots))
		}
		for _, root := range forest.Roots {
			for call := range forest.Children(root) {
				if forest.Process(call).Node != forest.Process(root).Node {
					t.Fatalf("a get on %s has a call on %s", forest.Process(root).Node, forest.Process(call).Node)
				}
			}
		}
	}
}

// These bundles are too large to be their own sample, and a member's calls lie far from their requests.
func TestASampleFindsClocksThatAreFarApart(t *testing.T) {
	for _, ahead := range []time.Duration{0, -2 * time.Second, 7 * time.Minute, -8 * time.Hour} {
		logs := shape{1, 17_000, 5000, 0, ahead}.logs(t)
		plan, zones := survey(t.Context(), logs)
		var found time.Duration
		switch {
		case logs.IsOwnSample():
			t.Fatal("the bundle is too small for this test")
		case len(zones) == 1:
			found = -zones[0].By
		case plan != nil && len(plan.Clocks) == 1:
			found = time.Duration(plan.Clocks[0].Offset)
		default:
			t.Fatalf("%v ahead: the zones are %v, and the plan is %v", ahead, zones, plan)
		}
		if (found - ahead).Abs() > 2*time.Millisecond {
			t.Errorf("etcd was found %v ahead, want %v", found, ahead)
		}
	}
}

func TestJoinStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	logs := shape{3, 300, 10, time.Hour, 0}.logs(t)
	plan, _ := survey(ctx, logs)
	cancel()
	if joinAll(ctx, plan, logs) != nil {
		t.Error("want no forest")
	}
	if plan, zones := survey(ctx, logs); plan != nil || zones != nil {
		t.Error("want neither a plan nor zones")
	}
}

// Each second benchmark is ten times the one before, and should take about ten times as long.
func BenchmarkGrowth(b *testing.B) {
	for _, s := range []shape{
		{10, 1000, 50, 24 * time.Hour, 0}, {100, 1000, 50, 24 * time.Hour, 0},
		{1, 10_000, 10_000, 0, 0}, {1, 100_000, 100_000, 0, 0},
		{1, 10_000, 1, 0, 0}, {1, 100_000, 1, 0, 0},
	} {
		b.Run(fmt.Sprintf("%d nodes, %d gets, %d keys", s.nodes, s.gets, s.keys), func(b *testing.B) {
			logs := s.logs(b)
			for b.Loop() {
				plan, _ := survey(b.Context(), logs)
				for stretch := range logs.Stretches(ingest.WindowRecords) {
					plan.Join(b.Context(), logs.NewWindow(stretch).Table)
				}
			}
		})
	}
}
