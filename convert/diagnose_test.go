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

func TestStallCountsWhoWasHurt(t *testing.T) {
	get := block(5, `"Get" url:/apis/coordination.k8s.io/v1/namespaces/ns/leases/a,user-agent:kubelet/v1`, -600, 598)
	result := readText(t, get+update(1, "a", 0, 1500)+txn(2, "/registry/leases/ns/a", 0.8, 1490)+fsync(5, 1480)+
		update(3, "b", 1937, 563))
	stall := result.Stalls[0]
	lease := stall.Leases[0]
	if lease.Name != "ns/a" || !lease.Election || lease.Worst.Round(time.Millisecond) != 2100*time.Millisecond {
		t.Errorf("want the read and the write as one renewal, got %+v", lease)
	}
	if diff := cmp.Diff([]spans.Count{{Name: "kubelet", Requests: 3}}, stall.Clients); diff != "" {
		t.Error(diff)
	}
	if evidence := stall.Evidence[0]; evidence.File != "stdin" || evidence.Line != 9 {
		t.Errorf("got the evidence %+v", evidence)
	}
}

func TestLoopbackIsNoClientOfEtcd(t *testing.T) {
	log := strings.ReplaceAll(txn(1, "/registry/leases/ns/a", 0, 900), "192.0.2.1", "127.0.0.1")
	want := []spans.Count{{Name: "kube-apiserver", Requests: 1}}
	if diff := cmp.Diff(want, readText(t, log).Stalls[0].Clients); diff != "" {
		t.Error(diff)
	}
}

func TestReadThatEtcdCouldNotAnswerCountsAsFailed(t *testing.T) {
	unanswered := strings.Replace(read(2, "/registry/minions/n", "", 0.8, 4999),
		" response_count:1; response_revision:8;", "", 1)
	stalls := readText(t, block(1, `"Get" url:/api/v1/nodes/n`, 0, 5000)+unanswered).Stalls
	if stalls[0].Requests != 1 || stalls[0].Failed != 1 {
		t.Errorf("got %+v", stalls[0])
	}
}

func TestOverlappingStepsCountOnce(t *testing.T) {
	var log strings.Builder
	for i := range 250 {
		log.WriteString(read(i, "/a", "", float64(i), 900))
	}
	step := readText(t, log.String()).Totals().Steps[0]
	if step.Count != 250 || step.Wall.Round(time.Millisecond) != 1149*time.Millisecond {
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

// With kubeadm an apiserver uses only its own node's member, though the leader's disk holds it up.
func TestPeerThatNoAPIServerUsesExplainsAWait(t *testing.T) {
	reads := func(member int) (log string) {
		for i := range 3 {
			line := read(10+i, fmt.Sprint("/r", member), "", float64(i+1)*10_000, 150+float64(member))
			log += strings.Replace(line, "revision:8", fmt.Sprint("revision:", 20+i), 1)
		}
		return log
	}
	local := update(1, "a", 0, 1500) + txn(2, "/registry/leases/ns/a", 0.8, 1490) + reads(1)
	for want, other := range map[spans.Cause]string{
		spans.CauseEtcdDisk: reads(2),
		spans.CauseEtcd:     strings.ReplaceAll(reads(2), "revision:2", "revision:9"), // another cluster's
	} {
		result := readNodes(t, local, fsync(5, 1480)+other)
		if got := result.TraceInfo(result.Stalls[0].Slow[0]).Cause; got != want {
			t.Errorf("the write's cause is %s, want %s", got, want)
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
		leases := readText(t, txn(1, key, 0, 900)).Stalls[0].Leases
		if len(leases) != 1 || leases[0].Election != want {
			t.Errorf("%s: got %+v, want one lease with Election %v", key, leases, want)
		}
	}
}
