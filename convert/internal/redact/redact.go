// Package redact replaces the names in a bundle with pseudonyms. It comes before diagnosis,
// so that no stage that writes spans or sentences has a name to leak.
//
// It works by allow-list. The records move to a new table, and a text goes with them only through
// a rule that builds it from listed words, numbers and pseudonyms. Two things never share a pseudonym,
// and the pseudonyms keep the few forms that later stages look for, so those stages come to the same result.
package redact

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// A Redaction is the work on one bundle, whose records come in windows of time. Names are numbered as they
// turn up in order of time, so their pseudonyms do not depend on the size of the windows.
type Redaction struct {
	names *Pseudonyms
	logs  *ingest.Logs
	// Sources and processes with no records get their pseudonyms last, and are blank until then. Otherwise counting
	// fast requests, or saving a report in the bundle's folder, would change the numbering and so the trace ids.
	idleSources   []withheld[record.Source]
	idleProcesses []withheld[record.Process]
}

// A withheld points to a value whose names have been blanked, and keeps a copy of the value with its names.
type withheld[T any] struct {
	at       *T
	original T
}

// Start redacts the bundle's processes and sources in place. It first reads all the windows to learn what kind of thing
// each name is, since one key may be ambiguous where another is not. Names that have a pseudonym already keep it.
func (p *Pseudonyms) Start(logs *ingest.Logs, windows iter.Seq[*record.Table]) *Redaction {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := &Redaction{names: p, logs: logs}
	hasRecords := map[*record.Source]bool{}
	isActive := map[*record.Process]bool{}
	p.survey(func() {
		for window := range windows {
			(&copier{Pseudonyms: p, from: window}).visitNames()
			for each := range inOrderOfTime(window) {
				hasRecords[window.Source(each)], isActive[window.Process(each)] = true, true
			}
		}
	})

	sources := sortedSources(logs.Sources())
	processes := processesOf(sources, logs.Cluster)
	maskRoutes(processes)
	for _, process := range processes {
		isActive[process] = isActive[process] || process.Part == record.ControlPlane
		if isActive[process] {
			p.addNode(process.Node)
		}
	}
	for _, source := range sources {
		if hasRecords[source] {
			p.name(node, source.Member) // a member's name may be its process's instance id too
		}
	}
	for _, process := range processes {
		if isActive[process] {
			p.redactProcess(process)
			continue
		}
		r.idleProcesses = append(r.idleProcesses, withheld[record.Process]{process, *process})
		process.Process, process.Unit, process.MemberID, process.ClusterID = spans.Process{}, "", "", ""
	}
	for _, source := range sources {
		if hasRecords[source] {
			p.redactSource(source)
			continue
		}
		r.idleSources = append(r.idleSources, withheld[record.Source]{source, *source})
		*source = record.Source{ID: source.ID, Process: source.Process, Settings: source.Settings}
	}
	if logs.Cluster != nil {
		logs.Cluster.RenameLeases(p.object)
	}
	return r
}

// Apply moves a window's records to an empty table, with their text redacted. The windows
// must come in order of time. They may overlap, as long as each has its own copy of a record.
func (r *Redaction) Apply(window, empty *record.Table) {
	r.names.mu.Lock()
	defer r.names.mu.Unlock()
	c := copier{Pseudonyms: r.names, from: window, to: empty.NewAppender(), copies: map[original]copied{}}
	for each := range inOrderOfTime(window) {
		c.copyRecord(each)
	}
	empty.Records, empty.Events = window.Records, window.Events
}

// Finish redacts everything outside the windows: files, counts, errors, and the processes and sources with no records.
// It must be called before any of those is reported.
func (r *Redaction) Finish() {
	p := r.names
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range r.idleProcesses {
		p.addNode(idle.original.Node)
	}
	for _, idle := range r.idleProcesses {
		process, original := idle.at, idle.original
		process.Process, process.Unit = original.Process, original.Unit
		process.MemberID, process.ClusterID = original.MemberID, original.ClusterID
		p.redactProcess(process)
	}
	for _, idle := range r.idleSources {
		*idle.at = idle.original
		p.redactSource(idle.at)
	}
	p.redactCounts(r.logs)
	p.redactAccount(r.logs)
	p.redactErrors(r.logs)
}

