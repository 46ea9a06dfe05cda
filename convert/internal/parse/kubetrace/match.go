package kubetrace

import (
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// The number in "Trace[N]" ties a block's lines together, but programs that do not seed their random numbers all draw
// the same ones. So among the drafts with its number, a line goes to the one that scores most by these weights.
const (
	stillOpen  = 1
	samePrefix = 2
	fitsTimes  = 4
	perfect    = stillOpen + samePrefix + fitsTimes
)

// draftFor returns the draft that a line belongs to, or nil if it starts one. recent is the latest with its number.
func draftFor(line *Line, recent *draft) *draft {
	if line.kind == headerLine {
		return nil
	}
	var best *draft
	bestScore := 0
	for d := range recent.andEarlier() {
		score := d.score(line)
		// A cut header has no times, so this is the highest score that its draft can get.
		highestIfCut := score == samePrefix+stillOpen && d.hasCutHeader()
		if score == perfect || highestIfCut && best == nil {
			return d
		}
		if score > bestScore {
			best, bestScore = d, score
		}
	}
	if best == nil && recent != nil && recent.endsWith(line) {
		return recent // the line is a repeat, which the block reports as damage
	}
	return best
}

// score says how well a line belongs to the draft. 0 means that it cannot.
func (d *draft) score(line *Line) int {
	if d.isClosedTo(line) || d.holdsCopyOf(line) || !mayShareWriter(d.first(), line) {
		return 0
	}
	score := 0
	if d.head != nil && d.fits(line) {
		score += fitsTimes
	} else if !d.mayTakeMisfit(line) {
		return 0
	}
	if d.first().label == line.label {
		score += samePrefix
	}
	if d.end == nil {
		score += stillOpen
	}
	return score
}

// isClosedTo reports whether the draft's END rules the line out. A numbered item may still come late.
func (d *draft) isClosedTo(line *Line) bool {
	return d.end != nil && (line.kind == endLine || line.number == record.NoNumber)
}

// mayTakeMisfit reports whether a line whose times do not fit the block may belong to it all the same.
func (d *draft) mayTakeMisfit(line *Line) bool {
	label := d.first().label
	hasTotal := d.head != nil && d.head.length != unknown
	switch {
	case d.head != nil && d.end != nil:
		return false
	case hasTotal && line.kind == endLine:
		return false
	case label == line.label:
		return true
	case hasTotal && line.at != unknown:
		return false
	}
	return label == "" || line.label == "" || d.mayLackPrefix()
}

// mayShareWriter is false where the wrappers of two lines name different writers.
func mayShareWriter(a, b *Line) bool {
	return mayBeOneName(a.node, b.node) && mayBeOneName(a.pod, b.pod) && mayBeOneName(a.container, b.container)
}

// mayBeOneName reports whether two names can be the same, given that a cut line has only the end of one.
func mayBeOneName(a, b string) bool {
	return a == "" || strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}

// mayLackPrefix reports whether the draft starts with a line that is cut, or a file's first,
// and so may have lost a part of its wrapper.
func (d *draft) mayLackPrefix() bool {
	if d.hasCutHeader() {
		return true
	}
	return d.end == nil && d.first().opensFile && (d.head != nil || len(d.items) == 1)
}

// holdsCopyOf reports whether the draft has this line already. The line then belongs to another copy of the block.
func (d *draft) holdsCopyOf(line *Line) bool {
	if d.end == nil && mayBePrintedTwice(line) && !d.leadsCopy() {
		return false
	}
	latest := d.items[max(0, len(d.items)-rivals):]
	return slices.ContainsFunc(latest, line.isSameItem)
}

// mayBePrintedTwice reports whether one block can print the line twice. Quick steps share their
// millisecond, and so may the lines of validating webhooks, which run side by side.
func mayBePrintedTwice(line *Line) bool {
	return line.kind != stepLine || line.length <= record.Millisecond || line.indent > 0 || line.closes > 0
}

// leadsCopy reports whether a duplicate of the block is being read one line behind this draft. A log that was shipped
// twice and then sorted by time has each line twice in a row.
func (d *draft) leadsCopy() bool {
	other := d.previous
	return other != nil && other.end == nil && len(other.items) == len(d.items)-1 && d.hasHeaderOf(other)
}

// endsWith reports whether the draft is open, and the line is the same as its last.
func (d *draft) endsWith(line *Line) bool {
	if d.end != nil || len(d.items) == 0 {
		return false
	}
	last := d.items[len(d.items)-1]
	return line.isSameItem(last) && mayShareWriter(last, line)
}

// mayShowOnlyMinute reports whether the line's clock may have 00 in place of its seconds. Such a line fits many blocks,
// so a block that has ended takes it only if their prefixes are equal.
func (d *draft) mayShowOnlyMinute(line *Line) bool {
	return secondsOf(line.at) == 0 && d.secondsLost() && (d.end == nil || d.head.label == line.label)
}

// fits reports whether a line's times agree with the header's.
func (d *draft) fits(line *Line) bool {
	const slack = 2 * record.Millisecond
	const maxLogDelay = 10 * record.Second // a nested block's length runs until it was logged
	start, total := d.head.at, d.head.length
	switch {
	case start == unknown || total == unknown:
		return false
	case line.kind == endLine:
		return line.length > total-slack && line.length < total+slack
	case line.at == unknown || line.relative != d.head.relative:
		return false
	case line.relative:
		return line.at <= total+slack
	case line.kind == stepLine && line.length > total+slack, line.length > total+maxLogDelay:
		return false
	case d.mayShowOnlyMinute(line):
		minute := start - start%minuteNanos
		return onDay(line.at, minute) < start+total+record.Second
	}
	return onDay(line.at, start) <= start+total+slack
}
