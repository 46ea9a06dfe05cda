package evidence

import (
	"cmp"
	"strings"
	"sync"

	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// Extract reduces roots and events to a batch of waits, work and facts. Roots get consecutive Refs, starting at first.
// The function keep, which may be nil, is the user's filter. Several calls may run at once on one forest.
func Extract(forest *join.Forest, roots, events []*record.Record, first Ref, keep func(*record.Record) bool) Batch {
	x := extractors.Get().(*extractor)
	defer x.release()
	x.Forest, x.Batch = forest, Batch{Waits: make([]*Wait, 0, len(roots)), Work: make([]*Work, 0, len(roots))}
	for i, root := range roots {
		x.ref = first + Ref(i)
		x.addRoot(root, keep != nil && !keep(root))
	}
	for _, event := range events {
		fact := NewFact(forest.Table, event)
		fact.Relayed = event.Event == record.RequestTimeout && !forest.WaitsForControlPlane(event)
		x.Facts = append(x.Facts, &fact)
	}
	Sort(x.Waits)
	Sort(x.Work)
	Sort(x.Facts)
	return x.Batch
}

// An extractor fills one batch at a time.
type extractor struct {
	charger
	Batch
	cloner record.Cloner
	waits  slab[Wait]
	work   slab[Work]

	// ref identifies the root that is being read, and shown is the record that the root's wait cites. request is the
	// work of the root's outermost block, or nil.
	ref     Ref
	shown   *record.Record
	request *Work
}

var extractors = sync.Pool{New: func() any { return new(extractor) }}

func (x *extractor) release() {
	x.charger, x.Batch, x.shown = charger{}, Batch{}, nil
	extractors.Put(x)
}

// A slab allocates values a few dozen at a time. With more, one value that is kept for long would hold much memory.
type slab[T any] []T

func (s *slab[T]) next() *T {
	if len(*s) == 0 {
		*s = make([]T, 48)
	}
	value := &(*s)[0]
	*s = (*s)[1:]
	return value
}

// clone copies a string, since waits are held for minutes and must not keep their window's text in memory.
func (x *extractor) clone(text string) string {
	x.cloner.Detach(&text)
	return text
}

func (x *extractor) cite(r *record.Record) Citation {
	return Citation{
		Source: x.Source(r), Line: r.Line, Ref: x.ref, Interval: x.Aligned(r),
		Title: x.clone(x.Title(r)), Excerpt: strings.Clone(x.Note(r, record.NoteExcerpt)),
	}
}

func (x *extractor) addRoot(root *record.Record, hidden bool) {
	if root.Kind == record.Background {
		fact := NewFact(x.Table, root)
		fact.Ref = x.ref
		x.Facts = append(x.Facts, &fact)
		return
	}
	wait := x.addWait(root)
	wait.Hidden = hidden
	switch {
	case root.Role == record.NodeWork:
		x.Facts = append(x.Facts, inferred(SlowNodeWork, wait.Citation, wait.Whole))
	case wait.Family == spans.CauseUnreachable:
		fact := inferred(ListFailed, wait.Citation, wait.Whole)
		fact.Reason = cmp.Or(x.Reason(root), record.NoContact)
		x.Facts = append(x.Facts, fact)
	case wait.Request || root.Kind.IsCall():
		x.request = nil
		size := x.addWork(root)
		if x.request != nil {
			x.request.OnDatastore = wait.Family == spans.CauseEtcd
		}
		if wait.Request {
			x.describeRequest(root, wait, size)
		}
	}
}

// addWait adds what a root record waited for. Its time is split by layer only if a client waited for it.
func (x *extractor) addWait(root *record.Record) *Wait {
	w := x.waits.next()
	x.Waits = append(x.Waits, w)
	w.Waiter, w.Op, w.Request, w.Failed = x.Process(root), root.Op, x.IsRequest(root), x.Failure(root) != ""
	w.Whole = w.Waiter.Aligned(root.Interval)
	w.During, w.Family, w.Confidence = w.Whole, spans.CauseUnknown, spans.Unknown
	shown := root
	switch {
	case root.Kind.IsCall():
		w.Family, w.Confidence = spans.CauseEtcd, spans.Likely
	case w.Request:
		shown = x.chargeLayers(root, w)
	case root.IsRequest() && x.Target(root).Streams():
		w.Family, w.Confidence = spans.CauseClient, spans.Likely
	case x.Reason(root).NeverServed():
		w.Family, w.Confidence = spans.CauseUnreachable, spans.Observed
	case x.ranOutOfDialTime(root):
		w.Family, w.Confidence = spans.CauseUnreachable, spans.Likely
	}
	w.Citation, x.shown = x.cite(shown), shown
	switch {
	case shown.Kind == record.SQL:
		w.Family, w.Confidence = spans.CauseDatastore, spans.Observed
	case shown.Kind.IsCall():
		w.Member, w.Role, w.StepLength = w.Process(), shown.Role, 0
	}
	if float64(w.StepLength) < LeastCover*float64(w.Length()) {
		w.Step, w.StepLength = "", 0
	}
	w.Step, w.Subject = x.clone(w.Step), x.clone(w.Subject)
	return w
}

// ranOutOfDialTime reports whether a client's list has no step, and lasted just as long as client-go's dial timeout.
// That is a failure to connect, for which older releases of client-go print no error.
func (x *extractor) ranOutOfDialTime(list *record.Record) bool {
	over := list.Duration() - dialTimeout
	return over >= 0 && over < Pause && len(x.Items(list)) == 0 && x.Text(list.Name) == "Reflector ListAndWatch"
}

func (x *extractor) describeRequest(root *record.Record, w *Wait, size Size) {
	target := x.Target(root)
	w.Client, w.Resource, w.Size = x.clone(x.Client(root)), x.clone(target.Resource), size
	if w.Subject = cmp.Or(w.Subject, w.Resource); w.Subject == "" {
		w.Subject = x.resourceOf(root)
	}
	if target.Resource == "leases" && target.Name != "" && target.Namespace != "" {
		// Stalls keep the lease's name, so it is copied once here for all of them to share.
		w.Lease = x.clone(target.Namespace + "/" + target.Name)
	}
	w.OfCollection = root.Op == record.OpDelete && target.Resource != "" && target.Name == ""
	if root.Op == record.OpList {
		x.measureList(root, w)
	}
	if root.Kind == record.Audit && w.Family == spans.CauseUnknown && !w.Failed {
		w.Unstated = x.Field(root, record.LatencyTotal) != "" && !x.handlerWasSlow(root)
	}
}

// resourceOf returns the resource that a request names, or the first two parts of a key that is not Kubernetes'.
func (x *extractor) resourceOf(r *record.Record) string {
	resource := x.Target(r).Resource
	if resource != "" || !r.Kind.IsCall() {
		return x.clone(resource)
	}
	parts := strings.SplitAfterN(x.Key(r), "/", 4)
	return x.clone(strings.Join(parts[:max(len(parts)-1, 1)], ""))
}

func (x *extractor) handlerWasSlow(event *record.Record) bool {
	for child := range x.Children(event) {
		if 2*child.Duration() > event.Duration() {
			return true
		}
	}
	return false
}

// measureList notes what an apiserver says of a list's size. From Kubernetes 1.37 etcd logs no streamed list.
func (x *extractor) measureList(list *record.Record, wait *Wait) {
	fromCache, count := false, 0
	see := func(fields record.Fields) {
		limit, counted := fields.Int(record.FieldLimit), fields.Int(record.FieldCount)
		isFew := fields.Get(record.FieldCount) != "" && counted < largeCount
		wait.Small = wait.Small || isFew || limit > 0 && limit <= largeCount
		count = max(count, counted)
	}
	x.Walk(list, func(r *record.Record) {
		see(x.Fields(r.Fields))
		for _, item := range x.Items(r) {
			see(x.Fields(item.Fields))
			fromCache = fromCache || item.Role.IsCacher()
		}
	})
	// A list that the watch cache served asked etcd only for its revision.
	if !fromCache {
		wait.Keys = max(wait.Keys, count)
	}
	wait.Small = wait.Small || fromCache || wait.Member != nil && wait.Resource != ""
}
