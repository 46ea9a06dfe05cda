package bundle

import (
	"strings"
	"testing"
)

func TestOrigin(t *testing.T) {
	id := strings.Repeat("0f", 32)
	etcd := Origin{Node: "cp-1", Namespace: "kube-system", Pod: "etcd-cp-1", Container: "etcd", Program: "etcd"}
	openshift := Origin{Node: "m0", Namespace: "openshift-etcd", Pod: "etcd-m0", Container: "etcd", Program: "etcd"}
	wholePod := Origin{Node: "cp-1", Namespace: "kube-system", Pod: "etcd-cp-1", Program: "etcd"}
	// What comes before a bar was typed as PATH.
	for name, want := range map[string]Origin{
		"|cp-1/pods/kube-system_etcd-cp-1_0a1b/etcd/0.log.20231102-061208.gz":            etcd,
		"/var/log/|containers/etcd-cp-1_kube-system_etcd-" + id + ".log":                 etcd,
		"|sos_strings/k/var.log.pods.kube-system_etcd-cp-1_0a1b.etcd.0.log.tailed":       etcd,
		"|pod-logs/failed-pods/kube-system/etcd-cp-1/etcd.txt":                           etcd,
		"|cluster-resources/pods/logs/kube-system/etcd-cp-1/etcd-previous.log":           etcd,
		"|image/namespaces/openshift-etcd/pods/etcd-m0/etcd/etcd/logs/previous.log":      openshift,
		"|namespaces/openshift-etcd/pods/etcd-m0/etcd/etcd/logs/rotated/0.log.20240101":  openshift,
		"|gather-extra/artifacts/pods/openshift-etcd_etcd-m0_etcd_previous.log.gz":       openshift,
		"dump|kube-system/etcd-cp-1/logs.txt":                                            wholePod,
		"|rke2/podlogs/kube-system-etcd-cp-1-previous":                                   wholePod,
		"|sos_commands/kubernetes/cluster-info/kube-system/podlogs/etcd-cp-1/kubectl_lo": wholePod,

		"|kind-worker2/pods/kube-system_coredns-5d78c9869d-x2x4z_0a-1b/coredns/1.log": {
			Node: "kind-worker2", Namespace: "kube-system", Pod: "coredns-5d78c9869d-x2x4z",
			Container: "coredns", Program: "coredns",
		},
		"|namespaces/openshift-etcd/pods/etcd-m0/etcd-metrics/etcd-metrics/logs/current.log": {
			Node: "m0", Namespace: "openshift-etcd", Pod: "etcd-m0",
			Container: "etcd-metrics", Program: "etcd-metrics",
		},
		"|namespaces/openshift-etcd/pods/etcd-guard-m0/guard/guard/logs/current.log": {
			Namespace: "openshift-etcd", Pod: "etcd-guard-m0",
			Container: "guard", Program: "guard",
		},
		"|pods/kube-system_etcd-manager-events-i-0a1_0a1b/etcd-manager/0.log": {
			Node: "i-0a1", Namespace: "kube-system", Pod: "etcd-manager-events-i-0a1",
			Container: "etcd-manager", Program: "etcd-events",
		},
		"|pod-logs/milvus/etcd-main/etcd.txt": {
			Namespace: "milvus", Pod: "etcd-main",
			Container: "etcd", Program: "etcd",
		},
		"|cert-manager/cainjector-5d78c9869d-x2x4z/logs.txt": {
			Namespace: "cert-manager", Pod: "cainjector-5d78c9869d-x2x4z", Program: "cainjector",
		},
		"support.zip|192.0.2.4/kubernetes-logs/kube-system/kube-apiserver-exited.log": {
			Node: "192.0.2.4", Namespace: "kube-system", Program: "kube-apiserver",
		},
		"support.zip|alpha/service-logs/etcd.log": {
			Node: "alpha", Program: "etcd",
		},
		"|audit_logs/kube-apiserver/m0.example.com-audit-2024-02-13T21-40-17.920.log.gz": {
			Node: "m0.example.com", Program: "audit",
		},
		"|static-pods/kube-apiserver/m0-termination.log.gz": {
			Node: "m0", Program: "kube-apiserver",
		},
		"|sosreport-db-1-01234567-2024-02-13-abcdefg/sos_commands/logs/journalctl_--no-pager": {
			Node: "db-1",
		},
		"|edge-2024-02-13_21_40_17/journald/k3s": {
			Node: "edge", Program: "k3s",
		},
		"|edge-2024-02-13_21_40_17/k8s/containerlogs/kube-apiserver": {
			Node: "edge", Program: "kube-apiserver",
		},
		"artifacts/e2e-big|etcd-events.log-20240213-1707860417.gz": {
			Node: "e2e-big", Program: "etcd-events",
		},
		"artifacts|bootstrap-e2e-master/kube-apiserver-audit.log": {
			Node: "bootstrap-e2e-master", Program: "audit",
		},

		"|edge-2024-02-13_21_40_17/rke2/podlogs/cattle-fleet-system-fleet-agent-0-previous": {
			Namespace: "cattle-fleet-system", Pod: "fleet-agent-0", Program: "fleet-agent",
		},
		"|edge-2024-02-13_21_40_17/k8s/podlogs/k8s_rancher_rancher-5d78c9869d-x2x4z_cattle-system_0a-1b_3": {
			Node: "edge", Namespace: "cattle-system", Pod: "rancher-5d78c9869d-x2x4z",
			Container: "rancher", Program: "rancher",
		},
		"|logs/capi-system/capi/capi-5d78c9869d-x2x4z/manager.log": {
			Pod: "capi-5d78c9869d-x2x4z", Container: "manager", Program: "capi",
		},
		"support.zip|alpha/kubernetes-logs/kube-system/cilium-operator.log": {
			Node: "alpha", Namespace: "kube-system", Program: "cilium-operator",
		},

		"x|scheduler/kube-scheduler.log":         {Program: "kube-scheduler"},
		"x|host-collectors/journald/kubelet.txt": {Program: "kubelet"},
		"x|sysdump-20240213-214017/etcd.log":     {Program: "etcd"},
		"|calico-apiserver.log":                  {Program: "apiserver"},
		"logs/cp1|etcd.log.gz":                   {Node: "cp1", Program: "etcd"},
		"audit/alpha|audit.log.gz":               {Node: "alpha", Program: "audit"},
		"x|alpha/var/log/etcd/etcd.log":          {Node: "alpha", Program: "etcd"},
		"x|control-plane/etcd.log":               {Program: "etcd"},
		"x|alpha/control-plane/etcd.log":         {Program: "etcd"},
		"x|cp1/control-plane/etcd.log":           {Node: "cp1", Program: "etcd"},
		"x|nodes/control-plane/etcd.log":         {Node: "control-plane", Program: "etcd"},
		"x|kind-control-plane/journal.log":       {Node: "kind-control-plane"},
		"cp2.tar.gz|var/log/kubelet.log":         {Node: "cp2", Program: "kubelet"},
		"|etcd-cp1.log":                          {Node: "cp1", Program: "etcd"},
		"|k3s-server-1-etcd.txt":                 {Node: "k3s-server-1", Program: "etcd"},
		"|master-0_apiserver.log":                {Node: "master-0", Program: "kube-apiserver"},
		"|etcd-slow.log":                         {Program: "etcd"},
		"|etcd-operator.log":                     {Program: "etcd-operator"},
		"|etcdctl.txt":                           {},
		"x|auditd.log":                           {},
		"cases/etcd-console|input.log":           {},
		"x|alpha/logs.txt":                       {},
		"/tmp/tmp.Xa81|etcd.log":                 {Program: "etcd"},
		"/tmp/TestRead123/001|etcd.log":          {Program: "etcd"},
		"/home/ana/friday|etcd.log":              {Program: "etcd"},
		"/home/ana|logs/etcd.log":                {Program: "etcd"},
		"/var/log|etcd.log":                      {Program: "etcd"},
		"x|incident-42/etcd.log":                 {Program: "etcd"},
		"x|2024-02-13/etcd.log":                  {Program: "etcd"},
		"friday.tar.gz|friday/etcd.log":          {Program: "etcd"},
		"x|friday.zip/kube-scheduler.log.1":      {Program: "kube-scheduler"},
	} {
		typed, inside, _ := strings.Cut(name, "|")
		at := location{input: &input{typed: typed, folder: true}, name: inside}
		if got := originOf(at.route()); got != want {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestFoldersThatTellPathsApartAreNodes(t *testing.T) {
	inFolder(t, member{"alpha/etcd.log.1.gz", "1"}, member{"beta/etcd.log.1.gz", "2"})
	var got []Origin
	for file := range Walk(t.Context(), []string{"alpha", "beta/etcd.log.1.gz"}, nil, nil) {
		got = append(got, file.Origin)
	}
	for i, node := range []string{"alpha", "beta"} {
		want := (Origin{Node: node, Program: "etcd", Log: node + "/etcd.log"})
		if got[i] != want {
			t.Errorf("got %+v, want %+v", got[i], want)
		}
	}
}

func TestLogOf(t *testing.T) {
	for name, want := range map[string]string{
		"c/0.log.20231102-061208.gz":           "c/0.log",
		"audit-2024-02-13T21-40-17.920.log.gz": "audit.log",
		"etcd.log-20240213-1707860417.gz":      "etcd.log",
		"c/logs/rotated/0.log.20231102-061208": "c/logs/current.log",
		"messages-20240213":                    "messages",
		"a.tar.gz/ID-json.log.1":               "a.tar.gz/ID-json.log",
		"192.0.2.1":                            "192.0.2.1",
		"etcd-3.5":                             "etcd-3.5",
	} {
		if got := logOf(name); got != want {
			t.Errorf("logOf(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestNodeOfPod(t *testing.T) {
	for pod, want := range map[string][2]string{
		"etcd-cp-1":                                  {"etcd", "cp-1"},
		"etcd-192.0.2.1":                             {"etcd", "192.0.2.1"},
		"etcd-server-1":                              {"etcd", "server-1"},
		"etcd-server-events-e2e-master":              {"etcd-events", "e2e-master"},
		"kube-apiserver-demo-control-plane-x2x4z":    {"kube-apiserver", "demo-control-plane-x2x4z"},
		"openshift-kube-scheduler-master-0":          {"kube-scheduler", "master-0"},
		"kube-controller-manager-ip-10-0-0-1.ec2.io": {"kube-controller-manager", "ip-10-0-0-1.ec2.io"},
		"etcd":                            {},
		"etcd-0":                          {},
		"etcd-main-0":                     {},
		"etcd-events-2":                   {},
		"etcd-guard-master-0":             {},
		"etcd-operator-abc":               {},
		"kube-apiserver-5d78c9869d-x2x4z": {},
		"coredns-5d78c9869d-x2x4z":        {},
	} {
		program, node := NodeOfPod(pod)
		if [2]string{program, node} != want {
			t.Errorf("NodeOfPod(%q) = %q, %q, want %q", pod, program, node, want)
		}
	}
}
