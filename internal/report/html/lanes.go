package html

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// A lane is one process on the timeline.
type lane struct {
	Service string       `json:"service"`
	Node    string       `json:"node"`
	Slow    [][2]float64 `json:"slow"`
	// Stalls are the stalls that the process had a part in, and AtFault those that it caused. Both index page.Stalls.
	Stalls  []int `json:"stalls,omitempty"`
	AtFault []int `json:"atFault,omitempty"`
}

const noLane = -1

// addLanes gives lanes to the processes at fault, the control plane, and then those with the most stalls and events.
func (p *page) addLanes() {
	eventCounts := map[*laneProcess]int{}
	for _, event := range p.events {
		eventCounts[p.activity.processOf(event.Process)]++
	}
	all := p.activity.Processes
	busiest := func(a, b *laneProcess) int {
		return cmp.Or(len(b.AtFault)-len(a.AtFault), tier(a)-tier(b),
			len(b.Stalls)-len(a.Stalls), eventCounts[b]-eventCounts[a])
	}
	shown := analysis.First(slices.SortedStableFunc(slices.Values(all), busiest), maxLanes)
	p.leaveOut(len(shown), len(all), "processes, the control plane's and the busiest, have a lane")
	slices.SortFunc(shown, func(a, b *laneProcess) int {
		return cmp.Or(tier(a)-tier(b), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Node, b.Node))
	})

	band := func(i interval.Interval) [2]float64 {
		return [2]float64{p.offset(time.Unix(0, i.Start)), p.offset(time.Unix(0, i.End))}
	}
	p.laneOf = map[processKey]int{}
	coarse := false
	for i, process := range shown {
		p.laneOf[processKey{process.Service, process.Node}] = i
		coarse = coarse || len(process.Slow) > maxBands
		p.Lanes = append(p.Lanes, &lane{
			Service: plain.Text(process.Service),
			Node:    plain.Text(process.Node),
			Slow:    analysis.Each(coarsen(process.Slow, maxBands), band),
			Stalls:  process.Stalls,
			AtFault: process.AtFault,
		})
	}
	if coarse {
		p.leftOut = append(p.leftOut, "The grey bands of slow requests are drawn without their shortest gaps.")
	}
}

// laneIndex returns the index of a process's lane. It changes nothing, so rows can be made on every core.
func (p *page) laneIndex(process *spans.Process) int {
	if i, ok := p.laneOf[processKey{process.Service, process.Location()}]; ok {
		return i
	}
	return noLane
}

// tier orders the lanes from etcd outwards, as trouble spreads.
func tier(of *laneProcess) int {
	tiers := []string{"etcd", "kine", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}
	if i := slices.Index(tiers, of.Service); i >= 0 {
		return i
	}
	return len(tiers)
}

// coarsen closes the shortest gaps of a union until at most n intervals are left.
func coarsen(union []interval.Interval, n int) []interval.Interval {
	if len(union) <= n {
		return union
	}
	gaps := make([]int64, len(union)-1)
	for i := range gaps {
		gaps[i] = union[i+1].Start - union[i].End
	}
	slices.Sort(gaps)
	// Longer gaps than the threshold stay open, and shorter ones close. Of those that tie with it,
	// some may stay open. These are spread evenly, or regular intervals would all become one.
	threshold := gaps[len(gaps)-n]
	firstTie, _ := slices.BinarySearch(gaps, threshold)
	firstLonger, _ := slices.BinarySearch(gaps, threshold+1)
	ties := firstLonger - firstTie
	openTies := n - 1 - (len(gaps) - firstLonger)

	coarse := []interval.Interval{union[0]}
	credit := 0
	for _, next := range union[1:] {
		last := &coarse[len(coarse)-1]
		gap := next.Start - last.End
		open := gap > threshold
		if gap == threshold {
			credit += openTies
			open = credit >= ties
			credit %= ties
		}
		if open {
			coarse = append(coarse, next)
		} else {
			last.End = next.End
		}
	}
	return coarse
}
