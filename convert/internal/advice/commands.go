package advice

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A layout is how a distribution runs its control plane, and where it keeps things by default.
type layout struct {
	// kubectl is the distribution's own command for kubectl, such as "oc", if it has one.
	kubectl string
	// unit is the systemd unit of the one process that holds the whole control plane, if there is one.
	unit string
	// hasStaticPods is set if each component is a pod in kube-system with a "component" label.
	hasStaticPods bool
	// etcdctlFlags name the files that etcd's client port asks for.
	etcdctlFlags                        string
	etcdData                            string
	listCertificates, renewCertificates string
}

func etcdctlFlags(folder, authority, client string) string {
	authority, client = folder+authority, folder+client
	return " --cacert " + authority + ".crt --cert " + client + ".crt --key " + client + ".key"
}

// expiries returns a command that prints when each certificate below a folder expires.
func expiries(folder, pattern string) string {
	return "find " + folder + " -name '" + pattern + `' -print -exec openssl x509 -noout -enddate -in {} \;`
}

var kubeadm = layout{
	hasStaticPods:     true,
	etcdctlFlags:      etcdctlFlags("/etc/kubernetes/pki/etcd/", "ca", "healthcheck-client"),
	listCertificates:  "kubeadm certs check-expiration",
	renewCertificates: "kubeadm certs renew all",
}

var layouts = map[cluster.Distribution]layout{
	"":              {listCertificates: expiries("/etc/kubernetes", "*.crt")},
	cluster.Kubeadm: kubeadm,
	cluster.Kind:    kubeadm,
	cluster.Minikube: {
		hasStaticPods:    true,
		etcdctlFlags:     etcdctlFlags("/var/lib/minikube/certs/etcd/", "ca", "healthcheck-client"),
		etcdData:         "/var/lib/minikube/etcd",
		listCertificates: expiries("/var/lib/minikube/certs", "*.crt"),
	},
	cluster.OpenShift: {
		kubectl:          "oc",
		listCertificates: expiries("/etc/kubernetes/static-pod-resources", "*.crt"),
	},
	cluster.MicroShift: {
		kubectl: "oc", unit: "microshift",
		etcdData:         "/var/lib/microshift/etcd",
		listCertificates: expiries("/var/lib/microshift/certs", "*.crt"),
	},
	cluster.K3s: {
		unit:             "k3s",
		etcdctlFlags:     etcdctlFlags("/var/lib/rancher/k3s/server/tls/etcd/", "server-ca", "client"),
		etcdData:         "/var/lib/rancher/k3s/server/db",
		listCertificates: "k3s certificate check",
		// k3s renews expired certificates as it starts.
		renewCertificates: "systemctl restart k3s",
	},
	cluster.RKE2: {
		hasStaticPods:     true,
		etcdctlFlags:      etcdctlFlags("/var/lib/rancher/rke2/server/tls/etcd/", "server-ca", "server-client"),
		etcdData:          "/var/lib/rancher/rke2/server/db",
		listCertificates:  "rke2 certificate check",
		renewCertificates: "systemctl restart rke2-server",
	},
	cluster.RKE1: {
		listCertificates:  expiries("/etc/kubernetes/ssl", "*.pem' ! -name '*-key.pem"),
		renewCertificates: "rke cert rotate",
	},
	cluster.K0s: {
		unit:             "k0scontroller",
		etcdctlFlags:     etcdctlFlags("/var/lib/k0s/pki/", "etcd/ca", "apiserver-etcd-client"),
		etcdData:         "/var/lib/k0s/etcd",
		listCertificates: expiries("/var/lib/k0s/pki", "*.crt"),
	},
	cluster.MicroK8s: {
		kubectl: "microk8s kubectl", unit: "snap.microk8s.daemon-kubelite",
		etcdData:         "/var/snap/microk8s/common",
		listCertificates: "microk8s refresh-certs --check",
	},
	// Talos gets no command to list certificates, because its only one prints their private keys too.
	cluster.Talos: {},
	cluster.Kops: {
		etcdData:         "/mnt/master-*",
		listCertificates: expiries("/srv/kubernetes /etc/kubernetes/pki", "*.crt"),
	},
}

func (c *Case) layout() layout { return layouts[c.distribution()] }

// isWord reports whether a name from a log can stand in a command: a shell takes it as one word, and no
// program as a flag. Every real pod, unit and host has such a name, so any other is left out.
var isWord = regexp.MustCompile(`^\w[\w.@:-]*$`).MatchString

func (c *Case) kubectl() string { return cmp.Or(c.layout().kubectl, "kubectl") }

func kubectl(arguments string) func(*Case) string {
	return func(c *Case) string { return c.kubectl() + " " + arguments }
}

