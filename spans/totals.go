package spans

import "time"

// Totals add up the traces that were rebuilt from a bundle's records. Times are on the apiserver's clock.
type Totals struct {
	// Start and End bound the traces. They are zero if there are none.
	Start, End time.Time
	// Requests counts the slow requests, and Failed those of them that failed.
	Requests, Failed int
	// Slow is the time in which at least one slow request was running.
	Slow time.Duration
	// Background is etcd's own work by name, longest first.
	Background []WorkTotal
	// Webhooks, Clients and Steps are each in order of time spent, most first.
	Webhooks []WebhookTotal
	Clients  []ClientLoad
	Steps    []StepTime
}

// A WorkTotal is how often etcd did one kind of background work, such as a compaction.
type WorkTotal struct {
	Name    string
	Count   int
	Longest time.Duration
}

// A WebhookTotal adds up the slow requests in which one admission webhook's call failed, or else took longest.
type WebhookTotal struct {
	Name          string
	Calls, Failed int
	Time, Longest time.Duration
}

// A ClientLoad is what one client asked of one resource with one verb.
type ClientLoad struct {
	// Name is the user agent's program, the user, or else the address.
	Name string
	// Verb is Kubernetes' word, such as "list". Resource is empty for a path outside the API's resources.
	Verb, Resource   string
	Requests, Failed int
	// Time is the sum of the requests' lengths. A watch or a stream adds none.
	Time time.Duration
	// Bytes is what etcd returned to the slow requests, where its log shows that.
	Bytes int64
	// Complete is set when fast requests were counted too. The other rows hold slow requests only,
	// and have none of the figures below.
	Complete bool
	// Rate is requests a second, over the time that their log covers.
	Rate float64
	// Median and P99 are right to about 3%.
	Median, P99 time.Duration
}

// A StepTime is how long slow requests spent in one innermost step.
type StepTime struct {
	Service, Name string
	Count         int
	// Wall is the time in which at least one request was in the step.
	Wall    time.Duration
	Longest time.Duration
}
