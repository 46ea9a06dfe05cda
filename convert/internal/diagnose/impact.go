package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// An impact is the slow requests of a stall. Its lists are in the order in which the requests came, until it is sorted.
type impact struct {
	slow               []slowRequest
	failed             int32
	waiters            []*record.Process
	clients, resources byName[spans.Count]
	leases             byName[spans.Lease]
	// renewals has an entry for each lease in leases, in the same order until those are sorted.
	renewals []renewals
}

type slowRequest struct {
	ref          evidence.Ref
	milliseconds int32
}

func (m *impact) add(w *evidence.Wait) {
	m.slow = append(m.slow, slowRequest{w.Ref, int32(w.Whole.Length() / record.Millisecond)})
	if w.Failed {
		m.failed++
	}
	m.waiters = addNew(m.waiters, w.Waiter)
	countIn(&m.clients, w.Client)
	countIn(&m.resources, w.Resource)
	if w.Lease != "" && w.Op != record.OpList && w.Op != record.OpDelete {
		m.addRenewal(w)
	}
}

func countIn(counts *byName[spans.Count], name string) {
	if name != "" {
		i := counts.index(name)
		counts.values[i] = spans.Count{Name: name, Requests: counts.values[i].Requests + 1}
	}
}

// emptied returns an empty impact that reuses this one's buffers.
func (m *impact) emptied() impact {
	return impact{
		slow: m.slow[:0], waiters: m.waiters[:0], renewals: m.renewals[:0],
		clients: m.clients.emptied(), resources: m.resources.emptied(), leases: m.leases.emptied(),
	}
}

// sort puts the worst of each list first. No request can be added afterwards.
func (m *impact) sort() {
	slices.SortStableFunc(m.slow, func(a, b slowRequest) int { return cmp.Compare(b.milliseconds, a.milliseconds) })
	slices.SortFunc(m.clients.values, greaterCount)
	slices.SortFunc(m.resources.values, greaterCount)
	slices.SortFunc(m.leases.values, worseLease)
}

func greaterCount(a, b spans.Count) int {
	return cmp.Or(b.Requests-a.Requests, strings.Compare(a.Name, b.Name))
}

func worseLease(a, b spans.Lease) int {
	return cmp.Or(cmp.Compare(b.Worst, a.Worst), strings.Compare(a.Name, b.Name))
}

// A byName maps names to values. Most stalls have few names, and searching a list is then quicker than building a map.
type byName[T any] struct {
	values []T
	// names has the names of the first few values. indexes finds the values of all later names.
	names   []string
	indexes map[string]int
}

// index returns the index of a name's value. For a new name it appends a zero value.
func (b *byName[T]) index(name string) int {
	const few = 32
	if i := slices.Index(b.names, name); i >= 0 {
		return i
	}
	if i, found := b.indexes[name]; found {
		return i
	}
	switch {
	case len(b.names) < few:
		b.names = append(b.names, name)
	case b.indexes == nil:
		b.indexes = map[string]int{name: len(b.values)}
	default:
		b.indexes[name] = len(b.values)
	}
	b.values = append(b.values, *new(T))
	return len(b.values) - 1
}

func (b *byName[T]) emptied() byName[T] { return byName[T]{values: b.values[:0], names: b.names[:0]} }

// renewals are what it takes to measure the renewals of one lease.
type renewals struct {
	waiter *record.Process
	// reads are the last few slow reads of the lease. Several are kept, since standbys read it too.
	reads []leaseRead
}

type leaseRead struct {
	interval.Interval
	client string
}

// addRenewal records a slow request as part of a lease's renewal.
func (m *impact) addRenewal(w *evidence.Wait) {
	const keptReads = 16
	i, renewal := m.leases.index(w.Lease), w.Whole
	if i == len(m.renewals) {
		m.leases.values[i] = spans.Lease{Name: w.Lease, Election: !isHeartbeat(w.Lease)}
		m.renewals = append(m.renewals, renewals{waiter: w.Waiter})
	}
	l, r := &m.leases.values[i], &m.renewals[i]
	if w.Op == record.OpRead {
		r.reads = append(r.reads[max(0, len(r.reads)-keptReads):], leaseRead{w.Whole, w.Client})
	} else {
		renewal.Start = r.startOf(w)
	}
	l.Worst, l.Failed = max(l.Worst, time.Duration(renewal.Length())), l.Failed || w.Failed
}

// startOf returns the start of the read that a write follows at once, or else its own.
// Of several reads that end just before the write, the shortest is taken.
func (r *renewals) startOf(write *evidence.Wait) int64 {
	const atOnce = 100 * record.Millisecond
	for _, read := range slices.Backward(r.reads) {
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
