package kubetrace

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// Assemble adds the blocks in lines to batch. Unless last is set it takes only whole
// blocks, and returns the other lines, to be assembled with what follows them.
func Assemble(lines []Line, batch *record.Batch, last bool) (rest []Line) {
	a := assembler{batch: batch}
	return a.assemble(lines, last)
}

// Assemble is [Assemble] for the whole blocks among the parser's lines.
func (p *Parser) Assemble() (rest []Line) {
	p.assembler.batch = &p.out.Batch
	return p.assembler.assemble(p.Lines, false)
}

func (a *assembler) assemble(lines []Line, last bool) (rest []Line) {
	reversed := newestFirst(lines)
	if reversed {
		slices.Reverse(lines)
	}
	for _, d := range a.groupLines(lines) {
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
func (a *assembler) groupLines(lines []Line) []*draft {
	if a.latest == nil {
		a.latest = map[int64]*draft{}
	}
	clear(a.latest)
	used := 0
	var recent *draft
	for i := range lines {
		line := &lines[i]
		if i == 0 || line.number != lines[i-1].number {
			recent = a.latest[line.number]
		}
		d := draftFor(line, recent)
		if d == nil {
			if used == len(a.drafts) {
				a.drafts = append(a.drafts, new(draft))
			}
			d = a.drafts[used]
			used++
			*d = draft{items: d.items[:0], previous: recent}
			a.latest[line.number], recent = d, d
		}
		d.add(line)
	}
	for _, d := range a.drafts[:used] {
		d.adoptStrays()
	}
	return a.drafts[:used]
}
