package otlp

import (
	"cmp"
	"net"
	"net/url"
	"slices"

	"github.com/retrospan/retrospan/internal/serverurl"
)

// A route is one way to reach an endpoint.
type route struct {
	url      url.URL // complete: with scheme, port and path
	protocol Protocol
	// allowed is false for a route that contradicts the configuration. It is
	// tried, without credentials, only to tell the user what would work.
	allowed bool
}

func (r route) tls() bool { return r.url.Scheme == "https" }

// describe gives the route in words, such as "gRPC with TLS".
func (r route) describe() string {
	name := "gRPC"
	if r.protocol == HTTP {
		name = "HTTP"
	}
	if r.tls() {
		return name + " with TLS"
	}
	return name + " without TLS"
}

// routes lists the four ways to reach the endpoint: gRPC and HTTP, with and without TLS. The allowed ones come first,
// and the likeliest first among them.
func (c *Config) routes() []route {
	endpoint := &c.Endpoint
	local := serverurl.IsLoopback(endpoint.Hostname())

	protocols := []Protocol{GRPC, HTTP}
	if c.Protocol == HTTP || c.Protocol == "" && (endpoint.Port() == "4318" || endpoint.Path != "") {
		slices.Reverse(protocols)
	}
	required := endpoint.Scheme
	if required == "" && (c.TLS != nil || len(c.Header) > 0 && !local) {
		required = "https" // credentials cross a network in the clear only when the user says so
	}
	schemes := []string{"https", "http"}
	if required == "http" || required == "" && local {
		slices.Reverse(schemes)
	}

	address := url.URL{
		Host:    net.JoinHostPort(endpoint.Hostname(), c.port(protocols[0])),
		Path:    cmp.Or(endpoint.Path, "/v1/traces"),
		RawPath: endpoint.RawPath,
	}
	var allowed, others []route
	for _, scheme := range schemes {
		for _, protocol := range protocols {
			address.Scheme = scheme
			r := route{url: address, protocol: protocol}
			r.allowed = (required == "" || required == scheme) && (c.Protocol == "" || c.Protocol == protocol)
			if r.allowed {
				allowed = append(allowed, r)
			} else {
				others = append(others, r)
			}
		}
	}
	return append(allowed, others...)
}

// port is the endpoint's port, or else that of its scheme, or else OTLP's for the likelier protocol.
func (c *Config) port(likelier Protocol) string {
	switch {
	case c.Endpoint.Port() != "":
		return c.Endpoint.Port()
	case c.Endpoint.Scheme == "https":
		return "443"
	case c.Endpoint.Scheme == "http":
		return "80"
	case likelier == HTTP:
		return "4318"
	}
	return "4317"
}
