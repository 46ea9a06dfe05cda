package analysistest

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/spans"
)

const ms = time.Millisecond

// Incident has a slow webhook during a slow disk, then an election and a large list.
func Incident() analysis.Bundle {
	f := &Fake{steps: []spans.StepTime{
		{Service: "etcd", Name: "process raft request", Count: 31, Wall: 9100 * ms, Longest: 5544 * ms},
		{Service: "kube-apiserver", Name: "Call validating webhook", Count: 4, Wall: 4000 * ms, Longest: 4000 * ms},
	}}
	f.Background("slow fdatasync", 1900*ms, 1100*ms)
	f.Stall(APIServer, spans.Stall{
		Cause: spans.CauseEtcdDisk, Confidence: spans.Observed, Reason: "slow fdatasync of 6.9s", Failed: 2,
		AtFault: true, Waited: []string{"cp1", "cp2"},
		Advice: []spans.Advice{{
			Text:    "check the disk of cp1: a sync should take under 10ms",
			Command: "histogram_quantile(0.99, rate(etcd_disk_wal_fsync_duration_seconds_bucket[5m]))",
		}},
		Evidence: []spans.Evidence{f.Background("slow fdatasync", 3900*ms, 6900*ms)},
		Clients: []spans.Count{{Name: "kubelet", Requests: 12}, {Name: "kube-controller-manager", Requests: 6},
			{Name: "kube-scheduler", Requests: 3}, {Name: "cilium-operator", Requests: 2},
			{Name: "kubectl", Requests: 1}},
		Resources: []spans.Count{{Name: "leases", Requests: 20}, {Name: "pods", Requests: 4}},
		Leases: []spans.Lease{
			{Name: "kube-node-lease/worker-1", Worst: 7200 * ms},
			{Name: "kube-system/kube-scheduler", Election: true, Worst: 7100 * ms, Failed: true},
		},
	}, 3800*ms, 7200*ms, 24)
	f.Stall(APIServer, spans.Stall{
		Cause: spans.CauseWebhook, Confidence: spans.Likely, Reason: "slow calls of policy.example.com",
		Candidates: []spans.Cause{spans.CauseWebhook, spans.CauseAPIServerStarved},
		Advice:     []spans.Advice{{Text: "compare the webhook's own latency with the apiserver's CPU throttling"}},
	}, 9000*ms, 4000*ms, 4)
	f.Stall(APIServer, spans.Stall{
		Cause: spans.CauseEtcdElection, Confidence: spans.Observed, Reason: "no leader for 1.7s",
		Evidence: []spans.Evidence{f.Background("no leader", 40*time.Second, 1700*ms)},
	}, 40*time.Second, 1900*ms, 6)
	f.Stall(APIServer, spans.Stall{
		Cause: spans.CauseEtcdLargeRange, Confidence: spans.Likely, Culprit: "dashboard",
	}, time.Minute, 800*ms, 1)
	f.Event(APIServer, spans.EventTimeout, 8*time.Second, 12, "timed out 12 requests")
	f.Event(Scheduler, spans.EventLeaderLost, 10*time.Second, 1, "lost its lease and exited; leaderless for 41s")
	f.Event(Scheduler, spans.EventUnreachable, 30*time.Second, 2, "could not reach the apiserver")
	f.Advice = []spans.Advice{{Text: "add the log of etcd on cp2"}}
	f.Loads = []spans.ClientLoad{
		{Name: "kubelet", Verb: "update", Resource: "leases", Requests: 12, Failed: 2, Time: 48 * time.Second},
		{Name: "dashboard", Verb: "list", Resource: "pods", Requests: 600, Time: 30 * time.Second, Bytes: 41_000_000,
			Complete: true, Rates: &spans.Rates{Rate: 10, Median: 40 * ms, P99: 700 * ms}},
	}
	account := LogsOf(35, "etcd", "kube-apiserver")
	account.Companions, account.Duplicates, account.Damaged, account.Joined = 3, 1, 1, 17
	account.Damage = []convert.Damage{{File: "cp1/etcd.log", Line: 212, Reason: "the record is cut"}}
	account.Clocks = []convert.Clock{
		{APIServer: APIServer, Member: Member, Offset: 350 * ms, Spread: 2 * ms, Pairs: 17},
	}
	account.Notes = []string{"cp1/kube-apiserver.log shows no time zone; took UTC"}
	return f.Bundle(account)
}

