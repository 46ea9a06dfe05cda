package klog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// The leader election of client-go, and what components say as they exit after it.
var leaseWordings = []row{
	leaseAttempt("error retrieving resource lock", lockAndError),
	leaseAttempt("error retrieving lease lock", ""),
	leaseAttempt("failed to update lock", thenError),
	leaseAttempt("failed to update lease optimistically", ""),
	{Words: "failed to update lease", Needs: "lock", Kind: record.LeaseAttemptFailed, Subject: "lock",
		Refine: (*Parser).leaseAttempt},
	{Words: "failed to renew lease", Kind: record.RenewalFailed, Sentence: lockAndError, Subject: "lock",
		Refine: (*Parser).renewalFailed},
	{Words: "successfully acquired lease", Kind: record.LeaseAcquired, Sentence: lockAndError, Subject: "lock",
		Refine: (*Parser).leaseAcquired},
	// controller-runtime gives up its lease at every stop, and logs that here as "leader election lost".
	{Words: "error received after stop sequence was engaged", Kind: record.Shutdown},
	{Words: "leaderelection lost", Kind: record.LeaderExited, Refine: (*Parser).leaderExited},
	{Words: "leader election lost", Anywhere: true, Kind: record.LeaderExited, Refine: (*Parser).leaderExited},
	{Words: "lost master", Anywhere: true, Kind: record.LeaderExited, Pattern: `^lost master\s*$`,
		Refine: (*Parser).leaderExited},
}

func leaseAttempt(words, sentence string) row {
	return row{Words: words, Kind: record.LeaseAttemptFailed, Sentence: sentence, Subject: "lock",
		Refine: (*Parser).leaseAttempt}
}

func withLease(leases []string, lease string) []string {
	if lease == "" || len(leases) == maxLeases || slices.Contains(leases, lease) {
		return leases
	}
	return append(leases, lease)
}

var leaseURL = regexp.MustCompile(`/namespaces/([\w.-]+)/(?:leases|endpoints|configmaps)/([\w.-]+)`)

// leaseInURL returns the lease whose URL an error quotes, or "".
func leaseInURL(failure string) string {
	match := leaseURL.FindStringSubmatch(failure)
	if match == nil {
		return ""
	}
	return match[1] + "/" + match[2]
}

// leaseAttempt finds the lease, which "Failed to update lock" does not name.
func (p *Parser) leaseAttempt(m *message, e *event) bool {
	if cancelled.MatchString(e.Failure) {
		e.Kind = record.Shutdown
		return true
	}
	if !clientCall(p, m, e) {
		return false
	}
	h := p.historyOf(m)
	e.Subject = cmp.Or(e.Subject, leaseInURL(e.Failure))
	h.leases = withLease(h.leases, e.Subject)
	if e.Subject == "" && len(h.leases) == 1 {
		e.Subject = h.leases[0]
	}
	p.deadlineInURL(m, e)
	return true
}

func (p *Parser) renewalFailed(m *message, e *event) bool {
	if e.Subject == "" {
		return false // Other programs log about leases too, so a line that names no lease is not an event.
	}
	if cancelled.MatchString(e.Failure) {
		e.Kind = record.Shutdown
		return true
	}
	h := p.historyOf(m)
	h.lost = withLease(h.lost, e.Subject)
	return true
}

func (p *Parser) leaseAcquired(m *message, e *event) bool {
	if e.Subject == "" {
		return false
	}
	h := p.historyOf(m)
	h.leases = withLease(h.leases, e.Subject)
	h.lost = slices.DeleteFunc(h.lost, func(lease string) bool { return lease == e.Subject })
	if e.Subject == controllerManagerLease {
		h.tookOver = e.Logged.Nanos
	}
	return true
}

// leaderExited finds the lease, which the line does not name. In k3s, several are lost at about the same time.
func (p *Parser) leaderExited(m *message, e *event) bool {
	h := p.historyOf(m)
	likely := likelyLease(m)
	switch {
	case slices.Contains(h.lost, likely):
		e.Subject = likely
	case len(h.lost) > 0:
		e.Subject = h.lost[len(h.lost)-1]
	case len(h.leases) == 1:
		e.Subject = h.leases[0]
	case strings.HasPrefix(m.Msg, "Leaderelection"):
		e.Subject = schedulerLease // only the scheduler spells this message with a capital
	case likely == controllerManagerLease: // The scheduler's file is no proof, since many programs have a server.go.
		e.Subject = likely
	}
	return true
}

// likelyLease guesses which lease was lost from the source file that logged the exit, which differs by component.
func likelyLease(m *message) string {
	switch {
	case strings.Contains(m.Caller(), "controllermanager.go:"):
		return controllerManagerLease
	case strings.Contains(m.Caller(), "server.go:"):
		return schedulerLease
	}
	return ""
}
