package kubetrace

import (
	"cmp"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// clearMajority is how many votes settle the order without a second count.
const clearMajority = 8

// newestFirst reports whether most blocks have their header last, as log stores export them.
// Each sign of that order is a vote of +1, and each sign of print order a vote of -1.
func newestFirst(lines []Line) bool {
	votes := 0
	for rest := lines; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].number == rest[0].number {
			n++
		}
		votes += stampVotes(rest[:n]) + headerVote(rest[:n])
		rest = rest[n:]
	}
	if votes > -clearMajority && votes < clearMajority {
		// A line's prefix tells most writers apart, unless the wrapper changes it on every line.
		votes += cmp.Or(interleavedVotes(lines, true), interleavedVotes(lines, false))
	}
	return votes > 0
}

// stampVotes votes on the order of the log by the timestamps of adjacent lines with one trace number. That works even
// where blocks share a number, or one is cut.
func stampVotes(adjacent []Line) (votes int) {
	for i := 1; i < len(adjacent); i++ {
		before, line := &adjacent[i-1], &adjacent[i]
		stamped := before.stamp.Quality == logtime.Instant && line.stamp.Quality == logtime.Instant
		// A header's stamp does not count, as each row may hold a whole block.
		if stamped && (line.kind.isItem() || line.kind == endLine) {
			votes += cmp.Compare(before.stamp.Nanos, line.stamp.Nanos)
		}
	}
	return votes
}

// headerVote votes by whether a header stands before or after the adjacent lines with its number.
func headerVote(adjacent []Line) int {
	headerFirst := adjacent[0].kind == headerLine
	headerLast := adjacent[len(adjacent)-1].kind == headerLine
	switch {
	case adjacent[0].number == record.NoNumber || headerFirst == headerLast:
		return 0
	case headerLast:
		return 1
	}
	return -1
}

// interleavedVotes votes on the order of a log whose blocks are interleaved. An item follows its header or another
// item, and precedes its END, unless the order is reversed.
func interleavedVotes(lines []Line, byLabel bool) (votes int) {
	type block struct {
		number           int64
		node, pod, label string
	}
	last := map[block]lineKind{}
	for i := range lines {
		line := &lines[i]
		key := block{number: line.number, node: line.node, pod: line.pod}
		if byLabel {
			key.label = line.label
		}
		before, met := last[key]
		last[key] = line.kind
		switch {
		case !met:
		case line.inDialectB(): // dialect B may lack END, so a header can follow an item
		case before == headerLine && line.kind.isItem(), before.isItem() && line.kind == endLine:
			votes--
		case before == endLine && line.kind.isItem(), before.isItem() && line.kind == headerLine:
			votes++
		}
	}
	return votes
}
