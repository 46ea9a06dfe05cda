package join

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A call is the top record of what one etcd member did for one RPC.
type call struct {
	*record.Record
	id int32
	// prefixLen is how much of its key stands before the name of its shelf, or noShelf.
	prefixLen int32
	// trace is its trace[N] record, if it has one.
	trace *record.Record
}

const noShelf = -1

// under reports whether the call can be from an apiserver with this --etcd-prefix.
func (c *call) under(prefix string) bool {
	return c.Key == "" || strings.HasPrefix(c.Key, prefix) && (c.prefixLen == noShelf || int(c.prefixLen) == len(prefix))
}

// A member is the calls of one etcd process.
type member struct {
	process    *record.Process
	first, end int64
	// keyless are the writes whose key is not logged, writes all writes, and leases the lease calls.
	keyless, writes, leases []*call
}

// A shelf is the calls on one key, or on the keys directly below one, by member and in order of start.
type shelf struct {
	name    string
	members []shelved
}

type shelved struct {
	member *member
	calls  []*call
}

func (s *shelf) of(m *member) []*call {
	if s != nil {
		for i := range s.members {
			if s.members[i].member == m {
				return s.members[i].calls
			}
		}
	}
	return nil
}

func (s *shelf) add(m *member, c *call) {
	if last := len(s.members) - 1; last < 0 || s.members[last].member != m {
		s.members = append(s.members, shelved{member: m})
	}
	last := &s.members[len(s.members)-1]
	last.calls = append(last.calls, c)
}

// A callIndex has the requests, and the calls that each could have made.
type callIndex struct {
	requests []request
	calls    []call
	members  []*member
	// shelves are by key without etcd's prefix. "KEY/*" has the keys directly below KEY.
	shelves map[string]*shelf
	// resources are the first elements of those keys.
	resources map[string]bool
	scratch   []byte
}

func newCallIndex(records []*record.Record) *callIndex {
	x := &callIndex{shelves: map[string]*shelf{}, resources: map[string]bool{}}
	isCall := func(r *record.Record) bool {
		return r.Parent == nil && r.Kind >= record.Trace && r.Kind <= record.Apply && !r.Is(record.Echo) &&
			(r.Op == record.OpRead || r.Op.Writes() || r.Op == record.OpLease)
	}
	isRequest := func(r *record.Record) bool { return r.Parent == nil && !r.Kind.Etcd() }
	if !slices.ContainsFunc(records, isRequest) || !slices.ContainsFunc(records, isCall) {
		return x
	}
	roots := slices.DeleteFunc(slices.Clone(records), func(r *record.Record) bool { return !isRequest(r) })
	x.requests = make([]request, 0, len(roots))
	for _, root := range roots {
		x.addRequest(root)
	}
	groups := record.ByProcess(records, isCall)
	total := 0
	for _, group := range groups {
		total += len(group)
	}
	x.calls = make([]call, 0, total)
	for _, group := range groups {
		m := &member{process: group[0].Process(), first: group[0].Start}
		x.members = append(x.members, m)
		for _, r := range group {
			x.calls = append(x.calls, call{Record: r, id: int32(len(x.calls)), prefixLen: noShelf})
			x.addCall(m, &x.calls[len(x.calls)-1])
		}
	}
	return x
}

func (x *callIndex) addCall(m *member, c *call) {
	m.end = max(m.end, c.End)
	c.Walk(func(r *record.Record) {
		if r.Kind == record.Trace {
			c.trace = r
		}
	})
	if c.Op == record.OpLease {
		m.leases = append(m.leases, c)
		return
	}
	if c.Op.Writes() {
		if m.writes = append(m.writes, c); c.Key == "" {
			m.keyless = append(m.keyless, c)
		}
	}
	// The apiserver counts objects for its metrics, and never for a client.
	if c.Key == "" || c.Op == record.OpRead && c.countOnly() {
		return
	}
	key, ranged := c.Key, false
	// A list reads from KEY/ to KEY0, and its later pages start in the middle.
	if end := c.Fields.Get("range_end"); end != "" {
		if ranged = true; strings.HasSuffix(end, "0") {
			key = end[:len(end)-1]
		}
	}
	key = strings.TrimSuffix(key, "/")
	shelve := func(s *shelf, prefixLen int32) {
		if s != nil && (c.prefixLen == noShelf || prefixLen <= c.prefixLen) {
			c.prefixLen = prefixLen
			s.add(m, c)
		}
	}
	shelve(x.lookUp(key, ""))
	if parent := strings.LastIndexByte(key, '/'); parent > 0 && !ranged {
		shelve(x.lookUp(key[:parent], "/*"))
	}
}

func (c *call) countOnly() (countOnly bool) {
	c.Walk(func(r *record.Record) { countOnly = countOnly || r.Fields.Get("count_only") == "true" })
	return countOnly
}

// maxPrefixDepth is how many path elements --etcd-prefix is taken to have at most.
const maxPrefixDepth = 5

// lookUp finds the shelf of an etcd key, whatever the prefix: the one with the longest name.
// A name may fit by chance, in the middle of a key. Then the prefix is not the apiserver's.
func (x *callIndex) lookUp(key, suffix string) (_ *shelf, prefixLen int32) {
	for depth, at := 0, 0; depth <= maxPrefixDepth && at < len(key); depth++ {
		rest := key[at:]
		x.scratch = append(append(x.scratch[:0], rest...), suffix...)
		if s := x.shelves[string(x.scratch)]; s != nil {
			return s, int32(at)
		}
		next := strings.IndexByte(rest[1:], '/') + 1
		if next == 0 || apipath.IsUsualPrefix(key[:at]) && x.startsKey(rest[1:next]) {
			break
		}
		at += next
	}
	return nil, noShelf
}

// startsKey reports whether an element of a key is a resource or an API group.
func (x *callIndex) startsKey(element string) bool {
	return x.resources[element] || strings.Contains(element, ".")
}

// shelf returns the shelf for the key made of these elements, of which empty ones are left out.
func (x *callIndex) shelf(elements ...string) *shelf {
	x.scratch = x.scratch[:0]
	for _, element := range elements {
		if element = strings.Trim(element, "/"); element != "" {
			x.scratch = append(append(x.scratch, '/'), element...)
		}
	}
	s := x.shelves[string(x.scratch)]
	if s == nil {
		s = &shelf{name: string(x.scratch)}
		first, _, _ := strings.Cut(strings.TrimPrefix(s.name, "/"), "/")
		x.shelves[s.name], x.resources[first] = s, true
	}
	return s
}

func searchCalls(sorted []*call, t int64) int {
	at, _ := slices.BinarySearchFunc(sorted, t, func(c *call, t int64) int { return cmp.Compare(c.Start, t) })
	return at
}
