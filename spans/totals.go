package spans

import "time"

// Totals add up the traces that were rebuilt from a bundle's records. Times are on the apiserver's clock.
type Totals struct {
	// Start and End bound the traces. They are zero if there are none.
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Requests counts the slow requests, and Failed those of them that failed.
	Requests int `json:"requests"`
	Failed   int `json:"failed_requests"`
	// Slow is the time in which at least one slow request was running.
	Slow time.Duration `json:"slow_seconds"`
	// Background is etcd's own work by name, longest first.
	Background []WorkTotal `json:"background"`
	// Webhooks, Clients and Steps are each in order of time spent, most first.
	Webhooks []WebhookTotal `json:"webhooks"`
	Clients  []ClientLoad   `json:"clients"`
	Steps    []StepTime     `json:"steps"`
}

// A WorkTotal is how often etcd did one kind of background work, such as a compaction.
type WorkTotal struct {
	Name    string        `json:"name"`
	Count   int           `json:"count"`
	Longest time.Duration `json:"longest_seconds"`
}

// A WebhookTotal adds up the slow requests in which one admission webhook's call failed, or else took longest.
type WebhookTotal struct {
	Name    string        `json:"name"`
	Calls   int           `json:"slow_calls"`
	Failed  int           `json:"failed_calls"`
	Time    time.Duration `json:"seconds"`
	Longest time.Duration `json:"longest_seconds"`
}

// A ClientLoad is what one client asked of one resource with one verb.
type ClientLoad struct {
	// Name is the user agent's program, the user, or else the address.
	Name string `json:"name"`
	// Verb is Kubernetes' word, such as "list". Resource is empty for a path outside the API's resources.
	Verb     string `json:"verb"`
	Resource string `json:"resource"`
	Requests int    `json:"requests"`
	Failed   int    `json:"failed"`
	// Time is the sum of the requests' lengths. A watch or a stream adds none.
	Time time.Duration `json:"seconds"`
	// Bytes is what etcd returned to the slow requests, where its log shows that.
	Bytes int64 `json:"bytes"`
	// Complete is set when fast requests were counted too. The other rows hold slow requests only, and have no Rates.
	Complete bool `json:"complete"`
	*Rates
}

// Rates are the figures that take all of a client's requests, fast ones too.
type Rates struct {
	// Rate is requests a second, over the time that their log covers.
	Rate float64 `json:"requests_per_second,omitempty"`
	// Median and P99 are right to about 3%.
	Median time.Duration `json:"median_seconds,omitempty"`
	P99    time.Duration `json:"p99_seconds,omitempty"`
}

// A StepTime is how long slow requests spent in one innermost step.
type StepTime struct {
	Service string `json:"service"`
	Name    string `json:"name"`
	Count   int    `json:"count"`
	// Wall is the time in which at least one request was in the step.
	Wall    time.Duration `json:"wall_seconds"`
	Longest time.Duration `json:"longest_seconds"`
}
