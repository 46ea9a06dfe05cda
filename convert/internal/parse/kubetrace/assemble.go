package kubetrace

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// Assemble adds the blocks in lines to batch. Unless last is set it takes only whole
// blocks, and returns the other lines, to be assembled with what follows them.
func Assemble(lines []Line, batch *record.Batch, last bool) (rest []Line) {
	reversed := newestFirst(lines)
	if reversed {
		slices.Reverse(lines)
	}
	drafts := groupLines(lines)
	a := assembler{batch: batch}
	for _, d := range drafts {
		switch {
		case d.adopted:
		case last || d.needsNoMore():
			a.finish(d)
		default:
			rest = d.appendLines(rest)
		}
	}
	if reversed {
		slices.Reverse(rest)
	}
	for i := range rest {
		rest[i].detach()
	}
	return rest
}

// groupLines puts each line in the draft of its block.
func groupLines(lines []Line) []*draft {
	const usualLines = 4 // of a block
	drafts := make([]*draft, 0, len(lines)/usualLines)
	latest := make(map[int64]*draft, len(lines)/usualLines)
	var unused []draft
	var recent *draft
	for i := range lines {
		line := &lines[i]
		if i == 0 || line.number != lines[i-1].number {
			recent = latest[line.number]
		}
		d := draftFor(line, recent)
		if d == nil {
			if len(unused) == 0 {
				unused = make([]draft, min(len(lines)-i, draftsPerAllocation))
			}
			d, unused = &unused[0], unused[1:]
			d.items, d.previous = d.usualItems[:0], recent
			drafts = append(drafts, d)
			latest[line.number], recent = d, d
		}
		d.add(line)
	}
	for _, d := range drafts {
		d.adoptStrays()
	}
	return drafts
}

// draftsPerAllocation spares most drafts an allocation of their own.
const draftsPerAllocation = 64
