package totals

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// stepless holds, by kind of record, the step name under which a record with no steps is counted.
var stepless = [...]string{
	record.Block: "(no step logged)", record.Audit: "(audit event only)", record.Trace: "(no step logged)",
	record.RPC: "(call with no trace)", record.Apply: "(slow apply with no trace)", record.SQL: "(SQL statement)",
}

// maxInner caps the intervals that one record's steps are compared with, so that a huge block stays quick.
const maxInner = 32

// stepTimes adds up the time by innermost step.
type stepTimes struct {
	steps  []*stepTime
	byName map[[2]string]*stepTime
}

type stepTime struct {
	spans.StepTime
	wall wallTime
}

// add adds the step times of the next window, which starts at from.
func (s *stepTimes) add(next *stepTimes, from int64) {
	for _, added := range next.steps {
		step := s.named(added.Service, added.Name)
		step.Count += added.Count
		step.Longest = max(step.Longest, added.Longest)
		step.wall.merge(added.wall, from)
	}
}

// sorted returns the steps, most wall time first.
func (s *stepTimes) sorted() (sorted []spans.StepTime) {
	for _, step := range s.steps {
		step.Wall = step.wall.total()
		sorted = append(sorted, step.StepTime)
	}
	slices.SortStableFunc(sorted, func(a, b spans.StepTime) int { return cmp.Compare(b.Wall, a.Wall) })
	return sorted
}

func (s *stepTimes) named(service, name string) *stepTime {
	step := s.byName[[...]string{service, name}]
	if step != nil {
		return step
	}
	if s.byName == nil {
		s.byName = map[[2]string]*stepTime{}
	}
	step = &stepTime{StepTime: spans.StepTime{Service: service, Name: strings.Clone(name)}}
	s.byName[[...]string{service, step.Name}] = step
	s.steps = append(s.steps, step)
	return step
}

// A stepCounter adds the steps of one window's records to step times.
type stepCounter struct {
	*join.Forest
	times *stepTimes
	// recent saves most look-ups by name. It is indexed by the name's length, which differs for the common steps.
	recent [64]*stepTime
	// inner is the part of the current record's time that is already counted for something nested in it.
	inner, webhooks []interval.Interval
}

// addRecord counts the time of a record's innermost steps. It skips a step that is mostly covered by a joined record,
// an earlier nested block or a webhook call, since that time is counted there.
func (c *stepCounter) addRecord(r *record.Record) {
	if !c.IsRoot(r) && r.Repeats(c.Parent(r)) {
		return
	}
	c.findInner(r)
	items := c.Items(r)
	if len(items) == 0 && len(c.inner) == 0 {
		c.add(r, stepless[r.Kind], c.Aligned(r))
	}
	for i := range items {
		item := &items[i]
		during := c.AlignedItem(r, item)
		if !items.IsLeaf(i) || isMostlyCovered(during, c.inner) {
			continue
		}
		name := c.Text(item.Name)
		if item.Role == record.WebhookAnswer && item.Parent != record.Top {
			name = c.Text(items[item.Parent].Name) // the enclosing block's name says which webhook answered
		} else if !item.Nested && isMostlyCovered(during, c.webhooks) {
			continue
		}
		c.add(r, name, during)
		if item.Parent != record.Top && len(c.inner) < maxInner {
			c.inner = interval.Union(append(c.inner, during))
		}
	}
}

func (c *stepCounter) findInner(r *record.Record) {
	c.inner, c.webhooks = c.inner[:0], c.webhooks[:0]
	for child := range c.Children(r) {
		if !child.Repeats(r) {
			c.inner = append(c.inner, c.Aligned(child))
		}
	}
	// An update's own step spans the webhook that it calls, though it is printed first.
	items := c.Items(r)
	for i := range items {
		if items[i].Nested && items[i].Role == record.Webhook && len(c.webhooks) < maxInner {
			c.webhooks = append(c.webhooks, c.AlignedItem(r, &items[i]))
		}
	}
	c.inner, c.webhooks = interval.Union(c.inner), interval.Union(c.webhooks)
}

func isMostlyCovered(step interval.Interval, by []interval.Interval) bool {
	if len(by) == 0 {
		return step.Length() == 0
	}
	return 2*interval.Covered(by, step) >= step.Length()
}

func (c *stepCounter) add(r *record.Record, name string, during interval.Interval) {
	service, recent := c.Process(r).Service, &c.recent[len(name)%len(c.recent)]
	if *recent == nil || (*recent).Name != name || (*recent).Service != service {
		*recent = c.times.named(service, name)
	}
	step := *recent
	step.Count++
	step.Longest = max(step.Longest, time.Duration(during.Length()))
	step.wall.add(during)
}
