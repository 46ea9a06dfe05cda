// Package lifecycle finds when processes stopped and when leaders lost their leases, and why.
//
// Many lines tell of one stop: the process's own, the kernel's, systemd's or the kubelet's, and its pod's
// object and Events. They are put together in four steps:
//
//  1. Each fact goes to the process that it is about ([History.ProcessOf]).
//  2. A process's facts are put in order, and cut into stops, each of which lasts until the next start.
//  3. Stops that follow each other quickly are folded into a crash loop.
//  4. A lease counts as lost unless its holder was stopping anyway.
package lifecycle

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Stop is the end of a process's run, a crash loop, or the loss of a lease.
type Stop struct {
	// Event is complete except for its link to a stall. Its kind is a restart, an OOM kill or a lost leader.
	Event   spans.Event
	Process *record.Process
	// Affected are the processes that stopped: Process and, where one program such as k3s runs several components, each
	// of those. A lost lease affects none.
	Affected []*record.Process
	// Away runs from when the process stopped working until it worked again, or until any replica took the lease. If
	// Back is not set, the logs show no return, and Away ends with the last line about the stop. In a crash loop, it
	// spans all the short runs.
	Away interval.Interval
	Back bool
	// Draining is set if the process was told to stop, is of a kind that serves for minutes after that, and no line
	// shows that it has stopped serving.
	Draining bool

	Ending Ending
	// Intent says what asked for the stop, if it was planned.
	Intent Intent
	// First is the line that the event cites. Fatal is the process's fatal error, the kernel's line about an OOM kill,
	// or nil. For a lost lease, Fatal is the most informative failed attempt to renew it.
	First, Fatal *evidence.Fact
	// Lease is the lease that was lost, as NAMESPACE/NAME, if a line names it.
	Lease string

	// For a crash loop, turns has each of its outages, and timeline the facts that they were found in.
	turns    []*outage
	timeline *timeline
}

// An Ending is how a process's run ended. If lines show several endings, the greatest constant wins.
type Ending uint8

// These are the ways in which a run can end.
const (
	// Uncited stands for the restarts that only a pod's count shows. They came before Away, which is an instant.
	Uncited Ending = iota
	// Unknown means that only the next start shows that the run ended.
	Unknown
	// Abrupt is like Unknown, in a log that would have shown an orderly stop.
	Abrupt
	// NodeBooted is like Unknown, where the node booted before the next start.
	NodeBooted
	// Exited means that the process ended with an exit code or by a signal, and nothing says why.
	Exited
	// Crashed means that the process logged a fatal line.
	Crashed
	// Orderly means that the process was told to stop.
	Orderly
	// LostLease means that a leader exited because it lost its lease.
	LostLease
	// StartTimeout means that systemd gave up waiting for the process to start.
	StartTimeout
	// ProbeKilled means that the kubelet killed the container after failed probes.
	ProbeKilled
	OOMKilled
)

func (e Ending) isCrash() bool { return e == Exited || e == Crashed }

// An Intent is what began a planned stop.
type Intent uint8

// These are the ways in which a stop can be asked for.
const (
	Unplanned     Intent = iota
	BySignal             // Something sent the process SIGTERM or SIGINT.
	ByKubelet            // The kubelet stopped the process's container.
	BySystemd            // systemd stopped the process's unit.
	ByManifest           // The process's static pod was changed, as in a rollout.
	BeforeKubeadm        // A kubelet keeps exiting until kubeadm has configured it.
)

// tells reports whether facts of a kind say anything about a process's starts, stops or leases.
func tells(kind record.EventKind) bool {
	switch kind {
	case record.LeaseAttemptFailed, record.LeaseAcquired, record.Booted:
		return true
	default:
		return isStart(kind) || isEnd(kind)
	}
}

func isStart(kind record.EventKind) bool {
	return kind == record.Launched || kind == record.Starting || kind == record.Started || kind == record.Ready
}

func isEnd(kind record.EventKind) bool {
	switch kind {
	case record.Shutdown, record.StopAsked, record.StoppedServing, record.Stopped, record.NewManifest,
		record.Exited, record.OOMKill, record.ProbeKill, record.StartTimedOut, record.Fatal, record.Unconfigured:
		return true
	default:
		return isLeaseEnd(kind)
	}
}

func isLeaseEnd(kind record.EventKind) bool {
	return kind == record.RenewalFailed || kind == record.LeaderExited || kind == record.StoppedLeading
}

// stopsIn returns the stops and lost leases of timelines, in order of time. It takes the facts that they were made of.
// The result is not nil.
func (h *History) stopsIn(timelines []*timeline, facts []*evidence.Fact) []*Stop {
	stops := []*Stop{}
	var losses []*loss
	for _, t := range timelines {
		losses = append(losses, t.losses()...)
		for _, turns := range t.loops {
			stops = append(stops, t.stop(turns))
		}
	}
	undated := countUntil(facts, 0)
	stops = append(stops, h.undatedKills(facts[:undated], stops)...)
	stops = append(stops, lostLeases(losses, facts[undated:])...)
	slices.SortStableFunc(stops, func(a, b *Stop) int { return cmp.Compare(a.First.End, b.First.End) })
	return stops
}

// countUntil returns how many facts, which are in order of time, were logged at or before an instant.
func countUntil(facts []*evidence.Fact, instant int64) int {
	return sort.Search(len(facts), func(i int) bool { return facts[i].End > instant })
}

// undatedKills returns the OOM kills among facts with no date, as those of dmesg are. Their events have a zero time.
// Other such facts say nothing without their order. A bundle often has the kernel's lines several times over, so
// a log counts only for the kills of a process beyond those that others have shown.
func (h *History) undatedKills(facts []*evidence.Fact, dated []*Stop) []*Stop {
	known := map[*record.Process]int{}
	for _, s := range dated {
		if s.Ending == OOMKilled {
			known[s.Process] += s.Event.Count
		}
	}
	type claim struct {
		source *record.Source
		victim *record.Process
	}
	claimed := map[claim]int{}
	var stops []*Stop
	for _, f := range facts {
		if f.Kind != record.OOMKill {
			continue
		}
		victim := h.ProcessOf(f)
		claimed[claim{f.Source, victim}] += max(f.Count, 1)
		count := claimed[claim{f.Source, victim}] - known[victim]
		if count <= 0 {
			continue
		}
		known[victim] += count
		s := newStop(spans.EventOOMKill, victim, f)
		s.Ending, s.Fatal, s.Affected = OOMKilled, f, h.affectedBy(s.Process)
		s.Event.Time, s.Event.End, s.Event.Count = time.Time{}, time.Time{}, count
		s.Event.Detail = endingWords[OOMKilled]
		if count > 1 {
			s.Event.Detail += ", " + times(count)
		}
		stops = append(stops, s)
	}
	return stops
}

// newStop returns a stop that happened once, and has not ended yet.
func newStop(kind spans.EventKind, process *record.Process, first *evidence.Fact) *Stop {
	at := evidence.Instant(first.End)
	return &Stop{
		Process: process, First: first, Away: interval.Interval{Start: first.End, End: first.End},
		Event: spans.Event{
			Kind: kind, Time: at, End: at, Count: 1, Process: &process.Process, Stall: spans.NoStall,
			File: first.Source.File, Line: int(first.Line), Excerpt: first.Excerpt,
		},
	}
}

func (s *Stop) comeBack(at int64) {
	s.Away.End, s.Back, s.Event.End = max(at, s.Away.Start), true, evidence.Instant(max(at, s.First.End))
}
