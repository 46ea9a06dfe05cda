package lifecycle

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// The functions in this file find the restarts whose end no line tells of.

// provesRestart reports whether a start with no end before it is that of a new run, and not of the first.
func (t *timeline) provesRestart(start *evidence.Fact, run []*evidence.Fact) bool {
	switch {
	case start.Kind == record.Ready:
		return false
	case len(run) > 0 && t.bootedBetween(run[len(run)-1].End, start.End):
		return true
	case start.Kind == record.Launched:
		// systemd logs a count only when it restarts a unit. A pod's restart count is handled by withUncited.
		return start.Subject != "" && start.Value > 0
	case start.Kind == record.Starting && !isSurelyOneProgram(start.Process()):
		return false
	case len(run) == 0:
		return t.loggedBefore(start)
	}
	for _, earlier := range slices.Backward(run) {
		gap := start.End - earlier.End
		isRepeat := earlier.Kind == start.Kind && earlier.Process() == start.Process()
		if isRepeat && gap > record.Second {
			return true
		}
	}
	return start.End-run[len(run)-1].End > longestBackOff
}

// isSurelyOneProgram is false for a log that may be of several components, which start one after another.
func isSurelyOneProgram(p *record.Process) bool {
	return p.Component == record.Etcd || p.Component != record.OtherComponent && (p.Pod != "" || p.Unit == p.Service)
}

// loggedBefore reports whether a process's own log has lines of an earlier run.
func (t *timeline) loggedBefore(start *evidence.Fact) bool {
	p := start.Process()
	lines, known := t.model.Lines(p)
	return known && p.AlignedAsLogged(lines).Start < start.End-startUp
}

func (t *timeline) bootedBetween(from, to int64) bool {
	return slices.ContainsFunc(t.boots, func(boot int64) bool { return from < boot && boot <= to })
}

func (t *timeline) unseenEnding(start *evidence.Fact, run []*evidence.Fact) Ending {
	since := start.End - longestBackOff
	if len(run) > 0 {
		since = run[len(run)-1].End
	}
	p := start.Process()
	// Of the components, only etcd is sure to log a signal, and only as a program of its own.
	logsSignals := p.Component == record.Etcd && (p.Unit == "" || p.Unit == p.Service)
	switch {
	case t.bootedBetween(since, start.End):
		return NodeBooted
	case logsSignals && start.Kind != record.Launched && t.loggedBefore(start):
		return Abrupt
	}
	return Unknown
}

// withUncited adds the restarts that a pod has counted, and of which nothing else tells.
func (t *timeline) withUncited(outages []*outage) []*outage {
	for _, f := range t.facts {
		if !isPodStart(f) || f.Value == 0 {
			continue
		}
		missing, before := int(f.Value), 0
		for _, o := range outages {
			if o.first().End >= f.End+record.Second {
				break
			}
			before++
			switch {
			case o.first().End >= f.End && len(o.ends) > 0 && !slices.Contains(o.starts, f):
				// The process started and stopped within one second, so this outage came after the start.
				before--
			case o.end(record.NewManifest) != nil:
				// A new manifest makes a new pod, whose restart count starts from zero.
				missing = int(f.Value)
			case o.isCertain() || len(o.starts) > 0:
				missing -= max(1, o.uncited)
			}
		}
		if missing > 0 {
			outages = slices.Insert(outages, before, &outage{starts: []*evidence.Fact{f}, uncited: missing})
		}
	}
	return outages
}
