package join

import (
	"cmp"
	"net"
	"net/netip"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/reuse"
)

// A description says who made a request, for what, and whether it failed. It is worked out once for each window, and
// not by the parsers, since a call's key, client and failure may come from the records that were joined to it.
type description struct {
	target        apipath.Target
	title, client string
	failing       *record.Record
	isRequest     bool
}

// descriptions has a description for each record. The records that etcd wrote for one call share one.
type descriptions struct {
	all []description
	// index has the position in all of each record's description, by record id.
	index []int32
}

func (f *Forest) describeAll() {
	d := &f.descriptions
	d.index = reuse.Zeroed(d.index, len(f.Records))
	isOwn := func(r *record.Record) bool { return !r.Kind.IsCall() || f.IsTopCall(r) }
	count := 0
	for _, r := range f.Records {
		if isOwn(r) {
			count++
		}
	}
	d.all = reuse.Zeroed(d.all, count)
	next, titles := int32(0), new(strings.Builder)
	for _, r := range f.Records {
		if !isOwn(r) {
			continue
		}
		f.describe(&d.all[next], r, titles)
		d.index[r.ID] = next
		if r.Kind.IsCall() && f.hasChild(r) {
			f.Walk(r, func(inner *record.Record) { d.index[inner.ID] = next })
		}
		next++
	}
}

func (f *Forest) describe(d *description, r *record.Record, titles *strings.Builder) {
	key := f.Key(r)
	d.target, d.failing = f.findTarget(r, key), f.findFailing(r)
	d.client = f.findClient(r, key)
	switch {
	case r.Kind.IsCall():
		// A revocation with no RPC around it is etcd's own expiry of a lease.
		ownWork := r.Op == record.OpReadLoop || r.Role == record.LeaseRevoke
		d.isRequest = !ownWork && !f.IsReplicated(r) && !f.IsAmbiguous(r)
	case r.IsRequest():
		d.isRequest = !d.target.IsRelayed()
		d.title = newTitle(titles, f.Text(r.Name), key, d.target)
	default:
		d.isRequest = r.Kind == record.Block && r.Role.Writer() == record.APIServer
	}
}

func (f *Forest) description(r *record.Record) *description {
	f.describing.Do(f.describeAll)
	return &f.descriptions.all[f.descriptions.index[r.ID]]
}

// IsRequest reports whether a root counts as one request: a client waited for the control plane in it, and no other
// tree counts the same wait.
func (f *Forest) IsRequest(root *record.Record) bool { return f.description(root).isRequest }

// Target returns what a record's URL or key names.
func (f *Forest) Target(r *record.Record) apipath.Target { return f.description(r).target }

// Client names who asked: the user agent's program, the user, or else the address.
func (f *Forest) Client(r *record.Record) string { return f.description(r).client }

// Failing returns the record that shows a request's failure, or else the request.
func (f *Forest) Failing(r *record.Record) *record.Record { return f.description(r).failing }

// Failure returns the failure that the logs show for a request, or "".
func (f *Forest) Failure(r *record.Record) string {
	if failing := f.Failing(r); failing.Outcome == record.Failed {
		return f.Note(failing, record.NoteFailure)
	}
	return ""
}

// Title is the name of a record's span. It never holds an object or a URL, because Jaeger lists every distinct name.
func (f *Forest) Title(r *record.Record) string {
	if r.IsRequest() {
		return f.description(r).title
	}
	return f.Text(r.Name)
}

// Object returns the URL's path or the etcd key.
func (f *Forest) Object(r *record.Record) string {
	object := f.Key(r)
	if object == "" && r.Kind == record.Block {
		return f.Field(r, record.FieldKey)
	}
	return object
}

// Verb returns Kubernetes' word for what a request did, or else etcd's.
func (f *Forest) Verb(r *record.Record) string {
	// A block that is no request shows the apiserver using its storage for itself, and not for a client.
	isOwnWork := r.Kind == record.Block && !r.IsRequest()
	switch {
	case r.Op.Verb() != "":
		return r.Op.Verb()
	case isOwnWork && r.Role == record.Storage:
		return record.OpUpdate.Verb()
	case isOwnWork:
		return "read"
	}
	// An etcd call may be named for its service and method, as in etcdserverpb.Maintenance/Defragment.
	name := f.Text(r.Name)
	return strings.ToLower(name[strings.LastIndex(name, "/")+1:])
}

