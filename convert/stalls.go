package convert

import (
	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/tree"
	"github.com/retrospan/retrospan/internal/abort"
	"github.com/retrospan/retrospan/spans"
)

// A Stall is a stall with the traces behind it.
type Stall struct {
	spans.Stall
	Trace Ref   // the stall's own trace
	Slow  []Ref // the slow requests in it, slowest first
	// Cited holds the traces of the stall's evidence, other than requests, as far as the filter kept them.
	Cited []Ref
	// Filtered is set when the filter leaves the stall's own trace out of [Result.Traces].
	Filtered bool
}

// A listedStall is a stall that the result lists. Its filtered field is set if the filter drops the stall's own trace.
type listedStall struct {
	trace Ref
	// condition is an index of [Result.Conditions], which the filter may have narrowed.
	condition int32
	filtered  bool
}

// StallCount is the length of [Result.Stalls], also where [Options.OnDemand] leaves that empty.
func (r *Result) StallCount() int { return len(r.listed) }

// StallAt returns one of [Result.Stalls], also where [Options.OnDemand] leaves that empty. The caller owns it.
func (r *Result) StallAt(index int) Stall {
	listed := r.listed[index]
	found := r.unpackStall(listed.trace)
	stall := Stall{Stall: found.Stall, Trace: listed.trace, Filtered: listed.filtered}
	stall.Condition = int(listed.condition)
	stall.Slow = make([]Ref, 0, len(found.Slow))
	for _, request := range found.Slow {
		if !r.filter.picksSubjects() || !r.archive.IsOfOthers(request) {
			stall.Slow = append(stall.Slow, Ref(request))
		}
	}
	for _, cited := range found.Cited {
		if cited.Ref != evidence.NoRef && r.archive.IsKeptWork(cited.Ref) {
			stall.Cited = append(stall.Cited, Ref(cited.Ref))
		}
	}
	return stall
}

// BriefStallAt is [Result.StallAt] for totals over many stalls, at a small part of its cost. It leaves out Reason and
// Culprit. Of the lists it has only the leases of leaders, which the caller must not change, and the node at fault if
// there is just one.
func (r *Result) BriefStallAt(index int) Stall {
	listed := r.listed[index]
	stall := Stall{Stall: r.packedStall(listed.trace).Brief(), Trace: listed.trace, Filtered: listed.filtered}
	stall.Condition = int(listed.condition)
	return stall
}

// StallNumber is the number by which people name one of [Result.Stalls]. The longest is 1.
// It is the same with and without [Filter.Clients] and [Filter.Objects].
func (r *Result) StallNumber(index int) int { return int(r.listed[index].trace-r.firstStall()) + 1 }

func (r *Result) packedStall(trace Ref) *diagnose.PackedStall { return r.stalls[trace-r.firstStall()] }

func (r *Result) unpackStall(trace Ref) *diagnose.Stall {
	return abort.Must(r.packer.UnpackStall(r.packedStall(trace)))
}

func (r *Result) listStalls() {
	r.listed = make([]listedStall, len(r.stalls))
	for i, stall := range r.stalls {
		hasService := func(service string) bool { return tree.StallHasService(stall, service) }
		r.listed[i] = listedStall{
			trace: r.firstStall() + Ref(i), condition: int32(stall.Condition),
			filtered: !r.filter.keeps(stall.Start(), stall.End(), hasService),
		}
	}
}
