package otlp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// A reply is how an endpoint answered an empty request on one route.
type reply struct {
	route
	finding finding
	err     *Error // nil if the request was accepted
}

// A finding classifies a reply to a probe. Among several replies, the one with the lowest finding decides.
type finding int

const (
	accepted finding = iota
	// A server may refuse a probe only because it is empty, so its route is used unless the other protocol is accepted.
	refused
	badCertificate
	// worksOtherwise means that an OTLP server answered, but over a protocol or scheme that the user's settings forbid.
	worksOtherwise
	// otherServiceOverHTTP ranks before otherService because its error is clearer, such as a 404 for the path.
	otherServiceOverHTTP
	otherService
	// silent is no response, and garbled a response in another protocol. Silence ranks first, since even a slow server
	// rejects the wrong protocol at once.
	silent
	garbled
	brokenOff
	nothingLearned
)

// probe tries the routes in turn, until a further one could not change the outcome.
func probe(ctx context.Context, config *Config) replies {
	routes := config.routes()
	var got replies
	for _, r := range routes {
		best := got.best()
		if best.finding == refused && (!r.allowed || r.tls() != best.tls()) {
			break // after a refusal, only the other protocol on the same scheme is worth a try
		}
		err := sendEmpty(ctx, r, config)
		found := classify(r, routes[0], err)
		got = append(got, reply{r, found, err})
		if found == accepted || found == badCertificate || found == worksOtherwise || err.absent {
			break
		}
	}
	return got
}

func sendEmpty(ctx context.Context, r route, config *Config) *Error {
	c, err := open(ctx, r, config)
	if err != nil {
		return &Error{Problem: Unreachable, message: err.Error(), absent: true}
	}
	defer c.close()
	_, failure := c.upload(ctx, nil, config.probeTimeout())
	return failure
}

// classify turns the result of a probe on one route into a finding. The likeliest route is the one that was tried
// first.
func classify(r, likeliest route, err *Error) finding {
	sameScheme := r.tls() == likeliest.tls()
	switch {
	case err == nil && r.allowed:
		return accepted
	case err == nil:
		return worksOtherwise
	case err.aboutCertificate() && (r.allowed || sameScheme):
		return badCertificate
	case err.Problem == WrongService && err.message == otherProtocol:
		return garbled
	case err.Problem == WrongService && r.protocol == HTTP && sameScheme:
		return otherServiceOverHTTP
	case err.Problem == WrongService:
		return otherService
	case err.Problem == Unreachable && !r.allowed:
		return nothingLearned
	case err.Problem == Unreachable && err.absent:
		return silent
	case err.Problem == Unreachable:
		return brokenOff
	case r.allowed:
		return refused
	}
	return worksOtherwise
}

// replies are those of one probe, in the order of the routes.
type replies []reply

func (rs replies) best() reply {
	if len(rs) == 0 {
		return reply{finding: nothingLearned}
	}
	return slices.MinFunc(rs, func(a, b reply) int { return cmp.Compare(a.finding, b.finding) })
}

// lostConnection returns the failure of an allowed route if no route found OTLP. Another try may
// do better: the server may be starting, or have reset the connection before its TLS alert was read.
func (rs replies) lostConnection() *Error {
	if rs.best().finding <= worksOtherwise {
		return nil
	}
	for _, r := range rs {
		if r.finding == silent || r.finding == brokenOff {
			return r.err
		}
	}
	return nil
}

// choose returns the route to use, or why there is none.
func (rs replies) choose() (route, *Error) {
	best := rs.best()
	busy := 0
	for _, r := range rs {
		if r.finding == refused && r.err.Problem == Busy {
			busy++
		}
	}
	switch {
	case best.finding == refused && busy > 1:
		// A gateway answers "busy" on both protocols, so that shows nothing about the server behind it.
		return route{}, best.err
	case best.finding <= refused:
		return best.route, nil
	case best.finding == worksOtherwise:
		return route{}, mismatch(best, rs[0].route)
	}
	return route{}, best.err
}

func mismatch(works reply, asked route) *Error {
	err := &Error{
		Problem:  Mismatch,
		Scheme:   works.url.Scheme,
		Host:     works.url.Host,
		Protocol: works.protocol,
		message:  fmt.Sprintf("takes %s, not %s", works.describe(), asked.describe()),
	}
	if works.err != nil && works.err.aboutCertificate() {
		// The TLS handshake failed, so the requested protocol was never tested, and may be right.
		err.Protocol, err.message = asked.protocol, "wants TLS"
	}
	return err
}
