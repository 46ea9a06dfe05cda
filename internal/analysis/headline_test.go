package analysis_test

import (
	"slices"
	"testing"
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/analysis/analysistest"
	"github.com/retrospan/retrospan/spans"
)

func TestHeadlineYieldsToANarrowerCause(t *testing.T) {
	type stall struct {
		cause      spans.Cause
		seconds    time.Duration
		confidence spans.Confidence
	}
	const likely, observed = spans.Likely, spans.Observed
	for name, c := range map[string]struct {
		stalls []stall
		want   spans.Cause
	}{
		"half the time":    {[]stall{{"etcd", 10, likely}, {"etcd.disk", 5, likely}}, "etcd.disk"},
		"less than half":   {[]stall{{"etcd", 10, likely}, {"etcd.disk", 4, likely}}, "etcd"},
		"observed":         {[]stall{{"etcd", 10, likely}, {"etcd.quota", 1, observed}}, "etcd.quota"},
		"a sliver":         {[]stall{{"etcd", 1700, likely}, {"etcd.disk", 13, observed}}, "etcd"},
		"another family":   {[]stall{{"etcd", 10, likely}, {"webhook", 9, observed}}, "etcd"},
		"already specific": {[]stall{{"etcd.network", 10, likely}, {"etcd.disk", 9, observed}}, "etcd.network"},
		"unknown":          {[]stall{{"unknown", 10, spans.Unknown}, {"webhook", 1, observed}}, "webhook"},
		"through a family": {
			[]stall{{"unknown", 9, spans.Unknown}, {"etcd", 6, likely}, {"etcd.disk", 3, likely}}, "etcd.disk",
		},
		"none has a length": {[]stall{{"webhook", 0, likely}, {"queue", 0, likely}, {"queue", 0, likely}}, "queue"},
	} {
		f := new(analysistest.Fake)
		for i, s := range c.stalls {
			found := spans.Stall{Cause: s.cause, Confidence: s.confidence}
			f.Stall(analysistest.Member, found, time.Duration(i)*time.Minute, s.seconds*time.Second, 0)
		}
		a := analysis.New(f.Bundle(analysistest.LogsOf(0, "etcd")), analysistest.Options)
		if a.Cause != c.want {
			t.Errorf("%s: the headline's cause is %s, want %s", name, a.Cause, c.want)
		}
		if a.Stalls.At(a.NotableStalls(1)[0]).Cause != c.want {
			t.Errorf("%s: a report of one stall shows none of the headline's cause", name)
		}
	}
}

func TestASlowClientYieldsToWhatHeldUpMoreRequests(t *testing.T) {
	for requests, want := range map[int]spans.Cause{2: spans.CauseClient, 3: spans.CauseEtcdDisk} {
		f := new(analysistest.Fake)
		f.Stall(analysistest.Member, spans.Stall{Cause: spans.CauseClient}, 0, time.Minute, 2)
		f.Stall(analysistest.Member, spans.Stall{Cause: spans.CauseEtcdDisk}, time.Hour, 5*time.Second, requests)
		a := analysis.New(f.Bundle(analysistest.LogsOf(2+requests, "etcd")), analysistest.Options)
		if a.Cause != want {
			t.Errorf("beside %d requests on the disk, the cause is %s, want %s", requests, a.Cause, want)
		}
	}
}

