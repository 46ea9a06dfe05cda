package diagnose

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/lifecycle"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A stopKey identifies a stop, which its history works out again and again. It needs the kind because a lost lease and
// the exit that follows share their first line.
type stopKey struct {
	first *evidence.Fact
	kind  spans.EventKind
}

func keyOf(stop *lifecycle.Stop) stopKey { return stopKey{stop.First, stop.Event.Kind} }

// stopFacts turns the stops of processes in a stretch of time into facts, such as that a process was down.
func (p *controlPlane) stopFacts(during interval.Interval) []*evidence.Fact {
	// An application may run an etcd of its own on a worker.
	return slices.DeleteFunc(p.history.Facts(during), func(f *evidence.Fact) bool {
		isOtherEtcd := f.About.Component == record.Etcd && !slices.Contains(p.state.Members(), f.About)
		return f.Kind != evidence.LeaseLost && isOtherEtcd && !p.state.MayHostMember(f.About.Node)
	})
}

// tieStops links each stop that began in a slice of time to the stall that caused it. A lost lease counts as a wait,
// and so has its stall already, which stallOf gives.
func (p *controlPlane) tieStops(slice interval.Interval, stallOf map[*evidence.Fact]*openStall) {
	lost := map[evidence.Citation]*openStall{}
	for _, loss := range p.frame.Of(evidence.LeaseLost) {
		lost[loss.Citation] = stallOf[loss]
	}
	for _, stop := range p.history.Recent() {
		// A planned stop is not a cost of any stall.
		if !isDueIn(slice, stop.First) || stop.Event.Planned {
			continue
		}
		var own *openStall
		if stop.Process == stop.First.Process() {
			own = lost[stop.First.Citation]
		}
		if id := p.tie(stop.Event.Kind, stop.First, own); id != 0 {
			p.stopStalls[keyOf(stop)] = id
		}
	}
}

// reportStops turns stops that are final into events.
func (p *controlPlane) reportStops(stops []*lifecycle.Stop) {
	for _, stop := range stops {
		p.stopEvents = append(p.stopEvents, &Event{Event: stop.Event, stall: p.stopStalls[keyOf(stop)]})
		delete(p.stopStalls, keyOf(stop))
	}
}
