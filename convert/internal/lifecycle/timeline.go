package lifecycle

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A timeline has the facts about one program, in the order in which they happened.
type timeline struct {
	*History
	facts []*evidence.Fact
	// attempts are the program's failed attempts on leases, and boots the times at which its node booted.
	attempts []*evidence.Fact
	boots    []int64
	// outages are what the facts tell of, and loops those that matter, grouped by stop.
	outages []*outage
	loops   [][]*outage
}

// timelines returns the timeline of each program. It passes over the facts that have no date.
func (h *History) timelines(facts []*evidence.Fact) []*timeline {
	var all []*timeline
	byProgram, byProcess := map[program]*timeline{}, map[*record.Process]*timeline{}
	boots := map[string][]int64{}
	for _, f := range facts[countUntil(facts, 0):] {
		if f.Kind == record.Booted && f.Process().Node != "" {
			boots[f.Process().Node] = append(boots[f.Process().Node], f.End)
		}
		isOthersLease := f.Kind == record.LeaseAcquired && !leadsControlPlane(f.Process())
		if f.Kind == record.Booted || isOthersLease {
			continue
		}
		process := h.ProcessOf(f)
		t := byProcess[process]
		if t == nil {
			key := programOf(process)
			if byProgram[key] == nil {
				byProgram[key] = &timeline{History: h}
				all = append(all, byProgram[key])
			}
			t, byProcess[process] = byProgram[key], byProgram[key]
		}
		if f.Kind == record.LeaseAttemptFailed {
			t.attempts = append(t.attempts, f)
		} else {
			t.facts = append(t.facts, f)
		}
	}
	all = slices.DeleteFunc(all, func(t *timeline) bool { return len(t.facts) == 0 })
	for _, t := range all {
		t.boots = boots[h.ProcessOf(t.facts[0]).Node]
		t.order()
		t.outages = t.findOutages()
		t.loops = t.findLoops()
	}
	return all
}

// order sorts the facts, corrects the order of those whose timestamps have only whole seconds, and drops repeats.
func (t *timeline) order() {
	slices.SortStableFunc(t.facts, func(a, b *evidence.Fact) int {
		return cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(rank(a), rank(b)))
	})
	// A bundle may have several copies of a pod's status.
	t.facts = slices.CompactFunc(t.facts, func(a, b *evidence.Fact) bool {
		return a.End == b.End && a.Kind == b.Kind && a.Value == b.Value && a.Subject == "" && b.Subject == ""
	})
	// An Event may repeat a start from the pod's status. The status is kept, since it has the restart count.
	counted := map[int64]bool{}
	for _, f := range t.facts {
		if isPodStart(f) && f.Value > 0 {
			counted[f.End] = true
		}
	}
	t.facts = slices.DeleteFunc(t.facts, func(f *evidence.Fact) bool {
		return isPodStart(f) && f.Value == 0 && counted[f.End]
	})
	// The kubelet may kill a container again, even after the next one has started.
	killed := map[int64]bool{}
	t.facts = slices.DeleteFunc(t.facts, func(f *evidence.Fact) bool {
		if f.Kind != record.StopAsked || f.Value == 0 {
			return false
		}
		isRepeat := killed[f.Value]
		killed[f.Value] = true
		return isRepeat
	})
	for start, end := 0, 0; start < len(t.facts); start = end {
		second := t.facts[start].End / record.Second
		for end < len(t.facts) && t.facts[end].End/record.Second == second {
			end++
		}
		orderSecond(t.facts[start:end])
	}
}

// rank orders the facts from Kubernetes objects that share a second: first start, exit, restart. Journal lines, which
// have a subject, keep their order.
func rank(f *evidence.Fact) int {
	switch {
	case f.Subject != "":
	case f.Kind == record.Launched && f.Value == 0:
		return 1
	case f.Kind == record.Exited, f.Kind == record.OOMKill:
		return 2
	case f.Kind == record.Launched:
		return 3
	}
	return 0
}

// isPodStart reports whether a fact is a container's start, as its pod or an Event has it.
func isPodStart(f *evidence.Fact) bool { return f.Kind == record.Launched && f.Subject == "" }

func isCoarse(f *evidence.Fact) bool { return f.End%record.Second == 0 }

// orderSecond reorders the facts of one second. An exit with a whole-second timestamp moves after the process's last
// lines. With no exit, the kubelet's start of a container moves after its stop of the previous one.
func orderSecond(facts []*evidence.Fact) {
	precise := slices.IndexFunc(facts, func(f *evidence.Fact) bool { return !isCoarse(f) })
	if precise <= 0 {
		return
	}
	comesFirst := func(kind record.EventKind) bool { return isEnd(kind) && kind != record.Exited }
	moved := slices.Index(facts, firstOf(facts[:precise], record.Exited, record.OOMKill))
	if moved < 0 {
		comesFirst = func(kind record.EventKind) bool { return isRequestToStop(kind) || isLeaseEnd(kind) }
		moved = slices.IndexFunc(facts[:precise], isPodStart)
	}
	for last := len(facts) - 1; last >= precise && moved >= 0; last-- {
		if comesFirst(facts[last].Kind) {
			copy(facts[moved:], slices.Concat(facts[precise:last+1], facts[moved:precise]))
			return
		}
	}
}

func isRequestToStop(kind record.EventKind) bool {
	return kind == record.Shutdown || kind == record.StopAsked || kind == record.NewManifest
}