func TestHeadlineIsWhatHurtMost(t *testing.T) {
	const s, m = time.Second, time.Minute
	slowDisk := func(f *analysistest.Fake, length time.Duration) {
		f.Stall(analysistest.Member, spans.Stall{Cause: spans.CauseEtcdDisk}, time.Hour, length, 3)
	}
	repeated := spans.ErrorGroup{Process: analysistest.Member, Count: 90, Text: "no rule knows this"}
	for name, c := range map[string]struct {
		tell    func(*analysistest.Fake)
		cause   spans.Cause
		outcome analysis.Outcome
	}{
		"failures before slowness": {func(f *analysistest.Fake) {
			f.Condition(spans.Condition{Cause: spans.CauseCertificate, Failures: 40}, 0, m)
			slowDisk(f, m)
		}, spans.CauseCertificate, analysis.Fault},
		"a lost leader before slowness": {func(f *analysistest.Fake) {
			f.Stall(analysistest.Member, spans.Stall{Cause: spans.CauseEtcdNetwork}, 0, 12*s, 3)
			f.Event(analysistest.Scheduler, spans.EventLeaderLost, 10*s, 1, "lost its lease")
			slowDisk(f, m)
		}, spans.CauseEtcdNetwork, analysis.Fault},
		"one failure is a sliver": {func(f *analysistest.Fake) {
			f.Condition(spans.Condition{Cause: spans.CauseWebhook, Failures: 1}, 0, s)
			slowDisk(f, 28*m)
		}, spans.CauseEtcdDisk, analysis.Fault},
		"a harmless condition beside a stall": {func(f *analysistest.Fake) {
			f.Condition(spans.Condition{Cause: spans.CauseEtcdClockSkew, Standing: true}, 0, 50*m)
			slowDisk(f, s)
		}, spans.CauseEtcdDisk, analysis.Fault},
		"planned work beside a stall": {func(f *analysistest.Fake) {
			f.Condition(spans.Condition{Cause: spans.CauseEtcdElection, Planned: true, Failures: 9}, 0, 5*s)
			slowDisk(f, 2*s)
		}, spans.CauseEtcdDisk, analysis.Fault},
		"a planned stall beside a fault": {func(f *analysistest.Fake) {
			f.Condition(spans.Condition{Cause: spans.CauseEtcdDown, Planned: true}, 0, m)
			f.Stall(analysistest.Member, spans.Stall{Cause: spans.CauseEtcdDown}, 0, m, 3)
			slowDisk(f, 10*s)
		}, spans.CauseEtcdDisk, analysis.Fault},
		"a planned stall beside a sliver": {func(f *analysistest.Fake) {
			f.Condition(spans.Condition{Cause: spans.CauseEtcdDown, Planned: true}, 0, m)
			f.Stall(analysistest.Member, spans.Stall{Cause: spans.CauseEtcdDown}, 0, m, 3)
			slowDisk(f, s)
		}, spans.CauseEtcdDown, analysis.Fault},
		"planned work alone": {func(f *analysistest.Fake) {
			f.Condition(spans.Condition{Cause: spans.CauseEtcdElection, Planned: true}, 0, 5*s)
		}, "", analysis.NoStall},
		"an error that no rule knows": {func(f *analysistest.Fake) {
			f.Errors = []spans.ErrorGroup{repeated}
		}, "", analysis.Errors},
		"errors during planned work": {func(f *analysistest.Fake) {
			f.Condition(spans.Condition{Cause: spans.CauseEtcdDown, Planned: true}, 0, m)
			f.Errors = []spans.ErrorGroup{repeated}
			f.Errors[0].First, f.Errors[0].Last = analysistest.Epoch, analysistest.Epoch.Add(m)
		}, "", analysis.NoStall},
		"a lost leader with no cause": {func(f *analysistest.Fake) {
			f.Errors = []spans.ErrorGroup{repeated}
			f.Event(analysistest.Scheduler, spans.EventLeaderLost, 0, 1, "lost its lease")
		}, "", analysis.Unexplained},
		"nothing": {func(*analysistest.Fake) {}, "", analysis.Quiet},
	} {
		f := new(analysistest.Fake)
		c.tell(f)
		a := analysis.New(f.Bundle(analysistest.LogsOf(0, "etcd")), analysistest.Options)
		if a.Cause != c.cause || a.Basis.Outcome != c.outcome {
			t.Errorf("%s: got %q and %s, want %q and %s", name, a.Cause, a.Basis.Outcome, c.cause, c.outcome)
		}
	}
}

func TestNotableStallsIncludeTheOneWithFailures(t *testing.T) {
	f := new(analysistest.Fake)
	for i := range time.Duration(5) {
		f.Stall(analysistest.Member, spans.Stall{Cause: spans.CauseEtcdDisk}, i*time.Hour, time.Minute, 1)
	}
	f.Stall(analysistest.Member, spans.Stall{Cause: spans.CauseWebhook, Failed: 2}, 9*time.Hour, time.Second, 2)
	a := analysis.New(f.Bundle(analysistest.LogsOf(7, "etcd")), analysistest.Options)
	if got := a.NotableStalls(2); !slices.Equal(got, []int{0, 5}) {
		t.Errorf("the notable stalls are %v, want the longest and the last", got)
	}
}

