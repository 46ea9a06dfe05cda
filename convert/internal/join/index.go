package join

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A call is the top record of what one etcd member did for one RPC.
type call struct {
	*record.Record
	key string
	id  int32
	// prefixLen is the length of the etcd prefix in its key, such as /registry, or notIndexed.
	prefixLen int16
	// outcome is the result of the call, from its top record or from the etcd trace below that.
	outcome record.Outcome
}

const notIndexed = -1

// under reports whether the call can be from an apiserver with this --etcd-prefix.
func (c *call) under(prefix string) bool {
	if c.key == "" {
		return true
	}
	return strings.HasPrefix(c.key, prefix) && (c.prefixLen == notIndexed || int(c.prefixLen) == len(prefix))
}

// A member is the calls of one etcd process.
type member struct {
	process *record.Process
	// index is its position among the members, which are in order of their first call.
	index int
	// first and end bound its calls. latestEnd is the latest end of this member and those before it.
	first, end, latestEnd int64
	// keyless are the writes whose key is not logged, writes all writes, and leases the lease calls.
	keyless, writes, leases []*call
}

// A keyCalls is the calls on one key, or on the keys directly below one, by member and in order of start.
type keyCalls struct {
	name    string
	members []memberCalls
}

type memberCalls struct {
	member int
	calls  []*call
}

func (k *keyCalls) of(m *member) []*call {
	if k == nil {
		return nil
	}
	byIndex := func(calls memberCalls, index int) int { return cmp.Compare(calls.member, index) }
	at, found := slices.BinarySearchFunc(k.members, m.index, byIndex)
	if !found {
		return nil
	}
	return k.members[at].calls
}

func (k *keyCalls) isEmpty() bool { return k == nil || len(k.members) == 0 }

// add must be given all the calls of one member before those of the next.
func (k *keyCalls) add(m *member, c *call) {
	if len(k.members) == 0 || k.members[len(k.members)-1].member != m.index {
		k.members = append(k.members, memberCalls{member: m.index})
	}
	last := &k.members[len(k.members)-1]
	last.calls = append(last.calls, c)
}

// A callIndex has the requests, and the calls that each could have made.
type callIndex struct {
	*Forest
	requests []request
	calls    []call
	members  []*member
	// keys are the keys that some request may have touched, without etcd's prefix.
	// "KEY/*" stands for the keys directly below KEY.
	keys map[string]*keyCalls
	// resources are the first path elements of the requests' keys, such as "pods".
	resources map[string]bool
	// key is a buffer for the key that is being built.
	key []byte
}

func newCallIndex(f *Forest) *callIndex {
	if f.scratch.keys == nil {
		f.scratch.keys = map[string]*keyCalls{}
	}
	clear(f.scratch.keys)
	x := &callIndex{Forest: f, keys: f.scratch.keys, resources: map[string]bool{}}
	byMember := f.ByProcess(f.Records, x.isJoinable)
	if len(byMember) == 0 && len(f.plan.withCalls) == 0 {
		return x
	}
	roots := f.selected(func(r *record.Record) bool { return r.Kind.IsKubernetes() && f.IsRoot(r) })
	x.requests = slices.Grow(f.scratch.requests[:0], len(roots))
	f.scratch.requests = x.requests
	for _, root := range roots {
		if f.stopped() {
			return x
		}
		x.addRequest(root)
	}
	total := 0
	for _, records := range byMember {
		total += len(records)
	}
	// The slice gets its full capacity now, so that pointers into it stay valid.
	x.calls = slices.Grow(f.scratch.calls[:0], total)
	f.scratch.calls = x.calls
	latestEnd := int64(0)
	for i, records := range byMember {
		m := &member{process: f.Process(records[0]), index: i, first: records[0].Start}
		x.members = append(x.members, m)
		for _, r := range records {
			if f.stopped() {
				return x
			}
			x.addCall(m, r)
		}
		latestEnd = max(latestEnd, m.end)
		m.latestEnd = latestEnd
	}
	return x
}

// firstMemberReaching returns the index of the first member that has a call which ends at or after t.
func (x *callIndex) firstMemberReaching(t int64) int {
	at, _ := slices.BinarySearchFunc(x.members, t, func(m *member, t int64) int { return cmp.Compare(m.latestEnd, t) })
	return at
}

