package convert_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

func webhookCall(n int, start, took float64) string {
	return block(n, `"Create" url:/api/v1/namespaces/ns/pods,user-agent:helm/v3`, start, took,
		nested(`"Call mutating webhook" webhook:policy.example.com`, start, took), " "+step(`"Request completed"`, start, took)+"]")
}

func TestCauses(t *testing.T) {
	list := func(items ...string) string { return block(1, `"List" url:/api/v1/pods`, 0, 900, items...) }
	annotated := func(layer string) string {
		return strings.Replace(auditEvent("a", "get", "/api/v1/nodes/n", 0, 900), `"verb"`, `"annotations":{"apiserver.latency.k8s.io/`+layer+`":"880ms"},"verb"`, 1)
	}
	for want, log := range map[string]string{
		"etcd likely":                   update(1, "a", 0, 900),
		"etcd.disk likely":              txn(1, "/a", 0, 900),
		"etcd.disk observed":            txn(1, "/a", 0, 1200) + fsync(10, 1180),
		"etcd observed":                 txn(1, "/a", 0, 5000),
		"etcd.defragmentation observed": txn(1, "/a", 0, 900) + zapLine(890, "finished defragmenting directory", `,"took":"2s"`),
		"etcd.election observed":        txn(1, "/a", 0, 900) + zapLine(800, "raft.node: a changed leader from b to c at term 3", ""),
		"etcd.large-range observed":     etcdTrace(1, "range", "{range_begin:/p/; range_end:/p0; response_count:9000; response_revision:8; }", "range keys from bolt db", 0, 900),
		"webhook observed":              webhookCall(1, 0, 900),
		"watch-cache observed":          list(nested(`"cacher.GetList"`, 0, 900), " "+step(`"watchCache fresh enough"`, 0, 890)+"]"),
		"client likely":                 list(step(`"Writing http response done"`, 10, 890)),
		"queue observed":                annotated("apf-queue-wait"),
		"auth observed":                 annotated("authorization"),
		"unknown unknown":               block(1, `"Delete" url:/api/v1/nodes/n`, 0, 900),
	} {
		stalls := readText(t, log).Stalls
		if len(stalls) != 1 || fmt.Sprint(stalls[0].Cause, " ", stalls[0].Confidence) != want {
			t.Errorf("want one stall of %s, got %+v", want, stalls)
		}
	}
}

