package convert

import (
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// ClockOffset returns how far the times of a process's spans are ahead of the apiserver's clock. It is zero after
// [Options.AlignClocks].
func (r *Result) ClockOffset(process *spans.Process) time.Duration { return r.processes[process] }

// AlignedTrace is [Result.Trace] on the apiserver's clock, which stalls and events are on. Its ids are still those of
// the logged times, so that a link leads to what was exported.
func (r *Result) AlignedTrace(ref Ref) *spans.Trace {
	trace := r.Trace(ref)
	r.align(trace.Root)
	return trace
}

func (r *Result) align(span *spans.Span) {
	offset := r.ClockOffset(span.Process)
	span.Start, span.End = span.Start.Add(-offset), span.End.Add(-offset)
	for _, child := range span.Children {
		r.align(child)
	}
	slices.SortStableFunc(span.Children, func(a, b *spans.Span) int { return a.Start.Compare(b.Start) })
}

// Services returns the names that [Filter.Services] can match in this bundle, sorted.
// A service whose log holds no slow record is among them.
func (r *Result) Services() []string {
	services := []string{spans.StallService, spans.EvidenceService, spans.CostService, spans.ConditionService}
	for process := range r.processes {
		services = append(services, process.Service)
	}
	for _, event := range r.outages {
		services = append(services, event.Service)
	}
	for _, file := range r.Account.Files {
		for _, log := range file.Logs {
			switch {
			case log == "audit":
				services = append(services, "kube-apiserver")
			case log == "kubernetes" && file.Program != "":
				services = append(services, file.Program)
			default:
				services = append(services, log)
			}
		}
	}
	slices.Sort(services)
	return slices.Compact(services)
}

func clockOffsets(processes map[*record.Process]bool) map[*spans.Process]time.Duration {
	offsets := map[*spans.Process]time.Duration{}
	for process := range processes {
		offsets[&process.Process] = time.Duration(process.Skew)
	}
	return offsets
}
