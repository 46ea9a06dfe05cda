package evidence

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A layer is what a step of a request spends its time in, such as a webhook or etcd. Steps overlap, since outer ones
// hold inner ones. Time that is in two layers counts for the one that is listed first.
type layer uint8

const (
	inWebhook layer = iota
	inEncryption
	inQueue
	inAuth
	inEtcd
	inCache
	inClient
	inAPIServer
	// inStorage is a step around the calls to etcd. Its time counts as etcd's, unless it is in another layer too.
	inStorage
	layerCount
	nowhere = layerCount
)

var layerFamilies = [layerCount]spans.Cause{
	inWebhook: spans.CauseWebhook, inEncryption: spans.CauseEncryption, inQueue: spans.CauseQueue,
	inAuth: spans.CauseAuth, inEtcd: spans.CauseEtcd, inCache: spans.CauseWatchCache, inClient: spans.CauseClient,
	inAPIServer: spans.CauseAPIServer, inStorage: spans.CauseEtcd,
}

// A charger sums one request's time by layer. It is reused from request to request.
type charger struct {
	*join.Forest
	layers  [layerCount]spent
	claimed []interval.Interval
}

// spent is the time of one request in one layer.
type spent struct {
	intervals []interval.Interval
	// annotated is the time that an audit event's annotations give. They do not say when it was spent.
	annotated int64
	// record is the record with the layer's longest step, and longest is that step's length.
	record  *record.Record
	longest int64
	// step is the name of the layer's longest step in the apiserver's log, and webhook the webhook that it called.
	step, webhook string
	stepLength    int64
	role          record.Role
}

// chargeLayers sets a wait's family from the layer that took most of the request's time, if that layer took at least
// [LayerFraction] of it. It returns the record that shows this best.
func (c *charger) chargeLayers(root *record.Record, w *Wait) *record.Record {
	for i := range c.layers {
		if used := &c.layers[i]; used.record != nil {
			*used = spent{intervals: used.intervals[:0]}
		}
	}
	c.Walk(root, c.chargeRecord)
	best, took := c.longestLayer(w.Whole)
	if float64(took) < LayerFraction*float64(w.Whole.Length()) || took == 0 {
		return root
	}
	spent := &c.layers[best]
	w.Family, w.Confidence, w.During = layerFamilies[best], spans.Observed, spent.bounds(w.Whole)
	w.Step, w.StepLength, w.Subject, w.Role = spent.step, spent.stepLength, spent.webhook, spent.role
	// Steps in these layers are also slow on a bad network or on a node that is short of CPU, so the cause is only
	// likely.
	if best == inEtcd || best == inClient || best == inAPIServer {
		w.Confidence = spans.Likely
	}
	return spent.record
}

// longestLayer returns the layer that took most of a request's time, and that time. Overlapping steps count once, and
// the time in storage steps that no other layer covers counts as etcd's.
func (c *charger) longestLayer(all interval.Interval) (best layer, longest int64) {
	var times [layerCount]int64
	var before int64
	c.claimed = c.claimed[:0]
	for i := range c.layers {
		if len(c.layers[i].intervals) == 0 {
			continue
		}
		c.claimed = interval.Union(append(c.claimed, c.layers[i].intervals...))
		covered := interval.Covered(c.claimed, all)
		times[i], before = covered-before, covered
	}
	etcd, storage := &c.layers[inEtcd], &c.layers[inStorage]
	times[inEtcd] += times[inStorage]
	etcd.intervals = append(etcd.intervals, storage.intervals...)
	if etcd.record == nil {
		etcd.record = storage.record
	}
	for i := range inStorage {
		took := max(times[i], c.layers[i].annotated)
		if took > longest {
			best, longest = i, took
		}
	}
	return best, longest
}

// bounds returns the stretch from the layer's first step to its last.
func (s *spent) bounds(all interval.Interval) interval.Interval {
	if len(s.intervals) == 0 {
		return all
	}
	bounds := interval.None
	for _, next := range s.intervals {
		bounds = interval.Hull(bounds, next)
	}
	return bounds.Within(all)
}

func (c *charger) chargeRecord(r *record.Record) {
	switch {
	case r.Kind == record.Audit:
		c.chargeAnnotations(r)
	case r.Kind == record.Block:
		c.chargeBlock(r)
	case c.IsTopCall(r):
		c.charge(inEtcd, r, c.Aligned(r))
	}
}

