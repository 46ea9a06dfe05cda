package convert

import (
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/totals"
	"github.com/retrospan/retrospan/convert/internal/tree"
	"github.com/retrospan/retrospan/convert/internal/windows"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A TraceInfo describes a trace without the cost of building it.
type TraceInfo struct {
	Ref  Ref        `json:"-"`
	Name string     `json:"name"` // of the root span
	Kind spans.Kind `json:"-"`    // of the root span
	*spans.Process
	Start time.Time `json:"start"` // on the apiserver's clock, like stalls and events
	End   time.Time `json:"end"`
	// Request is false for work that no client waited for by itself: read loops,
	// fsyncs, elections, streams, a node's own work, stalls and events.
	Request bool        `json:"-"`
	Cause   spans.Cause `json:"cause"`
	// Stall is the index in [Result.Stalls] of the stall that a request is part of, or [spans.NoStall].
	Stall  int    `json:"stall" jsonschema:"nullable"`
	Failed bool   `json:"failed"`
	Client string `json:"client"` // the user agent's program, the user, or the address
	Object string `json:"object"` // the URL's path or the etcd key
	// Resource, Namespace and ObjectName are what a request's Object names, as far as it does.
	Resource, Namespace, ObjectName string `json:"-"`
	// Verb is the request's verb, as in [spans.ClientLoad]. It is empty if the client is unknown, or an apiserver
	// calling etcd.
	Verb string `json:"-"`
	// Webhook names the admission webhook whose call failed, or else took longest. It is empty if none was logged.
	Webhook string `json:"webhook,omitempty"`
}

// Extent counts the traces of [Result.Traces], and returns the time that their roots cover.
func (r *Result) Extent() (count int, start, end time.Time) {
	all := interval.None
	for stored := range r.archive.All {
		count += stored.KeptCount
		all = interval.Hull(all, stored.KeptTime)
	}
	for info := range r.Findings() {
		count++
		all = interval.Hull(all, interval.Interval{Start: info.Start.UnixNano(), End: info.End.UnixNano()})
	}
	if count == 0 {
		return 0, time.Time{}, time.Time{}
	}
	return count, instant(all.Start), instant(all.End)
}

// TraceInfos describes each trace of [Result.Traces] that was logged, in the same order.
func (r *Result) TraceInfos() iter.Seq[TraceInfo] {
	return func(yield func(TraceInfo) bool) {
		for infos := range windows.Each(r.archive, r.archive.WithKeptRoots, r.infosIn) {
			for i := range infos {
				if !yield(infos[i]) {
					return
				}
			}
		}
	}
}

// Findings describes the traces that were concluded and not logged: the stalls, lost leaders, restarts and conditions.
func (r *Result) Findings() iter.Seq[TraceInfo] {
	return func(yield func(TraceInfo) bool) {
		r.diagnosisRefs(func(ref Ref) bool { return yield(r.TraceInfo(ref)) })
	}
}

func (r *Result) infosIn(w *windows.Window) []TraceInfo {
	var cloner record.Cloner
	infos := make([]TraceInfo, 0, w.Stored.KeptCount)
	for ref := range w.KeptRoots {
		infos = append(infos, r.infoOfRoot(w, ref, &cloner))
	}
	return infos
}

// TraceInfo describes one trace. Of a large bundle, it is quickest to ask in order of Ref.
func (r *Result) TraceInfo(ref Ref) TraceInfo {
	switch {
	case ref >= r.firstCondition():
		condition := r.tracedConditions[ref-r.firstCondition()]
		return TraceInfo{Ref: ref, Name: string(condition.Cause), Kind: spans.KindCondition, Stall: spans.NoStall,
			Process: tree.ConditionProcess, Start: condition.Start(), End: condition.End(), Cause: condition.Cause}
	case ref >= r.firstOutage():
		event := r.outages[ref-r.firstOutage()]
		return TraceInfo{Ref: ref, Name: tree.EventName(event), Kind: spans.KindEvent, Process: event.Process,
			Start: event.Time, End: event.End, Stall: spans.NoStall}
	case ref >= r.firstStall():
		stall := r.packedStall(ref)
		return TraceInfo{Ref: ref, Name: string(stall.Cause), Kind: spans.KindStall, Process: tree.StallProcess,
			Start: stall.Start(), End: stall.End(), Cause: stall.Cause, Stall: spans.NoStall}
	default:
		return r.infoOfRoot(r.archive.WindowAt(evidence.Ref(ref)), evidence.Ref(ref), new(record.Cloner))
	}
}

func (r *Result) infoOfRoot(w *windows.Window, ref evidence.Ref, cloner *record.Cloner) TraceInfo {
	root, finding := w.RootAt(ref), &w.Findings[ref-w.Stored.First]
	info := TraceInfo{
		Ref: Ref(ref), Name: w.Title(root), Kind: tree.KindOf(root), Process: &w.Process(root).Process,
		Request: w.IsRequest(root), Cause: finding.Cause(), Stall: r.stallIndex(finding.Stall),
		Failed: w.Failure(root) != "", Object: w.Object(root),
	}
	info.Start, info.End = w.Aligned(root).Times()
	if info.Request {
		target := w.Target(root)
		info.Client, info.Webhook = w.Client(root), w.WorstWebhookCall(root).Name
		info.Resource, info.Namespace, info.ObjectName = target.Resource, target.Namespace, target.Name
		if totals.HasRow(root, info.Client) {
			info.Verb = w.Verb(root)
		}
	}
	cloner.Detach(&info.Name, &info.Client, &info.Object, &info.Verb, &info.Webhook,
		&info.Resource, &info.Namespace, &info.ObjectName)
	return info
}

// Search goes once through the traces of [Result.TraceInfos]. It returns those that hold a record with this audit id or
// this N of Trace[N], and those whose [spans.IDPrefix] is the given one.
func (r *Result) Search(name string, prefix [spans.IDPrefixBytes]byte) (named, prefixed []Ref) {
	number, err := strconv.ParseInt(name, 10, 64)
	isNumber := err == nil && number != record.NoNumber
	type matches struct{ named, prefixed []Ref }
	searchIn := func(w *windows.Window) (found matches) {
		for ref, root := range w.KeptRoots {
			isNamed := false
			w.Walk(root, func(member *record.Record) {
				printsNumber := member.Kind == record.Block || member.Kind == record.Trace
				isNamed = isNamed || isNumber && printsNumber && member.Number == number
				if !isNamed && name != "" && member.Kind.IsKubernetes() {
					isNamed = strings.EqualFold(w.Note(member, record.NoteAuditID), name)
				}
			})
			if isNamed {
				found.named = append(found.named, Ref(ref))
			}
			if spans.IDPrefix(time.Unix(0, root.Start)) == prefix {
				found.prefixed = append(found.prefixed, Ref(ref))
			}
		}
		return found
	}
	for found := range windows.Each(r.archive, r.archive.WithKeptRoots, searchIn) {
		named, prefixed = append(named, found.named...), append(prefixed, found.prefixed...)
	}
	return named, prefixed
}