func TestNotableStallsPassOverTwinsAndPutPlannedOnesLast(t *testing.T) {
	const s = time.Second
	f := new(analysistest.Fake)
	f.Condition(spans.Condition{Cause: spans.CauseAPIServerDown, Planned: true}, time.Hour, 40*s)
	f.Stall(analysistest.APIServer, spans.Stall{Cause: spans.CauseAPIServerDown}, time.Hour, 40*s, 1)
	f.Stall(analysistest.APIServer, spans.Stall{Cause: spans.CauseEtcd}, 0, 30*s, 1)
	f.Stall(analysistest.Scheduler, spans.Stall{Cause: spans.CauseEtcd}, s, 28*s, 1)
	f.Stall(analysistest.APIServer, spans.Stall{Cause: spans.CauseEtcd}, time.Minute, 5*s, 1)
	a := analysis.New(f.Bundle(analysistest.LogsOf(4, "etcd")), analysistest.Options)
	if got := a.NotableStalls(4); !slices.Equal(got, []int{1, 3, 0}) {
		t.Errorf("the notable stalls are %v, want the first twin, the short one and the planned one", got)
	}
}

func TestNotableEventsPutLostLeadersFirstAndThenOneOfEachKind(t *testing.T) {
	f := new(analysistest.Fake)
	f.Event(analysistest.APIServer, spans.EventTimeout, 0, 3, "few timeouts")
	f.Event(analysistest.APIServer, spans.EventTimeout, time.Second, 90, "many timeouts")
	f.Event(analysistest.Member, spans.EventElection, 2*time.Second, 1, "election")
	f.Event(analysistest.Scheduler, spans.EventLeaderLost, 3*time.Second, 1, "lost")
	f.Event(analysistest.Scheduler, spans.EventRestart, 3*time.Second, 1, "exited")
	f.Event(analysistest.Scheduler, spans.EventTimeout, 2*time.Second, 99, "failed renewals")
	f.Event(analysistest.Scheduler, spans.EventLeaderLost, 4*time.Second, 1, "lost again")
	a := analysis.New(f.Bundle(analysistest.LogsOf(0, "etcd")), analysistest.Options)
	got := analysis.Each(analysis.NotableEvents(a.Events), func(event *spans.Event) string { return event.Detail })
	want := []string{"lost", "lost again", "many timeouts", "election", "few timeouts", "exited", "failed renewals"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestControlPlaneLeasesComeFirstButEveryLeaseIsGated(t *testing.T) {
	f := new(analysistest.Fake)
	f.Stall(analysistest.APIServer, spans.Stall{Cause: spans.CauseEtcd, Leases: []spans.Lease{
		{Name: "ingress/leader", Election: true, Worst: 8 * time.Second},
		{Name: "kube-system/kube-scheduler", Election: true, Worst: time.Second, Failed: true},
	}}, 0, 8*time.Second, 2)
	totals := analysis.New(f.Bundle(analysistest.LogsOf(2, "etcd")), analysistest.Options)
	first := totals.Stalls.At(0).Leases[0]
	if !first.Core() || first.TimedOut || totals.WorstLease.Name != "ingress/leader" {
		t.Errorf("the first lease is %+v, and the worst %+v", first, totals.WorstLease)
	}
}

func TestAdviceTakesTurns(t *testing.T) {
	advised := func(cause spans.Cause) spans.Stall {
		advice := []spans.Advice{{Text: string(cause)}, {Text: "more on " + string(cause)}}
		return spans.Stall{Cause: cause, Advice: advice}
	}
	f := &analysistest.Fake{Advice: []spans.Advice{{Text: "add a log"}}}
	f.Stall(analysistest.APIServer, advised(spans.CauseWebhook), -time.Hour, 30*time.Minute, 1)
	f.Stall(analysistest.APIServer, advised(spans.CauseAuth), time.Minute, 20*time.Second, 1)
	f.Stall(analysistest.APIServer, advised(spans.CauseQueue), time.Hour, 10*time.Second, 1)
	f.Event(analysistest.Scheduler, spans.EventLeaderLost, time.Hour, 1, "lost its lease")
	var got []string
	for _, advice := range analysis.New(f.Bundle(analysistest.LogsOf(3, "etcd")), analysistest.Options).Advice {
		got = append(got, advice.Text)
	}
	want := []string{"webhook", "queue", "add a log", "more on webhook", "more on queue", "auth"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
