package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A location is where a process ran, by its file's path, the section marker and its lines' prefix.
type location struct {
	node, namespace, pod, container, program string
	// instance is a container's id, or the name of a file or a stream, from the lines' prefix.
	instance string
	// containerID is from the file's name. It serves only to find the pod.
	containerID string
	// log is the name of the log. It tells processes apart when neither their pod, nor their node and program, are
	// known.
	log string
}

func locationOf(origin bundle.Origin, section, wrapper envelope.Source) location {
	p := location{
		node: origin.Node, namespace: origin.Namespace, pod: origin.Pod,
		container: origin.Container, program: origin.Program, containerID: origin.ContainerID,
	}
	if !slices.Contains(minikubeSections, section.Container) {
		p.refine(section)
	}
	if wrapper.Quoted {
		p = location{}
	}
	p.refine(wrapper)
	if origin.NodeIsCertain && !wrapper.Quoted {
		// The node in the path wins, since a machine may boot under its image's host name and get its own later.
		p.node = origin.Node
	}
	if p.pod == "" && (p.node == "" || p.program == "") {
		p.log = origin.Log
	}
	return p
}

// refine updates the location with what a section marker or a line's prefix says of the writer.
func (p *location) refine(wrapper envelope.Source) {
	if strings.Contains(wrapper.Container, "k8s_") {
		// The name that the kubelet gives a Docker container holds the namespace, the pod and the container.
		if named := bundle.OriginOf(wrapper.Container); named.Pod != "" {
			wrapper.Namespace, wrapper.Pod, wrapper.Container = named.Namespace, named.Pod, named.Container
			wrapper.Program = ""
		}
	}
	if wrapper.Pod == "" && strings.ContainsAny(wrapper.Instance, "/_") {
		named := bundle.OriginOf(wrapper.Instance)
		wrapper.Node = cmp.Or(wrapper.Node, named.Node)
		if named.Pod != "" {
			wrapper.Namespace, wrapper.Pod, wrapper.Container = named.Namespace, named.Pod, named.Container
			wrapper.Instance = ""
		}
	}
	switch {
	case wrapper.Pod != "" && wrapper.Pod != p.pod:
		p.enterPod(wrapper.Namespace, wrapper.Pod, wrapper.Container)
	case wrapper.Container != "" && wrapper.Container != p.container:
		p.container, p.program = wrapper.Container, wrapper.Container
	}
	p.namespace = cmp.Or(wrapper.Namespace, p.namespace)
	if p.mayRunOn(wrapper.Node) {
		p.node = wrapper.Node
	}
	p.instance = cmp.Or(wrapper.Instance, p.instance)
	p.program = cmp.Or(p.programOfTag(wrapper), componentIn(wrapper.Instance), p.program, componentIn(p.pod))
}

func (p *location) enterPod(namespace, pod, container string) {
	origin := bundle.PodOrigin(namespace, pod, container)
	p.namespace, p.pod, p.container, p.program = namespace, pod, container, origin.Program
	p.node = cmp.Or(origin.Node, p.node)
}

// shipperPod matches the pod names of log shippers. By default they label each line with their own pod as the host.
var shipperPod = regexp.MustCompile(`(?:^|-)(?:otel\w*|opentelemetry|promtail|alloy|grafana-agent|fluentd?|fluentbit` +
	`|vector|filebeat|logstash)(?:-[a-z0-9-]+)?-(?:[a-z0-9]{5}|\d+)$`)

// mayRunOn reports whether the host that a line's prefix or labels name can be the location's node.
func (p *location) mayRunOn(host string) bool {
	switch {
	case host == "", host == "localhost", host == "localhost.localdomain", host == p.pod:
		return false
	case p.namespace != "" && p.staticProgram() != "":
		return strings.HasSuffix(p.pod, "-"+host) // a static pod's name ends in its node's name
	}
	return !shipperPod.MatchString(host)
}

// programOfTag returns the program that a journal's tag stands for.
func (p *location) programOfTag(wrapper envelope.Source) string {
	switch wrapper.Program {
	case "kubenswrapper": // OpenShift starts its kubelet through this
		return kubelet
	case "hyperkube": // one binary for every component, so the unit or the file's name tells which it ran as
		return cmp.Or(componentIn(wrapper.Unit), componentIn(p.program), wrapper.Program)
	case "k0s": // k0s runs each component as a process of its own, and relays its lines under the tag k0s
		return cmp.Or(componentOfUnit(wrapper.Instance), wrapper.Program)
	case "":
		if unit, isService := strings.CutSuffix(wrapper.Unit, ".service"); isService && p.container == "" {
			return cmp.Or(componentOfUnit(unit), unit)
		}
	}
	return cmp.Or(componentOfUnit(wrapper.Program), wrapper.Program)
}

// componentOfUnit returns the component that a unit or a journal's tag stands for, or "".
func componentOfUnit(name string) string {
	return record.ComponentOf(record.ProgramOfUnit(name)).Service()
}

// unitOf returns the systemd unit that wrote a journal line, without ".service", or "".
func unitOf(wrapper envelope.Source, origin bundle.Origin) string {
	if wrapper.Pod != "" || wrapper.Container != "" || origin.Pod != "" {
		return "" // a container's lines have the unit of the container runtime
	}
	if unit, isService := strings.CutSuffix(wrapper.Unit, ".service"); isService {
		return unit
	}
	// The journal's text gives only the tag, from which the units of well-known programs follow.
	switch tag := wrapper.Program; {
	case wrapper.Node == "":
	case record.ProgramOfUnit(tag) != tag:
		return "snap." + tag
	case tag == "k0s":
		return "k0scontroller"
	case tag == "kubenswrapper":
		return kubelet
	case tag == "k3s", tag == "microshift", tag == "etcd", tag != "" && tag == componentIn(tag):
		return tag
	}
	return ""
}

// completeLocations adds what the bundle as a whole shows to the location of each writer.
func (s *Survey) completeLocations() {
	pods, hosts := newPodIndex(s.objects.Pods), s.hostsOfJournals()
	locations := make([]location, len(s.writers))
	for i, w := range s.writers {
		locations[i] = pods.complete(w.location)
		if locations[i].pod != "" || w.tagged {
			continue
		}
		if inPod, found := pods.namedBy(w.log.name); found {
			locations[i] = inPod
		} else if w.log.section.Container != "" {
			// minikube prints the containers of one node, and only that node's journal names it.
			locations[i].node = cmp.Or(locations[i].node, hosts[w.log.name])
		}
	}
	nodes := newNodeNames(s.objects.Nodes, locations)
	for i, w := range s.writers {
		w.at = locations[i]
		w.at.node = nodes.of(w.at)
		if program, isStatic := strings.CutSuffix(w.at.pod, "-"+w.at.node); isStatic {
			w.at.program = cmp.Or(w.at.program, program)
		}
	}
}

// hostsOfJournals returns, by log name, the host that the journal sections of that log come from, or "" if they come
// from several.
func (s *Survey) hostsOfJournals() map[string]string {
	hosts := map[string]string{}
	for _, w := range s.writers {
		if !w.inJournal || w.log.section.Container == "" {
			continue
		}
		if host, seen := hosts[w.log.name]; seen && host != w.location.node {
			hosts[w.log.name] = ""
		} else {
			hosts[w.log.name] = w.location.node
		}
	}
	return hosts
}
