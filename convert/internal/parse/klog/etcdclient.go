package klog

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// etcdEndpoint is an address with one of etcd's usual ports, which tell it from gRPC's other peers.
const etcdEndpoint = `(?P<endpoint>(?:[\w.-]+|\[[\w:]+\]):(?:1?2379|400[12]))\b`

// beforeAddress is what gRPC prints before the address that it dialed. A pattern that starts with plain words is
// tried only where they stand, and a stopped member brings thousands of these lines.
const beforeAddress = `connect to \{(?:\W|Addr|https?|\\n)*?`

// etcdClientWordings are those of etcd's client and of gRPC under it.
var etcdClientWordings = []row{
	{Words: "retrying of unary invoker failed", Kind: record.DatastoreCallFailed, Refine: storeCall},
	{Words: "watch chan error", Kind: record.DatastoreCallFailed, Sentence: thenError, Refine: (*Parser).storeWatch},
	// k3s and RKE2 try their datastore until it answers, before they start the apiserver.
	{Words: "failed to test data store connection", Kind: record.DatastoreCallFailed, Pattern: thenError},
	{Words: "failed to test etcd connection", Kind: record.DatastoreCallFailed, Pattern: thenError},
	// Only an apiserver that calls etcd over loopback is known to have no other member to turn to.
	{Words: "authentication handshake failed: ", Anywhere: true, Kind: record.DatastoreCallFailed,
		Refine:  badCertificate,
		Pattern: `(?:127\.0\.0\.1|localhost):2379\b.*authentication handshake failed: (?P<err>[^"\\]*)`},

	{Words: "grpc: addrConn.", Anywhere: true, Common: true, Kind: record.DatastoreDialFailed, Refine: (*Parser).dial,
		Pattern: beforeAddress + etcdEndpoint + `.*?(?P<err>dial tcp[^"\\]*)`},
	{Words: "grpc: addrConn.", Anywhere: true, Common: true, Kind: record.DatastoreDialFailed, Refine: (*Parser).dial,
		Pattern: `(?P<err>dial tcp ` + etcdEndpoint + `[^"\\]*)`},
	{Words: "grpc: addrConn.", Anywhere: true, Common: true, Kind: record.DatastoreDialFailed, Refine: (*Parser).dial,
		Pattern: beforeAddress + etcdEndpoint + `.*?(?P<err>authentication handshake failed: (?:EOF|read tcp[^"\\]*))`},
	// Some releases of gRPC print the address over several lines, and the error on the last.
	{Words: "Error while dialing", Anywhere: true, Kind: record.DatastoreDialFailed, Refine: (*Parser).dialEnds,
		Pattern: `(?P<err>dial tcp ` + etcdEndpoint + `[^"\\]*)`},
}

// storeCall takes a call for no failure of the datastore if its client left, as clients do all the time.
func storeCall(_ *Parser, m *message, e *event) bool {
	if strings.HasSuffix(e.Failure, "context canceled") {
		e.Failure = ""
	}
	// The field "target" names the first endpoint, whichever was called. Only 3.7 logs the one that was.
	e.Endpoint = parse.EndpointOf("dial tcp " + m.Get("peer"))
	return !isRoutine(e.Failure)
}

func (p *Parser) storeWatch(m *message, e *event) bool {
	e.Subject = "watch"
	return !isRoutine(e.Failure) && p.isFirstInSecond(m, e)
}

// dial leaves out the connections that the apiserver itself gave up, as it does after each health check.
func (p *Parser) dial(m *message, e *event) bool {
	e.Endpoint = m.Get("endpoint")
	return parse.ReasonOf(e.Failure) != record.GaveUp && p.isFirstInSecond(m, e)
}

// dialEnds reads the last line of a failed dial that gRPC printed over several lines.
func (p *Parser) dialEnds(m *message, e *event) bool { return p.opened.reaches(m) && p.dial(m, e) }
