package diagnose

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// An impact is the slow requests of a stall. Its lists are in the order in which the requests came, and are sorted only
// if someone asks for the stall.
type impact struct {
	slow               []slowRequest
	waiters            []*record.Process
	clients, resources byName[int]
	leases             byName[lease]
}

type slowRequest struct {
	ref          evidence.Ref
	milliseconds int32
}

func (m *impact) add(w *evidence.Wait) {
	m.slow = append(m.slow, slowRequest{w.Ref, int32(w.Whole.Length() / record.Millisecond)})
	m.waiters = addNew(m.waiters, w.Waiter)
	*m.clients.at(w.Client)++
	*m.resources.at(w.Resource)++
	if w.Lease != "" && w.Op != record.OpList && w.Op != record.OpDelete {
		m.leases.at(w.Lease).add(w)
	}
}

// emptied returns an empty impact that has this one's memory.
func (m *impact) emptied() impact {
	return impact{m.slow[:0], m.waiters[:0], m.clients.emptied(), m.resources.emptied(), m.leases.emptied()}
}

// describe gives a stall its requests, clients, resources and leases, the worst of each first.
func (m *impact) describe(stall *Stall) {
	// Each key sorts by length, and equal lengths by their index.
	keys := make([]int64, len(m.slow))
	for i, request := range m.slow {
		keys[i] = -int64(request.milliseconds)<<32 | int64(i)
	}
	slices.Sort(keys)
	stall.Slow = make([]evidence.Ref, len(keys))
	for i, key := range keys {
		stall.Slow[i] = m.slow[key&math.MaxInt32].ref
	}
	stall.Waited, stall.Clients, stall.Resources = nodesOf(m.waiters), counts(m.clients), counts(m.resources)
	stall.Leases = m.worstLeases(func(*lease) bool { return true })
}

func (m *impact) worstLeases(keep func(*lease) bool) (list []spans.Lease) {
	for i := range m.leases.entries {
		if l := &m.leases.entries[i].value; keep(l) {
			list = append(list, l.Lease)
		}
	}
	slices.SortFunc(list, func(a, b spans.Lease) int {
		return cmp.Or(cmp.Compare(b.Worst, a.Worst), strings.Compare(a.Name, b.Name))
	})
	return list
}

// counts returns the counts that have a name, most first.
func counts(of byName[int]) []spans.Count {
	list := make([]spans.Count, 0, len(of.entries))
	for _, entry := range of.entries {
		if entry.name != "" {
			list = append(list, spans.Count{Name: entry.name, Requests: entry.value})
		}
	}
	slices.SortFunc(list, func(a, b spans.Count) int {
		return cmp.Or(b.Requests-a.Requests, strings.Compare(a.Name, b.Name))
	})
	return list
}

// A byName has a value for each name. Most stalls have few names, and a list finds those sooner than a map is built.
type byName[T any] struct {
	entries []entry[T]
	// indexes has the entries after the first few.
	indexes map[string]int
}

type entry[T any] struct {
	name  string
	value T
}

// at returns a name's value, which starts as zero. The pointer is valid until the next call.
func (b *byName[T]) at(name string) *T {
	const few = 32
	for i := range b.entries[:min(len(b.entries), few)] {
		if b.entries[i].name == name {
			return &b.entries[i].value
		}
	}
	if i, found := b.indexes[name]; found {
		return &b.entries[i].value
	}
	if len(b.entries) == few {
		b.indexes = map[string]int{}
	}
	if b.indexes != nil {
		b.indexes[name] = len(b.entries)
	}
	b.entries = append(b.entries, entry[T]{name: name})
	return &b.entries[len(b.entries)-1].value
}

func (b *byName[T]) emptied() byName[T] { return byName[T]{entries: b.entries[:0]} }

// A lease is the slow renewals of one lease in a stall.
type lease struct {
	spans.Lease
	waiter *record.Process
	// reads are the last few slow reads of the lease. Several are kept, since standbys read it too.
	reads []leaseRead
}

type leaseRead struct {
	interval.Interval
	client string
}

// add records a slow request as part of a renewal.
func (l *lease) add(w *evidence.Wait) {
	const keptReads = 16
	if l.waiter == nil {
		l.Name, l.Election, l.waiter = w.Lease, !isHeartbeat(w.Lease), w.Waiter
	}
	renewal := w.Whole
	if w.Op == record.OpRead {
		l.reads = append(l.reads[max(0, len(l.reads)-keptReads):], leaseRead{w.Whole, w.Client})
	} else {
		renewal.Start = l.renewalStart(w)
	}
	l.Worst, l.Failed = max(l.Worst, time.Duration(renewal.Length())), l.Failed || w.Failed
}

// renewalStart returns the start of the read that a write follows at once, or else its own.
// Of several reads that end just before the write, the shortest is taken.
func (l *lease) renewalStart(write *evidence.Wait) int64 {
	const atOnce = 100 * record.Millisecond
	for _, read := range slices.Backward(l.reads) {
		gap := write.Whole.Start - read.End
		if gap > -2*record.Millisecond && gap < atOnce && read.client == write.Client {
			return read.Start
		}
	}
	return write.Whole.Start
}

// isHeartbeat reports whether a lease only shows that its holder is alive: a node's, or an apiserver's, whose name ends
// in a hash or a UUID. A name such as kube-apiserver-operator-lock is a leader's.
func isHeartbeat(lease string) bool {
	const shortestID = 26
	namespace, name, _ := strings.Cut(lease, "/")
	id, named := strings.CutPrefix(strings.TrimPrefix(name, "kube-"), "apiserver-")
	return namespace == "kube-node-lease" || namespace == "kube-system" && named && len(id) >= shortestID
}
