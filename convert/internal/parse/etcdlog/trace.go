package etcdlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// trace parses a trace record or a fragment of one, and reports whether e is one.
func (p *Parser) trace(e *entry) bool {
	steps := e.Fields.Get("steps")
	if e.Fields.Rest.Key == "steps" {
		steps = e.Fields.Rest.Value
	}
	number, operation, ok := traceName(e, steps)
	if !ok {
		return false
	}
	start := logtime.Parse(e.Get("start"))
	duration, timed := e.Duration("duration")
	whole := operation != "" && start.Quality != logtime.None && timed
	if !whole && p.addsNothing(e, number) {
		return true
	}
	earlier, resumes := p.withdrawFragment(e, number)
	// If a whole record interrupts a cut one, the cut one stays in p.last, since its rest is on the next line.
	if !whole || !p.last.damaged || e.Line != p.last.line {
		p.last.number, p.last.line, p.last.damaged = number, e.Line, !whole
	}

	damage := record.Damage{
		Source: p.source(e.Message), Line: e.Line, Kind: record.Trace, Number: number, Total: duration,
	}
	p.listSteps(steps)
	spliced := p.hasForeignStep(number)
	miscounted := p.miscountsSteps(e)
	if miscounted {
		p.steps = p.steps[:0] // each step starts where the last ended, so a missing one would misplace the rest
	}
	// Nothing shows which of two spliced records the name and the times are of.
	if timed && !spliced {
		damage.Kept = p.newTrace(e, start, duration)
	}
	if damage.Kept != nil {
		damage.Kept.Number = number
		damage.Limit = !p.fillTrace(e, damage.Kept, cmp.Or(operation, "trace"), steps != "")
	}

	var fault string
	switch {
	case damage.Limit:
		fault = fmt.Sprintf("has more than %d fields, the limit", record.MaxFields)
	case spliced:
		fault = "has a step of another trace: two lines are spliced, as when two programs write to one file"
	case !whole && e.Fields.RunsIntoNext:
		fault = "is cut by the next record, as when two programs write to one file"
	case !whole:
		fault = "is cut, and lacks its operation, start or duration"
	case miscounted:
		fault = "does not have as many steps as its step_count: a part of it is lost or repeated"
	default:
		return true
	}
	if damage.Kept != nil {
		damage.Kept.Flags |= record.Incomplete
	}
	damage.Reason = fmt.Sprintf("trace[%d] %s", number, fault)
	if resumes && !damage.Limit {
		damage.Line, damage.Reason = earlier.Line, earlier.Reason
	}
	p.out.Damage = append(p.out.Damage, damage)
	return true
}

// newTrace starts the record of a trace, or returns nil if nothing gives its time.
func (p *Parser) newTrace(e *entry, start logtime.Stamp, duration int64) *record.Record {
	if start.Quality != logtime.None {
		return p.newRecord(e, record.Trace, start, start.Nanos, start.Nanos+duration)
	}
	written := e.Logged()
	if written.Quality == logtime.None {
		return nil
	}
	r := p.newRecord(e, record.Trace, written, written.Nanos-duration, written.Nanos)
	r.Timing = record.StartCut
	return r
}

// fillTrace reads a trace's steps and detail, and finishes it. It reports whether all its fields were kept.
func (p *Parser) fillTrace(e *entry, r *record.Record, operation string, hasSteps bool) bool {
	stepKey := p.layOutSteps(r)
	text := e.Fields.Get("detail")
	detail := p.readDetail(withPlainSpaces(text.Text()))
	if !hasSteps || text == "" {
		r.Flags |= record.Incomplete
	}
	r.Name = p.out.Keep(operation)
	r.Key = p.out.Keep(cmp.Or(detail.key, stepKey))
	switch operation {
	case "range":
		r.Op, r.Role = record.OpRead, record.RangeCall
		p.noteSize(detail.keys, "")
		if !detail.answered && text != "" {
			parse.Fail(&p.out.Batch, r, "the read failed")
		}
	case "transaction":
		r.Op, r.Role, r.Outcome = record.OpTxn, record.TxnCall, detail.outcome
		if detail.readOnly {
			r.Op, r.Outcome = record.OpRead, record.Unstated
		}
	case "put":
		r.Op = record.OpUpdate
	case "compact":
		r.Op = record.OpCompact
	case "linearizableReadLoop":
		r.Op = record.OpReadLoop
	}
	p.finish(e, r)
	return !detail.overfull
}

// detail is what a trace's own fields say of it.
type detail struct {
	key, keys          string
	outcome            record.Outcome
	answered, readOnly bool
	overfull           bool
}

// readDetail adds a trace's own fields.
func (p *Parser) readDetail(text string) (d detail) {
	splitFields(text, func(name, value string) {
		switch name {
		case "range_begin", "key":
			d.key = value
			if value != "" {
				return
			}
		case "response_revision":
			// A put sets the revision as it succeeds. Otherwise it is added last (etcdserver/txn).
			d.answered, d.outcome = true, cmp.Or(d.outcome, record.Put)
		case "number_of_response":
			d.outcome = cmp.Or(d.outcome, record.NoPut)
		case "response_count":
			d.keys = value
		case "read_only":
			d.readOnly = value == "true"
		}
		d.overfull = d.overfull || !p.out.AddLogged(name, value)
	})
	return d
}

// traceName returns the record's number and, unless it is cut off, its operation.
func traceName(e *entry, steps envelope.Value) (number int64, operation string, ok bool) {
	number, rest, ok := cutNumber(e.Msg)
	if ok {
		operation = strings.TrimSpace(rest)
		if !e.HasFields() && e.Cue != "" {
			return number, "", continuesAsEtcd(operation)
		}
		if e.Fields.Rest.Key == "msg" {
			operation = ""
		}
		return number, operation, true
	}
	if e.Msg != "" && e.Msg != "trace" {
		return 0, "", false
	}
	id := logtime.Digits(e.Get(string(cueTraceID)))
	if id >= 0 && (e.Msg == "trace" || steps != "" || e.Fields.Cut) {
		return int64(id), e.Get("operation"), true
	}
	if e.Msg != "" || steps == "" {
		return 0, "", false
	}
	// An encoder or a store may have its own name for the message.
	for _, member := range e.Fields.Members {
		number, rest, ok = cutNumber(member.Value.Text())
		if ok {
			return number, strings.TrimSpace(rest), true
		}
	}
	// The record's start is cut off.
	number, _, ok = cutNumber(strings.TrimLeft(string(steps), "[\" \n\t"))
	return number, "", ok
}

// continuesAsEtcd reports whether what follows "trace[1]" is a step or an operation, or the
// start of one. Other programs print "trace[1]" too.
func continuesAsEtcd(text string) bool {
	word, _, _ := strings.Cut(text, " ")
	return strings.HasPrefix(word, "'") || slices.ContainsFunc(operations[:], func(known string) bool {
		return strings.HasPrefix(known, word) || strings.HasPrefix(word, known)
	})
}

var operations = [...]string{"range", "put", "transaction", "compact", "linearizableReadLoop"}

func cutNumber(text string) (number int64, rest string, ok bool) {
	text, ok = strings.CutPrefix(text, string(cueTrace))
	if !ok {
		return 0, "", false
	}
	digits, rest, ok := substring.CutByte(text, ']')
	number = int64(logtime.Digits(digits))
	return number, rest, ok && number >= 0
}
