package totals

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/traffic"
	"github.com/retrospan/retrospan/spans"
)

// clientLoads add up slow requests by client. They also note the apiservers' hosts, which are no clients.
type clientLoads struct {
	counted    *traffic.Totals
	slow       map[loadKey]*spans.ClientLoad
	apiservers map[string]bool
}

type loadKey struct {
	traffic.Row
	// callsEtcd is set for a caller of etcd, which may turn out to be an apiserver.
	callsEtcd bool
}

func newClientLoads(counted *traffic.Totals) clientLoads {
	return clientLoads{counted: counted, slow: map[loadKey]*spans.ClientLoad{}, apiservers: map[string]bool{}}
}

// HasRow reports whether a request is counted for its client. An apiserver's calls to etcd are not, since it makes them
// for its own clients.
func HasRow(request *record.Record, client string) bool {
	return client != "" && (!request.Kind.IsCall() || client != record.APIServer.Service())
}

// addRequest adds a slow request. One that was already counted along with the fast ones adds only its bytes.
func (c *clientLoads) addRequest(forest *join.Forest, root *record.Record) {
	client := forest.Client(root)
	if !HasRow(root, client) {
		return
	}
	row := traffic.Row{Client: client, Verb: forest.Verb(root), Resource: forest.Target(root).Resource}
	load := c.loadOf(loadKey{row, root.Kind.IsCall()})
	load.Bytes += bytesRead(forest, root)
	if c.counted.Holds(row, forest.Process(root).Node, root.End) {
		return
	}
	load.Requests++
	load.Time += time.Duration(root.Duration())
	if forest.Failure(root) != "" {
		load.Failed++
	}
}

func (c *clientLoads) loadOf(key loadKey) *spans.ClientLoad {
	load := c.slow[key]
	if load == nil {
		key.Client, key.Verb = strings.Clone(key.Client), strings.Clone(key.Verb)
		key.Resource = strings.Clone(key.Resource)
		load = new(spans.ClientLoad)
		c.slow[key] = load
	}
	return load
}

func (c *clientLoads) add(next *clientLoads) {
	for host := range next.apiservers {
		c.apiservers[host] = true
	}
	for key, load := range next.slow {
		addLoad(c.loadOf(key), load)
	}
}

func addLoad(total, more *spans.ClientLoad) {
	total.Requests += more.Requests
	total.Failed += more.Failed
	total.Time += more.Time
	total.Bytes += more.Bytes
}

// sorted returns the load of each client, most time first.
func (c *clientLoads) sorted() []spans.ClientLoad {
	loads := c.countedLoads()
	for key, slow := range c.slow {
		if key.callsEtcd && !c.isDirectClient(key.Client) {
			continue
		}
		if loads[key.Row] == nil {
			loads[key.Row] = new(spans.ClientLoad)
		}
		addLoad(loads[key.Row], slow)
	}
	rows := make([]spans.ClientLoad, 0, len(loads))
	for row, load := range loads {
		load.Name, load.Verb, load.Resource = row.Client, row.Verb, row.Resource
		rows = append(rows, *load)
	}
	slices.SortFunc(rows, func(a, b spans.ClientLoad) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Resource, b.Resource))
	})
	return rows
}

// countedLoads returns the rows in which every request was counted.
func (c *clientLoads) countedLoads() map[traffic.Row]*spans.ClientLoad {
	loads := map[traffic.Row]*spans.ClientLoad{}
	for row, total := range c.counted.Rows {
		load := &spans.ClientLoad{
			Complete: true, Requests: total.Requests, Failed: total.Failed, Time: time.Duration(total.Time),
			Rates: &spans.Rates{Median: time.Duration(total.Median), P99: time.Duration(total.P99)},
		}
		if c.counted.Length > 0 {
			load.Rate = float64(total.Requests) / time.Duration(c.counted.Length).Seconds()
		}
		loads[row] = load
	}
	return loads
}

// isDirectClient reports whether a caller of etcd is known to be no apiserver. An apiserver calls
// for its own clients, and loopback may be anything that shares etcd's node.
func (c *clientLoads) isDirectClient(name string) bool {
	address, _ := netip.ParseAddr(name)
	return !address.IsLoopback() && !c.apiservers[name]
}

// findAPIServers notes the callers of etcd that behave as apiservers, for when no join has identified them.
// Only an apiserver writes Kubernetes' keys in transactions, counts them, or reads its health check's key.
func (c *clientLoads) findAPIServers(forest *join.Forest) {
	for _, root := range forest.Roots {
		if root.Kind != record.RPC {
			continue
		}
		host, resource := forest.Client(root), forest.Target(root).Resource
		if resource == "" || !HasRow(root, host) || c.apiservers[host] {
			continue
		}
		// Only a transaction compares the key's revision.
		isTxn := root.Op.Writes() && forest.Field(root, record.FieldModRevision) != ""
		if isTxn || resource == "health" || forest.Field(root, record.FieldCountOnly) == "true" {
			c.apiservers[strings.Clone(host)] = true
		}
	}
}

// bytesRead sums the responses of the calls in a tree. Each of a call's records may give its size.
func bytesRead(forest *join.Forest, top *record.Record) (size int64) {
	if top.Kind.IsCall() {
		forest.Walk(top, func(part *record.Record) {
			noted := forest.Fields(part.Notes).Int(record.NoteBytes)
			logged := forest.Fields(part.Fields).Int(record.FieldResponseSize)
			size = max(size, int64(noted), int64(logged))
		})
		return size
	}
	for child := range forest.Children(top) {
		size += bytesRead(forest, child)
	}
	return size
}
