package etcdlog

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	// capnslog: `read-only range request "…" with result "…" took too long (129ms) to execute`.
	cueProseApply envelope.Cue = ` request "`
	// cueProseApplyEnd finds that line where a wrapper has escaped its quotes.
	cueProseApplyEnd envelope.Cue = "s) to execute"
)

// stats parses "request stats", which encloses a call's trace.
func (p *Parser) stats(e *entry) bool {
	if !e.HasFields() {
		return false
	}
	start := logtime.Parse(e.Get("start time"))
	spent, timed := e.Duration("time spent")
	method := strings.TrimPrefix(e.Get("response type"), "/")
	// At debug level etcd logs every call.
	if timed && spent < record.SlowCall {
		p.source(e.Message)
		return true
	}
	if start.Quality == logtime.None || !timed || method == "" {
		p.damaged(e, record.RPC, string(cueStats))
		return true
	}
	r := p.newRecord(e, record.RPC, start, start.Nanos, start.Nanos+spent)
	r.Name = p.out.Keep(method)
	p.out.AddNote(record.NoteLoggedName, string(cueStats))
	p.addFields(e, record.FieldRemote,
		record.FieldRequestCount, record.FieldRequestSize, record.FieldResponseCount, record.FieldResponseSize)
	content := e.Fields.Get("request content")
	var request request
	p.addRequest(e, r, record.FieldRequestContent, content, &request)

	switch method[strings.LastIndexByte(method, '/')+1:] {
	case "Range":
		r.Op = record.OpRead
		p.noteSize(e.Get("response count"), e.Get("response size"))
	case "Put":
		r.Op = record.OpUpdate
	case "DeleteRange":
		r.Op = record.OpDelete
	case "Compact":
		r.Op = record.OpCompact
	case "LeaseGrant", "LeaseRevoke":
		r.Op = record.OpLease
	case "Txn":
		r.Op = request.txnOp()
		// The interceptor describes a transaction only if it has an answer (v3rpc/interceptor.go).
		if content == `""` {
			parse.Fail(&p.out.Batch, r, "the transaction failed")
		}
	}
	p.finish(e, r)
	return true
}

// noteSize notes the size of a read's answer, unless it is that of an ordinary object.
func (p *Parser) noteSize(keys, bytes string) {
	const ordinaryBytes = 64 << 10
	if logtime.Digits(keys) > 1 {
		p.out.AddNote(record.NoteKeys, keys)
	}
	if logtime.Digits(bytes) > ordinaryBytes {
		p.out.AddNote(record.NoteBytes, bytes)
	}
}

// apply parses "apply request took too long".
func (p *Parser) apply(e *entry) bool {
	if !e.HasFields() {
		return false
	}
	written := e.Logged()
	took, timed := e.Duration("took")
	// The line's timestamp was trimmed off, so it can only be an event. The request may hold a secret, and is left out.
	if written.Quality == logtime.None && timed && !e.Fields.Cut {
		slow := parse.Event{Kind: record.SlowApply, Length: took, Text: string(cueApply)}
		p.out.AddEvent(parse.EtcdLog, e.Message, slow)
		return true
	}
	if written.Quality == logtime.None || !timed {
		p.damaged(e, record.Apply, string(cueApply))
		return true
	}
	r := p.newRecord(e, record.Apply, written, written.Nanos-took, written.Nanos)
	p.out.AddNote(record.NoteLoggedName, string(cueApply))
	p.addFields(e, record.FieldExpected)
	var request, response request
	p.addRequest(e, r, record.FieldRequest, e.Fields.Get("request"), &request)
	answer := e.Fields.Get("response")
	if answer != "" {
		p.addProtobuf(e, record.FieldResponse, answer, &response)
		p.noteSize(response.keys, response.size)
	}
	failure := e.Get("error")
	if failure != "" {
		parse.Fail(&p.out.Batch, r, failure)
	}
	if request.id != 0 {
		r.Number = int64(request.id >> 1) // ids use all 64 bits
	}
	readOnly := strings.HasPrefix(e.Get("prefix"), "read-only")
	r.Name = p.out.Keep("apply " + classifyApply(r, &request, readOnly))
	p.finish(e, r)
	return true
}