func TestSlowWebhookDuringSlowDiskIsTwoStalls(t *testing.T) {
	get := block(5, `"Get" url:/apis/coordination.k8s.io/v1/namespaces/ns/leases/a,user-agent:kubelet/v1`, -600, 598)
	result := readText(t, get+update(1, "a", 0, 1500)+txn(2, "/registry/leases/ns/a", 0.8, 1490)+fsync(5, 1480)+
		update(3, "b", 1900, 600)+webhookCall(4, 200, 800)+update(6, "c", 3100, 600))
	var got []string
	for _, stall := range result.Stalls {
		got = append(got, fmt.Sprintf("%s %v, %d requests: %s", stall.Cause, stall.Duration().Round(100*time.Millisecond), stall.Requests, stall.Reason))
	}
	want := []string{
		"etcd.disk 3.1s, 3 requests: slow fdatasync of 1.48s",
		"webhook 800ms, 1 requests: webhook policy.example.com took 800ms",
		`etcd 600ms, 1 requests: "Txn call completed" took 600ms`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	worst := result.Stalls[0]
	if lease := worst.Leases[0]; lease.Name != "ns/a" || !lease.Election || lease.Worst.Round(time.Millisecond) != 2100*time.Millisecond {
		t.Errorf("want the read and the write as one renewal, got %+v", lease)
	}
	if evidence := worst.Evidence[0]; evidence.File != "stdin" || evidence.Line != 9 || !cmp.Equal(worst.Clients, []spans.Count{{Name: "kubelet", Requests: 3}}) {
		t.Errorf("evidence %+v, clients %v", evidence, worst.Clients)
	}
	stall := result.Trace(worst.Trace)
	wantDrawn(t, []*spans.Trace{stall}, `
etcd.disk 3.1s
  Get leases 598ms
  Update leases 1.5s
  slow fdatasync 1.48s
  Update leases 600ms
`)
	if got, want := stall.Root.Children[1].Links[0].TraceID, result.Trace(worst.Slow[0]).ID; got != want {
		t.Errorf("the slowest request's stand-in links to %s, want %s", got, want)
	}
}

func TestReadThatEtcdCouldNotAnswerCountsAsFailed(t *testing.T) {
	unanswered := strings.Replace(read(2, "/registry/minions/n", "", 0.8, 4999), " response_count:1; response_revision:8;", "", 1)
	if stalls := readText(t, block(1, `"Get" url:/api/v1/nodes/n`, 0, 5000)+unanswered).Stalls; stalls[0].Requests != 1 || stalls[0].Failed != 1 {
		t.Errorf("got %+v", stalls[0])
	}
}

func TestWriteLostInAnElectionDoesNotStretchTheStall(t *testing.T) {
	stalls := readText(t, stats("KV/Txn", "", 0, 7000)+zapLine(1000, "raft.node: a changed leader from b to c at term 3", "")+txn(1, "/a", 4000, 800)).Stalls
	if len(stalls) != 2 || stalls[0].Cause != spans.CauseEtcdElection || stalls[0].Duration().Round(time.Millisecond) != time.Second {
		t.Errorf("want an election of 1s, and the later stall apart: %+v", stalls)
	}
}

func TestLostWriteIsCutShortAlsoWhenADiskCausedTheElection(t *testing.T) {
	stalls := readText(t, stats("KV/Txn", "", 0, 7000)+zapLine(1000, "raft.node: a changed leader from b to c at term 3", "")+fsync(0, 2400)).Stalls
	if len(stalls) != 1 || stalls[0].Cause != spans.CauseEtcdDisk || stalls[0].Duration().Round(10*time.Millisecond) != 2400*time.Millisecond {
		t.Errorf("want the stall to end with the sync: %+v", stalls)
	}
}

func TestStallTraceIsCapped(t *testing.T) {
	var log strings.Builder
	for i := range 250 {
		log.WriteString(read(i, "/a", "", float64(i), 900))
	}
	result := readText(t, log.String())
	root := result.Trace(result.Stalls[0].Trace).Root
	if len(root.Children) != 200 || !strings.Contains(textOf(root, spans.CutKey), "50 quickest") {
		t.Errorf("%d stand-ins, with the note %q", len(root.Children), textOf(root, spans.CutKey))
	}
	// 250 reads overlap, so the step's wall time is far from the sum of their lengths.
	if step := result.StepTimes()[0]; step.Count != 250 || step.Wall.Round(time.Millisecond) != 1149*time.Millisecond {
		t.Errorf("got %+v", step)
	}
}

// readNodes reads a folder with one log for each node.
func readNodes(t *testing.T, logs ...string) *convert.Result {
	t.Helper()
	dir := t.TempDir()
	for i, log := range logs {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("cp%d.log", i+1)), []byte(log), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return mustRead(t, convert.Options{}, dir)
}

func TestAnotherMembersSyncIsObservedOnlyIfItEndsWithTheWait(t *testing.T) {
	for took, want := range map[float64]spans.Confidence{1190: spans.Observed, 9000: spans.Likely} {
		if stall := readNodes(t, txn(1, "/a", 0, 1200), fsync(0, took)).Stalls[0]; stall.Confidence != want {
			t.Errorf("with a sync of %v ms the cause is %s, %s; want %s", took, stall.Cause, stall.Confidence, want)
		}
	}
}

// With kubeadm an apiserver uses only its own node's member, though the leader's disk holds it up.
func TestPeerThatNoAPIServerUsesExplainsAWait(t *testing.T) {
	reads := func(member int) (log string) {
		for i := range 3 {
			log += strings.Replace(read(10+i, fmt.Sprint("/r", member), "", float64(i+1)*10_000, 150+float64(member)), "revision:8", fmt.Sprint("revision:", 20+i), 1)
		}
		return log
	}
	local := update(1, "a", 0, 1500) + txn(2, "/registry/leases/ns/a", 0.8, 1490) + reads(1)
	for want, other := range map[spans.Confidence]string{
		spans.Observed: reads(2),
		spans.Likely:   strings.ReplaceAll(reads(2), "revision:2", "revision:9"), // another cluster's
	} {
		if stall := readNodes(t, local, fsync(5, 1480)+other).Stalls[0]; stall.Cause != spans.CauseEtcdDisk || stall.Confidence != want {
			t.Errorf("the cause is %s, %s; want %s", stall.Cause, stall.Confidence, want)
		}
	}
}

func TestWhichLeasesAreLeaders(t *testing.T) {
	for key, want := range map[string]bool{
		"/registry/leases/kube-node-lease/n":                                                   false,
		"/registry/leases/kube-system/apiserver-6ylmuzsiqjcrmywzpsv7vkzrwq":                    false,
		"/registry/leases/kube-system/kube-apiserver-6ylmuzsiqjcrmywzpsv7vkzrwq":               false,
		"/kubernetes.io/leases/openshift-kube-apiserver-operator/kube-apiserver-operator-lock": true,
		"/tenant-blue/leases/kube-system/kube-scheduler":                                       true,
	} {
		if leases := readText(t, txn(1, key, 0, 900)).Stalls[0].Leases; len(leases) != 1 || leases[0].Election != want {
			t.Errorf("%s: got %+v, want one lease with Election %v", key, leases, want)
		}
	}
}
