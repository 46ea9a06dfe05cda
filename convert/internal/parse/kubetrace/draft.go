package kubetrace

import (
	"bytes"
	"iter"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	// maxItems and maxDepth are the limits on one block's steps and nested blocks.
	maxItems = 10_000
	maxDepth = 100
	// rivals limits how many blocks with one number, or items of one block, a search looks at, to keep parsing linear.
	rivals = 32
)

// A draft is the lines of one block.
type draft struct {
	head, end *Line
	items     []*Line
	// scrambled is set when the lines did not come in print order.
	scrambled bool
	overfull  bool
	adopted   bool   // adopted is set if the draft's lines went to a later header.
	previous  *draft // the last earlier draft with the same trace number
}

func (d *draft) add(line *Line) {
	switch {
	case line.kind == headerLine:
		d.head = line
	case line.kind == endLine:
		d.end = line
	case len(d.items) == maxItems:
		d.overfull = true
	default:
		d.items = append(d.items, line)
		d.scrambled = d.scrambled || d.end != nil
	}
}

// andEarlier yields d, which may be nil, and then the drafts with its number, latest first.
func (d *draft) andEarlier() iter.Seq[*draft] {
	return func(yield func(*draft) bool) {
		next := d
		for range rivals {
			if next == nil || !yield(next) {
				return
			}
			next = next.previous
		}
	}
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

// hasCutHeader reports whether the draft has a header that lacks its total.
func (d *draft) hasCutHeader() bool { return d.head != nil && d.head.length == unknown }

// needsNoMore reports whether later lines can add nothing: the block is whole, or is a cut copy of one that is.
func (d *draft) needsNoMore() bool {
	if d.head != nil && d.end != nil {
		return true
	}
	return d.hasCutHeader() && d.wholeCopy() != nil
}

// wholeCopy returns the earlier draft, if any, that has the same header and an END.
func (d *draft) wholeCopy() *draft {
	for other := range d.previous.andEarlier() {
		if other.end != nil && d.hasHeaderOf(other) {
			return other
		}
	}
	return nil
}

func (d *draft) hasHeaderOf(other *draft) bool {
	return d.head != nil && other.head != nil && d.head.at == other.head.at && d.head.name == other.head.name
}

// secondsLost reports whether the block may be of Kubernetes 1.19 to 1.21, which print 00 for a step's seconds.
func (d *draft) secondsLost() bool {
	showsSeconds := func(item *Line) bool { return item.at != unknown && secondsOf(item.at) != 0 }
	return !slices.ContainsFunc(d.items, showsSeconds)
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

// appendText appends the block as it was logged, as far as an excerpt needs it.
func (d *draft) appendText(text []byte) []byte {
	add := func(line *Line) {
		if line != nil && len(text) <= record.MaxExcerpt {
			text = append(append(text, line.text...), '\n')
		}
	}
	add(d.head)
	for _, item := range d.items {
		add(item)
	}
	add(d.end)
	return bytes.TrimSpace(text)
}
