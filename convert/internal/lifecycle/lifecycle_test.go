package lifecycle_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

var epoch = time.Date(2025, 3, 9, 4, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time {
	return epoch.Add(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond))
}

func stamp(seconds float64) string { return at(seconds).Format(time.RFC3339Nano) }

func journal(seconds float64, program, message string) string {
	return fmt.Sprintf("%s cp1 %s[1]: %s\n", stamp(seconds), program, message)
}

func klog(seconds float64, message string) string {
	header := at(seconds).Format("I0102 15:04:05.000000")
	return fmt.Sprintf("%s %s       1 main.go:1] %s\n", stamp(seconds), header, message)
}

func etcd(seconds float64, message string) string {
	return fmt.Sprintf(`{"level":"info","ts":%q,"caller":"etcd/a.go:1","msg":%q}`+"\n", stamp(seconds), message)
}

func exit(seconds float64, unit string) string {
	return journal(seconds, "systemd", unit+".service: Main process exited, code=exited, status=1/FAILURE")
}

func underK0s(seconds float64, component, line string) string {
	line = strings.TrimPrefix(strings.TrimSpace(line), stamp(seconds)+" ")
	return journal(seconds, "k0s", fmt.Sprintf(`time=%q level=info msg=%q component=%s stream=stderr`,
		at(seconds).Format(time.DateTime), line, component))
}

// pod returns a static pod whose last run but one ended with an exit code.
func pod(container string, restarts, code int, started, finished, restarted float64) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"%[1]s-cp1","namespace":"kube-system"},`+
		`"spec":{"nodeName":"cp1","containers":[{"name":%[1]q}]},"status":{"containerStatuses":[{"name":%[1]q,`+
		`"restartCount":%d,"lastState":{"terminated":{"exitCode":%d,"startedAt":%q,"finishedAt":%q}},`+
		`"state":{"running":{"startedAt":%q}}}]}}`+"\n",
		container, restarts, code, stamp(started), stamp(finished), stamp(restarted))
}

func event(seconds float64, involved, reason, message string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Event","involvedObject":{%s},"reason":%q,"message":%q,`+
		`"firstTimestamp":%q,"source":{"host":"cp1"}}`+"\n", involved, reason, message, stamp(seconds))
}

const (
	schedulerLog = "podlogs/kube-system/kube-scheduler-cp1/logs/kube-scheduler.txt"
	operatorLog  = "namespaces/shop/pods/cart-operator-5d8f7c9b4-abcde/cart-operator/cart-operator/logs/previous.log"
	schedulerPod = `"kind":"Pod","namespace":"kube-system","name":"kube-scheduler-cp1",` +
		`"fieldPath":"spec.containers{kube-scheduler}"`
	apiserverPod   = `"kind":"Pod","namespace":"openshift-kube-apiserver","name":"kube-apiserver-cp1"`
	schedulerLease = `"kind":"Lease","namespace":"kube-system","name":"kube-scheduler"`
	holder         = "cp1_00000000-0000-0000-0000-000000000000"

	etcdStarts = "restarting local member"
	etcdReady  = "ready to serve client requests"
	etcdStops  = "received signal; shutting down"
)

type files = map[string]string

