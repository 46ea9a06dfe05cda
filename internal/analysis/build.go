package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// Options adjusts an analysis.
type Options struct {
	// RenewDeadline is that of a lease whose own is not known. Zero means client-go's default.
	RenewDeadline time.Duration
	Scope
}

const defaultRenewDeadline = 10 * time.Second

// New analyses a bundle. It keeps nothing for each request, and builds no trace but the slowest request's.
func New(bundle Bundle, options Options) *Report {
	r := &Report{
		Version:       1,
		RenewDeadline: cmp.Or(options.RenewDeadline, defaultRenewDeadline),
		Cluster:       Cluster{Optional(bundle.Cluster.Distribution), Each(bundle.Cluster.Processes, newProcess)},
		Events:        bundle.Events,
		Errors:        bundle.Errors,
		Totals:        bundle.Totals(),
		Input:         Input{bundle.Account, options.Scope},
		Traces:        bundle.Traces,
	}
	r.Input.defaultServices()
	if ref, exists := bundle.Slowest(); exists {
		r.Slowest = r.requestWithSpans(ref)
	}
	r.addEvents()
	r.addConditions()
	r.chooseHeadline(r.addStalls())
	r.chooseAdvice(bundle.Advice)
	return r
}

func newProcess(p convert.ClusterProcess) ClusterProcess {
	return ClusterProcess{p, Optional(p.Node), Optional(p.Version)}
}

func (r *Report) cover(start, end time.Time) {
	if !start.IsZero() && (r.Start.IsZero() || start.Before(r.Start)) {
		r.Start = start
	}
	if end.After(r.End) {
		r.End = end
	}
}

func (r *Report) addEvents() {
	r.lostLeaders = map[int][]spans.Event{}
	failedCalls := map[string]int{}
	for _, event := range r.Events {
		r.cover(event.Time, event.End)
		switch {
		case event.Kind == spans.EventLeaderLost && event.Stall != None:
			r.lostLeaders[event.Stall] = append(r.lostLeaders[event.Stall], event)
		case event.Kind == spans.EventWebhookFailed && event.Subject != "":
			failedCalls[event.Subject] += event.Count
		}
	}
	// A call that is refused at once makes no slow request, and only an event shows it. A slow failure shows in both,
	// so the larger count is used and not the sum.
	r.Webhooks = slices.Clone(r.Webhooks)
	for i, webhook := range r.Webhooks {
		r.Webhooks[i].Failed = max(webhook.Failed, failedCalls[webhook.Name])
		delete(failedCalls, webhook.Name)
	}
	for name, failed := range failedCalls {
		r.Webhooks = append(r.Webhooks, spans.WebhookTotal{Name: name, Failed: failed})
	}
	slices.SortFunc(r.Webhooks, func(a, b spans.WebhookTotal) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), b.Failed-a.Failed, strings.Compare(a.Name, b.Name))
	})
}

func (r *Report) addConditions() {
	r.Conditions = make([]Condition, r.Traces.ConditionCount())
	for i := range r.Conditions {
		brief, reload := r.Traces.BriefConditionAt(i), func() spans.Condition { return r.Traces.ConditionAt(i) }
		id := fmt.Sprintf("condition:%d", i+1)
		r.Conditions[i] = Condition{ID: id, Condition: brief, Length: brief.Duration(), reload: reload}
		r.cover(brief.Start, brief.End)
	}
}

// Whole adds the reason, the culprit, the lines and the advice, which a report leaves out since a large bundle has
// thousands of conditions.
func (c Condition) Whole() *Condition {
	if c.reload != nil {
		c.Condition, c.reload = c.reload(), nil
		c.Culprit, c.Evidence = Optional(c.Condition.Culprit), Each(c.Condition.Evidence, newEvidence)
		for _, strongest := range First(c.Evidence, 1) {
			c.File, c.Line = strongest.File, strongest.Line
		}
	}
	return &c
}

func newEvidence(e spans.Evidence) Evidence { return Evidence{e, e.End.Sub(e.Start)} }

// NewRequest describes a trace without building it.
func NewRequest(info convert.TraceInfo) Request {
	return Request{TraceInfo: info, Length: info.End.Sub(info.Start)}
}

func (r *Report) requestWithSpans(ref convert.Ref) *Request {
	request := NewRequest(r.Traces.TraceInfo(ref))
	request.Spans = SpansOf(r.Traces.AlignedTrace(ref))
	return &request
}

// Named is the request's object as namespace/name, or empty if it has not both.
func (r *Request) Named() string {
	if r.Namespace == "" || r.ObjectName == "" {
		return ""
	}
	return r.Namespace + "/" + r.ObjectName
}

// Logs names the programs whose logs were read, and "audit", in order of first appearance.
func (in *Input) Logs() []string {
	var names []string
	for _, file := range in.Files {
		names = appendNew(names, file.Logs...)
	}
	return names
}

// LogFiles returns the files that hold a log.
func (in *Input) LogFiles() []convert.File {
	return Where(in.Files, func(file convert.File) bool { return len(file.Logs) > 0 })
}

func (in *Input) defaultServices() {
	if in.Services == nil {
		in.Services = in.Logs()
	}
}
