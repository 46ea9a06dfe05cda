package convert_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// diagnosisOf lists all that redaction must not change, a line for each fact. It puts the real names back.
func diagnosisOf(result *convert.Result, pseudonyms *convert.Pseudonyms) (facts []string) {
	add := func(values ...any) { facts = append(facts, pseudonyms.Reveal(fmt.Sprintln(values...))) }
	revealed := func(names []string) []string {
		return slices.Sorted(strings.SplitSeq(pseudonyms.Reveal(strings.Join(names, "\n")), "\n"))
	}
	account := &result.Account
	add(account.RequestLines, account.KineRecords)
	add(account.Traces, account.Companions, account.AuditEvents, account.Duplicates, account.Damaged)
	add(account.Incomplete, account.Joined, account.Ambiguous, account.Alone, account.Kept)
	add(len(account.Notes), len(account.UnreadLinks()))
	for _, file := range account.Files {
		add("file", file.Path, file.Records, file.Logs)
	}
	for _, stall := range result.Stalls {
		add("stall", stall.Start, stall.End, stall.Cause, stall.Confidence, stall.Candidates)
		add("  blames", stall.Culprit)
		facts = append(facts, revealed(stall.Nodes)...)
		add("  hurt", stall.Requests, stall.Failed, len(stall.Clients), len(stall.Resources), len(stall.Advice))
		for _, evidence := range stall.Evidence {
			add("  evidence", evidence.File, evidence.Line)
		}
		for _, lease := range stall.Leases {
			add("  lease", lease.Worst, lease.Failed, lease.Election)
		}
	}
	for _, c := range result.Conditions {
		add("condition", c.Start, c.End, c.Cause, c.Confidence, c.Planned, c.Standing, c.Failures, len(c.Advice))
		add("  in", c.Service, c.Node, c.Culprit)
	}
	for _, group := range result.Errors {
		add("error", group.Process, group.Count, group.Fatal, group.File, group.Line)
	}
	add(result.Cluster.Distribution, len(result.Cluster.Processes))
	for _, event := range result.Events {
		add("event", event.Kind, event.Time, event.End, event.Count, event.Stall, event.Planned)
		add("  in", event.Process, event.File, event.Line)
	}
	var clients []string
	for _, load := range result.Totals().Clients {
		rates := load.Rates
		load.Rates = nil
		clients = append(clients, fmt.Sprint(load, rates))
	}
	facts = append(facts, revealed(clients)...)
	for _, info := range slices.AppendSeq(slices.Collect(result.TraceInfos()), result.Findings()) {
		add("trace", info.Start, info.End, info.Cause, info.Stall, info.Failed)
		add("  of", info.Client, info.Object)
	}
	for trace := range result.Traces() {
		for span := range trace.All() {
			facts = append(facts, fmt.Sprintln(span.Kind, span.Start.UnixNano(), span.Duration(), span.Error != "",
				len(span.Children), len(span.Links), textOf(span, spans.JoinKey), textOf(span, "retrospan.replicated")))
		}
	}
	return facts
}

// RETROSPAN_BUNDLES is a pattern for other bundles to check.
func TestRedactionKeepsTheDiagnosis(t *testing.T) {
	bundles, _ := filepath.Glob(cmp.Or(os.Getenv("RETROSPAN_BUNDLES"), "../testdata/*/*"))
	if len(bundles) == 0 {
		t.Fatal("no bundles")
	}
	for _, bundle := range bundles {
		t.Run(filepath.Base(bundle), func(t *testing.T) {
			t.Parallel()
			pseudonyms := new(convert.Pseudonyms)
			want := diagnosisOf(mustRead(t, convert.Options{CountRequests: true}, bundle), nil)
			redacted := mustRead(t, convert.Options{CountRequests: true, Redact: pseudonyms}, bundle)
			got := diagnosisOf(redacted, pseudonyms)
			if !slices.Equal(want, got) {
				t.Errorf("-plain +redacted:\n%.3000s", gocmp.Diff(want, got))
			}
		})
	}
}

func slowUpdate(namespace, name, client string) string {
	return fmt.Sprintf(`I0222 17:44:01.000000 1 trace.go:236] Trace[7]: "Update" `+
		`url:/api/v1/namespaces/%s/pods/%s,user-agent:%s/v1 (22-Feb-2026 17:44:00.000) (total time: 1000ms):
Trace[7]: [1s] [1s] END
`, namespace, name, client)
}

func readRedacted(t *testing.T, pseudonyms *convert.Pseudonyms, text string) *convert.Result {
	t.Helper()
	return mustRead(t, convert.Options{Redact: pseudonyms, Stdin: strings.NewReader(text), Excerpts: true}, "-")
}

func TestRedactedIDsDoNotDependOnNames(t *testing.T) {
	one := readRedacted(t, new(convert.Pseudonyms), slowUpdate("shop", "web", "deployer")).Trace(0)
	other := readRedacted(t, new(convert.Pseudonyms), slowUpdate("payroll", "ledger-0", "sync")).Trace(0)
	if one.ID != other.ID {
		t.Errorf("the ids are %s and %s, so a guess at a name could be tested against them", one.ID, other.ID)
	}
}

func TestCountingChangesNoPseudonym(t *testing.T) {
	const fast = `I0222 17:43:00.000000 1 httplog.go:132] "HTTP" verb="GET" URI="/apis/a.example/v1/rockets" ` +
		`latency="2ms" userAgent="early/v1" audit-ID="1" srcIP="10.0.0.1:1" resp=200`
	read := func(count bool) *convert.Result {
		result, err := convert.ReadInputs(t.Context(), []convert.Input{
			{Name: "cp1/kube-apiserver.log", Reader: strings.NewReader(fast)},
			{Name: "cp2/kube-apiserver.log", Reader: strings.NewReader(slowUpdate("shop", "web", "late"))},
		}, convert.Options{Redact: new(convert.Pseudonyms), CountRequests: count})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	counted := read(true)
	if clients := counted.Totals().Clients; len(clients) != 2 || clients[1].Name != "client-2" {
		t.Errorf("the clients are %v", clients)
	}
	if counted.Trace(0).ID != read(false).Trace(0).ID {
		t.Error("the trace has another id, so a summary's link would miss the exported one")
	}
}

func TestReadsSharePseudonyms(t *testing.T) {
	pseudonyms := new(convert.Pseudonyms)
	readRedacted(t, pseudonyms, slowUpdate("shop", "web", "deployer"))
	got := readRedacted(t, pseudonyms, slowUpdate("payroll", "web", "deployer")).TraceInfo(0)
	if got.Object != "/api/v1/namespaces/ns-2/pods/obj-1" || got.Client != "client-1" {
		t.Errorf("the second read has %s from %s", got.Object, got.Client)
	}
}

func TestMapQuotesWhatIsNotPlainText(t *testing.T) {
	pseudonyms := new(convert.Pseudonyms)
	readRedacted(t, pseudonyms, slowUpdate("shop", "a\x07b", "deployer"))
	var text strings.Builder
	if _, err := pseudonyms.WriteTo(&text); err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`^# .*\nns-1\tshop\nobj-1\t"a\\ab"\nclient-1\tdeployer\n$`)
	if !want.MatchString(text.String()) {
		t.Errorf("the map is\n%s", text.String())
	}
}
