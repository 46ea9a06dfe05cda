package diagnose_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

var update = flag.Bool("update", false, "rewrite what the scenarios expect; be ready to explain the difference")

// A scenario is a file of testdata: a story, the logs that it left, and under "want" the diagnosis.
// The logs are in the shorthand of shorthand_test.go.
func TestScenarios(t *testing.T) {
	for _, path := range scenarios(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			scenario, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := &scenario.Files[len(scenario.Files)-1]
			got := describe(t, read(t, scenario.Files[:len(scenario.Files)-1], convert.Filter{}))
			if *update {
				want.Data = []byte(got)
				write(t, path, txtar.Format(scenario))
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Errorf("diagnosis (-want +got):\n%s", diff)
			}
		})
	}
}

func TestEveryCauseHasAScenario(t *testing.T) {
	var all strings.Builder
	for _, path := range scenarios(t) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	for _, cause := range spans.Causes() {
		if cause != spans.CauseUnreachable && !strings.Contains(all.String(), fmt.Sprintf(": %s, ", cause)) {
			t.Errorf("no scenario has a stall or a condition of %s", cause)
		}
	}
}

// A filter that left too few requests to judge by would turn a found cause into a guess.
func TestFilterChangesNoCause(t *testing.T) {
	scenario, err := txtar.ParseFile("testdata/starved_in_bursts.txtar")
	if err != nil {
		t.Fatal(err)
	}
	logs := scenario.Files[:len(scenario.Files)-1]
	all := read(t, logs, convert.Filter{}).Stalls[0]
	few := read(t, logs, convert.Filter{Until: epoch.Add(100 * time.Millisecond)}).Stalls[0]
	if few.Requests >= all.Requests || few.Duration() >= all.Duration() || few.Cause != spans.CauseEtcdStarved {
		t.Errorf("got %d requests in %v of %s, from %d in %v", few.Requests, few.Duration(), few.Cause,
			all.Requests, all.Duration())
	}
}

func scenarios(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no scenario: %v", err)
	}
	return paths
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, logs []txtar.File, filter convert.Filter) *convert.Result {
	t.Helper()
	dir, p := t.TempDir(), &printer{t: t}
	for _, log := range logs {
		write(t, filepath.Join(dir, log.Name), []byte(p.expand(string(log.Data))))
	}
	result, err := convert.Read(t.Context(), []string{dir}, convert.Options{Filter: filter})
	if err != nil {
		t.Fatal(err)
	}
	if result.Account.Damaged > 0 {
		t.Fatalf("the scenario's logs are damaged: %+v", result.Account.Damage)
	}
	return result
}

// describe writes the conditions and the stalls in order of time, and then the events and the advice on the bundle.
func describe(t *testing.T, result *convert.Result) string {
	t.Helper()
	for trace := range result.Traces() {
		if err := trace.Validate(); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	line := func(label string, value string) {
		if value != "" && value != "[]" {
			fmt.Fprintf(&out, "  %s %s\n", label, strings.Trim(value, "[]"))
		}
	}
	for _, c := range result.Conditions {
		fmt.Fprintf(&out, "condition %s-%s: %s, %s", sinceEpoch(c.Start), sinceEpoch(c.End), c.Cause, c.Confidence)
		for _, mark := range []struct {
			text string
			set  bool
		}{{"on " + c.Node, c.Node != ""}, {"standing", c.Standing}, {"planned", c.Planned},
			{fmt.Sprint(c.Failures, " failed"), c.Failures > 0}} {
			if mark.set {
				out.WriteString(", " + mark.text)
			}
		}
		out.WriteString("\n")
		line("why", c.Reason)
	}
	byStart := func(a, b convert.Stall) int { return a.Start.Compare(b.Start) }
	for _, stall := range slices.SortedStableFunc(slices.Values(result.Stalls), byStart) {
		fmt.Fprintf(&out, "stall %s-%s: %s, %s, %d slow\n",
			sinceEpoch(stall.Start), sinceEpoch(stall.End), stall.Cause, stall.Confidence, stall.Requests)
		if stall.Condition == spans.NoCondition || stall.Reason != result.Conditions[stall.Condition].Reason {
			line("why", stall.Reason)
		}
		line("cites", stall.Evidence[0].What+" of "+stall.Evidence[0].String())
		if stall.AtFault {
			line("at fault", fmt.Sprint(stall.Nodes))
		}
		line("culprit", stall.Culprit)
		line("candidates", fmt.Sprint(stall.Candidates))
		if len(stall.Advice) == 0 {
			t.Errorf("the stall of %s has no advice", stall.Cause)
		}
	}
	for _, event := range result.Events {
		fmt.Fprintf(&out, "%s %s: %s %s", event.Kind, sinceEpoch(event.Time), event.Process, event.Detail)
		if event.Stall != spans.NoStall {
			fmt.Fprintf(&out, " (stall from %s)", sinceEpoch(result.Stalls[event.Stall].Start))
		}
		out.WriteString("\n")
	}
	for _, advice := range result.Advice {
		fmt.Fprintln(&out, "advice:", advice.Text)
	}
	if out.Len() == 0 {
		return "nothing stalled\n"
	}
	return out.String()
}

func sinceEpoch(at time.Time) string {
	if at.IsZero() {
		return "undated"
	}
	return fmt.Sprint(at.Sub(epoch).Round(10 * time.Millisecond).Milliseconds())
}
