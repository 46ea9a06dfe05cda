package kubetrace

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// truncation is how much two printed times of one instant can differ, since each is cut to the millisecond.
const truncation = 2 * record.Millisecond

// layOut makes the record's items, each inside its parent. It says which limit was passed, if any.
func (a *assembler) layOut(d *draft, r *record.Record) (limit string) {
	a.items = a.items[:0]
	if d.overfull {
		limit = fmt.Sprintf("has more than %d steps, the limit", maxItems)
	}
	a.lines = append(a.lines[:0], d.items...)
	lines := slices.DeleteFunc(a.lines, func(line *Line) bool { return line.at == unknown })
	if len(lines) < len(d.items) {
		r.Flags |= record.Incomplete
	}
	if len(lines) == 0 {
		return limit
	}
	if d.scrambled || !indentsAgree(lines) {
		restoreOrder(lines, r.Start)
	}

	secondsLost := d.secondsLost()
	indented := slices.ContainsFunc(lines, func(line *Line) bool { return line.indent > 0 }) &&
		!d.bracketsSuffice()
	var stack [8]int16
	open := append(stack[:0], record.Top)
	floor := r.Start // The next step starts no earlier than floor.
	for _, line := range lines {
		// Where a line with a closing bracket is lost, the next line's indentation still shows its depth.
		if indented && int(line.indent) < len(open)-1 {
			open = open[:line.indent+1]
		}
		item := item{line: line}
		item.Parent, item.Nested, item.Role = open[len(open)-1], line.kind == nestedLine, roleOf(line.name)
		length, earliest := max(line.length, 0), r.Start
		if !item.Nested {
			earliest = floor + length
		}
		at := r.Start + line.at
		if !line.relative {
			at, item.Timing = clockTime(line.at, earliest, r, secondsLost)
		}
		item.Start, item.End, floor = at-length, at, at
		if item.Nested {
			item.Start, item.End = at, at+length+truncation
			open = append(open, int16(len(a.items)))
			if len(open) > maxDepth {
				limit = fmt.Sprintf("is nested more than %d deep, the limit", maxDepth)
				break
			}
		}
		a.items = append(a.items, item)
		if line.closes > 0 || line.length < 0 {
			open, floor = open[:max(1, len(open)-int(line.closes))], r.Start
		}
	}
	if d.head != nil {
		refineRoles(d.head, a.items)
	}
	endNested(r, a.items)
	return limit
}

// refineRoles sets the roles that an item's name alone does not decide.
func refineRoles(head *Line, items []item) {
	var previous *Line
	for i := range items {
		item, holder := &items[i], head
		if item.Parent != record.Top {
			holder = items[item.Parent].line
		}
		item.Role = roleIn(item, head, holder, previous)
		previous = item.line
	}
}

// clockTime gives a date to a step's printed time of day, so that it falls inside its record. Kubernetes 1.19 to 1.21
// print 00 for the seconds. For those, secondsLost is set, and the step is put in the first second that is not before
// the given earliest time.
func clockTime(clock, earliest int64, r *record.Record, secondsLost bool) (int64, record.Timing) {
	if secondsLost {
		earliest -= truncation
		at := onDay(clock, earliest-earliest%minuteNanos)
		if at >= earliest && at <= r.End+truncation {
			return at, record.Printed
		}
		if at < earliest {
			return at + (earliest-at+record.Second-1)/record.Second*record.Second, record.SecondsLost
		}
	}
	// Summer time may have begun or ended since the start.
	for _, jump := range [...]time.Duration{0, time.Hour, -time.Hour} {
		at := onDay(clock-int64(jump), r.Start-record.Second)
		if at <= r.End+record.Second {
			for earliest-at > dayNanos/2 {
				at += dayNanos
			}
			return at, record.Printed
		}
	}
	return onDay(clock, r.Start-dayNanos/2), record.Printed
}

// bracketsSuffice reports whether the brackets alone give the block's nesting: none is missing, except after a cut.
// They are then more reliable than indentation, which pasting can lose.
func (d *draft) bracketsSuffice() bool {
	depth := 0
	for i, line := range d.items {
		if line.at == unknown && i < len(d.items)-1 {
			return false
		}
		depth -= int(line.closes)
		if line.kind == nestedLine {
			depth++
		}
	}
	return !d.scrambled && (depth == 0 || d.end == nil)
}

// indentsAgree reports whether each line is as deep as the brackets before it allow.
func indentsAgree(lines []*Line) bool {
	depth := 0
	for _, line := range lines {
		if int(line.indent) > depth {
			return false
		}
		if line.kind == nestedLine {
			depth++
		}
		depth -= int(line.closes)
		if depth < 0 {
			return false
		}
	}
	return true
}

