package tree

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A group is a stall's requests of one operation on one resource.
type group struct {
	name   string
	during interval.Interval
	// slowest is the rank of its slowest request among the stall's.
	slowest, count int
	// span is nil if the group is left out, and quota is how many more of its requests may be shown.
	span  *spans.Span
	quota int
}

// A rankedRef is a request with its rank among those of its stall.
type rankedRef struct {
	ref  evidence.Ref
	rank int
}

// addRequests adds a stall's requests, which must come slowest first, in groups. It returns how many it left out.
//
// A long stall reaches over many windows, so its requests are looked up in order of Ref.
func (b *stallBuilder) addRequests(part *spans.Span, requests []evidence.Ref) (left int) {
	byRef := make([]rankedRef, len(requests))
	for rank, ref := range requests {
		byRef[rank] = rankedRef{ref, rank}
	}
	slices.SortFunc(byRef, func(a, b rankedRef) int { return cmp.Compare(a.ref, b.ref) })
	groups, groupOfRank := b.groups(byRef)
	left = len(requests) - b.addGroups(part, groups)
	for rank, g := range groupOfRank {
		if g != nil && g.quota > 0 {
			g.quota--
		} else {
			groupOfRank[rank] = nil
		}
	}
	for _, each := range byRef {
		g, own := groupOfRank[each.rank], &b.own
		if g != nil && b.roots.StandIn(each.ref, own) {
			b.addStandIn(g.span, &citedLine{
				what: own.Title, process: &own.Source.Process.Process, during: own.During,
				file: own.Source.File, line: int(own.Line),
			}, each.ref)
		}
	}
	for _, span := range part.Children {
		sortByStart(span.Children)
	}
	sortByStart(part.Children)
	return left
}

// groups divides requests into groups. It also returns the group of each, which is nil for one that is no longer kept.
// It keeps nothing that would hold a window in memory.
func (b *stallBuilder) groups(byRef []rankedRef) (groups, groupOfRank []*group) {
	groupOfRank = make([]*group, len(byRef))
	clear(b.groupOfName)
	for _, each := range byRef {
		if !b.roots.StandIn(each.ref, &b.own) {
			continue
		}
		key := [...]string{b.own.Operation, b.own.Resource}
		g := b.groupOfName[key]
		if g == nil {
			b.cloner.Detach(&key[0], &key[1])
			g = &group{name: strings.TrimSpace(key[0] + " " + key[1]), during: b.own.During, slowest: each.rank}
			b.groupOfName[key], groups = g, append(groups, g)
		}
		g.during, g.slowest = interval.Hull(g.during, b.own.During), min(g.slowest, each.rank)
		g.count++
		groupOfRank[each.rank] = g
	}
	return groups, groupOfRank
}

// addGroups adds the spans of the groups with the slowest requests, and divides the limit on stand-ins among them.
// It returns the sum of their quotas.
func (b *stallBuilder) addGroups(part *spans.Span, groups []*group) (shown int) {
	slices.SortFunc(groups, func(a, b *group) int { return cmp.Compare(a.slowest, b.slowest) })
	groups = groups[:min(len(groups), maxGroups)]
	// Small groups go first, so that what they do not use is left for the large.
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(a.count, b.count) })
	for i, g := range groups {
		g.span = b.addClipped(part, g.name, StallProcess, g.during)
		attrs := b.memory.open(g.span)
		attrs.AddInt(groupSizeKey, int64(g.count))
		b.memory.close(attrs, 0)
		g.quota = min(g.count, (maxStandIns-shown)/(len(groups)-i))
		shown += g.quota
	}
	return shown
}
