// Package analysis computes the [Report] of a bundle: every figure that a summary, a gate, a comparison
// or the page gives. Package report puts it into words.
package analysis

import (
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// The types in this file, and those of spans and convert that they hold, are the JSON summary. Their comments are its
// schema's descriptions. Scripts and stored summaries rely on them: a key may be added, but none renamed or removed.

// A Report is what a bundle shows. Times are UTC on the apiserver's clock. Lengths are wall time,
// in which overlaps count once.
type Report struct {
	Version int `json:"version"`
	// Verdict is the headline in words, which may change between releases.
	Verdict string `json:"verdict"`
	// Release is that of the retrospan that wrote the report.
	Release string `json:"release,omitempty"`
	// Cause is what hurt most. It is null if no stall or harmful condition was found.
	Cause spans.Cause `json:"cause"`
	Basis Basis       `json:"basis"`
	// Stalled is the time in which a stall was under way.
	Stalled     time.Duration       `json:"stalled_seconds"`
	StalledTime []interval.Interval `json:"-"`
	// RenewDeadline is assumed for a lease whose own deadline the logs do not show.
	RenewDeadline time.Duration `json:"renew_deadline_seconds"`
	// WorstLease is the leader's lease whose renewal timed out, or else came nearest to its deadline.
	WorstLease *Lease             `json:"worst_lease" jsonschema:"nullable"`
	Cluster    Cluster            `json:"cluster"`
	Causes     []CauseTotal       `json:"causes"`     // Most stalled time first.
	Conditions []Condition        `json:"conditions"` // In order of time.
	Stalls     Stalls             `json:"stalls"`     // Longest first.
	Events     []spans.Event      `json:"events"`     // In order of time.
	Errors     []spans.ErrorGroup `json:"errors"`     // Worst first.
	Advice     []spans.Advice     `json:"advice"`     // Most useful first.
	// In a report, the totals' Start and End also bound the stalls, conditions and events.
	spans.Totals
	Slowest *Request `json:"slowest_request" jsonschema:"nullable"`
	// Tags are those of --tag and of the CI job.
	Tags  map[string]string `json:"tags"`
	Input Input             `json:"input"`

	// Traces loads the details that the report leaves out. It is nil for a saved summary.
	Traces Traces `json:"-"`

	// lacks marks the lists that the release which saved the summary did not write.
	lacks map[string]bool
	// worstCoreLease is as WorstLease, among the scheduler's and the controller manager's.
	worstCoreLease *Lease
	// mostFailed is the index of the stall with the most failed requests.
	mostFailed int
	// lostLeaders has the leases that were lost, by the index of their stall.
	lostLeaders map[int][]spans.Event
}

// A Basis holds the facts behind the verdict.
type Basis struct {
	Outcome Outcome `json:"outcome"`
	// These index the entries of the report that the verdict rests on.
	Condition int `json:"condition" jsonschema:"nullable"`
	Stall     int `json:"stall" jsonschema:"nullable"`
	Event     int `json:"event" jsonschema:"nullable"`
	Error     int `json:"error" jsonschema:"nullable"`
	// Node is where the cause was, if that is the same one node every time.
	Node string `json:"node"`
	// Likely is true unless cited lines show the cause for most of its time.
	Likely bool `json:"likely"`
	// Failures counts the requests, calls and starts that failed because of the cause.
	Failures int `json:"failures"`
}

// A Citation is a line of the input.
type Citation struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Text is the start of its record, without secrets. Only show gives it.
	Text string `json:"text,omitempty"`
}

// A Link names a trace as export sends it. Only the ten longest stalls have one, and the URL needs --ui.
type Link struct {
	TraceID string `json:"trace_id,omitempty"`
	URL     string `json:"url,omitempty"`
}

// A Cluster is what the bundle shows of the cluster. What is not known is null.
type Cluster struct {
	Distribution Optional         `json:"distribution"`
	Processes    []ClusterProcess `json:"processes"`
}

// A ClusterProcess is one program of the control plane on one node, over all its restarts.
type ClusterProcess struct {
	convert.ClusterProcess
	Node    Optional `json:"node"`
	Version Optional `json:"version"`
}

// A CauseTotal adds up the stalls of one cause.
type CauseTotal struct {
	Cause    spans.Cause   `json:"cause"`
	Stalled  time.Duration `json:"seconds"`
	Stalls   int           `json:"stalls"`
	Requests int           `json:"requests"`
	Longest  int           `json:"longest_stall"` // An index into stalls.
	// Planned counts the stalls that came of work that an operator began, and Periods is the union of all.
	Planned int                 `json:"-"`
	Periods []interval.Interval `json:"-"`
}

// A Condition is a fault, or planned work, that lasted for some time in one place. Conditions may overlap.
type Condition struct {
	ID string `json:"id"` // As show --id takes it.
	spans.Condition
	Length time.Duration `json:"seconds"`
	Citation
	Culprit  Optional   `json:"culprit"`  // The client whose load it was.
	Stalls   int        `json:"stalls"`   // How many stalls it made.
	Evidence []Evidence `json:"evidence"` // Strongest first.

	// reload is set if its details were left out. See [Condition.Whole].
	reload func() spans.Condition
}

// A Stall is a stretch of time in which one cause held up requests. Stalls may overlap.
type Stall struct {
	ID string `json:"id"` // As show --id takes it.
	// Number is how people name the stall. The longest is 1, also where --client or --object drops it.
	Number int `json:"number"`
	spans.Stall
	Length       time.Duration `json:"seconds"`
	NodesAtFault []string      `json:"at_fault"`
	Culprit      Optional      `json:"culprit"`  // The client whose load made the stall.
	Evidence     []Evidence    `json:"evidence"` // Strongest first.
	// LostLeaders counts the times that a controller lost its lease because of the stall.
	LostLeaders int `json:"lost_leaders"`
	// Leases has those of the scheduler and the controller manager first, then other leaders', then heartbeats.
	Leases []Lease `json:"leases"`
	Link
	// These are as in convert.Stall.
	Trace       convert.Ref   `json:"-"`
	Slow, Cited []convert.Ref `json:"-"`
}

// Evidence is a record or a line that shows a cause.
type Evidence struct {
	spans.Evidence
	Length time.Duration `json:"seconds"` // It is 0 for a single line.
}

// A Lease is the slowest renewal of one Lease object in a stall. It gives its deadline if that is not the assumed one.
type Lease struct {
	spans.Lease
	// Share is the length over the deadline.
	Share *Share `json:"deadline_share" jsonschema:"nullable"`
	// TimedOut is true if the leader gave up on a try. The length is then only that of its timeout.
	TimedOut bool `json:"timed_out"`
}

// A Request is one slow request.
type Request struct {
	convert.TraceInfo
	Length time.Duration `json:"seconds"`
	Link
	Spans []Span `json:"spans,omitempty"` // Parents first. A list leaves them out.
}

// Input says what became of the input.
type Input struct {
	convert.Account
	Scope
}

// A Scope says what the filters left of the input, so that a gate knows what it cannot judge.
type Scope struct {
	// Services are those whose logs were read, and that --service keeps.
	Services []string `json:"services"`
	// Unmatched says which filter matched nothing.
	Unmatched   string        `json:"unmatched,omitempty"`
	MinDuration time.Duration `json:"min_duration_seconds,omitzero"`
}
