package convert

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Filter keeps or drops whole traces. Its zero value keeps all.
type Filter struct {
	Since, Until time.Time     // keep traces that overlap this window
	MinDuration  time.Duration // keep traces at least this long
	Services     []string      // keep traces with a span of one of these

	// Clients keeps the requests of these clients, each a [TraceInfo.Client] or a user. Objects keeps the traces whose
	// [TraceInfo.Object], or its namespace/name, holds one of these texts.
	//
	// Stalls are still found among all requests, so that neither filter changes a cause. The stalls that touch what is
	// kept stay in [Result.Stalls], but their own traces are dropped.
	Clients, Objects []string
	// Nodes keeps, in the same way, what was logged on one of these nodes, and the stalls that they
	// caused or waited in. A name may be given without its domain.
	Nodes []string
	// KeepStallTraces keeps the traces of the stalls and conditions that stay under Clients, Objects and Nodes. They
	// are whole, so they also name other requests. [Filter.Keeps] and a [Stream] cannot tell which stay, and keep all.
	KeepStallTraces bool

	// Window, if set, gives Since and Until once the first and the last time of the logs are known.
	Window func(first, last time.Time) (since, until time.Time)

	pseudonyms *Pseudonyms // set if the filtered result is redacted, since filters take real names
}

// Keeps reports whether the filter keeps a trace.
func (f *Filter) Keeps(t *spans.Trace) bool {
	hasService := func(service string) bool {
		for span := range t.All() {
			if span.Process.Service == service {
				return true
			}
		}
		return false
	}
	if !f.keeps(t.Root.Start, t.Root.End, hasService) {
		return false
	}
	if f.KeepStallTraces && (t.Root.Kind == spans.KindStall || t.Root.Kind == spans.KindCondition) {
		return true
	}
	return f.KeepsNode(t.Root.Process.Node) && f.keepsSubject(subjectOfSpan(t.Root))
}

// keeps applies the filter's times and services. It takes a trace's figures and not the trace, so that one which will
// be dropped need not be built.
func (f *Filter) keeps(start, end time.Time, hasService func(string) bool) bool {
	if end.Before(f.Since) || !f.Until.IsZero() && start.After(f.Until) || end.Sub(start) < f.MinDuration {
		return false
	}
	return len(f.Services) == 0 || slices.ContainsFunc(f.Services, hasService)
}

func (f *Filter) keepsSubject(s subject) bool {
	s = f.pseudonyms.revealSubject(s)
	byClient := len(f.Clients) == 0 || slices.ContainsFunc(f.Clients, s.isClient)
	return byClient && (len(f.Objects) == 0 || slices.ContainsFunc(f.Objects, s.isObject))
}

// picksSubjects reports whether the filter names clients, objects or nodes. Those apply only after stalls are found.
func (f *Filter) picksSubjects() bool { return len(f.Clients)+len(f.Objects)+len(f.Nodes) > 0 }

// KeepsNode reports whether the filter keeps what was logged on a node.
func (f *Filter) KeepsNode(node string) bool {
	if len(f.Nodes) == 0 {
		return true
	}
	node = strings.ToLower(f.pseudonyms.Reveal(node))
	return slices.ContainsFunc(f.Nodes, func(name string) bool {
		name = strings.ToLower(name) // host names ignore case
		return strings.HasPrefix(node+".", name+".") || strings.HasPrefix(name, node+".") && node != ""
	})
}

// keepsStall reports whether a stall stays though the filter keeps none of its requests:
// one of the filter's clients brought it on, or one of its nodes was at fault.
func (f *Filter) keepsStall(stall *spans.Stall) bool {
	onNode := len(f.Nodes) == 0 || slices.ContainsFunc(stall.Nodes, f.KeepsNode)
	return onNode && f.keepsSubject(subject{client: stall.Culprit})
}

// settleWindow turns a relative time, such as the last hour, into Since and Until, now that the logs' times are known.
func (f *Filter) settleWindow(logs interval.Interval) {
	if f.Window != nil {
		f.Since, f.Until = f.Window(instant(logs.Start), instant(logs.End))
	}
}