// WaitsForControlPlane is false for an event whose request the apiserver only passed on.
func (f *Forest) WaitsForControlPlane(event *record.Record) bool {
	return !apipath.Parse(f.Text(event.Key)).IsRelayed()
}

func (f *Forest) findTarget(r *record.Record, key string) apipath.Target {
	switch {
	case !r.Kind.IsKubernetes():
		return apipath.FromKey(key)
	case key != "":
		return apipath.Parse(key)
	}
	if stored := f.Field(r, record.FieldKey); stored != "" {
		return apipath.FromKey("/registry" + stored)
	}
	return apipath.Target{}
}

// findFailing looks below the request too. An apiserver's block shows no error for a read that timed out, but the
// read's etcd call fails as the request ends.
func (f *Forest) findFailing(root *record.Record) *record.Record {
	if f.showsFailure(root) {
		return root
	}
	for child := range f.Children(root) {
		failing := f.findFailing(child)
		if !f.showsFailure(failing) {
			continue
		}
		// A call that failed well before the request ended was tried again, so it is not the request's failure.
		isLast := f.Aligned(root).End-f.Aligned(child).End < 20*record.Millisecond
		if isLast || child.Kind.IsCall() == root.Kind.IsCall() {
			return failing
		}
	}
	return root
}

func (f *Forest) showsFailure(r *record.Record) bool {
	return r.Outcome == record.Failed && f.Note(r, record.NoteFailure) != ""
}

func (f *Forest) findClient(r *record.Record, key string) string {
	if r.Kind.IsCall() {
		return f.findCaller(r, key)
	}
	if agent := f.Field(r, record.FieldUserAgent); agent != "" {
		program, _, _ := strings.Cut(agent, "/")
		return program
	}
	if r.IsRequest() {
		return cmp.Or(f.Field(r, record.FieldUser), f.Field(r, record.FieldClient))
	}
	return f.Process(r).Service
}

// findCaller returns the host that a call came from, if that is known, or else the apiserver's name. An apiserver's
// call is its own work, or that of a request which was not slow enough to be logged.
func (f *Forest) findCaller(call *record.Record, key string) string {
	servesAPIServer, isKubernetesKey := f.Process(call).Joined, apipath.IsKey(key)
	if servesAPIServer && isKubernetesKey {
		return record.APIServer.Service()
	}
	host := f.remoteHost(call)
	// The apiserver's grants of leases name no key.
	if isLoopback(host) && (isKubernetesKey || key == "") ||
		servesAPIServer && key == "" && (host == "" || call.Op == record.OpLease) {
		return record.APIServer.Service()
	}
	return host
}

// IsOverLoopback reports whether a call is known to have come from its own machine.
func (f *Forest) IsOverLoopback(call *record.Record) bool { return isLoopback(f.remoteHost(call)) }

func (f *Forest) remoteHost(call *record.Record) string {
	remote := f.Field(call, record.FieldRemote)
	if remote == "" {
		return ""
	}
	host, _, _ := net.SplitHostPort(remote)
	return host
}

func isLoopback(host string) bool {
	if host == "" || host == "127.0.0.1" {
		// Nearly every host is empty or 127.0.0.1, so most calls need no parsing.
		return host != ""
	}
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback()
}

// newTitle returns the title of a request. It is written to the end of titles, to save an allocation for each.
func newTitle(titles *strings.Builder, operation, path string, target apipath.Target) string {
	subject := target.Resource
	if subject == "" {
		subject = apipath.Endpoint(path)
	}
	if subject == "" {
		return operation
	}
	start := titles.Len()
	titles.WriteString(operation)
	titles.WriteByte(' ')
	titles.WriteString(subject)
	return titles.String()[start:]
}
