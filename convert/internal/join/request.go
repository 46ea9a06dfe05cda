package join

import (
	"cmp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A request is a tree of the apiserver's records, and the keys that it may have touched.
type request struct {
	root *record.Record
	// handler is the request's own block if it has one, or else the root.
	handler *record.Record
	// own is the key of its object or collection. There are two where the log does
	// not say whether the resource's keys hold its API group.
	own [2]*keyCalls
	// side are other keys that it may touch on the way: the one that gives etcd's revision, or a collection's objects.
	// A quota that admission looks up is not among them: that is a request of its own, over loopback.
	side [2]*keyCalls
	// status is its HTTP status, if an audit event shows it.
	status int16
	op     record.Op
	// unnamed is set when own holds the keys of other objects too: a create's URL has no name.
	unnamed bool
}

func (q *request) updates() bool { return q.op == record.OpUpdate || q.op == record.OpPatch }

func (q *request) deletes() bool { return q.op == record.OpDelete || q.op == record.OpDeleteCollection }

func (q *request) readsCollection() bool {
	return q.op == record.OpList || q.op == record.OpDeleteCollection
}

func (x *callIndex) addRequest(root *record.Record) {
	q := request{root: root, handler: root}
	if root.Kind == record.Audit {
		q.status = int16(x.Fields(root.Fields).Int(record.FieldCode))
	}
	key, name := x.readPrintedKeys(&q)
	var usesEtcd bool
	if q.handler.IsRequest() {
		usesEtcd = x.setKeysByURL(&q, key, name)
	} else {
		usesEtcd = x.setKeyOfPart(&q, key)
	}
	if usesEtcd {
		x.requests = append(x.requests, q)
	}
}

// readPrintedKeys finds the request's handler, and indexes the keys that its blocks print. It returns the key that the
// request stored, and its object's name.
func (x *callIndex) readPrintedKeys(q *request) (key, name string) {
	x.Walk(q.root, func(r *record.Record) {
		name = cmp.Or(name, x.Field(r, record.FieldObjectName))
		if r.Kind == record.Block && r.IsRequest() {
			q.handler = r
		} else if r.Kind == record.Block {
			key = cmp.Or(key, x.Field(r, record.FieldKey))
			x.addKey(x.Field(r, record.FieldKey))
		}
		for _, item := range x.Items(r) {
			if item.Nested && item.Role == record.Storage {
				key = cmp.Or(key, x.Fields(item.Fields).Get(record.FieldKey))
			} else if item.Nested && item.Role == record.EtcdRange {
				x.addKey(x.Fields(item.Fields).Get(record.FieldKey))
			}
		}
	})
	return key, name
}

// setKeyOfPart sets the operation and key of a storage or cache block whose request was not found. It reports whether
// the block uses etcd.
func (x *callIndex) setKeyOfPart(q *request, key string) bool {
	switch q.root.Role {
	case record.Storage:
		q.op = record.OpUpdate
	case record.EtcdRange, record.Cacher, record.CacherGet:
		q.op = record.OpList
	default:
		return false
	}
	if key != "" {
		q.own[0] = x.addKey(key)
	}
	return true
}

// setKeysByURL works out from a request's URL which etcd keys it may touch. It reports whether the request uses etcd.
func (x *callIndex) setKeysByURL(q *request, printedKey, name string) bool {
	target := apipath.Parse(x.Key(q.handler))
	q.op = q.handler.Op
	switch {
	case target.Resource == "" || target.Streams() || q.op == record.OpOther:
		return false
	case q.op == record.OpDelete && target.Name == "":
		q.op = record.OpDeleteCollection
	case q.op == record.OpCreate && target.Subresource != "":
		q.op = record.OpDelete // a binding or an eviction reads, updates or deletes its pod
	}
	name = cmp.Or(target.Name, name)
	if name == "" && q.op == record.OpCreate {
		name, q.unnamed = "*", true
	}
	if q.readsCollection() || x.readsRevision(q.handler) {
		// From 1.31 a list asks etcd only for its revision, under the resource's bare key.
		q.side[0] = x.addResourceKeys(target, "", "")[0]
	}
	q.own = x.addResourceKeys(target, target.Namespace, name)
	switch {
	case printedKey != "" && !q.readsCollection():
		q.own, q.unnamed = [2]*keyCalls{x.addKey(printedKey)}, false
	case q.op == record.OpDeleteCollection:
		q.side[1] = x.addResourceKeys(target, target.Namespace, "*")[0]
	}
	return true
}

// addResourceKeys returns the likelier key first. Custom resources have their group in their
// keys, and built-in ones have not, but a group under k8s.io or openshift.io may be either.
func (x *callIndex) addResourceKeys(target apipath.Target, namespace, name string) [2]*keyCalls {
	builtIn := func() *keyCalls { return x.addKey(apipath.StorageName(target.Resource), namespace, name) }
	if !strings.Contains(target.Group, ".") {
		return [2]*keyCalls{builtIn()}
	}
	custom := x.addKey(target.Group, target.Resource, namespace, name)
	if strings.HasSuffix(target.Group, ".k8s.io") || strings.HasSuffix(target.Group, ".openshift.io") {
		return [2]*keyCalls{builtIn(), custom}
	}
	return [2]*keyCalls{custom}
}

// readsRevision reports whether a block has a step in which the watch cache asked etcd for its revision.
func (x *callIndex) readsRevision(block *record.Record) bool {
	items := x.Items(block)
	for i := range items {
		if isRevisionRead(block, items, i) {
			return true
		}
	}
	return false
}

func isRevisionRead(block *record.Record, items record.Items, i int) bool {
	if i == record.Top || items[i].Nested || items[i].Role != record.EtcdRange {
		return false
	}
	if items[i].Parent == record.Top {
		return block.Role.IsCacher()
	}
	return items[items[i].Parent].Role.IsCacher()
}
