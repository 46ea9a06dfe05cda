package kubetrace

import (
	"cmp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// describe fills in a block's name, fields, roles and outcomes once its items are laid out, and adds it to the batch.
func (a *assembler) describe(d *draft, r *record.Record) {
	name, fields := "Trace", ""
	if d.head != nil {
		name, fields = cmp.Or(d.head.name, name), d.head.fields
	}
	url, auditID := a.addOwnFields(r, fields)
	operation := operationOf(name)
	rest := strings.TrimPrefix(name, operation)
	switch {
	case strings.HasPrefix(rest, " /"):
		url = rest[1:]
	case strings.HasPrefix(rest, ": *"):
		a.batch.Add(record.FieldType, rest[2:])
	case strings.HasPrefix(rest, ": key="):
		key, _, _ := strings.Cut(strings.TrimPrefix(rest, ": key="), ",")
		a.batch.Add(record.FieldKey, key)
	}
	ownFields := a.batch.TakeFields()

	r.Name, r.Key, r.Role = a.batch.Keep(operation), a.batch.Keep(url), roleOf(name)
	op, isRequest := requestOps[operation]
	if isRequest {
		r.Op, r.Role = op, record.APIRequest
	} else if r.Role == record.Storage && strings.HasPrefix(name, "Create") {
		r.Op = record.OpCreate
	}
	if name != operation {
		a.batch.AddNote(record.NoteLoggedName, name)
	}
	a.batch.AddNote(record.NoteAuditID, auditID)
	a.describeItems(r, auditID)
	failure := blockFailure(a.items, record.Top)
	if failure != "" {
		parse.Fail(a.batch, r, failure)
	}
	text := ""
	if a.batch.Excerpts {
		a.excerpt = d.appendText(a.excerpt[:0])
		text = string(a.excerpt)
	}
	a.batch.Finish(r, text)
	r.Fields = ownFields
}

// addOwnFields adds a header's fields. Its URL and audit id are kept apart, so that
// the other fields of like requests share one string.
func (a *assembler) addOwnFields(r *record.Record, fields string) (url, auditID string) {
	splitFields(fields, func(key, value string) {
		switch {
		case key == "audit-id" && value != "":
			auditID = value
			return
		case key == "url" && value != "":
			url = value
			return
		case key == "operation":
			r.Op = admissionOps[value]
		}
		a.batch.AddLogged(key, value)
	})
	return url, auditID
}

func (a *assembler) describeItems(r *record.Record, auditID string) {
	for i := range a.items {
		a.items[i].failure = stepFailure(&a.items[i])
	}
	a.kept = a.kept[:0]
	for i := range a.items {
		item := &a.items[i]
		a.addItemFields(item.line.fields, auditID)
		failure := item.failure
		if item.Nested {
			failure = blockFailure(a.items, i)
		}
		if failure != "" {
			item.Outcome = record.Failed
			a.batch.Add(record.NoteFailure, failure)
			if reason := parse.ReasonOf(failure); reason != record.NoReason {
				a.batch.Add(record.NoteReason, reason.Note())
			}
		} else if item.Role == record.EtcdTxn && triedAgain(a.items, i) {
			item.Outcome = record.Conflicted
		}
		item.Name, item.Fields = a.batch.Keep(cmp.Or(item.line.name, "unnamed")), a.batch.TakeFields()
		a.kept = append(a.kept, item.Item)
	}
	a.batch.SetItems(r, a.kept)
}

// addItemFields adds the fields of a step or nested block, without an audit id that only repeats the block's.
func (a *assembler) addItemFields(fields, blockAuditID string) {
	auditID := blockAuditID
	splitFields(fields, func(key, value string) {
		if key == "audit-id" && value != "" {
			auditID = value
		} else {
			a.batch.AddLogged(key, value)
		}
	})
	if auditID != blockAuditID {
		a.batch.Add(record.FieldAuditID, auditID)
	}
}

// stepFailure returns the failure that an item's own line shows.
func stepFailure(step *item) (failure string) {
	if mayHaveError(step.line.fields) {
		splitFields(step.line.fields, func(key, value string) {
			if (key == "err" || key == "error") && value != "<nil>" {
				failure = cmp.Or(failure, value)
			}
		})
	}
	if failure == "" && strings.HasSuffix(step.line.name, " failed") {
		return step.line.name
	}
	return failure
}

// mayHaveError reports whether fields may have the key "err" or "error".
func mayHaveError(fields string) bool {
	return strings.HasPrefix(fields, "err") || substring.Index(fields, ",err") >= 0
}

// blockFailure returns the failure of a nested block, or of the whole block for Top.
// A block failed if a step in it did, and no later step got the work done.
func blockFailure(items []item, index int) (failure string) {
	for i := index + 1; i < len(items) && int(items[i].Parent) >= index; i++ {
		item := &items[i]
		if item.failure != "" {
			failure = item.failure
		} else if item.Role == record.Stored || item.Role == record.EtcdTxn {
			failure = ""
		}
	}
	return failure
}

// triedAgain reports whether a transaction lost to another writer, and so put nothing.
func triedAgain(items []item, index int) bool {
	const lookAhead = 64
	txn := &items[index]
	for _, later := range items[index+1 : min(len(items), index+lookAhead)] {
		// Kubernetes 1.25 and -v=4 print a second step for the same transaction, under another name.
		repeats := later.Parent == txn.Parent && later.line.name == txn.line.name
		if repeats || strings.Contains(later.failure, "the object has been modified") {
			return true
		}
	}
	return false
}
