package ingest

import (
	"iter"
	"math"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A Stretch is the entries that make one window. Its core is the entries that it owns. The margins on each side repeat
// those of its neighbours, so that a request at the edge still meets its calls. Each entry of a bundle is in exactly
// one core.
type Stretch struct {
	// Entries are in order of time.
	Entries []Entry
	// CoreStart and CoreEnd are the indexes at which the core starts and ends.
	CoreStart, CoreEnd int

	// retired are the parts of segments that no later stretch has entries of.
	retired []*loadedPart
}

// Release lets later stretches use this one's memory. The windows of this and of all earlier ones must have been made.
func (s Stretch) Release() {
	for _, part := range s.retired {
		idleParts.Put(part)
	}
}

// Starts spans the start times of the core's entries, on the apiserver's clock. The core must not be empty.
func (s Stretch) Starts() interval.Interval {
	return interval.Interval{Start: s.Entries[s.CoreStart].At, End: s.Entries[s.CoreEnd-1].At}
}

// WholeStretch returns the stretch that has these entries for its core, and no margins.
func WholeStretch(entries []Entry) Stretch { return Stretch{Entries: entries, CoreEnd: len(entries)} }

const (
	// WindowRecords is the usual limit on the records of a window's core. A few windows fit in a few megabytes.
	WindowRecords = 4096
	// longestRequest is for how long a request keeps its window open. An apiserver gives up after a minute.
	longestRequest = 120 * record.Second
	// A margin holds what starts while requests across the edge are running, and then what lies within
	// [record.Reach] of those. These limit the two parts in a large bundle, so that no flood makes each window huge.
	mostRunning, mostBeyond = 4096, 512
	// mostGrowth is the factor by which a core may grow when the margins are large, so that they
	// are not most of the work.
	mostGrowth = 4
)

// Stretches merges the segments, and cuts them into stretches whose cores hold up to size entries, or more in
// a flood. A core ends early at a pause so long that it needs no margin. It frees each segment once it has
// been read, so it can be iterated only once. Check [Logs.Err] afterwards.
func (logs *Logs) Stretches(size int) iter.Seq[Stretch] {
	return func(yield func(Stretch) bool) {
		m := logs.merge(logs.aligned, allKinds)
		m.unread = map[*segment]int{}
		for _, p := range m.waiting {
			m.unread[p.segment]++
		}
		m.cut(size, yield)
	}
}

func (m *merger) cut(size int, yield func(Stretch) bool) {
	c := cutter{merger: m, mostBeyond: mostBeyond}
	if m.logs.IsOwnSample() {
		// A bundle this small costs little even if each margin holds all its records.
		c.mostBeyond = sampleRecords
	}
	for start := 0; c.has(start); {
		end, busyUntil := c.endOfCore(start, size)
		last := c.endOfMargin(end, busyUntil)
		if last-end > mostRunning/2 {
			end, busyUntil = c.endOfCore(start, mostGrowth*size)
			last = c.endOfMargin(end, busyUntil)
		}
		stretch := Stretch{Entries: c.entries[:last:last], CoreStart: start, CoreEnd: end}
		if !c.has(end) {
			yield(stretch)
			return
		}
		next := c.appendMarginBefore(make([]Entry, 0, len(c.entries)+len(c.entries)/4), end)
		start = len(next)
		c.entries = append(next, c.entries[end:]...)
		stretch.retired = m.retire(c.entries)
		if !yield(stretch) {
			return
		}
	}
}

// A cutter holds the entries of the stretch that is being cut, and any that were read beyond it.
type cutter struct {
	*merger
	entries    []Entry
	mostBeyond int
}

// has reports whether there is an entry with this index, and reads ahead as far as it takes to know.
func (c *cutter) has(index int) bool {
	for index >= len(c.entries) && c.peek() != nil {
		c.entries = append(c.entries, c.pop())
	}
	return index < len(c.entries)
}

// busyUntil returns the time up to which a later record may start and still be nested in the entry's record.
func (e *Entry) busyUntil() int64 {
	if e.Record.Kind == record.Background || e.Record.Kind == record.Event {
		return e.At
	}
	return min(e.end(), e.At+longestRequest)
}

func (c *cutter) endOfCore(start, size int) (end int, busyUntil int64) {
	busyUntil = math.MinInt64
	for end = start; end-start < size && c.has(end); end++ {
		next := &c.entries[end]
		if end-start > size/8 && next.At > busyUntil+record.Reach {
			break
		}
		busyUntil = max(busyUntil, next.busyUntil())
	}
	return end, busyUntil
}

func (c *cutter) endOfMargin(coreEnd int, busyUntil int64) int {
	end := coreEnd
	extend := func(until int64, most int) {
		for limit := end + most; end < limit && c.has(end) && c.entries[end].At <= until; {
			end++
		}
	}
	extend(busyUntil, mostRunning)
	extend(busyUntil+record.Reach, c.mostBeyond)
	return end
}

// appendMarginBefore adds the margin of the core that starts at an index.
func (c *cutter) appendMarginBefore(margin []Entry, edge int) []Entry {
	edgeAt, first := c.entries[edge].At, edge
	for i := edge - 1; i >= max(0, edge-mostRunning); i-- {
		if c.entries[i].busyUntil() >= edgeAt {
			first = i
		}
	}
	from := c.entries[first].At - record.Reach
	for limit := max(0, first-c.mostBeyond); first > limit && c.entries[first-1].At >= from; {
		first--
	}
	// Work that others wait for, such as an election, stays in the margins for as long as it lasts.
	for _, e := range slices.Backward(c.entries[:first]) {
		if e.end() >= edgeAt-record.Reach && len(margin) < c.mostBeyond {
			margin = append(margin, e)
		}
	}
	slices.Reverse(margin)
	return append(margin, c.entries[first:edge]...)
}
