package join

import (
	"math"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// inFlight is how many of the requests that started before a block are tried for it.
const inFlight = 256

// nestBlocks puts the parts of a request under it. Before Kubernetes 1.26 they are
// blocks of their own, which share an audit id only in 1.25.
func (f *Forest) nestBlocks() {
	for _, blocks := range f.ByProcess(f.Records, func(r *record.Record) bool { return r.Kind == record.Block }) {
		var requests, withID, withoutID []*record.Record
		nestsItself := f.plan.nestsItself[f.Process(blocks[0])]
		for _, block := range blocks {
			switch {
			case block.IsRequest():
				requests = append(requests, block)
				nestsItself = nestsItself || f.nestsItself(block)
			case f.auditID(block) != "":
				withID = append(withID, block)
			case !f.isOwnWork(block):
				withoutID = append(withoutID, block)
			}
		}
		f.nestByAuditID(requests, withID)
		if !nestsItself {
			f.nestByTime(requests, withoutID, f.partOf)
		}
	}
}

// nestsItself reports whether r is a request whose block holds its nested traces, as from Kubernetes 1.26.
func (f *Forest) nestsItself(r *record.Record) bool {
	return r.IsRequest() && slices.ContainsFunc(f.Items(r), func(item record.Item) bool { return item.Nested })
}

func (f *Forest) auditID(r *record.Record) string { return f.Note(r, record.NoteAuditID) }

// isOwnWork reports whether a block prints an audit id that is empty, as the apiserver's own work does.
func (f *Forest) isOwnWork(block *record.Record) bool {
	_, printed := f.Fields(block.Fields).Lookup(record.FieldAuditID)
	return printed
}

// nestUnderAudit puts each request's block under its audit event.
func (f *Forest) nestUnderAudit(events []*record.Record) {
	if len(events) == 0 {
		return
	}
	var withID, withoutID []*record.Record
	for _, r := range f.Records {
		switch {
		case r.Kind != record.Block || !f.IsRoot(r):
		case f.auditID(r) != "":
			withID = append(withID, r)
		case r.IsRequest():
			withoutID = append(withoutID, r)
		}
	}
	f.nestByAuditID(events, withID)
	f.nestByTime(events, withoutID, f.sameRequest)
}

// sameRequest relates an audit event to a block with no audit id.
func (f *Forest) sameRequest(event, block *record.Record) relation {
	eventNode, blockNode := f.Process(event).Node, f.Process(block).Node
	sameNode := eventNode == blockNode || eventNode == "" || blockNode == ""
	sameOp := event.Op == block.Op || event.Op == record.OpDeleteCollection
	if sameNode && sameOp && f.Key(event) == f.Key(block) {
		return onlyPart
	}
	return unrelated
}

// attributeAuditLogs assigns each audit log to the apiserver whose trace blocks matched its events, since more is known
// of that process. An audit log that matches several apiservers keeps a process of its own.
func (f *Forest) attributeAuditLogs(events []*record.Record) {
	found := map[*record.Process]*record.Process{}
	several := map[*record.Process]bool{}
	for _, event := range events {
		own := f.Process(event)
		for block := range f.Children(event) {
			its := f.Process(block)
			if its.Service != own.Service {
				continue
			}
			several[own] = several[own] || found[own] != nil && found[own] != its
			found[own] = its
		}
	}
	if len(found) == 0 {
		return
	}
	for _, source := range f.Sources() {
		own := source.Process
		if found[own] != nil && !several[own] {
			source.Process = found[own]
		}
	}
}

func (f *Forest) byAuditID(records []*record.Record) map[string][]*record.Record {
	index := map[string][]*record.Record{}
	for _, r := range records {
		id := f.auditID(r)
		if id != "" {
			index[id] = append(index[id], r)
		}
	}
	return index
}

// nestByAuditID puts each inner record under the outer record that has its audit id and was running when it started.
// The time matters because a client may send one id many times.
func (f *Forest) nestByAuditID(outers, inners []*record.Record) {
	if len(inners) == 0 {
		return
	}
	index := f.byAuditID(outers)
	for _, inner := range inners {
		same := index[f.auditID(inner)]
		after := record.Search(same, inner.Start+ms+1)
		for _, outer := range slices.Backward(same[max(0, after-maxTried):after]) {
			// A request that times out is answered while its handler still runs.
			if inner.Start <= outer.End {
				f.adopt(outer, inner, record.Top, ByAuditID)
				break
			}
		}
	}
}

// A relation says whether a block can be part of a request, to judge by everything but their times.
type relation uint8

const (
	unrelated relation = iota
	onlyPart           // The request has at most one part of this sort.
	oneOfMany          // The request may have many parts of this sort, such as calls to webhooks.
)

// contains reports whether inner ran within outer. It allows for starts that are printed to the millisecond, and for a
// request that gives up a moment before the work in it does.
func contains(outer, inner *record.Record) bool {
	return inner.Start >= outer.Start-ms && inner.End <= outer.End+5*ms
}

// closeness weighs how closely the starts and the ends agree. A part is started and logged
// by its request's goroutine, so one of the two is nearly always within a millisecond.
func closeness(outer, inner *record.Record) float64 {
	scale := float64(ms/2 + rounding(inner))
	weight := func(gap int64) float64 {
		return 0.5 + 20*math.Exp(-float64(abs(gap))/float64(8*ms)) + 400*math.Exp(-float64(abs(gap))/scale)
	}
	return weight(inner.Start-outer.Start) * weight(outer.End-inner.End)
}

// nestByTime matches parts to the requests that contain them, and joins the pairs that are sure.
func (f *Forest) nestByTime(outers, inners []*record.Record, relate func(outer, inner *record.Record) relation) {
	var edges []edge
	// Each request is a slot. It gets a further one for each part of which it may have many.
	owners := slices.Clone(outers)
	for i, inner := range inners {
		if f.stopped() {
			return
		}
		after := record.Search(outers, inner.Start+ms+1)
		for j, found := after-1, 0; j >= max(0, after-inFlight) && found < nearest; j-- {
			outer := outers[j]
			if !contains(outer, inner) {
				continue
			}
			e := edge{slot: int32(j), call: int32(i)}
			switch relate(outer, inner) {
			case unrelated:
				continue
			case onlyPart:
				e.weight = closeness(outer, inner)
			case oneOfMany:
				// The apiserver never calls a webhook or writes a response for itself, so some request owns this part.
				e.slot, e.weight = int32(len(owners)), 20*closeness(outer, inner)
				owners = append(owners, outer)
			}
			edges = append(edges, e)
			found++
		}
	}
	for _, e := range weigh(f.ctx, edges) {
		if e.chance >= sure {
			f.adopt(owners[e.slot], inners[e.call], record.Top, ByResource|ByTime)
		}
	}
}

// partOf relates a request to a block with no audit id.
func (f *Forest) partOf(request, block *record.Record) relation {
	target := apipath.Parse(f.Key(request))
	switch {
	case block.Role == record.Storage && f.mayStore(request, target, block):
		return onlyPart
	case (block.Role == record.EtcdRange || block.Role.IsCacher()) && f.mayList(request, target, block):
		return onlyPart
	case block.Role == record.Webhook && f.mayAdmit(request, target, block):
		return oneOfMany
	case block.Role == record.Serialize && f.Key(block) == f.Key(request):
		return oneOfMany
	}
	return unrelated
}

func (f *Forest) mayStore(request *record.Record, target apipath.Target, block *record.Record) bool {
	if request.Op == record.OpRead || request.Op == record.OpList {
		return false
	}
	// Of creates, only a binding or an eviction updates an object.
	if request.Op == record.OpCreate && target.Subresource == "" && block.Op != record.OpCreate {
		return false
	}
	return typeFits(f.Field(block, record.FieldType), target)
}

func (f *Forest) mayList(request *record.Record, target apipath.Target, block *record.Record) bool {
	deletesCollection := request.Op == record.OpDelete && target.Name == ""
	if request.Op != record.OpList && !deletesCollection {
		return false
	}
	key := f.Field(block, record.FieldKey)
	if key == "" {
		return typeFits(f.Field(block, record.FieldType), target)
	}
	resource := "/" + apipath.StorageName(target.Resource) + "/"
	inNamespace := target.Namespace == "" || strings.Contains(key+"/", "/"+target.Namespace+"/")
	return strings.Contains(key+"/", resource) && inNamespace
}

func (f *Forest) mayAdmit(request *record.Record, target apipath.Target, call *record.Record) bool {
	// Admission sees a patch as an update, or as a create.
	sameOp := call.Op == request.Op || request.Op == record.OpPatch && call.Op != record.OpDelete
	return sameOp && strings.HasSuffix(f.Field(call, record.FieldResource), "="+target.Resource)
}

// typeFits reports whether a Go type such as *core.Pod is that of the target's resource.
func typeFits(goType string, target apipath.Target) bool {
	kind := strings.ToLower(goType[strings.LastIndexByte(goType, '.')+1:])
	if kind == "unstructured" {
		return strings.Contains(target.Group, ".")
	}
	// A plural may change the last letter, and adds at most two.
	if len(kind) <= 1 || len(target.Resource) > len(kind)+2 {
		return false
	}
	return strings.HasPrefix(target.Resource, kind[:len(kind)-1])
}
