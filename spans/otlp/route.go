package otlp

import (
	"cmp"
	"net"
	"net/url"
	"slices"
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

// way is the route in words, such as "gRPC with TLS".
func (r route) way() string {
	name := "gRPC"
	if r.protocol == HTTP {
		name = "HTTP"
	}
	if r.tls() {
		return name + " with TLS"
	}
	return name + " without TLS"
}

// routes lists the four ways to reach the endpoint: the allowed ones first, the likeliest leading.
func (c *Config) routes() []route {
	endpoint := &c.Endpoint
	local := isLoopback(endpoint.Hostname())

	protocols := []Protocol{GRPC, HTTP}
	if c.Protocol == HTTP || c.Protocol == "" && (endpoint.Port() == "4318" || endpoint.Path != "") {
		slices.Reverse(protocols)
	}
	scheme := endpoint.Scheme
	if scheme == "" && (c.TLS != nil || len(c.Header) > 0 && !local) {
		scheme = "https" // credentials cross a network in the clear only when the user says so
	}
	schemes := []string{"https", "http"}
	if scheme == "http" || scheme == "" && local {
		slices.Reverse(schemes)
	}

	port := endpoint.Port()
	switch {
	case port != "":
	case endpoint.Scheme == "https":
		port = "443"
	case endpoint.Scheme == "http":
		port = "80"
	case protocols[0] == HTTP:
		port = "4318"
	default:
		port = "4317"
	}

	var allowed, others []route
	for _, s := range schemes {
		for _, p := range protocols {
			r := route{
				url: url.URL{
					Scheme: s, Host: net.JoinHostPort(endpoint.Hostname(), port),
					Path: cmp.Or(endpoint.Path, "/v1/traces"), RawPath: endpoint.RawPath,
				},
				protocol: p,
				allowed:  s == cmp.Or(scheme, s) && p == cmp.Or(c.Protocol, p),
			}
			if r.allowed {
				allowed = append(allowed, r)
			} else {
				others = append(others, r)
			}
		}
	}
	return append(allowed, others...)
}