func (c *charger) charge(to layer, r *record.Record, during interval.Interval) {
	if to == nowhere {
		return
	}
	spent := &c.layers[to]
	spent.intervals = append(spent.intervals, during)
	// The datastore's own record says more than the step that waited for it.
	hasCall := spent.record != nil && spent.record.Kind.IsCall()
	isLongest := during.Length() >= spent.longest
	if r.Kind.IsCall() && !hasCall || r.Kind.IsCall() == hasCall && isLongest {
		spent.record, spent.longest = r, during.Length()
	}
}

func (c *charger) chargeBlock(block *record.Record) {
	items := c.Items(block)
	own := layerOf(block.Role, items.IsLeaf(record.Top))
	if len(items) == 0 && isGet(block) {
		own = inStorage // a get does nothing but read from storage
	}
	c.charge(own, block, c.Aligned(block))
	if own == inWebhook {
		c.layers[own].name(c.Text(block.Name), block.Role, block.Duration(), c.Field(block, record.FieldWebhook))
	}
	for i := range items {
		item, to := &items[i], c.layerOfItem(block, items, i)
		c.charge(to, block, c.AlignedItem(block, item))
		if to != nowhere && to != inStorage && item.Length() > c.layers[to].stepLength {
			webhook := c.Fields(item.Fields).Get(record.FieldWebhook)
			c.layers[to].name(c.Text(item.Name), item.Role, item.Length(), webhook)
		}
	}
}

// name records a step's name, role and webhook, if the step is the layer's longest so far.
func (s *spent) name(step string, role record.Role, length int64, webhook string) {
	if length > s.stepLength {
		s.step, s.role, s.stepLength, s.webhook = step, role, length, webhook
	}
}

func isGet(block *record.Record) bool { return block.IsRequest() && block.Op == record.OpRead }

func (c *charger) layerOfItem(block *record.Record, items record.Items, index int) layer {
	role := items[index].Role
	if role == record.Fetched && isGet(block) {
		return inStorage
	}
	if role == record.Stored && isNeverStored(c.Target(block)) {
		return nowhere
	}
	// A create of an object that expires asks etcd for a lease, inside the step that encrypts it.
	if role == record.Encryption && block.Op == record.OpCreate && c.Target(block).Resource == "events" {
		return inEtcd
	}
	return layerOf(role, items.IsLeaf(index))
}

// isNeverStored reports whether a resource is one that is answered without being written to etcd: by convention,
// reviews and requests for credentials.
func isNeverStored(target apipath.Target) bool {
	isCredential := strings.HasSuffix(target.Resource, "credentialrequests") || target.Subresource == "token"
	return isCredential || strings.HasSuffix(target.Resource, "reviews")
}

// layerOf returns the layer of a block or a step. Some roles show a layer only in a leaf, which has no inner steps.
func layerOf(role record.Role, isLeaf bool) layer {
	switch role {
	case record.EtcdTxn, record.EtcdRange, record.EtcdLease:
		return inEtcd
	case record.Webhook:
		return inWebhook
	case record.CacheWait:
		return inCache
	case record.Client:
		return inClient
	case record.Encryption:
		return inEncryption
	case record.Encoding, record.Compute, record.Admission:
		return inAPIServer
	case record.Stored, record.PatchInput:
		return inStorage
	}
	switch {
	case isLeaf && role == record.Serialize:
		return inClient
	case isLeaf && (role.IsCacher() || role == record.Storage):
		return inStorage
	default:
		return nowhere
	}
}

var annotatedLayers = map[record.FieldName]layer{
	record.LatencyEtcd:              inEtcd,
	record.LatencyMutatingWebhook:   inWebhook,
	record.LatencyValidatingWebhook: inWebhook,
	record.LatencyQueue:             inQueue,
	record.LatencyAuthentication:    inAuth,
	record.LatencyAuthorization:     inAuth,
	record.LatencyImpersonation:     inAuth,
	record.LatencyResponseWrite:     inClient,
	record.LatencyTransform:         inAPIServer,
	record.LatencyDecode:            inAPIServer,
	record.LatencySerialize:         inAPIServer,
}

func (c *charger) chargeAnnotations(event *record.Record) {
	fields := c.Fields(event.Fields)
	for field := range fields.All() {
		to, known := annotatedLayers[field.Name]
		if !known {
			continue
		}
		took := fields.Duration(field.Name)
		if field.Name == record.LatencySerialize {
			// The time to serialize a response includes the time to write it.
			took = max(took-fields.Duration(record.LatencyResponseWrite), 0)
		}
		c.layers[to].annotated += took
		if c.layers[to].record == nil || c.layers[to].record == event {
			c.layers[to].name(strings.TrimPrefix(field.Logged, record.LatencyPrefix), record.NoRole, took, "")
		}
		if c.layers[to].record == nil {
			c.layers[to].record = event
		}
	}
}
