package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A process is one program in one location, over all its restarts.
type process struct {
	record.Process
	processState
	// zoneMoved is what was added to its local times once joined calls proved their zone.
	zoneMoved int64
}

// processState is the part of a process that each call of [Survey.Settle] works out anew.
type processState struct {
	location location
	writers  []*Writer
	member   string
	versions []string
	settings record.Settings

	serves, stores, onlyNodeLog bool
	isApplicationStore          bool
	restarts                    int
	restartsKnown               bool

	// follows is the apiserver whose assumed time zone this process shares, if any.
	follows *process
	// covered is the time that its logs cover, and lines runs from its first dated line to its last.
	covered []interval.Interval
	lines   interval.Interval
	// coveredIfIdle is the covered time, plus the time after each log in which an idle etcd member would have
	// logged nothing.
	coveredIfIdle []interval.Interval
}

type processKey struct {
	location
	service string
}

// keyOf returns the key that identifies a process. A node runs each component once, so a component's pod log, journal
// and audit log belong to one process. Only etcd may run twice on a node, with a second cluster for Events.
func keyOf(p location, service string) processKey {
	component := record.ComponentOf(service)
	namesNoOther := cmp.Or(p.container, service) == service && cmp.Or(p.instance, service) == service
	isNodesOwn := p.node != "" && (p.pod == "" && namesNoOther || p.staticProgram() != "")
	switch {
	case isNodesOwn && component == record.Etcd && p.program == "etcd-events":
		p = location{node: p.node, program: p.program}
	case isNodesOwn && (component != record.OtherComponent || strings.HasSuffix(service, "-apiserver")):
		p = location{node: p.node}
	case p.pod != "":
		p.instance, p.program = "", "" // each restart has another container id
		if p.staticProgram() != "" {
			p.namespace = ""
		}
	}
	return processKey{p, service}
}

// addQuietWriters gives a writer to each log of the control plane that holds no record, since
// a healthy member's silence is evidence too.
func (s *Survey) addQuietWriters() {
	isOfProcess := func(w *Writer) bool { return w.format != parse.OtherLog }
	for _, l := range s.logs {
		if len(l.files) == 0 || slices.ContainsFunc(l.writers, isOfProcess) {
			continue
		}
		file := l.files[0].file
		p := locationOf(file.Origin, l.section, envelope.Source{})
		key := writerKey{file: file, location: p}
		isUnnamed := (p.program == "" || p.program == "apiserver") && p.pod == ""
		switch {
		case l.looks&LooksEtcd != 0 && (isUnnamed || strings.HasPrefix(p.program, etcd) || p.isAllInOne()):
			key.format = parse.EtcdLog
		case l.looks&LooksAPIServer != 0 && (isUnnamed || p.isAllInOne()):
			key.component = record.APIServer
		case l.looks&LooksKubernetes != 0 && (p.component() != "" || strings.HasSuffix(p.program, "-apiserver")):
		default:
			continue
		}
		s.addSource(s.writerOf(key, l, envelope.Source{}), s.newSource(file.Path))
	}
}

// findProcesses gives every writer its process, and lists in each file whose log it holds.
func (s *Survey) findProcesses() []*process {
	s.completeLocations()
	shown := s.componentsShown()
	for _, p := range s.processes {
		p.processState = processState{}
	}
	var found []*process
	get := func(at location, service string) *process {
		key := keyOf(at, service)
		if s.processes[key] == nil {
			s.processes[key] = new(process)
		}
		p := s.processes[key]
		if p.location == (location{}) && len(p.writers) == 0 {
			p.Service, p.location, p.onlyNodeLog = service, at, true
			found = append(found, p)
		}
		if p.location.pod == "" && at.pod != "" || p.location.namespace == "" && at.namespace != "" {
			p.location = at
		}
		return p
	}
	writers := slices.DeleteFunc(slices.Clone(s.writers), func(w *Writer) bool { return w.format == parse.OtherLog })
	services := make([]string, len(writers))
	for i, w := range writers {
		services[i] = w.service(shown[w.at])
	}
	apiservers := s.findAPIServers(writers, services)
	for i, w := range writers {
		service := apiservers.serviceOf(w.at, services[i])
		p := get(w.at, service)
		p.addWriter(w)
		p.isApplicationStore = p.isApplicationStore || services[i] == etcd && service != etcd
	}
	for i := range s.objects.Pods {
		s.readPod(&s.objects.Pods[i], get)
	}
	for _, p := range found {
		p.describe()
	}
	nameInstances(found)
	s.listLogs()
	return found
}

// shownComponents is what the records of one location show of who wrote them.
type shownComponents struct {
	// main is the component that wrote the location's first trace blocks. With no blocks, it is the component that
	// wrote its events, if there is just one.
	main record.Component
	// areSeveral is set if a scheduler or a controller manager shares the location with another component.
	areSeveral bool

	first    record.Component
	byBlocks bool
}

