package etcdlog

import (
	"cmp"
	"net"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/parse/wording"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// The functions in this file are the Refine steps of the rows in [wordings].

// lateHeartbeat makes the event's length the whole time between heartbeats. etcd logs only by how much that exceeded
// two heartbeat intervals.
func lateHeartbeat(_ *Parser, e *wording.Entry, event *parse.Event) bool {
	expected, _ := e.Duration("expected-duration")
	interval, _ := e.Duration("heartbeat-interval")
	event.Length += cmp.Or(expected, 2*interval)
	return true
}

func readTimeout(_ *Parser, _ *wording.Entry, event *parse.Event) bool {
	event.Failure = loggedNames[record.ReadIndexTimeout]
	return true
}

func healthCheck(_ *Parser, e *wording.Entry, event *parse.Event) bool {
	event.Subject = cmp.Or(e.Get("path"), "/health")
	event.Failure = cmp.Or(event.Failure, e.Get("reason"), e.Get("alarm"), e.Msg)
	return true
}

// failedApply keeps only the error, since the request may hold a token or a stored value.
func failedApply(_ *Parser, e *wording.Entry, event *parse.Event) bool {
	_, inProse, _ := strings.Cut(e.Text[:min(len(e.Text), record.MaxValue)], " to execute, err is ")
	event.Failure = cmp.Or(event.Failure, inProse[:min(len(inProse), longestMessage)])
	event.Text = "failed to apply request: " + event.Failure
	return true
}

// clockDrift subtracts the round trip from the logged drift, since etcd counts a peer's late answer as drift too.
func clockDrift(_ *Parser, e *wording.Entry, event *parse.Event) bool {
	drift, _ := e.Duration("clock-drift")
	roundTrip, _ := e.Duration("rtt")
	event.Value = max(drift-roundTrip, 0)
	return true
}

// rejection keeps only the connections that failed on a certificate, since etcd logs each TCP probe of its port as
// "rejected" too.
func (p *Parser) rejection(e *wording.Entry, event *parse.Event) bool {
	event.Failure = strings.ReplaceAll(event.Failure, `\"`, `"`) // capnslog prints the error with its quotes escaped.
	event.Endpoint, _, _ = net.SplitHostPort(e.Get("remote-addr"))
	return parse.ReasonOf(event.Failure) == record.BadCertificate && p.isFirstInSecond(e, event)
}

func (p *Parser) countDrop(e *wording.Entry, event *parse.Event) bool {
	p.countWarning(e, event)
	return p.isFirstInSecond(e, event)
}

func (p *Parser) isFirstInSecond(e *wording.Entry, event *parse.Event) bool {
	return p.repeats.IsFirstInSecond(p.source(e.Message), event)
}

func (p *Parser) countWarning(e *wording.Entry, event *parse.Event) bool {
	if !e.Klog {
		line := parse.ErrorLine{Log: parse.EtcdLog, Logged: event.Logged, Caller: e.Get("caller"), Text: e.Msg}
		p.out.CountError(e.Message, &line)
	}
	return false
}
