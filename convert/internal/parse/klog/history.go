package klog

import (
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// The functions in this file are the refine steps of wordings that need earlier lines.

const (
	schedulerLease         = "kube-system/kube-scheduler"
	controllerManagerLease = "kube-system/kube-controller-manager"

	// nodeGrace is the least time for which a controller manager waits for a heartbeat, by default.
	nodeGrace = 40 * record.Second
)

// A history is what one process has logged so far in this chunk.
type history struct {
	// leases are the leases that the process has named, and lost are those that it failed to renew.
	leases, lost []string
	// tookOver is when it last became the leading controller manager.
	tookOver int64
}

// maxLeases is more than one process holds. k3s has about six.
const maxLeases = 32

func (p *Parser) historyOf(m *message) *history {
	source := p.out.Source(parse.KubernetesLog, m.Message).Oldest()
	if p.history[source] == nil {
		p.history[source] = new(history)
	}
	return p.history[source]
}

// allNotReady drops the event if a controller manager logs it just after it took over, as in every new cluster. No
// heartbeat can have been missed by then.
func (p *Parser) allNotReady(m *message, e *event) bool {
	sinceStart := e.Logged.Nanos - p.historyOf(m).tookOver
	return sinceStart < 0 || sinceStart >= nodeGrace
}

func (p *Parser) isFirstInSecond(m *message, e *event) bool {
	return p.repeats.IsFirstInSecond(p.out.Source(m.Log(), m.Message), e)
}
