package analysis_test

import (
	"strings"
	"testing"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/analysis/analysistest"
	"github.com/retrospan/retrospan/spans"
)

// A testRun builds a run of a number of minutes.
type testRun struct {
	*analysistest.Fake
	account convert.Account
	events  []spans.Event
	// release is that which saved it, and lacks are the keys which that did not write.
	release string
	lacks   []string
}

func runOf(minutes int) testRun {
	account := analysistest.LogsOf(0, "etcd", "kube-scheduler")
	account.Covered = time.Duration(minutes) * time.Minute
	return testRun{Fake: new(analysistest.Fake), account: account, release: "v2"}
}

// saved returns the run as diff reads it from its JSON summary.
func (r testRun) saved(t *testing.T) *analysis.Report {
	t.Helper()
	bundle := r.Bundle(r.account)
	bundle.Events = r.events
	report := analysis.New(bundle, analysistest.Options)
	report.Release = r.release
	var text strings.Builder
	if err := analysis.WriteJSON(&text, report); err != nil {
		t.Fatal(err)
	}
	written := text.String()
	for _, key := range r.lacks {
		written = strings.Replace(written, "\n  \""+key, "\n  \"no "+key, 1)
	}
	saved, err := analysis.ReadSaved(strings.NewReader(written))
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

// add adds n stalls of some seconds each, none of which overlap.
func (r testRun) add(n int, seconds float64, stall spans.Stall) testRun {
	for range n {
		start := time.Duration(r.StallCount()) * time.Minute
		r.Stall(analysistest.Member, stall, start, analysis.FromSeconds(seconds), 0)
	}
	return r
}

func (r testRun) withCondition(failures int, cause spans.Cause) testRun {
	r.Condition(spans.Condition{Cause: cause, Failures: failures}, 0, 0)
	return r
}

func (r testRun) with(n int, seconds float64, cause spans.Cause) testRun {
	return r.add(n, seconds, spans.Stall{Cause: cause, Confidence: spans.Observed})
}

func (r testRun) withLikely(n int, seconds float64, cause spans.Cause, candidates ...spans.Cause) testRun {
	return r.add(n, seconds, spans.Stall{Cause: cause, Confidence: spans.Likely, Candidates: candidates})
}

func (r testRun) withEvent(n int, kind spans.EventKind) testRun {
	event := spans.Event{Kind: kind, Count: n, Process: analysistest.Scheduler, Stall: spans.NoStall}
	r.events = append(r.events, event)
	return r
}

// last changes the event that was added last.
func (r testRun) last(change func(*spans.Event)) testRun {
	change(&r.events[len(r.events)-1])
	return r
}

// failing adds n events that lie in no stall, and go on for some seconds.
func (r testRun) failing(n, seconds int, kind spans.EventKind) testRun {
	return r.withEvent(n, kind).last(func(e *spans.Event) {
		e.Time, e.End = analysistest.Epoch, analysistest.Epoch.Add(time.Duration(seconds)*time.Second)
	})
}

// restartedIn adds a restart of the scheduler, which a file of its own shows.
func (r testRun) restartedIn(log string) testRun {
	r.account.Files = append(r.account.Files, convert.File{Path: "more", Logs: []string{log}})
	return r.withEvent(1, spans.EventRestart).last(func(e *spans.Event) { e.File = "more" })
}

// earlier has another release save the run.
func (r testRun) earlier(lacks ...string) testRun {
	r.release, r.lacks = "v1", lacks
	return r
}

// old has other logs too.
func (r testRun) old(lacks ...string) testRun {
	r.account.Files[0].Bytes++
	return r.earlier(lacks...)
}

const (
	disk    = spans.CauseEtcdDisk
	network = spans.CauseEtcdNetwork
	dns     = spans.CauseDNS
	webhook = spans.CauseWebhook
	lost    = spans.EventLeaderLost
	timeout = spans.EventTimeout
)

// usual has 40 s of stalls in ten minutes.
func usual() testRun { return runOf(10).with(10, 4, disk) }

func TestWhatMakesARunWorse(t *testing.T) {
	plan := func(e *spans.Event) { e.Planned = true }
	twice := func() testRun { return runOf(20).with(20, 4, disk) }
	for name, test := range map[string]struct {
		base, now testRun
		reasons   string
	}{
		"a blip":                   {runOf(10), runOf(10).with(1, 0.9, disk), ""},
		"a first stall":            {runOf(10), runOf(10).with(1, 2, disk), "etcd.disk stalled"},
		"half as much again":       {usual(), runOf(10).with(15, 4, disk), ""},
		"three times as much":      {usual(), runOf(10).with(30, 4, disk), "etcd.disk stalled"},
		"as often, for longer":     {usual(), runOf(30).with(30, 4, disk), ""},
		"as much, in less time":    {usual(), runOf(2).with(10, 4, disk), "etcd.disk stalled"},
		"one stall in a short run": {runOf(60).with(1, 4, disk), runOf(1).with(1, 4, disk), ""},
		"the base's one burst":     {runOf(600).with(10, 4, disk), usual(), ""},
		"three times that burst":   {runOf(600).with(10, 4, disk), runOf(10).with(30, 4, disk), "etcd.disk stalled"},
		"one long stall":           {usual(), runOf(10).with(1, 12, disk), "stall"},

		"a new cause":               {usual(), usual().with(1, 2, webhook), "webhook"},
		"a new cause in a long run": {usual(), runOf(600).with(1, 2, webhook), "webhook"},
		"a little that may be new":  {usual(), usual().withLikely(1, 2, network), ""},
		"a lot that may be new":     {usual(), usual().withLikely(3, 2, network), "etcd.network"},
		"a small cause triples":     {usual().with(1, 2, webhook), usual().with(3, 2, webhook), ""},
		"a small cause takes over":  {usual().with(1, 2, webhook), usual().with(15, 2, webhook), "webhook"},
		"a family is told apart":    {runOf(10).withLikely(10, 4, spans.CauseEtcd), usual(), ""},
		"a cause is not":            {usual(), runOf(10).withLikely(10, 4, spans.CauseEtcd), ""},
		"a candidate is confirmed":  {runOf(10).withLikely(10, 4, network, network, disk), usual(), ""},

		"a lost leader":     {usual(), runOf(600).withEvent(1, lost), "leader-lost"},
		"as many lost":      {usual().withEvent(1, lost), usual().withEvent(3, lost), ""},
		"many more lost":    {usual().withEvent(1, lost), usual().withEvent(4, lost), "leader-lost"},
		"a stall's symptom": {usual(), usual().failing(90, 60, timeout).last(func(e *spans.Event) { e.Stall = 0 }), ""},

		"a few stray failures":  {runOf(10), runOf(10).failing(9, 60, timeout), ""},
		"many aborted at once":  {runOf(10), runOf(10).failing(30, 1, timeout), ""},
		"failures and no stall": {runOf(10), runOf(10).failing(30, 60, timeout), "timeout"},
		"the usual failures":    {usual().failing(20, 60, timeout), usual().failing(30, 60, timeout), ""},
		"a client's own matter": {runOf(10), runOf(10).failing(30, 60, spans.EventUnreachable), ""},
		"stalls of no length":   {runOf(10), runOf(10).withLikely(9, 0, spans.CauseEtcd), "stalls"},
		"as many, of no length": {usual(), runOf(10).withLikely(15, 0, spans.CauseEtcd), ""},

		"a rollout":                  {usual(), usual().withEvent(9, spans.EventRestart).last(plan), ""},
		"a restart that a pod shows": {usual(), usual().restartedIn("objects"), "restart"},

		"old: no events":                    {usual().old("events"), usual().withEvent(1, lost), ""},
		"old: no conditions":                {usual().old("conditions"), usual().withCondition(40, dns), ""},
		"old: a new cause":                  {usual().old(), usual().with(3, 4, webhook), "webhook"},
		"old: one cause for another":        {usual().old(), runOf(10).with(10, 4, webhook), "webhook"},
		"old: a renamed cause":              {usual().earlier(), runOf(10).with(10, 4, network), ""},
		"old: as large, and shorter":        {runOf(60).earlier(), runOf(58).with(1, 2, disk), "etcd.disk stalled"},
		"old: only their first part":        {usual().earlier(), twice().withEvent(1, lost), "leader-lost"},
		"old: a log that it could not read": {usual().old(), usual().restartedIn("objects"), ""},
		"old: the process's own log":        {usual().old(), usual().restartedIn("kube-scheduler"), "restart"},
		"old: more in other logs":           {runOf(10).old(), runOf(10).with(1, 9, disk), "etcd.disk stalled stall"},
		"old: more in the same logs":        {runOf(10).earlier(), runOf(10).with(1, 9, disk).withEvent(1, lost), ""},

		"a new condition that fails": {usual(), usual().withCondition(4, dns), "dns"},
		"a harmless one":             {usual(), usual().withCondition(0, dns), ""},
		"the usual one":              {usual().withCondition(4, dns), usual().withCondition(9, dns), ""},
	} {
		base, now := test.base.saved(t), test.now.saved(t)
		var reasons []string
		for _, reason := range analysis.Compare(base, now).Reasons() {
			reasons = append(reasons, reason.Name)
		}
		got := strings.Join(reasons, " ")
		if got != test.reasons {
			t.Errorf("%s: worse by %q, want %q", name, got, test.reasons)
		}
		same := analysis.Compare(now, now)
		if same.Worse || len(same.Changes) > 0 {
			t.Errorf("%s: the run differs from itself by %+v", name, same.Changes)
		}
	}
}

func TestLimitsOnTheChange(t *testing.T) {
	// Twice as long, so 80 s and two lost leaders are expected.
	base, now := usual().withEvent(1, lost), runOf(20).with(20, 6, disk).withEvent(3, lost)
	comparison := analysis.Compare(base.saved(t), now.saved(t))
	for text, exceeded := range map[string]bool{
		"worse": false, "stalled>39s": true, "stalled>+40s": false, "stalled>49%": true, "stalled>50%": false,
		"stall>1s": true, "stall>2s": false, "request>0": false,
		"leader-lost>0": true, "leader-lost>1": false, "restart>0": false, "lease>90%": true,
	} {
		if check := checkChange(t, comparison, text); check.Exceeded != exceeded || check.Unjudged != "" {
			t.Errorf("%s: %+v", text, check)
		}
	}
}

func checkChange(t *testing.T, comparison *analysis.Comparison, text string) analysis.Check {
	t.Helper()
	var limits analysis.ChangeLimits
	if err := limits.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	check, _ := comparison.Check(limits[0])
	return check
}

func TestTheSameCountInAShorterRunIsNoGrowth(t *testing.T) {
	comparison := analysis.Compare(runOf(10).withEvent(2, lost).saved(t), runOf(8).withEvent(2, lost).saved(t))
	if check := checkChange(t, comparison, "leader-lost>0"); check.Exceeded {
		t.Errorf("%+v", check)
	}
}

func TestTheSameLogsAreJudgedAnewByAnotherDeadline(t *testing.T) {
	base, now := usual().earlier().saved(t), usual().saved(t)
	if !analysis.Compare(base, now).SameLogs {
		t.Error("the same logs were not recognised")
	}
	now.RenewDeadline /= 2
	if analysis.Compare(base, now).SameLogs {
		t.Error("a shorter deadline was put down to the release")
	}
}

func TestABaseWithoutConditionsCannotPassARunThatFailsRequests(t *testing.T) {
	for name, test := range map[string]struct {
		base, now testRun
		isJudged  bool
	}{
		"failures":      {usual().old("conditions"), usual().withCondition(40, dns), false},
		"no failures":   {usual().old("conditions"), usual().withCondition(0, dns), true},
		"the same logs": {usual().earlier("conditions"), usual().withCondition(40, dns), true},
	} {
		check := checkChange(t, analysis.Compare(test.base.saved(t), test.now.saved(t)), "worse")
		if check.Exceeded || (check.Unjudged == "") != test.isJudged {
			t.Errorf("%s: %+v", name, check)
		}
	}
}
