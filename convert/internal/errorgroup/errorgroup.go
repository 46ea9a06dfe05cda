// Package errorgroup picks the groups of error lines that tell of trouble in the control plane.
package errorgroup

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

const (
	// repeated is how often an error must be logged to be more than a call that worked when it was tried again.
	repeated = 3
	// flood is more error lines than the retries for one object log in a day, once a controller has backed off to 1000
	// seconds.
	flood = 100
	// retryInterval is the longest period of the retry loops that keep a control plane running. Retries for a single
	// object can be slower.
	retryInterval = int64(30 * time.Second)
	// startUp is how long components fail to reach one another as they start.
	startUp = int64(2 * time.Minute)
	// lasting is a duration longer than any component takes to start, and than the waits of a new node.
	lasting = int64(10 * time.Minute)
)

// A group is the errors of one site of one process, over all its files.
type group struct {
	record.ErrorGroup
	// during is on the apiserver's clock. It is zero if the lines have no date.
	during interval.Interval
}

// Worst returns the control plane's fatal and repeated errors, worst first. With isExcerpt, someone has picked
// the lines, so each of them counts, unless a monitor wrote it.
func Worst(found []*record.ErrorGroup, model *cluster.Model, isExcerpt bool) []spans.ErrorGroup {
	// Where nothing is known to be the control plane, a log that names no program may be its log.
	part := record.UnknownPart
	if slices.ContainsFunc(model.Processes(), func(p *record.Process) bool { return p.Part == record.ControlPlane }) {
		part = record.ControlPlane
	}
	end := model.Extent().End
	groups := slices.DeleteFunc(byProcess(found, model), func(g *group) bool {
		process := g.Source.Process
		log, isKnown := model.Lines(process)
		if !isKnown {
			log = g.during
		}
		// A process that has recovered may log nothing more, so its log is taken to last until the bundle ends.
		log.End = max(log.End, end)
		if isExcerpt {
			return process.Part == record.Monitor
		}
		return process.Part != part || !g.isAlarm(log)
	})
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.severity(), a.severity()), cmp.Compare(b.Count, a.Count))
	})
	var worst []spans.ErrorGroup
	for _, g := range groups {
		worst = append(worst, g.public())
	}
	return worst
}

// byProcess merges the groups of each process's files, in the order of their first lines.
func byProcess(found []*record.ErrorGroup, model *cluster.Model) []*group {
	type key struct {
		process *record.Process
		site    record.ErrorSite
	}
	var groups []*group
	byKey := map[key]*group{}
	for _, inFile := range found {
		g := &group{ErrorGroup: *inFile}
		if g.First.Quality != logtime.None {
			first, last := model.ToUTC(g.Source.ID, g.First), model.ToUTC(g.Source.ID, g.Last)
			g.during = g.Source.Process.Aligned(interval.Interval{Start: min(first, last), End: max(first, last)})
		}
		k := key{g.Source.Process, g.ErrorSite}
		k.site.Source = nil
		if byKey[k] == nil {
			byKey[k] = g
			groups = append(groups, g)
		} else {
			byKey[k].merge(g)
		}
	}
	return groups
}

func (g *group) isDated() bool { return g.during.End != 0 }

// merge adds the same errors from another file. Rotations follow one another, so files that overlap are copies.
func (g *group) merge(other *group) {
	count, during := g.Count+other.Count, g.during
	if g.isDated() && other.isDated() {
		during = interval.Hull(g.during, other.during)
		if g.during == other.during || g.during.Start < other.during.End && other.during.Start < g.during.End {
			count = max(g.Count, other.Count)
		}
	}
	if !g.isDated() && other.isDated() {
		during = other.during
	}
	if other.isDated() && (!g.isDated() || other.during.Start < g.during.Start) {
		*g = *other // the earliest line is the one that is cited
	}
	g.Count, g.during = count, during
}

// provesFault reports whether the text of the errors shows a fault in the control plane itself.
func (g *group) provesFault() bool {
	switch g.Reason {
	case record.NoReason, record.GaveUp, record.Closed, record.WebhookFailure, record.ExtensionFailure:
		return false
	default:
		return true
	}
}

// isAlarm tells trouble from what a healthy process logs. log runs from the process's first line to the bundle's last.
func (g *group) isAlarm(log interval.Interval) bool {
	if g.Fatal || g.Count < repeated || !g.isDated() {
		return g.Fatal || g.Count >= repeated
	}
	goesOn := log.End-g.during.End <= startUp
	if g.during.End-log.Start <= startUp && !goesOn {
		return false
	}
	if g.provesFault() || g.Count >= flood {
		return true
	}
	isSteady := g.during.Length() <= int64(g.Count)*retryInterval
	hasLasted := g.during.Length() >= min(lasting, log.Length()/2)
	return isSteady && (hasLasted || goesOn && g.during.Length() >= retryInterval)
}

func (g *group) severity() int {
	switch {
	case g.Fatal:
		return 2
	case g.provesFault():
		return 1
	}
	return 0
}

func (g *group) public() spans.ErrorGroup {
	public := spans.ErrorGroup{
		Process: &g.Source.Process.Process, Count: g.Count, Fatal: g.Fatal,
		Text: g.Text.String(), File: g.Source.File, Line: g.Line,
	}
	if g.isDated() {
		public.First, public.Last = time.Unix(0, g.during.Start).UTC(), time.Unix(0, g.during.End).UTC()
	}
	return public
}
