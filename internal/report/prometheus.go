package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/spans"
)

// A gauge is a family of samples in Prometheus's text format. No label holds text from a log.
type gauge struct {
	name, help string
	samples    []sample
}

type sample struct {
	labels []string
	value  float64
}

func one[T int | float64](value T) []sample { return []sample{{value: float64(value)}} }

// by makes a gauge with a sample for every cause or every kind of event, so that a healthy run gives zeros.
func by[Name ~string, T int | float64](key string, names []Name, value func(Name) T) []sample {
	return analysis.Each(names, func(name Name) sample {
		return sample{[]string{label(key, string(name))}, float64(value(name))}
	})
}

// WritePrometheus writes the run's figures in Prometheus's text format. They have no timestamps, since
// a Pushgateway and a textfile collector refuse those. docs/ci.md promises the names.
func (s *Summary) WritePrometheus(w io.Writer) error {
	gauges := []gauge{
		{"input_logs", "Logs that were read.", one(len(s.Input.LogFiles()))},
		{"input_unreadable", "Inputs that could not be read to their end.", one(len(s.Input.Unreadable()))},
		{"input_damaged_records", "Records that were cut or malformed.", one(s.Input.Damaged)},
	}
	if s.Input.Recognised() { // or else zeros would pass for a healthy run
		gauges = append(gauges, s.gauges()...)
	}
	var out strings.Builder
	tags := tagLabels(s.Tags)
	for _, g := range gauges {
		fmt.Fprintf(&out, "# HELP retrospan_%s %s\n# TYPE retrospan_%[1]s gauge\n", g.name, g.help)
		for _, sample := range g.samples {
			name := strings.TrimSuffix(g.name+"{"+strings.Join(append(sample.labels, tags...), ",")+"}", "{}")
			fmt.Fprintf(&out, "retrospan_%s %s\n", name, strconv.FormatFloat(sample.value, 'f', -1, 64))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (s *Summary) gauges() []gauge {
	causes := analysis.Where(spans.Causes(), func(cause spans.Cause) bool { return cause != spans.CauseUnreachable })
	stalled := func(cause spans.Cause) float64 { return analysis.Seconds(s.TotalOf(cause).Stalled) }
	stalls := func(cause spans.Cause) int { return s.TotalOf(cause).Stalls }
	conditions := func(cause spans.Cause) int {
		counts := func(c analysis.Condition) bool { return c.Cause == cause && !c.Planned }
		return len(analysis.Where(s.Conditions, counts))
	}
	events := func(kind spans.EventKind) int { return analysis.TotalEvents(s.Events, kind).Count }
	lease, timedOut := cmp.Or(s.WorstLease, new(analysis.Lease)), 0
	if lease.TimedOut {
		timedOut = 1
	}
	return []gauge{
		{"input_covered_seconds", "Time that the logs cover.", one(analysis.Seconds(s.Input.Covered))},
		{"stalled_seconds", "Wall time of the stalls of one cause. Causes may overlap.", by("cause", causes, stalled)},
		{"stalls", "Stalls of one cause.", by("cause", causes, stalls)},
		{"conditions", "Unplanned conditions of one cause.", by("cause", causes, conditions)},
		{"events", "Events of one kind, repeats included.", by("kind", spans.EventKinds(), events)},
		{"all_stalled_seconds", "Wall time of all stalls, with overlaps counted once.", one(s.Figure("stalled"))},
		{"longest_stall_seconds", "Length of the longest stall.", one(s.Figure("stall"))},
		{"slow_requests", "Requests that were logged as slow.", one(s.Requests)},
		{"failed_requests", "Slow requests that failed.", one(s.Failed)},
		{"slowest_request_seconds", "Length of the slowest request.", one(s.Figure("request"))},
		{"worst_lease_seconds", "Length of the worst renewal of a leader's lease.", one(analysis.Seconds(lease.Worst))},
		{"worst_lease_deadline_ratio", "That length over the renew deadline.", one(s.Figure("lease"))},
		{"worst_lease_timed_out", "1 if the leader gave up on that renewal, or else 0.", one(timedOut)},
	}
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string {
	// The format has no escape for other control characters, nor for bytes that are not UTF-8.
	visible := func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}
	return name + `="` + strings.Map(visible, labelEscapes.Replace(value)) + `"`
}

var (
	wordStart  = regexp.MustCompile(`([a-z])([A-Z])`)
	notInLabel = regexp.MustCompile(`[^a-z0-9]+`)
)

// tagLabels gives each tag a label of its own, in snake case, which every version of Prometheus takes.
// Two labels of one name would get the whole file refused.
func tagLabels(tags map[string]string) []string {
	// A tag must not take a label name that retrospan uses, or that Prometheus reserves for histograms and summaries.
	taken := map[string]bool{"": true, "cause": true, "kind": true, "le": true, "quantile": true}
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		name := strings.ToLower(wordStart.ReplaceAllString(key, "${1}_$2"))
		name = strings.Trim(notInLabel.ReplaceAllString(name, "_"), "_")
		for taken[name] || unicode.IsDigit(rune(name[0])) {
			name = "tag_" + name
		}
		taken[name] = true
		labels = append(labels, label(name, tags[key]))
	}
	return labels
}
