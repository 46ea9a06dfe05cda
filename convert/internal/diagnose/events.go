package diagnose

import (
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// An Event is something that happened to a process, with the stall that brought it on, if any.
type Event struct {
	spans.Event
	stall StallID
}

// A wording is how one kind of record is reported. In its text, COUNT stands for the
// number of things, and SUBJECT for what the record is about.
type wording struct {
	kind        spans.EventKind
	thing, text string
}

var wordings = map[record.EventKind]wording{
	record.RequestTimeout:      {spans.EventTimeout, "request", "had COUNT time out or abort"},
	record.DatastoreCallFailed: {spans.EventTimeout, "call", "got no answer from its datastore to COUNT"},
	record.LeaseAttemptFailed:  {spans.EventTimeout, "time", "failed COUNT to read or write the lease SUBJECT"},
	record.Throttled:           {spans.EventThrottled, "request", "refused COUNT with 429"},
	record.HealthFailed:        {spans.EventProbeFailed, "health check", "failed COUNT"},
	record.ProbeFailed:         {spans.EventProbeFailed, "time", "failed the kubelet's probe COUNT"},
	record.HeartbeatFailed:     {spans.EventHeartbeatFailed, "heartbeat", "failed to write COUNT"},
	record.NodeNotReady:        {spans.EventNodeNotReady, "time", "found nodes without a heartbeat COUNT"},
	record.WebhookFailed:       {spans.EventWebhookFailed, "call", "failed COUNT to the webhook SUBJECT"},
	record.CacheReset:          {spans.EventCacheReset, "time", "had to rebuild a watch cache COUNT"},
	record.PeerLost:            {spans.EventPeerLost, "", "lost contact with SUBJECT"},
	record.PeerUnreachable:     {spans.EventPeerLost, "", "lost contact with SUBJECT"},
	record.NoLeader:            {spans.EventElection, "time", "lost its leader COUNT"},
	record.LeaderChanged:       {spans.EventElection, "time", "saw the leader change COUNT"},
	record.NodeSlow:            {spans.EventNodeTrouble, "time", "was slow with its housekeeping COUNT"},
	record.RuntimeStuck:        {spans.EventNodeTrouble, "", "got no answer from the container runtime"},
	record.Eviction:            {spans.EventNodeTrouble, "", "found the node short of SUBJECT"},
	record.HungTask:            {spans.EventNodeTrouble, "", "found the task SUBJECT hung"},
	record.CPULockup:           {spans.EventNodeTrouble, "", "found a CPU that did not run"},
	record.DiskError:           {spans.EventNodeTrouble, "disk error", "reported COUNT"},
	record.NetworkFault:        {spans.EventNodeTrouble, "", "reported a link down or dropped packets"},
	record.ClockStep:           {spans.EventNodeTrouble, "", "found the clock set, so times may not compare"},
	record.LinesSuppressed:     {spans.EventNodeTrouble, "", "dropped log lines, so records are missing"},
	record.DatabaseLocked:      {spans.EventNodeTrouble, "time", "found its database locked COUNT"},
	record.FileLimit:           {spans.EventNodeTrouble, "", "was short of file descriptors"},
}

var (
	refusedForSpace = wording{spans.EventQuota, "time", "found the database over its quota COUNT"}
	neverServed     = wording{spans.EventUnreachable, "time", "failed COUNT to reach the apiserver"}
)

// wordingOf returns the kind of event and the words that a log line is reported with, if it is reported at all.
func wordingOf(line *evidence.Fact) (_ wording, reported bool) {
	switch line.Kind {
	case evidence.ListFailed:
		return neverServed, true
	case record.LeaseAttemptFailed, record.WatchFailed, record.HeartbeatFailed:
		if line.Reason.NeverServed() && line.Reason != record.RateLimited {
			return neverServed, true
		}
	case record.DatastoreCallFailed:
		if line.Reason == record.NoReason {
			return wording{}, false // etcd's ordinary answers, such as "revision has been compacted"
		}
	case record.NoLeader:
		if line.Op != record.OpOther {
			return wording{}, false // the first election of a member that starts
		}
	}
	if line.Kind == record.QuotaExceeded || line.Reason == record.NoSpace {
		return refusedForSpace, true
	}
	w, reported := wordings[line.Kind]
	return w, reported
}

// A series is the log lines of one kind of event within one stall, which are folded into one event.
type series struct {
	wording
	process *spans.Process
	subject string
	stall   StallID
}

// An eventLog holds the recent events, into which later lines may still be folded.
type eventLog struct {
	open   []*openEvent
	latest map[series]*openEvent
}

type openEvent struct {
	*Event
	series
	during interval.Interval
}

// report folds the lines of one slice into events.
func (p *controlPlane) report(lines []*evidence.Fact, stallOf map[*evidence.Fact]*openStall) {
	for _, line := range lines {
		p.warnings.note(line)
		w, reported := wordingOf(line)
		if !reported || line.End <= 0 {
			continue
		}
		// A kubelet logs the probes of every pod.
		process := p.history.ProcessOf(line)
		if line.Kind == record.ProbeFailed && process.Part != record.ControlPlane {
			continue
		}
		key := series{wording: w, process: &process.Process, stall: p.tie(w.kind, line, stallOf[line])}
		if strings.Contains(w.text, "SUBJECT") {
			key.subject = p.nameOfSubject(line)
		}
		event := p.events.add(key, line)
		event.Planned = w.kind == spans.EventElection &&
			len(p.frame.During(line.During.Widened(p.state.ElectionTime()), record.LeaderTransfer)) > 0
	}
}

func (l *eventLog) add(key series, line *evidence.Fact) *openEvent {
	event := l.latest[key]
	if event == nil || line.Start-event.during.End > evidence.RetryGap {
		event = &openEvent{series: key, during: line.Interval, Event: &Event{stall: key.stall, Event: spans.Event{
			Kind: key.kind, Process: key.process, File: line.Source.File, Line: int(line.Line), Excerpt: line.Excerpt,
			Subject: key.subject,
		}}}
		if l.latest == nil {
			l.latest = map[series]*openEvent{}
		}
		l.open, l.latest[key] = append(l.open, event), event
	}
	event.Count++
	event.during = interval.Hull(event.during, line.Interval)
	return event
}

// settle removes and returns the events that ended before an instant, and so can get no more repeats.
func (l *eventLog) settle(before int64) []*Event {
	var over []*openEvent
	over, l.open = split(nil, l.open, func(e *openEvent) bool { return e.during.End < before })
	events := make([]*Event, len(over))
	for i, e := range over {
		if l.latest[e.series] == e {
			delete(l.latest, e.series)
		}
		e.Time, e.End = evidence.Instant(e.during.Start), evidence.Instant(e.during.End)
		e.Detail = strings.Replace(e.text, "COUNT", countOf(e.Count, e.thing), 1)
		e.Detail = strings.TrimSpace(strings.Replace(e.Detail, "SUBJECT", e.subject, 1))
		events[i] = e.Event
	}
	return events
}

func countOf(n int, thing string) string {
	if thing == "time" {
		return plain.Times(n)
	}
	return plain.Count(n, thing)
}

func (p *controlPlane) nameOfSubject(line *evidence.Fact) string {
	if line.Peer == "" {
		return line.Subject
	}
	if peer := p.state.Member(line.Peer); peer != nil && peer.Node != "" {
		return "the member on " + peer.Node
	}
	return "member " + line.Peer
}

// tie returns the stall that a line is an effect of, or 0. If the line was already counted as a wait, own is its stall.
func (p *controlPlane) tie(kind spans.EventKind, line *evidence.Fact, own *openStall) StallID {
	if own != nil {
		return own.id
	}
	var found StallID
	most := int64(-1)
	node := line.Process().Node
	for _, stall := range p.stalls {
		// A worker's disk or CPU has nothing to do with the control plane's.
		if kind == spans.EventNodeTrouble && !p.state.MayHostMember(node) && !slices.Contains(stall.nodes, node) {
			continue
		}
		// Only a long stall fails probes, and so leads to a restart well after it.
		lateness := min(stall.Length()+p.state.ElectionTime(), evidence.QuickRestart)
		if !stall.isStall() || !stall.canBringOn(kind) || line.Start > stall.End+lateness {
			continue
		}
		// A stall that is still under way is preferred to one that is over.
		nearness := evidence.QuickRestart - max(line.Start-stall.End, 0) + line.Within(stall.Interval).Length()
		// The kernel reports trouble as it ends, and an election is an effect only of what came before it.
		latest := line.End
		if kind == spans.EventElection {
			latest = line.Start
		}
		if stall.Start <= latest+evidence.Pause && nearness > most {
			found, most = stall.id, nearness
		}
	}
	return found
}

// canBringOn reports whether the stall's cause can lead to an event of this kind.
func (s *openStall) canBringOn(kind spans.EventKind) bool {
	switch kind {
	case spans.EventUnreachable:
		return s.cause == spans.CauseAPIServerDown
	case spans.EventQuota:
		return s.cause == spans.CauseEtcdQuota
	case spans.EventElection, spans.EventPeerLost:
		return evidence.IsEtcd(s.cause)
	case spans.EventWebhookFailed:
		return s.cause == spans.CauseWebhook || s.cause == spans.CauseAPIServerStarved
	case spans.EventLeaderLost:
		// A lost lease counts as a wait, and so has its stall already.
		return false
	default:
		return s.cause != spans.CauseClient
	}
}