// classifyApply sets the operation and role of a slow-apply warning, and returns the operation's name.
func classifyApply(r *record.Record, request *request, readOnly bool) string {
	if readOnly && request.compares {
		r.Op = record.OpRead
		return "txn"
	}
	if readOnly || request.operation == "range" {
		r.Op, r.Role = record.OpRead, record.RangeCall
		return "range"
	}
	switch request.operation {
	case "txn":
		r.Op = request.txnOp()
	case "put":
		r.Op = record.OpUpdate
	case "delete_range":
		r.Op = record.OpDelete
	case "compaction":
		r.Op = record.OpCompact
	case "authenticate":
		r.Role = record.Login
	case "lease_grant":
		r.Op = record.OpLease
	case "lease_revoke":
		r.Op, r.Role = record.OpLease, record.LeaseRevoke
	}
	return cmp.Or(request.operation, "request")
}

// proseApply parses capnslog's form of the slow-apply warning, by giving it zap's fields.
func (p *Parser) proseApply(m *envelope.Message) int {
	at := len(cueProseApply) - 1
	quoted := func() envelope.Value {
		_, n := envelope.Unescape(m.Text[at+1:])
		at += 1 + n
		return envelope.Value(m.Text[at-1-n : at])
	}
	// Other programs log ` request "` too, and a long line must not be read to its end for each.
	name, _, _ := strings.Cut(m.Text[at+1:min(len(m.Text), at+24)], ":")
	readOnly := strings.HasSuffix(m.Before, "read-only range") || strings.HasSuffix(m.Before, "read-only txn")
	if name != "header" && name != "ID" && !readOnly {
		return 0
	}
	fields := &p.object
	fields.Reset()
	fields.Add("request", quoted())
	if readOnly {
		fields.Add("prefix", "read-only")
	}
	const resultLabel, tookLabel = ` with result "`, " took too long ("
	if strings.HasPrefix(m.Text[at:], resultLabel) {
		at += len(resultLabel) - 1
		result := quoted()
		if failure, failed := strings.CutPrefix(result.Text(), "error:"); failed {
			fields.Add("error", envelope.Value(strconv.Quote(failure)))
		} else {
			fields.Add("response", result)
		}
	}
	rest, timed := strings.CutPrefix(m.Text[at:], tookLabel)
	if timed {
		took, _, closed := strings.Cut(rest[:min(len(rest), 40)], ")")
		if closed {
			fields.Add("took", envelope.Value(took))
			at += len(tookLabel) + len(took) + len(")")
		}
	}
	p.apply(p.newEntry(m, fields, m.Text[1:at]))
	return at
}

// addFields adds the named fields that the entry has.
func (p *Parser) addFields(e *entry, names ...record.FieldName) {
	for _, name := range names {
		value := e.Fields.Get(name.Logged())
		if value != "" {
			p.out.Add(name, value.Text())
		}
	}
}

// addRequest reads a request in protobuf text. It adds that, and those of its parts that are fields of their own.
func (p *Parser) addRequest(e *entry, r *record.Record, name record.FieldName, value envelope.Value, into *request) {
	if value == "" {
		return
	}
	p.addProtobuf(e, name, value, into)
	r.Key = p.out.Keep(into.key)
	p.out.AddUnlessEmpty(record.FieldRangeEnd, into.rangeEnd)
	p.out.AddUnlessEmpty(record.FieldLimit, into.limit)
	p.out.AddUnlessEmpty(record.FieldCountOnly, into.countOnly)
	p.out.AddUnlessEmpty(record.FieldModRevision, into.modRevision)
}

// addProtobuf reads and adds a field of protobuf text, with its secrets taken out of the excerpt too.
func (p *Parser) addProtobuf(e *entry, name record.FieldName, value envelope.Value, into *request) {
	var text string
	text, p.unescaped = value.AppendText(p.unescaped)
	safe := into.read(text)
	p.out.Add(name, safe)
	if safe != text {
		e.SafeText = name.Logged() + ": " + safe
	}
}
