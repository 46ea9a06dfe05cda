package kubetrace

import (
	"cmp"
	"fmt"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// An assembler turns drafts into records.
type assembler struct {
	batch *record.Batch
	// drafts are used again for each set of lines. latest has the last one with each trace number.
	drafts []*draft
	latest map[int64]*draft
	// items are the items of the block that is being assembled, and kept holds the same items without their lines.
	items []item
	kept  record.Items
	// lines is memory for sorting the lines of those items.
	lines   []*Line
	excerpt []byte
}

// An item is a step or a nested block, with the line that it is made of.
type item struct {
	record.Item
	line    *Line
	failure string // the failure that the block's own line shows
}

// finish adds the draft to the batch as a record, as damage, or as both.
func (a *assembler) finish(d *draft) {
	first := d.first()
	found := d.check()
	block := record.Record{Kind: record.Block, Source: first.source.ID, Line: first.line, Number: first.number}
	lack, timed := d.setTimes(&block)

	var kept *record.Record
	limit := ""
	if timed {
		kept = a.batch.NewRecord()
		*kept = block
		limit = a.layOut(d, kept)
		a.describe(d, kept)
	}
	if limit != "" || lack != "" {
		found = fault{first, cmp.Or(limit, lack)}
	}
	if found.line == nil {
		return
	}
	if kept != nil {
		kept.Flags |= record.Incomplete
	}
	damage := d.damage(found)
	damage.Kept, damage.Limit = kept, limit != ""
	a.batch.Damage = append(a.batch.Damage, damage)
}

func (d *draft) damage(f fault) record.Damage {
	name := "Trace"
	if f.line.number != record.NoNumber {
		name = fmt.Sprintf("Trace[%d]", f.line.number)
	}
	return record.Damage{
		Source: f.line.source, Line: int(f.line.line), Reason: name + " " + f.what,
		Kind: record.Block, Number: f.line.number, Total: d.exactTotal(),
	}
}

// exactTotal returns the total on the END line of the block or of its whole copy, or 0.
func (d *draft) exactTotal() int64 {
	if d.end != nil {
		return d.end.length
	}
	whole := d.wholeCopy()
	if whole == nil {
		return 0
	}
	return whole.end.length
}