// inPod returns a kubectl command on a process's pod, or "" if the logs do not name one.
func (c *Case) inPod(process *record.Process, verb string) string {
	if process == nil || !isWord(process.Pod) {
		return ""
	}
	namespace := process.Namespace
	if namespace == "" && c.layout().hasStaticPods {
		namespace = "kube-system"
	}
	if !isWord(namespace) {
		return ""
	}
	return c.kubectl() + " -n " + namespace + " " + verb + " " + process.Pod
}

// unit returns the systemd unit that runs a component, or "". A component in a pod has none, although its lines may
// reach the journal under the unit of the container runtime.
func (c *Case) unit(component record.Component) string {
	process := c.example(component)
	switch {
	case process != nil && process.Pod != "":
		return ""
	case process != nil && process.Container == "" && isWord(process.Unit):
		return process.Unit
	default:
		return c.layout().unit
	}
}

func (c *Case) runsOnHost(component record.Component) bool {
	return c.unit(component) != "" || component == record.Etcd && c.distribution() == cluster.Talos
}

// lastExit returns the command that shows how a component last ended, or "" if nothing shows how it is run.
func (c *Case) lastExit(component record.Component) string {
	service, unit := component.Service(), c.unit(component)
	describe := c.inPod(c.blamed(component), "describe pod")
	example := c.example(component)
	isPod := c.layout().hasStaticPods || c.distribution() == cluster.OpenShift || example != nil && example.Pod != ""
	switch {
	case c.distribution() == cluster.Talos && component == record.Etcd:
		return "talosctl service etcd"
	case c.distribution() == cluster.Talos:
		return "talosctl containers --kubernetes"
	case c.distribution() == cluster.RKE1:
		return "docker logs --tail 100 " + service
	case unit != "":
		return "journalctl -u " + unit
	case isPod && !c.Over:
		// kubectl cannot work while the apiserver is down, so the node's container runtime is asked instead.
		return "crictl ps -a --name " + service
	case describe != "":
		return describe
	case c.distribution() == cluster.OpenShift:
		return "oc -n openshift-" + service + " describe pod"
	case c.layout().hasStaticPods:
		return "kubectl -n kube-system describe pod -l component=" + service
	default:
		return ""
	}
}

// etcdctl returns the command that runs etcdctl against this cluster. A member that is not at fault is the
// likeliest to answer.
func (c *Case) etcdctl() string {
	member := c.example(record.Etcd)
	for _, other := range c.peers(record.Etcd) {
		if other.Pod != "" && !slices.Contains(c.AtFault, other) {
			member = other
			break
		}
	}
	exec, layout := c.inPod(member, "exec"), c.layout()
	switch {
	case c.distribution() == cluster.RKE1:
		return "docker exec etcd etcdctl"
	case c.distribution() == cluster.OpenShift && exec != "":
		return exec + " -c etcdctl -- etcdctl"
	case layout.hasStaticPods && exec != "":
		return exec + " -- etcdctl" + layout.etcdctlFlags
	case layout.hasStaticPods && c.runsOnHost(record.Etcd):
		// An etcd that runs outside the cluster has its own certificates, at paths that are not known.
		return "etcdctl"
	default:
		return "etcdctl" + layout.etcdctlFlags
	}
}

// askEtcd returns a command with etcdctl's arguments or, on Talos, which has no shell, with talosctl's.
func askEtcd(arguments, onTalos string) func(*Case) string {
	return func(c *Case) string {
		if c.distribution() == cluster.Talos {
			return "talosctl etcd " + onTalos
		}
		return c.etcdctl() + " " + arguments
	}
}

var (
	memberStatus = askEtcd("endpoint status --cluster -w table", "status")
	listMembers  = askEtcd("member list -w table", "members")
	listAlarms   = askEtcd("alarm list", "alarm list")
	// etcdctl gives up after five seconds by default, and a large database takes minutes.
	defragment = askEtcd("defrag --cluster --command-timeout 10m", "defrag")
)

// freeDatabase ends a NOSPACE alarm. The apiserver cannot compact while the alarm stands, since it first has to
// write a key. A compaction fails if that revision is compacted already, which must not stop the rest.
func freeDatabase(c *Case) string {
	if c.distribution() == cluster.Talos {
		return "talosctl etcd defrag && talosctl etcd alarm disarm"
	}
	return `e() { ` + c.etcdctl() + ` --command-timeout 10m "$@"; }; ` +
		`e compact --physical "$(e endpoint status -w fields | awk '/"Revision"/ {print $3; exit}')"; ` +
		`e defrag --cluster && e alarm disarm`
}

func freeSpace(c *Case) string {
	if c.distribution() == cluster.Talos {
		return "talosctl mounts"
	}
	return "df -h " + cmp.Or(c.layout().etcdData, "/var/lib/etcd")
}

func listCertificates(c *Case) string { return c.layout().listCertificates }
