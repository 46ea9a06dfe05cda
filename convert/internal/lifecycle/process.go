package lifecycle

import (
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// A name is what one process calls another on its node: a program, a container or a systemd unit.
type name struct {
	node, program string
	cluster       int
}

// ProcessOf returns the process that a fact is about. That is its writer, unless the kernel, systemd or the kubelet
// logged it about another process.
func (h *History) ProcessOf(f *evidence.Fact) *record.Process {
	writer := f.Process()
	if f.Subject == "" || !namesProcess(f.Kind) {
		return writer
	}
	key := name{writer.Node, f.Subject, writer.Cluster}
	if h.named[key] == nil {
		h.named[key] = h.find(key, writer)
	}
	return h.named[key]
}

func namesProcess(kind record.EventKind) bool {
	switch kind {
	case record.Launched, record.StopAsked, record.Stopped, record.StartTimedOut, record.NewManifest,
		record.Exited, record.OOMKill, record.ProbeFailed, record.ProbeKill:
		return true
	default:
		return false
	}
}

// find returns the process that the bundle knows by a name, or else a new one.
func (h *History) find(n name, writer *record.Process) *record.Process {
	service := strings.TrimPrefix(n.program, "snap.")
	if component := record.ComponentOf(record.ProgramOfUnit(service)); component != record.OtherComponent {
		service = component.Service()
	}
	all := h.model.Processes()
	// The logs of a single machine often do not name their node, so there any node matches.
	isOneNode := len(nodesOf(all)) <= 1
	namesakes := slices.DeleteFunc(all, func(p *record.Process) bool {
		isThere := p.Node == n.node || isOneNode
		return !isThere || family(p.Service) != family(service)
	})
	if len(namesakes) == 1 || len(namesakes) > 1 && n.node != "" && namesakes[0].Node == n.node {
		return namesakes[0]
	}
	p := &record.Process{
		Process:   spans.Process{Service: service, Node: n.node, Instance: n.node},
		Component: record.ComponentOf(service), Part: record.PartOfProgram(n.program), Cluster: n.cluster,
	}
	if writer.Service == "systemd" {
		p.Unit = n.program
	}
	return p
}

func nodesOf(processes []*record.Process) map[string]bool {
	nodes := map[string]bool{}
	for _, p := range processes {
		if p.Node != "" {
			nodes[p.Node] = true
		}
	}
	return nodes
}

// family gives one name to a program, its unit and its task, as with k3s, k3s-agent and k3s-server.
func family(program string) string {
	program = record.ProgramOfUnit(program)
	for _, base := range []string{"k3s", "rke2", "k0s", "docker"} {
		switch role, found := strings.CutPrefix(program, base); {
		case !found:
		case slices.Contains([]string{"-server", "-agent", "controller", "worker", "d"}, role):
			return base
		}
	}
	return program
}

// A program is what starts and stops as one. Several components may run in it, as they do in k3s.
type program struct {
	process    *record.Process
	node, unit string
}

func programOf(p *record.Process) program {
	switch {
	case p.Pod != "" || p.Node == "", isSupervised(p):
		return program{process: p}
	case p.Unit != "":
		return program{node: p.Node, unit: family(p.Unit)}
	case p.Component == record.OtherComponent:
		return program{node: p.Node, unit: family(p.Service)}
	}
	return program{process: p}
}

// isSupervised reports whether a process is a component that k0s runs as a child, and so can stop while k0s runs on.
func isSupervised(p *record.Process) bool {
	return family(p.Unit) == "k0s" && p.Component != record.OtherComponent
}

// affectedBy returns a process, and the others that run in the same program or under it.
func (h *History) affectedBy(p *record.Process) []*record.Process {
	affected := []*record.Process{p}
	for _, other := range h.model.Processes() {
		isChild := isSupervised(other) && programOf(p) == program{node: other.Node, unit: family(other.Unit)}
		if other != p && (programOf(other) == programOf(p) || isChild) {
			affected = append(affected, other)
		}
	}
	return affected
}
