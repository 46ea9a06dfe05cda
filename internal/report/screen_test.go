package report_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis/analysistest"
	"github.com/retrospan/retrospan/spans"
)

// Stalls may have no length and no request, and lie microseconds or years apart.
func TestAnyStallsFitTheScreen(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	anyLength := func(mostBits int) time.Duration { return time.Duration(random.Int64N(1 << random.IntN(mostBits))) }
	for range 100 {
		f := new(analysistest.Fake)
		for range 1 + random.IntN(30) {
			stall := spans.Stall{Cause: spans.Causes()[random.IntN(6)], Confidence: spans.Likely}
			f.Stall(analysistest.APIServer, stall, anyLength(57), anyLength(38), random.IntN(2))
		}
		text := render(t, summarise(f.Bundle(analysistest.LogsOf(0, "etcd")), noLinks), "txt")
		for line := range strings.Lines(text) {
			if uniseg.StringWidth(line) > 80 {
				t.Fatalf("a line is wider than 80 columns: %s", line)
			}
		}
		if strings.Count(text, "\n") > 40 {
			t.Fatalf("more than a screen:\n%s", text)
		}
	}
}

func TestShortenedNamesStayApart(t *testing.T) {
	f := new(analysistest.Fake)
	f.Stall(analysistest.APIServer, spans.Stall{Cause: spans.CauseEtcd}, 0, time.Second, 1)
	long := strings.Repeat("env016ar", 5)
	for _, middle := range []string{"-north-", "-south-", "-other-"} {
		name := "kube-apiserver-" + long + middle + "cp.example.com"
		f.Loads = append(f.Loads, spans.ClientLoad{Name: name, Verb: "get"})
	}
	text := render(t, summarise(f.Bundle(analysistest.LogsOf(1, "etcd")), noLinks), "txt")
	shown := map[string]bool{}
	for line := range strings.Lines(text) {
		if strings.Contains(line, "…") {
			shown[line] = true
		}
	}
	if len(shown) != 3 {
		t.Errorf("three clients have %d names:\n%s", len(shown), text)
	}
}

// A must-gather keeps every log in a folder that is named for an image's digest.
func TestALongFolderIsNamedOnce(t *testing.T) {
	folder := "must-gather/quay-io-sha256-" + strings.Repeat("5e", 16) + "/"
	f := new(analysistest.Fake)
	f.Event(analysistest.Member, spans.EventElection, 0, 1, "lost its leader once")
	f.Event(analysistest.Scheduler, spans.EventLeaderLost, time.Second, 1, "lost its lease")
	bundle := f.Bundle(convert.Account{Files: []convert.File{
		{Path: folder + "pods/etcd.log", Records: 1}, {Path: folder + "pods2/scheduler.log", Records: 1},
		{Path: "must-gather/timestamp"},
	}})
	s := summarise(bundle, noLinks)
	s.Events[0].File, s.Events[1].File = folder+"pods/etcd.log", folder+"pods2/scheduler.log"
	text := render(t, s, "timeline.md")
	if strings.Count(text, folder) != 1 || !strings.Contains(text, "[pods2/scheduler.log:") {
		t.Errorf("want the folder once, and paths from there:\n%s", text)
	}
	if !strings.Contains(render(t, s, "json"), folder+"pods/etcd.log") {
		t.Error("the JSON lacks the whole path")
	}
}

func TestTimelineGivesTheReasonOfTwinsOnce(t *testing.T) {
	f := new(analysistest.Fake)
	twin := spans.Stall{Cause: spans.CauseEtcd, Reason: "the apiserver waited"}
	f.Stall(analysistest.APIServer, twin, 0, 9*time.Second, 1)
	f.Stall(analysistest.Scheduler, twin, time.Second, 7*time.Second, 1)
	text := render(t, summarise(f.Bundle(analysistest.LogsOf(2, "etcd")), noLinks), "timeline.md")
	if strings.Count(text, twin.Reason) != 1 || !strings.Contains(text, "at the same time as stall:1") {
		t.Errorf("got:\n%s", text)
	}
}

func TestHeadlineQuotesErrorsWhereNothingElseShowsEtcd(t *testing.T) {
	f := new(analysistest.Fake)
	line := spans.Evidence{Process: analysistest.Scheduler, Failure: "etcdserver: no leader"}
	stall := spans.Stall{Cause: spans.CauseEtcd, Reason: "requests failed: no leader", Evidence: []spans.Evidence{line}}
	f.Stall(analysistest.Scheduler, stall, 0, 9*time.Second, 0)
	const want = "etcd was slow or failing (likely): 1 stall of 9s; requests failed: no leader."
	if got := summarise(f.Bundle(analysistest.LogsOf(0, "etcd")), noLinks).Verdict; got != want {
		t.Errorf("got %q", got)
	}
}

func TestHeadlineCutsALongReasonAtAColon(t *testing.T) {
	start := "the apiserver refuses a client's certificate: x509: certificate has expired or is not yet valid"
	reason := start + ": current time 2024-03-12T07:41:05Z is after 2024-03-11T19:22:47Z"
	f := new(analysistest.Fake)
	f.Condition(spans.Condition{Cause: spans.CauseCertificate, Reason: reason}, 0, time.Minute)
	s := summarise(f.Bundle(analysistest.LogsOf(0, "kube-apiserver")), noLinks)
	if got := s.Headline.String(); !strings.HasSuffix(got, start+".") {
		t.Errorf("got %q", got)
	}
}
