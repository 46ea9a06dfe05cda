package ingest

import (
	"cmp"
	"iter"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A large bundle is sampled by probes. A probe is a run of the records of all processes around one instant.
const (
	// sampleRecords is about how many records one table of a sample holds. A bundle with no more is sampled whole.
	sampleRecords = 24 << 10
	// These are the numbers of probes for each apiserver and for each datastore member.
	apiserverProbes, memberProbes  = 16, 4
	probeRecords, probeLeadRecords = 1024, 512
	// probeLead is how long before its instant a probe starts, to allow for a member whose clock is behind.
	probeLead = 3 * record.Second
	// These limit how many of an apiserver's requests are looked for in logs whose clocks may be hours off: from each
	// probe, and in all.
	farRequestsEach, farRequests = 32, 512
)

// IsOwnSample reports whether [Logs.Sample] holds every record.
func (logs *Logs) IsOwnSample() bool { return logs.positions <= sampleRecords }

// Sample yields tables of a bounded size that show each apiserver and each member at several times. Each is valid until
// the next.
func (logs *Logs) Sample(yield func(*record.Table) bool) {
	var entries []Entry
	for probe := range logs.probes {
		if len(entries) >= sampleRecords {
			if !logs.lend(entries, yield) {
				return
			}
			entries = entries[:0]
		}
		if entries == nil {
			entries = probe
		} else {
			entries = append(entries, probe...)
		}
	}
	logs.lend(entries, yield)
}

// lend yields the entries as a table, and then lets the next window use its memory.
func (logs *Logs) lend(entries []Entry, yield func(*record.Table) bool) bool {
	window := logs.NewWindow(WholeStretch(entries))
	defer window.Release()
	return yield(window.Table)
}

func (logs *Logs) probes(yield func([]Entry) bool) {
	m := logs.merge(logs.aligned, allKinds)
	if logs.IsOwnSample() {
		yield(m.take(nil, int(logs.positions)))
		return
	}
	for _, at := range logs.probeTimes() {
		if next := m.peek(); next == nil || next.At > at {
			// The previous probe has already covered this time.
			continue
		}
		m.skipTo(at - probeLead)
		var lead []Entry
		for m.peek() != nil && m.peek().At < at {
			lead = append(lead[max(0, len(lead)-probeLeadRecords):], m.pop())
		}
		if !yield(m.take(lead, probeRecords)) {
			return
		}
	}
}

// take appends the next n entries, or as many as are left.
func (m *merger) take(entries []Entry, n int) []Entry {
	entries = slices.Grow(entries, n)
	for ; n > 0 && m.peek() != nil; n-- {
		entries = append(entries, m.pop())
	}
	return entries
}

// A groupOfSegment is a group with its segment, and the start of its first record on the apiserver's clock.
type groupOfSegment struct {
	*group
	segment *segment
	at      int64
}

// probeTimes returns, in order, the starts of a few records of each apiserver and each member.
func (logs *Logs) probeTimes() (times []int64) {
	byProcess := map[*record.Process][]groupOfSegment{}
	for _, in := range logs.segments {
		for i := range in.groups {
			g := &in.groups[i]
			_, at := logs.aligned(in, &g.first)
			process := logs.Process(&g.first)
			byProcess[process] = append(byProcess[process], groupOfSegment{g, in, at})
		}
	}
	for process, groups := range byProcess {
		slices.SortStableFunc(groups, func(a, b groupOfSegment) int { return cmp.Compare(a.at, b.at) })
		if slices.ContainsFunc(groups, func(g groupOfSegment) bool { return g.served > 0 }) {
			times = logs.appendSpread(times, groups, apiserverProbes, true)
		} else if process.Component == record.Etcd || process.Component == record.Kine {
			times = logs.appendSpread(times, groups, memberProbes, false)
		}
	}
	slices.Sort(times)
	return times
}

// appendSpread adds the starts of n of the groups' records, evenly spread from the first to the last.
func (logs *Logs) appendSpread(times []int64, groups []groupOfSegment, n int, onlyServed bool) []int64 {
	countOf := func(g groupOfSegment) int {
		if onlyServed {
			return int(g.served)
		}
		return int(g.count)
	}
	total := 0
	for _, g := range groups {
		total += countOf(g)
	}
	picked, before := 0, 0
	for _, g := range groups {
		var own []Entry
		for ; picked < n && picked*(total-1)/(n-1) < before+countOf(g); picked++ {
			if own == nil {
				only := part{segment: g.segment, keys: map[groupKey]bool{groupKeyOf(&g.first): true}}
				own = slices.DeleteFunc(logs.loadPart(only, logs.aligned, allKinds).entries, func(e Entry) bool {
					return onlyServed && !e.Record.IsAPIServers()
				})
			}
			if index := picked*(total-1)/(n-1) - before; index < len(own) {
				times = append(times, own[index].At)
			}
		}
		before += countOf(g)
	}
	return times
}

// FarSample helps to find the offset of apiservers whose clocks may be hours from those of other logs. Each
// table has the next batch of records of the given kinds, and the sampled requests that are within reach
// nanoseconds of the batch.
func (logs *Logs) FarSample(of map[*record.Process]bool, kinds []record.Kind, reach int64) iter.Seq[*record.Table] {
	return func(yield func(*record.Table) bool) {
		var wanted kindSet
		for _, kind := range kinds {
			wanted |= 1 << kind
		}
		m := logs.merge(logs.aligned, wanted)
		if len(of) == 0 || len(m.waiting) == 0 {
			return
		}
		requests := logs.someRequests(of)
		var near []interval.Interval
		for _, request := range requests {
			near = interval.Extend(near, interval.Interval{Start: request.At, End: request.At}.Widened(reach))
		}
		for batch := range m.batchesWithin(near) {
			from, to := batch[0].At-reach, batch[len(batch)-1].At+reach
			for _, request := range requests {
				if request.At >= from && request.At <= to {
					batch = append(batch, request)
				}
			}
			slices.SortFunc(batch, compareEntries)
			if !logs.lend(batch, yield) {
				return
			}
		}
	}
}

// batchesWithin yields the entries that start in some periods, in batches that each fit one table.
func (m *merger) batchesWithin(periods []interval.Interval) iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		var batch []Entry
		for _, period := range periods {
			m.skipTo(period.Start)
			for m.peek() != nil && m.peek().At <= period.End {
				batch = append(batch, m.pop())
				if len(batch) < sampleRecords {
					continue
				}
				if !yield(batch) {
					return
				}
				batch = batch[:0]
			}
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

// someRequests returns requests of these apiservers from the probes, in order. They are
// copied into one table, so that they do not keep their segments in memory.
func (logs *Logs) someRequests(of map[*record.Process]bool) (requests []Entry) {
	table := logs.NewSibling(record.Size{})
	copier := table.NewCopier()
	inAll := map[*record.Process]int{}
	for probe := range logs.probes {
		inProbe := map[*record.Process]int{}
		for _, e := range probe {
			process := logs.Process(e.Record)
			hasEnough := inProbe[process] == farRequestsEach || inAll[process] == farRequests
			if !of[process] || !e.Record.IsAPIServers() || hasEnough {
				continue
			}
			inProbe[process]++
			inAll[process]++
			e.Table, e.Record = table, copier.Copy(e.Table, e.Record)
			table.Records = append(table.Records, e.Record)
			requests = append(requests, e)
		}
	}
	return requests
}
