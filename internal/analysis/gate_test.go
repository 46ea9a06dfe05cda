package analysis_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/analysis/analysistest"
	"github.com/retrospan/retrospan/spans"
)

func TestLimitIsPassedOnlyAboveIt(t *testing.T) {
	f := new(analysistest.Fake)
	lease := spans.Lease{Name: "kube-system/kube-scheduler", Election: true, Worst: 2900 * time.Millisecond}
	f.Condition(spans.Condition{Cause: spans.CauseEtcdDisk, Reason: "slow syncs"}, 0, 8*time.Second)
	f.Condition(spans.Condition{Cause: spans.CauseDNS}, time.Minute, 0)
	f.Condition(spans.Condition{Cause: spans.CauseEtcdElection, Planned: true}, time.Hour, time.Minute)
	stall := spans.Stall{Cause: spans.CauseEtcdDisk, Leases: []spans.Lease{lease}}
	f.Stall(analysistest.Member, stall, 0, 5*time.Second, 1)
	a := analysis.New(f.Bundle(analysistest.LogsOf(1, "etcd")), analysistest.Options)
	for text, want := range map[string]string{
		"stall>5s":        "",
		"stall > 4999ms":  "the longest stall lasted 5s (etcd.disk, from 2026-02-22 17:44:00 UTC)",
		"stalled>5s":      "",
		"stalled>0":       "stalls lasted 5s in all",
		"request>5s":      "",
		"request>1.5s":    "the slowest request took 5s (transaction, from 2026-02-22 17:44:00 UTC)",
		"lease>29%":       "",
		"lease>28.9%":     "renewing the lease kube-system/kube-scheduler took 2.9s, 29% of the deadline",
		"etcd.disk>8s":    "",
		"etcd.disk>7s":    "etcd.disk was found, for 8s in all",
		"etcd>7s":         "etcd was found, for 8s in all",
		"dns>0":           "dns was found, for 0s in all",
		"etcd.election>0": "",
		"condition>2":     "",
		"condition>1":     "2 unplanned conditions; the first is etcd.disk from 2026-02-22 17:44:00 UTC: slow syncs",
	} {
		var limits analysis.Limits
		if err := limits.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		got := a.Check(limits[0])
		if got.Exceeded != (want != "") || got.Exceeded && got.Measured != want || got.Unjudged != "" {
			t.Errorf("%s: got %+v, want %q", text, got, want)
		}
	}
}

func TestMinDurationHidesNothingFromALimit(t *testing.T) {
	account := analysistest.LogsOf(9, "etcd", "kube-scheduler")
	account.Filtered = 9
	options := analysis.Options{Scope: analysis.Scope{MinDuration: 6 * time.Second}}
	filtered := analysis.New(analysistest.Empty(account), options)
	for text, canJudge := range map[string]bool{
		"stall>0": false, "stall>5s": false, "request>1s": false, "etcd.disk>5s": false, "lease>50%": false,
		"stall>6s": true, "stalled>30s": true, "lease>70%": true, "leader-lost>0": true, "condition>0": true,
	} {
		var limits analysis.Limits
		if err := limits.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		if got := filtered.Check(limits[0]); got.Exceeded || (got.Unjudged == "") != canJudge {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func FuzzLimit(f *testing.F) {
	for _, seed := range []string{
		"stall>5s", "lease > 50%", "stalled>0", "request", "lease>NaN%", "lease>Inf%", "stall>-1s", "stall>=5s",
		"", "dns>0,condition>1", "worse", "worse>1", "stalled>50%",
	} {
		f.Add(seed)
	}
	healthy := analysis.New(analysistest.Empty(analysistest.LogsOf(0, "etcd")), analysistest.Options)
	unchanged := analysis.Compare(healthy, healthy)
	f.Fuzz(func(t *testing.T, text string) {
		var limits, again analysis.Limits
		if err := limits.UnmarshalText([]byte(text)); err != nil {
			if !strings.Contains(err.Error(), ">5") && !strings.Contains(err.Error(), ">0") {
				t.Errorf("%q: the error gives no example: %v", text, err)
			}
		}
		for _, limit := range limits {
			if err := again.UnmarshalText([]byte(limit.String())); err != nil || healthy.Check(limit).Exceeded {
				t.Errorf("%s cannot be read back (%v), or healthy logs pass it", limit, err)
			}
		}
		if !slices.Equal(limits, again) {
			t.Errorf("%q is read as %+v, and that as %+v", text, limits, again)
		}
		var onChange analysis.ChangeLimits
		_ = onChange.UnmarshalText([]byte(text))
		for _, limit := range onChange {
			if check, _ := unchanged.Check(limit); check.Exceeded {
				t.Errorf("a run that is unchanged passes %s", limit)
			}
		}
	})
}
