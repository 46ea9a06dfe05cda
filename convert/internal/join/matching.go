package join

import (
	"cmp"
	"context"
	"slices"
)

// An edge says that a slot may be filled by a call. Each is used at most once.
type edge struct {
	slot, call int32
	// weight is how much likelier the pair is than both being without a partner.
	weight float64
	// chance is the probability of the pair, over all one-to-one matchings.
	chance float64
}

const (
	// sure is the least probability at which a pair is joined.
	sure = 0.8
	// exactLimit is the most calls in a group of rivals whose matchings are all counted.
	exactLimit = 9
	// Pairs that are this unlikely, outright or beside the best pair of their slot and call, are dropped. They would
	// only make the groups of rivals larger.
	leastWeight, leastFraction = 0.02, 1e-3
	balancingRounds            = 60
)

// weigh sets the probability of each edge. It reorders the edges, and drops the very unlikely ones. If ctx ends, it
// returns nil.
//
//  1. Drop the edges that are too light to matter.
//  2. Split the rest into groups of rivals, which share a slot or a call.
//  3. In a small group, sum the weights of all matchings. In a large one, scale the
//     weights until no slot or call is used more than once. That errs towards doubt,
//     where belief propagation would err towards certainty.
func weigh(ctx context.Context, edges []edge) []edge {
	slots, calls := int32(0), int32(0)
	for _, e := range edges {
		slots, calls = max(slots, e.slot+1), max(calls, e.call+1)
	}
	best := make([]float64, slots+calls)
	for _, e := range edges {
		best[e.slot], best[slots+e.call] = max(best[e.slot], e.weight), max(best[slots+e.call], e.weight)
	}
	edges = slices.DeleteFunc(edges, func(e edge) bool {
		return e.weight < max(leastWeight, leastFraction*min(best[e.slot], best[slots+e.call]))
	})

	group := newDisjointSets(int(slots + calls))
	for _, e := range edges {
		group.union(e.slot, slots+e.call)
	}
	for i := range group {
		group[i] = group.find(int32(i))
	}
	slices.SortStableFunc(edges, func(a, b edge) int {
		return cmp.Or(cmp.Compare(group[a.slot], group[b.slot]), cmp.Compare(a.slot, b.slot))
	})

	var buffer [exactLimit + 1]int32
	for first := 0; first < len(edges); {
		end := first + 1
		for end < len(edges) && group[edges[end].slot] == group[edges[first].slot] {
			end++
		}
		rivals := edges[first:end]
		rivalCalls, few := fewCalls(rivals, buffer[:0])
		switch {
		case len(rivals) == 1:
			rivals[0].chance = rivals[0].weight / (1 + rivals[0].weight)
		case few:
			countMatchings(rivals, rivalCalls)
		default:
			balance(ctx, rivals, best, slots)
		}
		if ctx.Err() != nil {
			return nil
		}
		first = end
	}
	return edges
}

// fewCalls appends the edges' calls, each once. It reports whether they are few enough to count all matchings.
func fewCalls(edges []edge, calls []int32) (_ []int32, few bool) {
	for _, e := range edges {
		if !slices.Contains(calls, e.call) {
			calls = append(calls, e.call)
		}
		if len(calls) > exactLimit {
			return nil, false
		}
	}
	return calls, len(edges) <= exactLimit*32
}

// countMatchings sets exact chances for edges that are in order of slot.
func countMatchings(edges []edge, calls []int32) {
	var bySlot [][]edge
	for first, i := 0, 0; i < len(edges); i++ {
		if i+1 == len(edges) || edges[i+1].slot != edges[i].slot {
			bySlot, first = append(bySlot, edges[first:i+1]), i+1
		}
	}
	bit := func(e edge) int { return 1 << slices.Index(calls, e.call) }

	// later[i*sets+used] is the total weight of all the ways to match the slots from i on, when the set of calls in the
	// bits of used is taken already.
	sets := 1 << len(calls)
	later := make([]float64, (len(bySlot)+1)*sets)
	for used := range sets {
		later[len(bySlot)*sets+used] = 1
	}
	for i, slotEdges := range slices.Backward(bySlot) {
		here, next := later[i*sets:][:sets], later[(i+1)*sets:][:sets]
		copy(here, next)
		for _, e := range slotEdges {
			for used, call := 0, bit(e); used < sets; used++ {
				if used&call == 0 {
					here[used] += e.weight * next[used|call]
				}
			}
		}
	}
	// used is a set of calls, one bit each. earlier[used] is the total weight of all the ways to give exactly those
	// calls to the slots so far.
	earlier, before := make([]float64, sets), make([]float64, sets)
	earlier[0] = 1
	for i, slotEdges := range bySlot {
		copy(before, earlier)
		for j, e := range slotEdges {
			sum := 0.0
			for used, call := 0, bit(e); used < sets; used++ {
				if used&call == 0 {
					earlier[used|call] += before[used] * e.weight
					sum += before[used] * e.weight * later[(i+1)*sets+(used|call)]
				}
			}
			slotEdges[j].chance = sum / later[0]
		}
	}
}

// balance estimates the edges' probabilities by Sinkhorn's scaling. scale is scratch space with one entry for each
// slot, followed by one for each call. slots is the number of slots.
func balance(ctx context.Context, edges []edge, scale []float64, slots int32) {
	for _, e := range edges {
		scale[slots+e.call] = 1
	}
	rescale := func(own, other func(edge) int32) {
		for _, e := range edges {
			scale[own(e)] = 1
		}
		for _, e := range edges {
			scale[own(e)] += e.weight / scale[other(e)]
		}
	}
	slot, call := func(e edge) int32 { return e.slot }, func(e edge) int32 { return slots + e.call }
	for round := 0; round < balancingRounds && ctx.Err() == nil; round++ {
		rescale(slot, call)
		rescale(call, slot)
	}
	for i, e := range edges {
		edges[i].chance = e.weight / scale[slot(e)] / scale[call(e)]
	}
}
