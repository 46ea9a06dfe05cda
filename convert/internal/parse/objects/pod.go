package objects

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// controlPlaneContainers are those whose starts and stops are read.
var controlPlaneContainers = []string{
	"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "cloud-controller-manager",
	"openshift-apiserver", "oauth-apiserver",
}

// isControlPlane leaves out the etcd that an application runs for itself.
func isControlPlane(c envelope.Source) bool {
	if c.Container == "etcd" {
		return bundle.PodOrigin(c.Namespace, c.Pod, "").Node != "" && slices.Contains(etcdNamespaces, c.Namespace)
	}
	return slices.Contains(controlPlaneContainers, c.Container)
}

var etcdNamespaces = []string{"kube-system", "openshift-etcd"}

func (r *reader) pod(o *object) {
	pod := cluster.Pod{Namespace: o.Metadata.Namespace, Name: o.Metadata.Name, Node: o.Spec.NodeName}
	for _, status := range o.Status.ContainerStatuses {
		found := cluster.Container{Name: status.Name, ID: status.ContainerID, Restarts: int(status.RestartCount)}
		about := envelope.Source{Node: pod.Node, Namespace: pod.Namespace, Pod: pod.Name, Container: status.Name}
		if isControlPlane(about) {
			r.addRuns(about, status)
			for _, spec := range o.Spec.Containers {
				if spec.Name == status.Name {
					found.Image, found.Settings = spec.Image, settingsOf(slices.Concat(spec.Command, spec.Args))
				}
			}
		}
		pod.Containers = append(pod.Containers, found)
	}
	r.found.Pods = append(r.found.Pods, pod)
}

// addRuns adds a container's last two runs. The restart count is that of the latest run, whether or not it has ended.
func (r *reader) addRuns(about envelope.Source, status containerStatus) {
	restarts := int64(status.RestartCount)
	latest, before := cmp.Or(status.State.Running, status.State.Terminated), status.LastState.Terminated
	if latest == nil { // The container waits to be started again, so its latest run is the one that ended last.
		latest, before = before, nil
	}
	if before != nil && restarts > 0 {
		r.addRun(about, before, restarts-1)
	}
	if latest != nil {
		r.addRun(about, latest, restarts)
	}
}

func (r *reader) addRun(about envelope.Source, run *containerRun, restarts int64) {
	started := run.StartedAt
	if run.FinishedAt.Nanos > 0 && (started.Nanos == 0 || started.Nanos >= run.FinishedAt.Nanos) {
		// The container never ran, or ran for less than a second. Its start must still come before its end.
		started = run.FinishedAt
		started.Nanos -= record.Second
	}
	r.add(about, started, parse.Event{
		Kind: record.Launched, Value: restarts, Text: fmt.Sprintf("container started: restarts=%d", restarts),
	})
	if words := lastWords(run); words != "" {
		r.add(about, run.FinishedAt, parse.Event{Kind: record.Fatal, Failure: words, Text: words})
	}
	exit := parse.Event{
		Kind: record.Exited, Value: int64(run.ExitCode),
		Text: fmt.Sprintf("container exited: reason=%s exitCode=%d", run.Reason, run.ExitCode),
	}
	if run.Reason == "OOMKilled" {
		exit.Kind, exit.Value = record.OOMKill, 0
	}
	r.add(about, run.FinishedAt, exit)
}

// fatalLine matches the line with which klog, Go or cobra ends a program.
var fatalLine = regexp.MustCompile(
	`(?m)^(?:F\d{4} [^\]]*\] |Error: |E\d{4} [^\]]*\] "command failed" err=)(.+)|^(panic: .+)`)

// lastWords returns why a run failed, where its message says so. That is the runtime's error, or the log's last lines.
func lastWords(run *containerRun) string {
	if run.Reason == "StartError" || run.Reason == "ContainerCannotRun" {
		return run.Message
	}
	match := fatalLine.FindStringSubmatch(run.Message)
	if match == nil || run.ExitCode == 0 {
		return ""
	}
	return strings.Trim(match[1]+match[2], "\"\r")
}

// timeoutFlag finds a flag also where a shell's script is the container's argument.
var timeoutFlag = regexp.MustCompile(
	`--(heartbeat-interval|election-timeout|leader-elect-renew-deadline)[= ]"?([\w.]+)`)

func settingsOf(args []string) (settings record.Settings) {
	for _, flag := range timeoutFlag.FindAllStringSubmatch(strings.Join(args, " "), -1) {
		millis := time.Duration(max(logtime.Digits(flag[2]), 0)) * time.Millisecond
		switch flag[1] {
		case "heartbeat-interval":
			settings.Heartbeat = millis
		case "election-timeout":
			settings.ElectionTimeout = millis
		default:
			// The error is ignored, since the program would not have started with a bad duration.
			settings.RenewDeadline, _ = time.ParseDuration(flag[2])
		}
	}
	return settings
}
