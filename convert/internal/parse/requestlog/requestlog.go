// Package requestlog reads the line that an apiserver logs for each request at -v=3, in klog's
// text and JSON formats. A slow one makes the same record as a slow audit event.
package requestlog

import (
	"cmp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A Parser reads the request log. It is a [parse.Parser] and an [envelope.Skimmer].
type Parser struct {
	out    *parse.Output
	fields envelope.Object
	// second caches the whole second of the last skimmed line, as printed and as parsed.
	second struct {
		text  string
		start logtime.Stamp
	}
}

// New returns a parser that adds to out.
func New(out *parse.Output) *Parser { return &Parser{out: out} }

// Cues returns what marks the lines that the parser reads.
func (*Parser) Cues() []envelope.Cue {
	return []envelope.Cue{
		// The URI field is searched for as klog writes it, in a JSON string, and in a CSV cell.
		envelope.Inside(`" URI="/`), envelope.Inside(`" URI=\"/`), envelope.Inside(`" URI=""/`),
		// Some writers of JSON escape each slash.
		envelope.Inside(`URI=\"\/api`),
		// These only mark a line whose quotes a web page or a word processor has changed.
		`&quot; URI=`, `&#34; URI=`, `” URI=`,
		// The JSON format: plain, in a JSON string, in a CSV cell, and re-encoded by another program.
		`"msg":"HTTP"`, `msg\":\"HTTP\"`, `msg"":""HTTP""`, `"latency"`,
		// Before Kubernetes 1.18 the line is a sentence.
		"GET /api", "PUT /api", "POST /api", "PATCH /api", "DELETE /api",
	}
}

// Object parses a line of the JSON format, and reports whether it is a request's.
func (p *Parser) Object(m *envelope.Message) bool {
	fields := &m.Object
	if fields.Get("URI") == "" || fields.Get("verb") == "" {
		return false
	}
	logged := logtime.Parse(fields.Get("ts").Text())
	// Log stores rename the message's key when they parse a line, or drop it.
	isNamed := cmp.Or(fields.Get("msg"), fields.Get("message")) == `"HTTP"`
	if !isNamed && (logged.Quality == logtime.None || fields.Get("latency") == "") {
		return false
	}
	if logged.Quality == logtime.None {
		logged = m.Clock
	}
	p.read(m, fields, logged, m.Text)
	return true
}

// Text parses the line that m.Text starts with, and returns its length, or 0.
func (p *Parser) Text(m *envelope.Message) int {
	p.fields.Reset()
	var n int
	if strings.HasPrefix(m.Text, message+`verb="`) || m.Klog && strings.HasPrefix(m.Text, `verb="`) {
		n = readPairs(&p.fields, m.Text)
	} else if m.Klog {
		n = readSentence(&p.fields, m.Text)
	}
	if n > 0 {
		p.read(m, &p.fields, m.Clock, m.Text[:n])
	}
	return n
}

func (p *Parser) read(m *envelope.Message, fields *envelope.Object, logged logtime.Stamp, text string) {
	get := func(key string) string { return fields.Get(key).Text() }
	q := parse.Request{End: logged, AuditID: get("audit-ID"), Fingerprint: fingerprint(get("latency")),
		UserAgent: cmp.Or(get("userAgent"), get("UserAgent")), Address: withoutPort(get("srcIP"))}
	q.SetURI(get("URI"))
	q.Verb = verbOf(get("verb"), &q)
	q.Status = statusOf(get("resp"), get("hijacked"))
	isCutInURI := q.Path == ""
	if !isAPIServers(&q) && !isCutInURI {
		return
	}
	length, timed := lengthOf(get("latency"))
	q.Length = length
	if !timed || logged.Quality == logtime.None {
		if (!timed || q.IsSlow()) && !q.IsLongRunning() {
			p.damaged(m)
		}
		return
	}
	// A line that is cut before its status may have lost its client too.
	if q.Status != 0 {
		p.out.SeeRequest(parse.RequestLog, m, &q)
	}
	if q.IsSlow() {
		p.add(m, &q, fields, text)
	}
}

func (p *Parser) damaged(m *envelope.Message) {
	p.out.Damage = append(p.out.Damage, record.Damage{Source: p.out.Source(parse.RequestLog, m), Line: m.Line,
		Kind: record.Audit, Number: record.NoNumber, Reason: "line of the request log lacks its time or latency"})
}

// isAPIServers reports whether an apiserver served the request. The scheduler and the kubelet log their probes and
// scrapes in the same words.
func isAPIServers(q *parse.Request) bool { return q.AuditID != "" || strings.HasPrefix(q.Path, "/api") }

// filters maps the logged times of the apiserver's request filters to an audit event's names for them. Each is logged
// only when it passes 100 ms.
var filters = [...]struct {
	key  string
	name record.FieldName
}{
	{"fl_authentication", record.LatencyAuthentication}, {"fl_authorization", record.LatencyAuthorization},
	{"fl_impersonation", record.LatencyImpersonation}, {"fl_constrainedimpersonation", record.LatencyImpersonation},
	{"fl_priorityandfairness", record.LatencyQueue},
}

func (p *Parser) add(m *envelope.Message, q *parse.Request, fields *envelope.Object, text string) {
	r := p.out.NewRequest(parse.RequestLog, m, q, "")
	r.Flags |= record.RequestLine
	if q.Status == 0 {
		r.Flags |= record.Incomplete
	}
	p.out.AddUnlessEmpty(record.FieldAPIGroup, q.Target.Group)
	p.out.AddUnlessEmpty(record.FieldResource, q.Target.Resource)
	p.out.AddUnlessEmpty(record.FieldSubresource, q.Target.Subresource)
	p.out.AddUnlessEmpty(record.FieldNamespace, q.Target.Namespace)
	p.out.AddUnlessEmpty(record.FieldObjectName, q.Target.Name)
	for _, filter := range filters {
		p.out.AddUnlessEmpty(filter.name, fields.Get(filter.key).Text())
	}
	for _, key := range [...]string{"fl_audit", "apf_execution_time"} {
		value := fields.Get(key).Text()
		if value != "" {
			p.out.AddField(record.Field{Name: record.OtherDuration, Logged: key, Value: value})
		}
	}
	for _, key := range [...]string{"apf_pl", "apf_fs", "apf_iseats", "apf_fseats"} {
		value := fields.Get(key).Text()
		if value != "" {
			p.out.AddLogged(key, value)
		}
	}
	// What follows a failure's status may quote the object.
	text, _, _ = strings.Cut(text, "statusStack")
	text, _, _ = strings.Cut(text, "addedInfo")
	p.out.Finish(r, strings.TrimRight(text, ` ,`))
}
