package record

import "strings"

// longestTaskName is where the kernel cuts the name of a process.
const longestTaskName = 15

// nodePrograms are the programs and systemd units that a cluster stands on. A node runs many others,
// some of which have names much like these.
var nodePrograms = map[string]Part{
	"etcd": ControlPlane, "etcd-member": ControlPlane, "etcd-events": ControlPlane, "kine": ControlPlane,
	"kube-apiserver": ControlPlane, "kube-scheduler": ControlPlane, "kube-controller-manager": ControlPlane,
	"k3s": ControlPlane, "k3s-server": ControlPlane, "rke2": ControlPlane, "rke2-server": ControlPlane,
	"k0s": ControlPlane, "k0scontroller": ControlPlane, "microshift": ControlPlane, "microshift-etcd": ControlPlane,
	"kubelite": ControlPlane, "k8s-dqlite": ControlPlane,

	"kubelet": NodeAgent, "k3s-agent": NodeAgent, "rke2-agent": NodeAgent, "k0sworker": NodeAgent,
	"containerd": NodeAgent, "crio": NodeAgent, "docker": NodeAgent, "dockerd": NodeAgent,
}

// PartOfProgram returns what a program or a systemd unit is to a cluster, by its exact name.
func PartOfProgram(name string) Part {
	if part, known := nodePrograms[ProgramOfUnit(name)]; known {
		return part
	}
	return OtherClient
}

// ProgramOfUnit returns the program in the name of a snap's unit or journal tag: MicroK8s', Canonical Kubernetes' or
// Charmed Kubernetes'. Any other name stays as it is.
func ProgramOfUnit(name string) string {
	snap, app, isSnap := strings.Cut(strings.TrimPrefix(name, "snap."), ".")
	switch {
	case !isSnap:
	case snap == "microk8s":
		app = strings.TrimPrefix(app, "daemon-")
		if ComponentOf("kube-"+app) != OtherComponent || app == "proxy" {
			return "kube-" + app
		}
		return app
	case snap == "k8s":
		return app
	case (app == "daemon" || app == snap) && ComponentOf(snap) != OtherComponent:
		return snap
	}
	return name
}

// ProgramOfTask returns the program that the kernel knows by the name of a task.
func ProgramOfTask(task string) string {
	switch whole := ControllerManager.Service(); task {
	case whole[:longestTaskName]: // the kernel cuts a task's name, and no other program's is that long
		return whole
	case "k3s-server":
		return "k3s"
	}
	return task
}
