package analysis

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// A Selection picks slow requests. Each field that is set narrows it.
type Selection struct {
	// Stall is nil for requests in any stall or none.
	Stall *int
	// Cause may be a family, which stands for all its causes.
	Cause  spans.Cause
	Failed bool
	// Limit is how many to return. Zero means all.
	Limit int
}

func (s *Selection) picks(info *convert.TraceInfo) bool {
	inStall := s.Stall == nil || info.Stall == *s.Stall
	ofCause := s.Cause == "" || includes(s.Cause, info.Cause)
	return info.Request && inStall && ofCause && (info.Failed || !s.Failed)
}

// A List is the slow requests that a selection picks. It is the JSON of "list".
type List struct {
	Requests []Request `json:"requests"` // Slowest first.
	// Matching counts them before --limit.
	Matching int `json:"matching"`
	// Events and Errors say what did fail in a stall that has no logged request.
	Events []spans.Event      `json:"events,omitempty"`
	Errors []spans.ErrorGroup `json:"errors,omitempty"`
}

// Select returns the slowest requests that a selection picks. It holds at most twice the limit in memory.
func (r *Report) Select(selection Selection) *List {
	if index := selection.Stall; index != nil && r.Stalls.At(*index).Requests == 0 {
		d := r.DetailOfStall(*index)
		return &List{Events: d.Events, Errors: d.Errors}
	}
	slowest, matching := []Request{}, 0
	trim := func() {
		slices.SortStableFunc(slowest, func(a, b Request) int { return cmp.Compare(b.Length, a.Length) })
		slowest = First(slowest, cmp.Or(selection.Limit, len(slowest)))
	}
	for info := range r.Traces.TraceInfos() {
		if !selection.picks(&info) {
			continue
		}
		matching++
		slowest = append(slowest, NewRequest(info))
		if len(slowest) == 2*selection.Limit {
			trim()
		}
	}
	trim()
	return &List{Requests: slowest, Matching: matching}
}

// ShortID is enough hex digits of a trace id to tell a million traces apart, nearly always.
const ShortID = 10

// traceNumber matches how Kubernetes and etcd name a record.
var traceNumber = regexp.MustCompile(`^trace\[(\d+)\]:?$`)

// Find returns the traces that an id names: those with that audit id or Trace[N] number or, if there is
// none, those whose trace id starts with it. exportedID gives the id under which a trace is exported.
func (r *Report) Find(id string, exportedID func(*spans.Trace) string) []convert.Ref {
	id = strings.ToLower(id)
	number := id
	if bracketed := traceNumber.FindStringSubmatch(id); bracketed != nil {
		number = bracketed[1]
	}
	// An id starts with a hash of the time that was logged, so only a few traces need to be built.
	var prefix [spans.IDPrefixBytes]byte
	decoded, _ := hex.DecodeString(id) // an id that is not hexadecimal gives only its leading digits
	copy(prefix[:], decoded)
	named, candidates := r.Traces.Search(number, prefix)
	if len(named) > 0 || len(decoded) < len(prefix) {
		return named
	}
	for info := range r.Traces.Findings() {
		if spans.IDPrefix(info.Start) == prefix {
			candidates = append(candidates, info.Ref)
		}
	}
	// A stall can be shown even if a filter keeps its trace from being exported.
	for i := range r.Stalls.Len {
		if stall := r.Traces.BriefStallAt(i); spans.IDPrefix(stall.Start) == prefix {
			candidates = appendNew(candidates, stall.Trace)
		}
	}
	return slices.DeleteFunc(candidates, func(ref convert.Ref) bool {
		trace := r.Traces.Trace(ref)
		return !strings.HasPrefix(trace.ID.String(), id) && !strings.HasPrefix(exportedID(trace), id)
	})
}
