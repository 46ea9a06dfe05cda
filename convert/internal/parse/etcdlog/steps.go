package etcdlog

import (
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// maxSteps is the limit on one record's steps.
const maxSteps = 10_000

// roleOf returns the role of a step with this name.
func roleOf(step string) record.Role {
	switch step {
	case "process raft request":
		return record.RaftWait
	case "agreement among raft nodes before linearized reading":
		return record.ReadWait
	case "read index received":
		return record.ReadIndex
	case "applied index is now lower than readState.Index":
		return record.AppliedIndex
	case "compare", "marshal mvccpb.KeyValue", "store kv pair into bolt db",
		"get key's previous created_revision and leaseID":
		return record.StoreLock
	case "range keys from in-memory index tree", "count revisions from in-memory index tree",
		"keys only range from in-memory index tree":
		return record.IndexRead
	case "range keys from bolt db":
		return record.ValueRead
	case "get authentication metadata", "filter and sort the key-value pairs", "assemble the response",
		"check requests", "attach lease to kv pair":
		return record.InMemory
	}
	return record.NoRole
}

// listSteps puts the text of each whole step in p.steps.
func (p *Parser) listSteps(steps envelope.Value) {
	p.steps = p.steps[:0]
	steps.Elements(func(step envelope.Value, _ int) {
		p.steps = append(p.steps, withPlainSpaces(step.Text()))
	})
}

// withPlainSpaces undoes a web page's no-break spaces in a trace's detail or step. If no separator has one, they belong
// to a key and are kept.
func withPlainSpaces(text string) string {
	const noBreak = "\u00a0"
	if strings.IndexByte(text, noBreak[1]) < 0 {
		return text
	}
	for _, separator := range [...]string{";" + noBreak, "'" + noBreak, noBreak + "(duration"} {
		if strings.Contains(text, separator) {
			return strings.ReplaceAll(text, noBreak, " ")
		}
	}
	return text
}

// hasForeignStep reports whether a step bears another trace's number. From 3.7 steps bear none.
func (p *Parser) hasForeignStep(number int64) bool {
	return slices.ContainsFunc(p.steps, func(step string) bool {
		own, _, numbered := cutNumber(step)
		return numbered && own != number
	})
}

// miscountsSteps reports whether the record's list of steps disagrees with its step_count, which 3.4 lacks.
func (p *Parser) miscountsSteps(e *entry) bool {
	count := logtime.Digits(e.Get("step_count"))
	isList := strings.HasPrefix(string(e.Fields.Get("steps")), "[")
	return isList && count >= 0 && count != len(p.steps)
}

// layOutSteps lays the steps out from the record's start, and returns the first key in them. etcd
// prints only their lengths, leaves out the short ones, and records none for the time at the end.
func (p *Parser) layOutSteps(r *record.Record) (key string) {
	p.items = p.items[:0]
	at := r.Start
	for _, step := range p.steps {
		name, fields, length, ok := splitStep(step)
		// After a step of unknown length, no other can be placed.
		if !ok || len(p.items) == maxSteps {
			r.Flags |= record.Incomplete
			break
		}
		splitFields(fields, func(name, value string) {
			if key == "" && (name == "key" || name == "range_begin") {
				key = value
			}
			if !p.out.AddLogged(name, value) {
				r.Flags |= record.Incomplete
			}
		})
		item := record.Item{Name: p.out.Keep(name), Fields: p.out.TakeFields(),
			Parent: record.Top, Role: roleOf(name), Timing: record.LaidOut}
		item.Start, item.End = at, min(at+length, r.End)
		p.items = append(p.items, item)
		at = item.End
	}
	p.out.SetItems(r, p.items)
	return key
}

// splitStep reads `trace[N] 'name' {fields} (duration: 1.2s)`. One name holds an
// apostrophe, and a key may hold anything.
func splitStep(step string) (name, fields string, length int64, ok bool) {
	const label = "(duration:"
	open, at := strings.IndexByte(step, '\''), substring.LastIndex(step, label)
	if open < 0 || at <= open {
		return "", "", 0, false
	}
	name, fields, found := substring.Cut(step[open+1:at], "' ")
	if !found {
		name = strings.TrimSuffix(name, "'")
	}
	d, ok := logtime.Duration(strings.TrimSpace(strings.TrimSuffix(step[at+len(label):], ")")))
	return name, strings.TrimSpace(fields), max(int64(d), 0), ok && name != ""
}

// splitFields reads `{name:value; name:value; }`. Nothing is escaped, so a key's
// value ends only where a name that etcd is known to print follows.
func splitFields(text string, visit func(name, value string)) {
	text = strings.TrimPrefix(text, "{")
	text = strings.TrimSuffix(text, "}")
	text = strings.TrimSuffix(text, " ")
	text = strings.TrimSuffix(text, ";")
	for text != "" {
		name, rest, ok := substring.CutByte(text, ':')
		if !ok {
			return
		}
		end := valueEnd(name, rest)
		visit(name, rest[:end])
		text = rest[min(end+len("; "), len(rest)):]
	}
}

func valueEnd(name, text string) int {
	for at := 0; ; at++ {
		next := substring.Index(text[at:], "; ")
		if next < 0 {
			return len(text)
		}
		at += next
		if name != "range_begin" && name != "key" && name != "range_end" {
			return at
		}
		following, _, _ := substring.CutByte(text[at+2:min(len(text), at+32)], ':')
		if mayFollowKey(name, following) {
			return at
		}
	}
}

// mayFollowKey reports whether etcd prints a field after one that holds a key.
func mayFollowKey(name, following string) bool {
	if name == "range_begin" {
		return following == "range_end"
	}
	switch following {
	case "req_size", "response_count", "response_revision", "limit", "count_only", "keys_only", "serializable":
		return true
	}
	return false
}