// isJoinable reports whether a record is a call that an apiserver can have made for a request.
func (x *callIndex) isJoinable(r *record.Record) bool {
	if !r.Kind.IsCall() || !x.IsRoot(r) || x.IsReplicated(r) {
		return false
	}
	return r.Op == record.OpRead || r.Op.Writes() || r.Op == record.OpLease
}

func (x *callIndex) addCall(m *member, top *record.Record) {
	x.calls = append(x.calls, call{Record: top, key: x.Key(top), id: int32(len(x.calls)), prefixLen: notIndexed})
	c := &x.calls[len(x.calls)-1]
	m.end = max(m.end, c.End)
	countsOnly := false
	x.Walk(top, func(r *record.Record) {
		if r == top || r.Kind == record.Trace {
			c.outcome = cmp.Or(c.outcome, r.Outcome)
		}
		countsOnly = countsOnly || c.Op == record.OpRead && x.Field(r, record.FieldCountOnly) == "true"
	})
	if c.Op == record.OpLease {
		m.leases = append(m.leases, c)
		return
	}
	if c.Op.Writes() {
		m.writes = append(m.writes, c)
	}
	if c.Op.Writes() && c.key == "" {
		m.keyless = append(m.keyless, c)
	}
	// The apiserver counts objects for its metrics, and never for a client.
	if c.key != "" && !countsOnly {
		x.indexByKey(m, c)
	}
}

// indexByKey files a call under its key and, unless it is a list, under the collection above that.
func (x *callIndex) indexByKey(m *member, c *call) {
	key := c.key
	// A list reads from KEY/ to KEY0, and its later pages start in the middle.
	rangeEnd := x.Field(c.Record, record.FieldRangeEnd)
	collection, isList := strings.CutSuffix(rangeEnd, "0")
	if isList {
		key = collection
	}
	key = strings.TrimSuffix(key, "/")
	file := func(calls *keyCalls, prefixLen int16) {
		if calls != nil && (c.prefixLen == notIndexed || prefixLen <= c.prefixLen) {
			c.prefixLen = prefixLen
			calls.add(m, c)
		}
	}
	file(x.lookUp(key, ""))
	parent := strings.LastIndexByte(key, '/')
	if parent > 0 && rangeEnd == "" {
		file(x.lookUp(key[:parent], "/*"))
	}
}

// maxPrefixDepth is how many path elements --etcd-prefix is taken to have at most.
const maxPrefixDepth = 5

// lookUp finds an etcd key among the requests' keys, by dropping as few leading path elements as it can for the
// --etcd-prefix. A match in the middle of a key is chance, and shows in a prefix length that is not the apiserver's.
func (x *callIndex) lookUp(key, suffix string) (_ *keyCalls, prefixLen int16) {
	for depth, at := 0, 0; depth <= maxPrefixDepth && at < len(key); depth++ {
		rest := key[at:]
		x.key = append(append(x.key[:0], rest...), suffix...)
		calls := x.keys[string(x.key)]
		if calls != nil {
			return calls, int16(at)
		}
		next := strings.IndexByte(rest[1:], '/') + 1
		if next == 0 || apipath.IsUsualPrefix(key[:at]) && x.startsKey(rest[1:]) {
			break
		}
		at += next
	}
	return nil, notIndexed
}

// startsKey reports whether the rest of a key starts with a resource, or with an API group and its resource.
// An extension apiserver's prefix ends in a name with dots too, but then a group follows.
func (x *callIndex) startsKey(rest string) bool {
	first, rest, _ := strings.Cut(rest, "/")
	second, _, _ := strings.Cut(rest, "/")
	return x.resources[first] || strings.Contains(first, ".") && !strings.Contains(second, ".")
}

// addKey returns the entry for the key made of these elements, of which empty ones are left out.
func (x *callIndex) addKey(elements ...string) *keyCalls {
	x.key = x.key[:0]
	for _, element := range elements {
		element = strings.Trim(element, "/")
		if element != "" {
			x.key = append(append(x.key, '/'), element...)
		}
	}
	calls := x.keys[string(x.key)]
	if calls == nil {
		calls = &keyCalls{name: string(x.key)}
		resource, _, _ := strings.Cut(strings.TrimPrefix(calls.name, "/"), "/")
		x.keys[calls.name], x.resources[resource] = calls, true
	}
	return calls
}

// searchCalls returns the index of the first of sorted calls that starts at or after t.
func searchCalls(sorted []*call, t int64) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i].Start >= t })
}