func (s *Survey) componentsShown() map[location]shownComponents {
	leads := func(c record.Component) bool { return c == record.Scheduler || c == record.ControllerManager }
	all := map[location]shownComponents{}
	for _, w := range s.writers {
		if w.component == record.OtherComponent {
			continue
		}
		shown, seen := all[w.at]
		if !seen {
			shown.first, shown.main = w.component, w.component
		}
		differs := w.component != shown.first
		shown.areSeveral = shown.areSeveral || differs && (leads(w.component) || leads(shown.first))
		switch {
		case shown.byBlocks:
		case w.hasWork:
			shown.main, shown.byBlocks = w.component, true
		case differs:
			shown.main = record.OtherComponent
		}
		all[w.at] = shown
	}
	return all
}

func (p *process) addWriter(w *Writer) {
	if p.Route == "" {
		p.Route, p.NodesFolder = w.file.Route, folderAbove(w.location.node, w.file.Route)
	}
	p.writers, w.process = append(p.writers, w), p
	p.versions = append(p.versions, w.versions...)
	p.member = cmp.Or(w.member, p.member)
	p.MemberID, p.ClusterID = cmp.Or(w.memberID, p.MemberID), cmp.Or(w.clusterID, p.ClusterID)
	p.Unit, p.settings = cmp.Or(p.Unit, w.unit), w.settings.Or(p.settings)
	p.serves, p.stores = p.serves || w.serves, p.stores || w.stores
	p.onlyNodeLog = p.onlyNodeLog && w.format == parse.NodeLog
	for _, source := range w.unsettled {
		source.Process = &p.Process
	}
	w.unsettled = nil
}

// readPod gives the processes of a pod what its object says. A component of which the bundle has no log is added.
func (s *Survey) readPod(pod *Pod, get func(location, string) *process) {
	for _, container := range pod.Containers {
		at := pod.locationOf(container.Name)
		service := at.programOr("container")
		isComponent := record.ComponentOf(service) != record.OtherComponent && at.staticProgram() != ""
		known := s.processes[keyOf(at, service)] != nil
		if !known && !isComponent {
			continue
		}
		p := get(at, service)
		if !known {
			s.newSource("").Process = &p.Process // later stages find the processes through the sources
		}
		p.restarts, p.restartsKnown = max(p.restarts, container.Restarts), true
		p.settings = p.settings.Or(container.Settings)
		if version := versionOfImage(container.Image); isComponent && version != "" && len(p.versions) == 0 {
			p.versions = []string{version}
		}
	}
}

// describe fills in the [record.Process], which is what later stages see of a process.
func (p *process) describe() {
	p.Node, p.Namespace, p.Pod = p.location.node, p.location.namespace, p.location.pod
	if p.Pod != "" {
		p.Container, p.Unit = p.location.container, ""
	}
	p.Version = ""
	// A process that was upgraded has logged several versions, and then none of them is reported.
	if len(slices.Compact(p.versions)) == 1 {
		p.Version = p.versions[0]
	}
	p.Component, p.Part = record.ComponentOf(p.Service), p.part()
	if p.Component == record.OtherComponent && (p.serves || slices.Contains(openShiftAPIServers, p.Service)) {
		p.Component = record.APIServer
	}
}

// listLogs fills in [File.Logs] for each file. A rotated file with no record of its own lists the services of its log.
func (s *Survey) listLogs() {
	add := func(file *File, w *Writer) {
		if w.process == nil || w.quoted && w.format != parse.ExitLog {
			return
		}
		name := w.process.Service
		switch {
		case w.format == parse.AuditLog:
			name = "audit"
		case w.format == parse.ExitLog && file.HasObjects:
			name = "objects"
		}
		if !slices.Contains(file.Logs, name) {
			file.Logs = append(file.Logs, name)
		}
	}
	for _, w := range s.writers {
		add(w.file, w)
	}
	for _, l := range s.logs {
		for _, part := range l.files {
			part.file.Looks |= l.looks
			if len(part.file.Logs) > 0 {
				continue
			}
			for _, w := range l.writers {
				add(part.file, w)
			}
		}
	}
}

// folderAbove returns the folder that holds a node's folder, or "" if the file lies in no such folder.
func folderAbove(node, route string) string {
	above, _, found := strings.Cut("/"+route, "/"+node+"/")
	if !found || node == "" {
		return ""
	}
	return above + "/"
}

// instanceIDs are the ids that a process can go by, plainest first.
func (p *process) instanceIDs() [3]string {
	plain := cmp.Or(p.Pod, p.member, p.Node, p.location.instance, p.location.container)
	detailed := plain + "/" + cmp.Or(p.location.log, p.location.instance, p.location.program)
	return [...]string{plain, strings.Trim(detailed, "/"), strings.Trim(p.Namespace+"/"+detailed, "/")}
}

// nameInstances gives each process the plainest instance id that no other of its service has.
func nameInstances(processes []*process) {
	type name struct {
		service, instance string
		level             int
	}
	uses := map[name]int{}
	for _, p := range processes {
		for level, instance := range p.instanceIDs() {
			uses[name{p.Service, instance, level}]++
		}
	}
	for _, p := range processes {
		for level, instance := range p.instanceIDs() {
			p.Instance = instance
			if uses[name{p.Service, instance, level}] == 1 {
				break
			}
		}
	}
}