var scenarios = map[string]struct {
	files files
	want  []string
}{
	"systemd and etcd tell of one planned stop": {
		files{"journal.log": journal(1, "systemd", "Stopping etcd...") +
			journal(1.1, "etcd", strings.TrimSpace(etcd(1.1, etcdStops))) +
			journal(2, "systemd", "Stopped etcd.") + journal(4, "systemd", "Started etcd.")},
		[]string{"1 planned restart: etcd on cp1 was stopped by systemd; back after 3s"},
	},
	"systemd says Stopped after a crash too": {
		files{"journal.log": exit(1, "kubelet") +
			journal(11, "systemd", "kubelet.service: Scheduled restart job, restart counter is at 1.") +
			journal(11.1, "systemd", "Stopped kubelet: The Kubernetes Node Agent.") +
			journal(11.2, "systemd", "Started kubelet: The Kubernetes Node Agent.")},
		[]string{"1 restart: kubelet on cp1 exited with code 1; back after 10s"},
	},
	"the kernel and systemd tell of one kill": {
		files{"journal.log": journal(1.1, "kernel", "Out of memory: Killed process 7 (k3s-server) total-vm:9kB") +
			journal(1.2, "systemd", "k3s.service: Main process exited, code=killed, status=9/KILL") +
			journal(1.3, "systemd", "k3s.service: Failed with result 'oom-kill'.") +
			journal(6.1, "systemd", "k3s.service: Scheduled restart job, restart counter is at 1.") +
			journal(8, "k3s", strings.TrimSpace(etcd(8, etcdStarts)))},
		[]string{"1 oom-kill: k3s on cp1 was killed for lack of memory; back after 6.9s"},
	},
	"a unit that never gets ready": {
		files{"journal.log": journal(90, "systemd", "k3s.service: start operation timed out. Terminating.") +
			journal(95, "systemd", "k3s.service: Scheduled restart job, restart counter is at 41.")},
		[]string{"1 restart: k3s on cp1 was ended by systemd for not getting ready in time; " +
			"systemd has counted 41 restarts; back after 5s"},
	},
	"a kubelet waits for kubeadm": {
		files{"journal.log": exit(1, "kubelet") + exit(11, "kubelet") +
			journal(20.9, "kubelet", `E0309 04:00:20.900000       7 run.go:74] "command failed" err="failed to load `+
				`kubelet config file, error: open /var/lib/kubelet/config.yaml: no such file or directory"`) +
			exit(21, "kubelet")},
		[]string{"3 planned restart: kubelet on cp1 exited while it waited for kubeadm to configure it, " +
			"3 times in 19.9s"},
	},
	"a first start is no restart": {
		files{"cp1/etcd.log": etcd(1, "starting an etcd server") + etcd(40, etcdStarts) + etcd(41, etcdReady)},
		nil,
	},
	"a start with no signal before it": {
		files{"cp1/etcd.log": etcd(1, etcdStarts) + etcd(2, etcdReady) + etcd(100, etcdStarts) + etcd(102, etcdReady)},
		[]string{"1 restart: etcd on cp1 started again, with no orderly stop before; ready after 2s"},
	},
	"signals soon after each start are nobody's plan": {
		files{"cp1/etcd.log": etcd(1, etcdStarts) + etcd(9, etcdStops) + etcd(30, etcdStarts) + etcd(39, etcdStops) +
			etcd(60, etcdStarts) + etcd(69, etcdStops)},
		[]string{"3 restart: etcd on cp1 was stopped by a signal soon after each start, 3 times in 1m0s"},
	},
	"a pod counts the restarts of which no log is left": {
		files{"pods.json": pod("kube-scheduler", 8, 1, 10, 1000, 1005)},
		[]string{
			"7 restart: kube-scheduler on cp1 had restarted 7 times by then, as its pod counts; nothing shows why",
			"1 restart: kube-scheduler on cp1 exited with code 1; back after 5s",
		},
	},
	"a log, an Event and two copies of a pod tell of one exit": {
		files{
			"pods.json": pod("kube-scheduler", 1, 1, 10, 1000, 1000),
			"pod.json":  pod("kube-scheduler", 1, 1, 10, 1000, 1000),
			"events.json": event(1000, schedulerLease, "LeaderElection", holder+" stopped leading") +
				event(1000, schedulerPod, "Started", "Started container kube-scheduler"),
			schedulerLog: klog(1000.2, "failed to renew lease kube-system/kube-scheduler: context deadline exceeded") +
				klog(1000.3, `"Leaderelection lost"`) +
				klog(1020.2, "successfully acquired lease kube-system/kube-scheduler"),
		},
		[]string{
			"1 leader-lost: kube-scheduler on cp1 lost its lease and exited; leaderless for 20s",
			"1 restart: kube-scheduler on cp1 exited after it lost its lease; back within a second",
		},
	},
	"a leader that is stopped loses no lease": {
		files{"events.json": event(10, schedulerPod, "Killing", "Stopping container kube-scheduler") +
			event(10, schedulerLease, "LeaderElection", holder+" stopped leading") +
			event(12, schedulerPod, "Started", "Started container kube-scheduler") +
			event(14, schedulerPod, "Killing", "Stopping container kube-scheduler")},
		[]string{"1 planned restart: kube-scheduler on cp1 was stopped by the kubelet; back after 2s"},
	},
	"a static pod is replaced within a second": {
		files{
			"events.json": event(10, schedulerPod, "Killing", "Stopping container kube-scheduler") +
				event(10, schedulerPod, "Started", "Started container kube-scheduler"),
			"journal.log": journal(10.2, "kubelet", `I0309 04:00:10.200000       7 kubelet.go:1] "SyncLoop REMOVE" `+
				`source="file" pods=["kube-system/kube-scheduler-cp1"]`),
		},
		[]string{"1 planned restart: kube-scheduler on cp1 was stopped for a change of its static pod; " +
			"back within a second"},
	},
	"an operator stops in order": {
		files{operatorLog: klog(1, "successfully acquired lease shop/cart") +
			klog(50.1, "Received SIGTERM or SIGINT signal, shutting down controller.") +
			klog(50.2, "failed to renew lease shop/cart: timed out waiting for the condition") +
			klog(50.3, "leader election lost")},
		nil,
	},
	"an operator that never led stops": {files{operatorLog: klog(1.5, "leader election lost")}, nil},
	"an operator loses its lease": {
		files{operatorLog: klog(50.2, "failed to renew lease shop/cart: timed out waiting for the condition") +
			klog(50.3, "leader election lost")},
		[]string{"1 leader-lost: cart-operator lost the lease shop/cart and exited"},
	},
	"dmesg and the journal tell of one kill": {
		files{
			"cp1/kubelet.log": journal(5, "kernel", "Out of memory: Killed process 7 (etcd) total-vm:9kB"),
			"dmesg":           "[  812.123456] Out of memory: Killed process 7 (etcd) total-vm:9kB\n",
			"cp1/etcd.log":    etcd(1, etcdReady),
		},
		[]string{"1 oom-kill: etcd on cp1 was killed for lack of memory"},
	},
	"a static pod's successor starts before it is stopped": {
		files{
			"events.json": event(11, schedulerPod, "Started", "Started container kube-scheduler") +
				event(13, schedulerPod, "Killing", "Stopping container kube-scheduler") +
				event(1, schedulerPod, "Started", "Started container kube-scheduler"),
			"journal.log": journal(10, "kubelet", `I0309 04:00:10.000000       7 kubelet.go:1] "SyncLoop REMOVE" `+
				`source="file" pods=["kube-system/kube-scheduler-cp1"]`),
		},
		[]string{"1 planned restart: kube-scheduler on cp1 was stopped for a change of its static pod; back after 1s"},
	},
	"an apiserver serves on after it is told to stop": {
		files{"events.json": event(10, apiserverPod, "TerminationStart", "Received signal to terminate") +
			event(220, apiserverPod, "TerminationMinimalShutdownDurationFinished", "finished") +
			event(250, apiserverPod+`,"fieldPath":"spec.containers{kube-apiserver}"`, "Started",
				"Started container kube-apiserver")},
		[]string{"1 planned restart: kube-apiserver on cp1 was stopped by a signal; " +
			"it served for another 3m30s, and was then away for 30s"},
	},
	"a pod's count includes the restarts that lines show": {
		files{
			"pods.json": pod("kube-scheduler", 8, 1, 10, 1000, 1005),
			schedulerLog: klog(5.2, "failed to renew lease kube-system/kube-scheduler: context deadline exceeded") +
				klog(5.3, `"Leaderelection lost"`),
		},
		[]string{
			"1 leader-lost: kube-scheduler on cp1 lost its lease and exited",
			"1 restart: kube-scheduler on cp1 exited after it lost its lease; back after 4.8s",
			"6 restart: kube-scheduler on cp1 had restarted 7 times by then, as its pod counts; " +
				"nothing shows why for 6 of them",
			"1 restart: kube-scheduler on cp1 exited with code 1; back after 5s",
		},
	},
	"a snap's unit": {
		files{"journal.log": exit(1, "snap.kube-apiserver.daemon") +
			journal(4, "systemd", "Started Service for snap application kube-apiserver.daemon.")},
		[]string{"1 restart: kube-apiserver on cp1 exited with code 1; back after 3s"},
	},
	"k0s starts one component again": {
		files{"journal.log": underK0s(1, "etcd", etcd(1, etcdReady)) +
			underK0s(5, "kube-scheduler", klog(5, "failed to renew lease kube-system/kube-scheduler: timed out")) +
			underK0s(5.1, "kube-scheduler", klog(5.1, `"Leaderelection lost"`)) +
			underK0s(10, "kube-scheduler",
				klog(10, "attempting to acquire leader lease kube-system/kube-scheduler"))},
		[]string{
			"1 leader-lost: kube-scheduler on cp1 lost its lease and exited",
			"1 restart: kube-scheduler on cp1 exited after it lost its lease; back after 5s",
		},
	},
	"dmesg has no dates": {
		files{"dmesg.txt": "[  812.123456] Out of memory: Killed process 7 (kube-controller) total-vm:9kB\n" +
			"[  990.000001] Out of memory: Killed process 8 (kube-controller) total-vm:9kB\n"},
		[]string{"2 oom-kill: kube-controller-manager was killed for lack of memory, 2 times"},
	},
}

