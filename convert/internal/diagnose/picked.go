package diagnose

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/lifecycle"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// Someone who pastes a few lines has picked them for what they show. So if the lines show nothing worse, a weak sign is
// reported as a condition, although in a whole log it would have to repeat. Such a condition explains no wait, and
// outranks no other.

// noteSigns gathers, for each cause, the facts of the timeframe that could make a condition by themselves.
func (p *controlPlane) noteSigns() {
	p.sawFatal = p.sawFatal || len(p.frame.Of(record.Fatal)) > 0
	for i := range rules {
		r := &rules[i]
		for _, m := range r.match(nil, &p.frame, func(c *clue) bool { return c.alone != never || c.is == closes }) {
			at := slices.IndexFunc(p.signs, func(c *condition) bool { return c.fault == fault{r, m.scope} })
			if at < 0 && m.clue.is != closes {
				at = len(p.signs)
				p.signs = append(p.signs, &condition{Interval: m.During, fault: fault{r, m.scope}, standsAlone: true})
			}
			if at < 0 {
				continue
			}
			sign := p.signs[at]
			sign.closed = m.clue.is == closes || m.Planned || m.clue.planned
			if !sign.closed {
				sign.Interval = interval.Hull(sign.Interval, m.During)
				sign.best.add(m)
			}
		}
	}
}

// publishSign reports a weak sign as a condition if nothing else was found. It picks the one with the most lines among
// those that have not ended.
func (p *controlPlane) publishSign() {
	// If a process logged a fatal error, only the signs that include a fatal error count.
	isFatal := func(m match) bool { return m.Kind == record.Fatal }
	signs := slices.DeleteFunc(p.signs, func(c *condition) bool {
		return c.closed || p.sawFatal && !slices.ContainsFunc(c.best.matches, isFatal)
	})
	lostLease := func(s *lifecycle.Stop) bool { return s.Event.Kind == spans.EventLeaderLost }
	if len(signs) == 0 || len(p.settled.Stalls)+len(p.settled.Conditions) > 0 ||
		slices.ContainsFunc(p.history.Stops(), lostLease) {
		return
	}
	sign := slices.MaxFunc(signs, func(a, b *condition) int { return len(a.best.matches) - len(b.best.matches) })
	sign.published = sign.Start
	p.publish(sign)
}
