package objects

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// eventReasons are those of the Events that are read, apart from those about a container.
var eventReasons = []string{
	"LeaderElection", "TerminationStart", "ShutdownInitiated", "TerminationMinimalShutdownDurationFinished",
	"AfterShutdownDelayDuration", "StaticPodInstallerCompleted", "SystemOOM", "Rebooted",
}

// mayBeRead reports whether an Event's text may tell of the control plane. Most do not, and are not decoded.
func mayBeRead(text string) bool {
	for reason := range valuesOf(text, "reason") {
		switch {
		case reason == "Started", reason == "Killing":
			_, path, _ := strings.Cut(text, "spec.containers{")
			container, _, _ := strings.Cut(path, "}")
			return slices.Contains(controlPlaneContainers, container)
		case slices.Contains(eventReasons, reason):
			return true
		}
	}
	return false
}

// event adds what an Event tells of a start or a stop. Of repeats it has only the first and the last time.
func (r *reader) event(o *object) {
	involved, message := cmp.Or(o.InvolvedObject, o.Regarding), cmp.Or(o.Message, o.Note)
	var about envelope.Source
	var event parse.Event
	switch {
	case o.Reason == "LeaderElection":
		about, event = leaderEvent(involved, message)
	case o.Reason == "StaticPodInstallerCompleted":
		about, event = installerEvent(involved)
	case involved.Kind == "Node":
		about, event = envelope.Source{Node: involved.Name, Program: "kubelet"}, nodeEvent(o.Reason, message)
	case involved.Kind == "Pod":
		about, event = podEvent(o, involved, message)
	}
	if event.Kind == record.NoEvent {
		return
	}
	event.Text = o.Reason + ": " + message
	first := cmp.Or(o.FirstTimestamp, o.EventTime, o.Metadata.CreationTimestamp)
	r.add(about, first, event)
	// The kubelet stops a pod once, and only says so again if that takes long.
	if o.LastTimestamp.Nanos > first.Nanos && event.Kind != record.StopAsked {
		r.add(about, o.LastTimestamp, event)
	}
}

func podEvent(o *object, pod reference, message string) (about envelope.Source, event parse.Event) {
	about = envelope.Source{Node: o.Source.Host, Namespace: pod.Namespace, Pod: pod.Name}
	if name, isContainer := strings.CutPrefix(pod.FieldPath, "spec.containers{"); isContainer {
		about.Container = strings.TrimSuffix(name, "}")
	} else if pod.FieldPath == "" && strings.HasPrefix(pod.Name, "kube-apiserver-") {
		// OpenShift's apiserver reports its own shutdown, and gives its host name for its node's.
		about.Node, about.Container = "", "kube-apiserver"
	}
	if !isControlPlane(about) {
		return about, event
	}
	switch o.Reason {
	case "Started":
		event.Kind = record.Launched
	case "Killing":
		event.Kind = record.StopAsked
		if strings.Contains(message, " probe") {
			event.Kind = record.ProbeKill
		}
	case "TerminationStart", "ShutdownInitiated":
		event.Kind = record.Shutdown
	case "TerminationMinimalShutdownDurationFinished", "AfterShutdownDelayDuration":
		event.Kind = record.StoppedServing
	}
	return about, event
}

// leaderMessage starts with the holder's identity, which is its host name and a UUID.
var leaderMessage = regexp.MustCompile(`^([\w.-]+)_[0-9a-f-]{36} (became leader|stopped leading)$`)

func leaderEvent(lease reference, message string) (about envelope.Source, event parse.Event) {
	component, match := record.ComponentOf(lease.Name), leaderMessage.FindStringSubmatch(message)
	if match == nil || component != record.Scheduler && component != record.ControllerManager {
		return about, event
	}
	about = envelope.Source{Node: match[1], Program: lease.Name}
	if strings.HasPrefix(match[1], lease.Name+"-") { // In a hosted control plane, the host name is the name of the pod.
		about = envelope.Source{Pod: match[1], Container: lease.Name}
	}
	event = parse.Event{Kind: record.LeaseAcquired, Subject: lease.Namespace + "/" + lease.Name}
	if match[2] == "stopped leading" {
		event.Kind = record.StoppedLeading
	}
	return about, event
}

// installerPod is the name of the pod with which OpenShift puts a revision of a static pod on a node.
var installerPod = regexp.MustCompile(`^installer-(\d+)-(?:retry-\d+-)?(.+)`)

func installerEvent(installer reference) (about envelope.Source, event parse.Event) {
	match := installerPod.FindStringSubmatch(installer.Name)
	program := strings.TrimPrefix(installer.Namespace, "openshift-")
	if match == nil || record.ComponentOf(program) == record.OtherComponent {
		return about, event
	}
	event = parse.Event{Kind: record.NewManifest, Value: int64(logtime.Digits(match[1]))}
	return envelope.Source{Node: match[2], Program: program}, event
}

var oomVictim = regexp.MustCompile(`victim process: ([^,]+),`)

func nodeEvent(reason, message string) parse.Event {
	victim := oomVictim.FindStringSubmatch(message)
	switch {
	case reason == "Rebooted":
		return parse.Event{Kind: record.Booted}
	case reason == "SystemOOM" && victim != nil:
		task := record.ProgramOfTask(victim[1])
		if record.PartOfProgram(task) != record.OtherClient {
			return parse.Event{Kind: record.OOMKill, Subject: task, Reason: record.NodeOutOfMemory}
		}
	}
	return parse.Event{}
}