// inOrderOfTime merges a table's records and events, each of which are sorted.
func inOrderOfTime(table *record.Table) iter.Seq[*record.Record] {
	return func(yield func(*record.Record) bool) {
		for records, events := table.Records, table.Events; len(records)+len(events) > 0; {
			next := &records
			if len(records) == 0 || len(events) > 0 && events[0].Start < records[0].Start {
				next = &events
			}
			if !yield((*next)[0]) {
				return
			}
			*next = (*next)[1:]
		}
	}
}

// sortedSources orders sources by their names, since their ids depend on which chunk was parsed first.
func sortedSources(sources []*record.Source) []*record.Source {
	order := func(source *record.Source) []string {
		process := processOf(source)
		return []string{process.Node, source.File, process.Service, process.Instance, source.Member, source.MemberID}
	}
	return slices.SortedFunc(slices.Values(sources), func(a, b *record.Source) int {
		return slices.Compare(order(a), order(b))
	})
}

// processesOf returns each process once: those of the sources, and then those that only a pod shows.
func processesOf(sources []*record.Source, model *cluster.Model) []*record.Process {
	var all []*record.Process
	for _, source := range sources {
		all = append(all, source.Process)
	}
	if model != nil {
		all = append(all, model.Processes()...)
	}
	seen := map[*record.Process]bool{nil: true}
	return slices.DeleteFunc(all, func(process *record.Process) bool {
		repeated := seen[process]
		seen[process] = true
		return repeated
	})
}

// processOf returns a source's process, or an empty one for a source whose lines only showed a time zone.
func processOf(source *record.Source) *record.Process {
	return cmp.Or(source.Process, new(record.Process))
}

func (p *Pseudonyms) redactSource(source *record.Source) {
	*source = record.Source{
		ID: source.ID, Process: source.Process, Settings: source.Settings, Version: version(source.Version),
		Member: p.name(node, source.Member), File: p.filePath(source.File),
		MemberID: p.member(source.MemberID), ClusterID: p.cluster(source.ClusterID),
	}
}

// maskRoutes replaces each element of the processes' file paths with its sort rank, which keeps all that joining needs.
// Pseudonyms would make the numbering depend on which folder the bundle is in.
func maskRoutes(processes []*record.Process) {
	var routes []*string
	var elements []string
	for _, process := range processes {
		routes = append(routes, &process.Route, &process.NodesFolder)
		elements = append(elements, strings.Split(process.Route+"/"+process.NodesFolder, "/")...)
	}
	asInRoutes := func(a, b string) int { return cmp.Compare(a+"/", b+"/") }
	slices.SortFunc(elements, asInRoutes)
	for _, route := range routes {
		masked := strings.Split(*route, "/")
		for i, element := range masked {
			if element != "" {
				rank, _ := slices.BinarySearchFunc(elements, element, asInRoutes)
				masked[i] = fmt.Sprintf("%09d", rank)
			}
		}
		*route = strings.Join(masked, "/")
	}
}

func (p *Pseudonyms) redactProcess(process *record.Process) {
	process.MemberID, process.ClusterID = p.member(process.MemberID), p.cluster(process.ClusterID)
	process.Unit = p.name(program, process.Unit)
	// The instance id equals the service where a log is named for its program, and then they share a pseudonym.
	instance := p.name(program, process.Service)
	if process.Instance != process.Service {
		instance = p.filePath(process.Instance)
	}
	process.Process = spans.Process{
		Service:   p.name(program, process.Service),
		Version:   version(process.Version),
		Node:      p.name(node, process.Node),
		Namespace: p.name(namespace, process.Namespace),
		Pod:       p.name(object, process.Pod),
		Container: p.name(program, process.Container),
		Instance:  instance,
	}
}
