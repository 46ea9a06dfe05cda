package etcdlog

import "github.com/retrospan/retrospan/convert/internal/record"

// A trace that is broken over several lines is parsed once for each fragment, but must count only once.

// fragmentLines is how many lines apart the fragments of one cut record can lie.
const fragmentLines = 20

// followsLast reports whether e has the last trace's number, and is near enough to be a part of it.
func (p *Parser) followsLast(e *entry, number int64) bool {
	return p.last.number == number && e.Line >= p.last.line && e.Line-p.last.line < fragmentLines
}

// lastFragment returns the damage that was reported for the fragment before e, or nil.
func (p *Parser) lastFragment(e *entry, number int64) *record.Damage {
	if !p.followsLast(e, number) || !p.last.damaged || len(p.out.Damage) == 0 {
		return nil
	}
	damage := &p.out.Damage[len(p.out.Damage)-1]
	if damage.Number != number {
		return nil
	}
	return damage
}

// addsNothing reports whether a log entry is a further piece of the trace that was read last, and so needs no span of
// its own.
func (p *Parser) addsNothing(e *entry, number int64) bool {
	if p.followsLast(e, number) && !p.last.damaged {
		return true
	}
	fragment := p.lastFragment(e, number)
	return fragment != nil && fragment.Kept != nil
}

// withdrawFragment removes the damage report of the fragment before e, if that fragment gave no span, since e may give
// one.
func (p *Parser) withdrawFragment(e *entry, number int64) (record.Damage, bool) {
	fragment := p.lastFragment(e, number)
	if fragment == nil || fragment.Kept != nil {
		return record.Damage{}, false
	}
	p.out.Damage = p.out.Damage[:len(p.out.Damage)-1]
	return *fragment, true
}
