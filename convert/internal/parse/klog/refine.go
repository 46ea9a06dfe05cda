package klog

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// The functions in this file are the refine steps of wordings that need only their own line.

func notRoutine(_ *Parser, _ *message, e *event) bool { return !isRoutine(e.Failure) }

func isRoutine(failure string) bool {
	return slices.ContainsFunc(routineErrors, func(text string) bool { return strings.Contains(failure, text) })
}

// clientCall tells a client's own failure to connect from the apiserver's, which comes back as a gRPC error.
// The client's own quotes the URL.
func clientCall(_ *Parser, _ *message, e *event) bool {
	isAnswer := strings.Contains(e.Failure, "rpc error: code = ") && !strings.Contains(e.Failure, "://")
	reason := parse.ReasonOf(e.Failure)
	if isAnswer && (reason.NeverServed() || reason == record.SilentPeer) {
		e.Reason = record.DatastoreUnreachable
	}
	return !isRoutine(e.Failure)
}

func heartbeat(p *Parser, m *message, e *event) bool {
	e.Subject = leaseInURL(e.Failure)
	return clientCall(p, m, e)
}

// registration keeps a node's attempts to register that reached no apiserver.
func registration(p *Parser, m *message, e *event) bool {
	return parse.ReasonOf(e.Failure).NeverServed() && heartbeat(p, m, e)
}

// cancelled matches the error of a cancelled call on a lease. A leader's own deadline gives another error, so only a
// process that is stopping logs this one.
var cancelled = regexp.MustCompile(`^(?:\w+ "?https?://\S+: |client rate limiter [\w ]+: )?context canceled`)

// badCertificate leaves out the handshakes that a healthy apiserver cancels, and the tokens that it refuses.
func badCertificate(_ *Parser, _ *message, e *event) bool {
	return parse.ReasonOf(e.Failure) == record.BadCertificate
}

// housekeeping reads the length as older kubelets print it.
func housekeeping(_ *Parser, m *message, e *event) bool {
	seconds, ok := logtime.Seconds(m.Get("seconds"))
	if ok && seconds > 0 {
		e.Length = int64(seconds)
	}
	return true
}

// wasEverActive leaves out what older kubelets log as they start: the time since the year 1, cut to the longest length.
func wasEverActive(_ *Parser, m *message, _ *event) bool {
	return !strings.HasPrefix(m.Get("ago"), "2562047h")
}

// probe keeps the probes of the control plane. A startup probe is meant to fail for a while.
func probe(_ *Parser, m *message, e *event) bool {
	return slices.Contains(controlPlane, record.ComponentOf(e.Subject)) && m.Get("probeType") != "Startup"
}

// readyCondition keeps one of the lines that the controller writes for each of a node's conditions.
func readyCondition(_ *Parser, m *message, _ *event) bool {
	condition := strings.ToLower(m.Get("nodeConditionType"))
	return condition == "" || strings.HasPrefix(condition, "ready")
}

const databaseLocked = "database is locked"

// locked replaces the line's text with a fixed one, since kine prints the whole transaction with its values.
func locked(_ *Parser, _ *message, e *event) bool {
	e.Failure, e.Text = databaseLocked, databaseLocked
	return true
}

// serverError tells a timeout from the other errors that an apiserver logs with no request.
func serverError(_ *Parser, _ *message, e *event) bool {
	if strings.Contains(e.Failure, "http: Handler timeout") {
		e.Kind = record.RequestTimeout
	}
	return true
}

// healthCheck leaves out the checks that fail only while an apiserver starts or stops.
func healthCheck(_ *Parser, _ *message, e *event) bool {
	checks := slices.DeleteFunc(strings.Split(e.Subject, ","), func(check string) bool {
		return strings.HasPrefix(check, "poststarthook/") ||
			check == "informer-sync" || check == "autoregister-completion" || check == "shutdown"
	})
	e.Subject = strings.Join(checks, ",")
	return len(checks) > 0
}

// The apiserver tells a webhook in the URL how long it will wait.
var webhookTimeout = regexp.MustCompile(`\?timeout=(\d{1,2}s)"?: (?:context deadline exceeded|.*Client\.Timeout)`)

// webhookCall gives a call that ran out of time its length.
func webhookCall(_ *Parser, _ *message, e *event) bool {
	match := webhookTimeout.FindStringSubmatch(e.Failure)
	if match != nil {
		timeout, _ := time.ParseDuration(match[1])
		e.Length = int64(timeout)
	}
	return true
}

func (p *Parser) authentication(m *message, e *event) bool {
	return badCertificate(p, m, e) && p.isFirstInSecond(m, e)
}

// authWebhook leaves out the reviews that other servers ask of the apiserver, and the calls whose client left.
func (p *Parser) authWebhook(m *message, e *event) bool {
	return !strings.Contains(e.Failure, "reviews") && !strings.Contains(e.Failure, "context canceled") &&
		p.isFirstInSecond(m, e)
}

func isUndated(_ *Parser, _ *message, e *event) bool { return e.Logged.Quality == logtime.None }

// extensionFailed gives a group and a version, as discovery prints them, the name of their APIService.
func (p *Parser) extensionFailed(m *message, e *event) bool {
	if e.Subject == "" {
		e.Subject = m.Get("version") + "." + m.Get("group")
	}
	return !m.IsIndented() && p.isFirstInSecond(m, e)
}