// Single has one stall, seen by one process.
func Single(process *spans.Process) analysis.Bundle {
	f := new(Fake)
	stall := spans.Stall{Cause: spans.CauseEtcd, Confidence: spans.Likely, Reason: "slow writes"}
	f.Stall(process, stall, 0, 1360*ms, 3)
	return f.Bundle(LogsOf(3, process.Service))
}

// Months has a stall every eleven days, with seven causes.
func Months() analysis.Bundle {
	f := new(Fake)
	for i, cause := range []spans.Cause{spans.CauseUnknown, spans.CauseEtcdDefrag, spans.CauseClient,
		spans.CauseWatchCache, spans.CauseQueue, spans.CauseAuth, spans.CauseEncryption} {
		s := spans.Stall{Cause: cause, Confidence: spans.Likely}
		if cause == spans.CauseUnknown {
			s.Confidence = spans.Unknown
		}
		f.Stall(APIServer, s, time.Duration(i)*11*24*time.Hour, 90*time.Second/time.Duration(i+1), 2)
	}
	return f.Bundle(LogsOf(14, "kube-apiserver"))
}

// Outage has no slow request: a member is replaced, and then certificates expire.
func Outage() analysis.Bundle {
	f := new(Fake)
	f.Condition(spans.Condition{
		Cause: spans.CauseEtcdMembership, Planned: true, Confidence: spans.Observed, Reason: "a voter was added",
	}, 0, 2*time.Second)
	f.Condition(spans.Condition{
		Cause: spans.CauseCertificate, Node: "cp1", Service: "etcd", Standing: true, Confidence: spans.Observed,
		Reason: "a client's certificate has expired", Failures: 40,
		Advice: []spans.Advice{{Text: "renew the certificates on cp1", Command: "kubeadm certs check-expiration"}},
	}, time.Minute, 9*time.Minute)
	f.Event(APIServer, spans.EventRestart, 2*time.Minute, 7, "exited 7 times")
	f.Errors = []spans.ErrorGroup{{
		Process: APIServer, Count: 7, First: Epoch.Add(2 * time.Minute), Last: Epoch.Add(9 * time.Minute), Fatal: true,
		Text: "Error creating leases: context deadline exceeded", File: "cp1/kube-apiserver.log", Line: 58,
	}}
	member := &spans.Process{Service: "etcd", Node: "cp1", Version: "3.5.12"}
	f.Cluster = convert.Cluster{Distribution: "kubeadm", Processes: []convert.ClusterProcess{
		{Process: member, First: Epoch, Last: Epoch.Add(time.Hour)},
		{Process: APIServer, Restarts: new(7)},
	}}
	return f.Bundle(LogsOf(0, "etcd", "kube-apiserver"))
}

// NoStall has two slow requests, too short for a stall.
func NoStall() analysis.Bundle {
	f := new(Fake)
	f.Request(Member, spans.CauseEtcd, 0, 120*ms)
	f.Request(Member, spans.CauseEtcd, 13*time.Hour, 140*ms)
	return f.Bundle(LogsOf(2, "etcd"))
}

// NoRequest has only a compaction.
func NoRequest() analysis.Bundle {
	f := new(Fake)
	f.Background("compaction", 0, 340*ms)
	account := LogsOf(0, "etcd")
	account.Companions = 1
	return f.Bundle(account)
}