// restoreOrder sorts rows that a log store gave in no order. Each line follows the
// nested block that was last to start before it, one level up.
func restoreOrder(lines []*Line, start int64) {
	when := func(line *Line) int64 {
		if line.relative {
			return line.at
		}
		return onDay(line.at, start-minuteNanos)
	}
	// At one instant a step that took time comes first, the deepest first; then blocks open.
	rank := func(line *Line) int {
		switch {
		case line.kind == nestedLine:
			return int(line.indent)
		case line.length > 0:
			return -1 - int(line.indent) - int(line.closes)
		}
		return maxDepth + int(line.closes)
	}
	slices.SortStableFunc(lines, func(a, b *Line) int {
		return cmp.Or(cmp.Compare(when(a), when(b)), cmp.Compare(rank(a), rank(b)))
	})

	children := map[*Line][]*Line{}
	var open [maxDepth + 2][]*Line // the blocks at each depth whose last line has not come
	for _, line := range lines {
		var parent *Line
		above := open[line.indent]
		if len(above) > 0 {
			parent = above[len(above)-1]
			if line.closes > 0 && line.kind == stepLine {
				open[line.indent] = above[:len(above)-1]
			}
		}
		children[parent] = append(children[parent], line)
		if line.kind == nestedLine && line.closes == 0 {
			open[line.indent+1] = append(open[line.indent+1], line)
		}
	}
	var appendBelow func(parent *Line)
	sorted := lines[:0]
	appendBelow = func(parent *Line) {
		for _, line := range children[parent] {
			sorted = append(sorted, line)
			appendBelow(line)
		}
	}
	appendBelow(nil)
}

// endNested estimates where each nested block ends, and keeps every item inside its parent.
//
// A nested block's printed duration runs until the root was logged, so it is only a
// bound. But the step after a block is measured from the block's true end.
func endNested(r *record.Record, items []item) {
	for i := len(items) - 1; i >= 0; i-- {
		if items[i].Nested {
			bound := min(items[i].End, r.End)
			end, timing := estimateEnd(items, i, bound)
			items[i].End, items[i].Timing = min(end, bound), timing
		}
	}
	for i := range items {
		item := &items[i]
		start, end := r.Start, r.End
		if item.Parent != record.Top {
			start, end = items[item.Parent].Start, items[item.Parent].End
		}
		item.Start = min(max(item.Start, start), end)
		item.End = min(max(item.End, item.Start), end)
	}
}

// A blockContent is what the items in a nested block show of it.
type blockContent struct {
	// reached is the last instant at which the block is known to have been running.
	reached int64
	// lastStep is the block's last step, if any, and after is the index of the first item that is not in the block.
	lastStep *item
	after    int
}

func contentOf(items []item, i int) blockContent {
	content := blockContent{reached: items[i].Start, after: i + 1}
	for ; content.after < len(items) && int(items[content.after].Parent) >= i; content.after++ {
		item := &items[content.after]
		content.reached = max(content.reached, item.Start)
		if !item.Nested || int(item.Parent) == i {
			content.reached = max(content.reached, item.End)
		}
		if !item.Nested {
			content.lastStep = item
		}
	}
	return content
}

func estimateEnd(items []item, i int, bound int64) (int64, record.Timing) {
	role, content := items[i].Role, contentOf(items, i)
	withLastStep := content.reached + truncation/2
	if content.lastStep != nil && role == record.Webhook {
		return withLastStep, record.AtLastChild
	}
	end, timing, found := endByLaterItems(items, i, content)
	if found {
		return end, timing
	}
	if content.lastStep == nil || goesOn(items, i, content, bound) {
		return bound, record.AtBound
	}
	return withLastStep, record.AtLastChild
}

// endByLaterItems looks for the end of a nested block in the items that follow it.
func endByLaterItems(items []item, i int, content blockContent) (end int64, _ record.Timing, found bool) {
	block, reached := &items[i], content.reached
	isUpdate := block.Role == record.Storage
	for j := content.after; j < min(len(items), content.after+rivals); j++ {
		next := &items[j]
		// A step that starts with an empty block ran around it, not after it.
		isAround := content.after == i+1 && !next.Nested && next.Start <= block.Start+truncation
		follows := next.Start >= reached-truncation && !isAround
		// A patch records its steps from inside the update, so its last is not measured from the update's end.
		isInner := next.line.name == patchStoredStep || !follows
		switch {
		case next.Parent > block.Parent: // The next item lies inside a later sibling of the block.
		case next.Nested && next.Role == record.Webhook && (isUpdate || block.Role == record.Webhook):
			// Webhooks run during an update, and beside each other.
		case isUpdate && next.Role == record.Stored && isInner && next.End >= reached-truncation:
			return max(reached, next.End), record.AtOuterStep, true
		case isUpdate && next.Role == record.PatchInput:
		case follows:
			return max(reached, next.Start), record.AtNextItem, true
		}
	}
	return 0, record.Printed, false
}

// awaitsTxn reports whether an update's last printed step is its admission, which a transaction follows.
func awaitsTxn(content blockContent) bool {
	return content.lastStep != nil && content.lastStep.Role == record.Admission
}

// goesOn reports whether a nested block kept running after its last printed step.
func goesOn(items []item, i int, content blockContent, bound int64) bool {
	restIsShort := bound-content.reached <= unprintedLimit
	if items[i].Role.IsCacher() {
		return !restIsShort // a wait for the cache that times out records no step
	}
	return items[i].Role == record.Storage && restIsShort && (awaitsTxn(content) || retries(items, content.after))
}

// unprintedLimit is the most that a block's short, unprinted steps are taken to add up to.
const unprintedLimit = 50 * record.Millisecond

func retries(items []item, from int) bool {
	next := items[from:min(len(items), from+rivals)]
	return slices.ContainsFunc(next, func(later item) bool { return later.Role == record.PatchInput })
}