// narrowToNodes drops the events, errors, processes and conditions of other nodes. A condition
// stays if one of its stalls does. One that has no one node also stays if the node logged some of its evidence.
func (r *Result) narrowToNodes() {
	if len(r.filter.Nodes) == 0 {
		return
	}
	elsewhere := func(process *spans.Process) bool { return !r.filter.KeepsNode(process.Node) }
	r.Events = slices.DeleteFunc(r.Events, func(e spans.Event) bool { return elsewhere(e.Process) })
	r.Errors = slices.DeleteFunc(r.Errors, func(e spans.ErrorGroup) bool { return elsewhere(e.Process) })
	r.Cluster.Processes = slices.DeleteFunc(r.Cluster.Processes, func(p ClusterProcess) bool {
		return elsewhere(p.Process)
	})

	hasStall, newIndex := map[int]bool{}, map[int]int{spans.NoCondition: spans.NoCondition}
	for _, stall := range r.listed {
		hasStall[int(stall.condition)] = true
	}
	isLoggedThere := func(e spans.Evidence) bool { return !elsewhere(e.Process) }
	var kept []*diagnose.PackedCondition
	isDropped := map[*diagnose.PackedCondition]bool{}
	for i, packed := range r.listedConditions {
		condition := r.unpackCondition(packed)
		isSeen := condition.Node == "" && slices.ContainsFunc(condition.Evidence, isLoggedThere)
		if hasStall[i] || isSeen || r.filter.KeepsNode(condition.Node) {
			newIndex[i] = len(kept)
			kept = append(kept, packed)
		} else {
			isDropped[packed] = true
		}
	}
	r.listedConditions = kept
	r.tracedConditions = slices.DeleteFunc(r.tracedConditions, func(c *diagnose.PackedCondition) bool {
		return isDropped[c]
	})
	for i, stall := range r.listed {
		r.listed[i].condition = int32(newIndex[int(stall.condition)])
	}
}

// keepsEvent reports whether an event happened to one of the filter's clients, or to the holder of one of its leases.
func (f *Filter) keepsEvent(event *spans.Event) bool {
	return f.KeepsNode(event.Node) && f.keepsSubject(subjectOfEvent(event))
}

// keepsAll reports whether the filter sets no limit on time, duration or service.
func (f *Filter) keepsAll() bool {
	return f.Since.IsZero() && f.Until.IsZero() && f.MinDuration == 0 && len(f.Services) == 0
}

// window returns the time between Since and Until.
func (f *Filter) window() interval.Interval {
	window := interval.Interval{Start: 0, End: math.MaxInt64}
	if !f.Since.IsZero() {
		window.Start = nanosOf(f.Since)
	}
	if !f.Until.IsZero() {
		window.End = nanosOf(f.Until) + 1
	}
	return window
}

// nanosOf returns a time in Unix nanoseconds, clamped so that a date in the far past or future does not overflow.
func nanosOf(t time.Time) int64 {
	const farFuture = math.MaxInt64 - int64(logtime.MaxDuration)
	return min(max(int64(t.Sub(time.Unix(0, 0))), 0), farFuture)
}

// A subject is who made a request, and what for.
type subject struct{ client, user, object string }

func subjectOfSpan(root *spans.Span) subject {
	client, _ := root.Attribute(spans.ClientKey)
	user, _ := root.Attribute(semconv.UserNameKey)
	object, hasPath := root.Attribute(semconv.URLPathKey)
	if !hasPath {
		object, _ = root.Attribute("key")
	}
	return subject{client.AsString(), user.AsString(), object.AsString()}
}

// subjectOfService returns the subject by which a program's events are filtered. The scheduler and the controller
// manager hold a lease of their own name, so their events match that object too.
func subjectOfService(service string) subject {
	if service == record.Scheduler.Service() || service == record.ControllerManager.Service() {
		return subject{client: service, object: "kube-system/" + service}
	}
	return subject{client: service}
}

func subjectOfEvent(event *spans.Event) subject {
	s := subjectOfService(event.Service)
	s.object = cmp.Or(s.object, event.Subject)
	return s
}

// Unmatched returns the filter's clients and objects that name nothing in the logs, as a misspelt one does.
func (r *Result) Unmatched() (clients, objects []string) {
	clients, objects = slices.Clone(r.filter.Clients), slices.Clone(r.filter.Objects)
	see := func(s subject) {
		s = r.filter.pseudonyms.revealSubject(s)
		clients, objects = slices.DeleteFunc(clients, s.isClient), slices.DeleteFunc(objects, s.isObject)
	}
	if len(clients)+len(objects) == 0 {
		return nil, nil
	}
	for i := range r.Events {
		see(subjectOfEvent(&r.Events[i]))
	}
	for _, service := range r.Services() {
		see(subjectOfService(service))
	}
	for row := range r.counted.Rows {
		see(subject{client: row.Client})
	}
	for stored := range r.archive.WithKeptRoots {
		if len(clients)+len(objects) == 0 {
			break
		}
		w := r.archive.Open(stored)
		for _, root := range w.KeptRoots {
			see(subjectOf(w.Forest, root))
		}
	}
	return clients, objects
}

func (s subject) isClient(name string) bool {
	return name != "" && (name == s.client || name == s.user)
}

// isObject reports whether the subject's URL or key holds a text. It also matches namespace/name, as reports name a
// lease, though a URL has the resource between the two.
func (s subject) isObject(text string) bool {
	if strings.Contains(s.object, text) {
		return true
	}
	target := apipath.Parse(s.object)
	return target.Namespace != "" && strings.Contains(target.Namespace+"/"+target.Name, text)
}
