package kubetrace

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	// maxItems and maxDepth are the limits on one block's steps and nested blocks.
	maxItems = 10_000
	maxDepth = 100
	// rivals is how many recent blocks with a line's number are tried for it.
	rivals = 32
)

// A draft is the lines of one block.
type draft struct {
	head, end *Line
	items     []*Line
	// scrambled is set when the lines did not come in print order.
	scrambled bool
	overfull  bool
	previous  *draft // with the same number
}

// Assemble adds the blocks in lines to batch. Unless last is set it takes only whole
// blocks, and returns the other lines, to be assembled with what follows them.
//
// N ties lines together, but programs that do not seed their random numbers all
// draw the same ones. So a line goes to the block with its number whose times it
// fits, whose prefix it has and that is still open, in that order of weight.
func Assemble(lines []Line, batch *record.Batch, last bool) (rest []Line) {
	reversed := newestFirst(lines)
	if reversed {
		slices.Reverse(lines)
	}
	drafts := make([]draft, 0, len(lines)) // never grows, so pointers into it hold
	latest := make(map[int64]*draft, len(lines)/3)
	for i := range lines {
		line := &lines[i]
		recent := latest[line.number]
		d := bestDraft(recent, line)
		if d == nil {
			drafts = append(drafts, draft{previous: recent})
			d = &drafts[len(drafts)-1]
			latest[line.number] = d
		}
		d.add(line)
	}
	for i := range drafts {
		if d := &drafts[i]; last || d.head != nil && d.end != nil {
			d.finish(batch)
		} else {
			rest = d.appendLines(rest)
		}
	}
	if reversed {
		slices.Reverse(rest)
	}
	return rest
}

// newestFirst reports whether most blocks have their header last, as log stores export them.
func newestFirst(lines []Line) bool {
	votes := 0
	for i := 0; i < len(lines); {
		first := i
		for i++; i < len(lines) && lines[i].number == lines[first].number; {
			i++
		}
		switch headFirst, headLast := lines[first].kind == headerLine, lines[i-1].kind == headerLine; {
		case lines[first].number == record.NoNumber:
		case headLast && !headFirst:
			votes++
		case headFirst && !headLast:
			votes--
		}
	}
	return votes > 0
}

func bestDraft(recent *draft, line *Line) (best *draft) {
	bestScore := 0
	for d, tried := recent, 0; d != nil && tried < rivals; d, tried = d.previous, tried+1 {
		score := d.score(line)
		if score > bestScore {
			best, bestScore = d, score
		}
		if score == fitsTimes+samePrefix+stillOpen || line.kind == headerLine && d.head != nil {
			break
		}
	}
	return best
}

const stillOpen, samePrefix, fitsTimes = 1, 2, 4

// score says how well a line belongs to the draft. 0 means that it cannot.
func (d *draft) score(line *Line) int {
	if line.kind == headerLine {
		// Rows with one timestamp come in any order, so a header may follow its lines.
		if d.head != nil || line.number == record.NoNumber || d.end != nil && !fits(line, d.end) ||
			slices.ContainsFunc(d.items, func(item *Line) bool { return !fits(line, item) }) {
			return 0
		}
		return fitsTimes
	}
	if line.kind == endLine && d.end != nil || d.holds(line) || line.number == record.NoNumber && d.end != nil {
		return 0
	}
	score, label := 0, d.first().label
	if d.head != nil && fits(d.head, line) {
		score += fitsTimes
	} else if d.head != nil && (d.end != nil || line.kind == endLine && d.head.length != unknown) ||
		label != line.label && label != "" && line.label != "" {
		return 0
	}
	if label == line.label {
		score += samePrefix
	}
	if d.end == nil {
		score += stillOpen
	}
	return score
}

func (d *draft) first() *Line {
	switch {
	case d.head != nil:
		return d.head
	case len(d.items) > 0:
		return d.items[0]
	}
	return d.end
}

// holds reports whether the draft has this very line, which then is another copy's.
func (d *draft) holds(line *Line) bool {
	return line.kind == stepLine && line.length > record.Millisecond &&
		slices.ContainsFunc(d.items[max(0, len(d.items)-rivals):], func(item *Line) bool {
			return item.at == line.at && item.length == line.length && item.name == line.name &&
				item.indent == line.indent && item.line != line.line && item.closes == line.closes && !concurrent(line)
		})
}

// concurrent reports whether twins of the step are usual: validating webhooks run side by side.
func concurrent(step *Line) bool { return step.indent > 0 || step.closes > 0 }

func (d *draft) add(line *Line) {
	switch {
	case line.kind == headerLine:
		d.head, d.scrambled = line, len(d.items) > 0 || d.end != nil
	case line.kind == endLine:
		d.end = line
	case len(d.items) == maxItems:
		d.overfull = true
	default:
		d.items, d.scrambled = append(d.items, line), d.scrambled || d.end != nil
	}
}

func (d *draft) appendLines(lines []Line) []Line {
	if d.head != nil {
		lines = append(lines, *d.head)
	}
	for _, item := range d.items {
		lines = append(lines, *item)
	}
	if d.end != nil {
		lines = append(lines, *d.end)
	}
	return lines
}

// fits reports whether a line's times agree with a header's.
func fits(head, line *Line) bool {
	const slack = 2 * record.Millisecond
	switch {
	case head.at == unknown || head.length == unknown:
		return false
	case line.kind == endLine:
		return line.length > head.length-slack && line.length < head.length+slack
	case line.at == unknown || line.relative != head.relative:
		return false
	case line.relative:
		return line.at <= head.length+slack
	case secondsOf(line.at) == 0: // dialect C gives only the minute
		minute := head.at - head.at%minuteNanos
		return onDay(line.at, minute) < head.at+head.length+record.Second
	}
	return onDay(line.at, head.at-slack) <= head.at+head.length+slack
}
