package lifecycle

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// randomLife returns the lines of a process that runs for seconds or hours, and ends in many ways.
func randomLife(random *rand.Rand, component record.Component) (facts []*evidence.Fact) {
	source := &record.Source{File: component.Service(), Process: &record.Process{
		Process:   spans.Process{Service: component.Service(), Pod: "pod"},
		Component: component, Part: record.ControlPlane,
	}}
	endings := [][]record.EventKind{
		{}, {record.Shutdown}, {record.Fatal}, {record.Fatal, record.Exited}, {record.OOMKill},
		{record.LeaseAttemptFailed, record.RenewalFailed, record.LeaderExited},
	}
	now := minute
	log := func(longestPause int64, kinds ...record.EventKind) {
		for _, kind := range kinds {
			now += 1 + random.Int64N(longestPause)
			at := interval.Interval{Start: now, End: now}
			line := evidence.Citation{Source: source, Line: int32(len(facts)), Interval: at}
			facts = append(facts, &evidence.Fact{Citation: line, Kind: kind, During: at})
		}
	}
	for range 40 {
		ending, pause := endings[random.IntN(len(endings))], []int64{minute, 60 * minute}[random.IntN(2)]
		for range 1 + random.IntN(4) {
			log(2*record.Second, record.Starting, record.Ready, record.LeaseAcquired)
			now += random.Int64N(pause)
			log(2*record.Second, ending...)
			now += random.Int64N(pause)
		}
	}
	return facts
}

func TestRecentFactsShowTheSameStopsAsAllFacts(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		facts := byEnd(slices.Concat(randomLife(random, record.Etcd), randomLife(random, record.Scheduler)))
		h, total, compared := New(new(cluster.Model)), len(facts), 0
		for len(facts) > 0 {
			during := interval.Interval{Start: facts[0].End - 2*minute, End: facts[0].End + 5*minute}
			count := countUntil(facts, during.End)
			h.Add(facts[:count], during.Start)
			facts = facts[count:]
			var want []*evidence.Fact
			for _, stop := range h.Stops() {
				if stop.bearsOn(during) {
					want = append(want, h.factsOf(stop)...)
				}
			}
			if got := h.Facts(during); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, in %v: %d facts are not the %d wanted", seed, during, len(got), len(want))
			}
			compared += len(want)
		}
		if compared == 0 || len(h.recentFacts) > total/4 {
			t.Errorf("seed %d: %d facts compared, %d of %d kept", seed, compared, len(h.recentFacts), total)
		}
	}
}
