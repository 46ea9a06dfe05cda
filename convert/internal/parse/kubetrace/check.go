package kubetrace

import (
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// A fault is something wrong with a block, and the line that shows it. The zero value is none.
type fault struct {
	line *Line
	// what continues "Trace[N] ", and ends with the likely cause where that is not a cut.
	what string
}

// check looks for signs that lines of a block were lost, repeated or mixed with another block's. It drops the repeated
// and the foreign lines.
func (d *draft) check() fault {
	if d.head == nil || d.overfull {
		return fault{}
	}
	repeated := d.dropRepeats()
	foreign := d.dropItemsOutside()
	unmatched := d.unmatchedBracket()
	broken := slices.IndexFunc(d.items, isBroken)
	switch {
	case broken >= 0:
		return fault{d.items[broken], "has a line that is broken in two, by a wrap or by another program's output"}
	case repeated != nil:
		return fault{repeated, "has this line twice, as when a log shipper sends one again"}
	case foreign != nil:
		return fault{foreign, "has a step outside its own time: two lines may be spliced, or the clock was set"}
	case unmatched != nil:
		return fault{unmatched, "has brackets that do not match: a line near this one is lost or repeated"}
	}
	return fault{}
}

// isBroken reports whether a step's line is broken in two. Only the text of an error may hold a newline.
func isBroken(line *Line) bool {
	firstLine, _, continued := strings.Cut(line.fields, "\n")
	return continued && !strings.Contains(firstLine, "err") || strings.Contains(line.name, "\n")
}

// dropRepeats drops the lines that a log shipper doubled, and returns the first of them.
func (d *draft) dropRepeats() (first *Line) {
	if d.scrambled || len(d.items) < 2 {
		return nil
	}
	unclosed := 0
	if d.end != nil && !d.hasCutItem() { // The count of brackets proves nothing in a block that is cut.
		unclosed = d.unclosed()
	}
	kept := d.items[:1]
	for _, line := range d.items[1:] {
		if !line.isSameItem(kept[len(kept)-1]) || !isRepeat(line, unclosed) {
			kept = append(kept, line)
			continue
		}
		unclosed -= line.depthChange()
		if first == nil {
			first = line
		}
	}
	d.items = kept
	return first
}

// isRepeat reports whether two equal lines in a row are one line that was shipped twice.
// unclosed is how many more brackets its block opens than it closes.
func isRepeat(line *Line, unclosed int) bool {
	change := line.depthChange()
	switch {
	case line.at == unknown:
		return false
	case change != 0:
		return change*unclosed > 0 // The line is a repeat if the block's brackets match better without it.
	case line.kind == nestedLine:
		// Each call of a webhook has its own UID, so two equal lines with a UID are one call.
		return strings.Contains(line.fields, ",UID:")
	case line.relative:
		return line.length > 0
	}
	// A step starts where the last one ended, so two that took time cannot end together.
	return line.length > record.Millisecond
}

// dropItemsOutside drops the items whose times lie outside the block's. It returns the first.
func (d *draft) dropItemsOutside() (first *Line) {
	if d.head.at == unknown || d.head.length == unknown {
		return nil
	}
	d.items = slices.DeleteFunc(d.items, func(line *Line) bool {
		foreign := line.at != unknown && !d.spans(line)
		if foreign && first == nil {
			first = line
		}
		return foreign
	})
	return first
}

// spans reports whether an item's time lies in the block. It is looser than [draft.fits], which picks among blocks.
func (d *draft) spans(line *Line) bool {
	const slack = record.Second // The slack allows for a clock that is being slewed or nudged.
	start, end := d.head.at-slack, d.head.at+d.head.length+slack
	if line.relative != d.head.relative {
		return false
	}
	if line.relative {
		return d.head.at+line.at <= end
	}
	if secondsOf(line.at) == 0 { // Kubernetes 1.19 to 1.21 print 00 for the seconds, at times in the header too
		start, end = start-minuteNanos, end+minuteNanos
	}
	// Summer time may have begun or ended since the start.
	for _, jump := range [...]time.Duration{0, time.Hour, -time.Hour} {
		if onDay(line.at-int64(jump), start) <= end {
			return true
		}
	}
	return false
}

// unmatchedBracket returns the first line to show that the brackets of nested blocks do not match, or nil.
// A block that is cut has lost brackets anyway, and is marked for that.
func (d *draft) unmatchedBracket() *Line {
	if d.end == nil || d.unclosed() == 0 || d.hasCutItem() {
		return nil
	}
	if d.scrambled {
		return d.head
	}
	indented := slices.ContainsFunc(d.items, func(line *Line) bool { return line.indent > 0 })
	depth := 0
	for _, line := range d.items {
		misplaced := indented && int(line.indent) != depth
		depth += line.depthChange()
		if misplaced || depth < 0 {
			return line
		}
	}
	return d.end
}

func (d *draft) hasCutItem() bool {
	return slices.ContainsFunc(d.items, func(line *Line) bool { return line.at == unknown })
}

// unclosed returns how many more brackets the items open than they close.
func (d *draft) unclosed() (depth int) {
	for _, line := range d.items {
		depth += line.depthChange()
	}
	return depth
}