// Attack would act in a terminal, a page or Markdown if any took it for more than text.
const Attack = "`pwn`\x1b]0;pwn\a\u009b31m\u202e\xff</script><img src=pwn onerror=pwn()>{}{{.}}\\|" +
	"[pwn](//pwn.example) www.pwn.example @pwn\r\n```\n# pwn 日本語"

// Hostile has text in every place that a log can reach.
func Hostile(text string) analysis.Bundle {
	process := &spans.Process{Service: text, Node: text}
	step := spans.StepTime{Service: text, Name: text, Count: 1, Wall: time.Second, Longest: time.Second}
	f := &Fake{steps: []spans.StepTime{step}}
	evidence := f.Background(text, 0, time.Second)
	ref := f.evidence[evidence]
	evidence.File = text
	f.evidence[evidence] = ref
	counts := []spans.Count{{Name: text, Requests: 1}, {Name: text, Requests: 1}}
	f.Stall(process, spans.Stall{
		Cause: spans.CauseWebhook, Confidence: spans.Observed, Reason: text, Failed: 1,
		Evidence: []spans.Evidence{evidence},
		Clients:  counts, Resources: counts,
		Culprit: text, AtFault: true, Waited: []string{text + "2"}, Advice: []spans.Advice{{Text: text, Command: text}},
		Leases: []spans.Lease{{Name: text, Election: true, Worst: time.Second}},
	}, 0, 2*time.Second, 2)
	f.Event(process, spans.EventLeaderLost, time.Second, 1, text)
	f.Condition(spans.Condition{Cause: spans.CauseDNS, Node: text, Reason: text, Culprit: text}, 0, time.Second)
	f.Errors = []spans.ErrorGroup{{Process: process, Count: 3, Text: text, File: text, Line: 1}}
	f.Cluster = convert.Cluster{Distribution: text, Processes: []convert.ClusterProcess{{Process: process}}}
	f.Loads = []spans.ClientLoad{{Name: text, Verb: text, Resource: text, Requests: 2, Time: time.Second}}
	for i := range f.infos {
		o := &f.infos[i]
		o.Name, o.Client, o.Object, o.Verb, o.Resource = text, text, text, text, text
	}
	f.build = func(o convert.TraceInfo) *spans.Span {
		root := tree(o)
		for span := range (&spans.Trace{Root: root}).All() {
			span.Name, span.Error, span.Excerpt = text, text, text
			span.Attributes = spans.NewAttributes(attribute.String(text, text))
		}
		return root
	}
	return f.Bundle(convert.Account{
		Files: []convert.File{
			{Path: text, Logs: []string{text}, Err: errors.New(text)}, {Path: text, MissingTarget: text},
		},
		Damaged: 1, Damage: []convert.Damage{{File: text, Line: 1, Reason: text}},
		Notes: []string{text},
	})
}

// Crowded has stalls of perStall requests each, on 30 apiservers, with an fsync apiece.
func Crowded(stalls, perStall int) analysis.Bundle {
	f := new(Fake)
	processes := make([]*spans.Process, 30)
	for i := range processes {
		processes[i] = &spans.Process{Service: "kube-apiserver", Node: fmt.Sprintf("cp%02d", i)}
	}
	for i := range stalls {
		start, length := time.Duration(i)*10*time.Second, time.Second+time.Duration(i*7919%4001)*ms
		f.Stall(processes[i%len(processes)], spans.Stall{
			Cause: spans.CauseEtcdDisk, Confidence: spans.Observed, Reason: "slow fdatasync",
			Evidence: []spans.Evidence{f.Background("slow fdatasync", start, length)},
			Clients:  []spans.Count{{Name: "kube-scheduler", Requests: perStall}},
		}, start, length, perStall)
	}
	return f.Bundle(LogsOf(stalls*perStall, "etcd", "kube-apiserver"))
}

// Empty has an account and no trace.
func Empty(account convert.Account) analysis.Bundle { return new(Fake).Bundle(account) }

// Options are those of the command line by default.
var Options = analysis.Options{RenewDeadline: 10 * time.Second}