func stops(t *testing.T, bundle files) []spans.Event {
	t.Helper()
	var inputs []convert.Input
	for name, text := range bundle {
		inputs = append(inputs, convert.Input{Name: name, Reader: strings.NewReader(text)})
	}
	result, err := convert.ReadInputs(t.Context(), inputs, convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(result.Events, func(e spans.Event) bool {
		return e.Kind != spans.EventRestart && e.Kind != spans.EventOOMKill && e.Kind != spans.EventLeaderLost
	})
}

func TestScenarios(t *testing.T) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, e := range stops(t, scenario.files) {
				kind, who := string(e.Kind), e.Service
				if e.Planned {
					kind = "planned " + kind
				}
				if e.Node != "" {
					who += " on " + e.Node
				}
				got = append(got, fmt.Sprintf("%d %s: %s %s", e.Count, kind, who, e.Detail))
			}
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(scenario.want))) {
				t.Errorf("\n got %q\nwant %q", got, scenario.want)
			}
		})
	}
}

func TestEveryExitOfALoopCounts(t *testing.T) {
	for _, exits := range []int{1, 2, 20, 5000} {
		var log strings.Builder
		for i := range exits {
			log.WriteString(exit(float64(10*i), "k3s"))
			restart := fmt.Sprint("k3s.service: Scheduled restart job, restart counter is at ", i+1)
			log.WriteString(journal(float64(10*i+5), "systemd", restart))
		}
		counted := 0
		for _, e := range stops(t, files{"journal.log": log.String()}) {
			counted += e.Count
		}
		if counted != exits {
			t.Errorf("%d exits were counted as %d", exits, counted)
		}
	}
}
