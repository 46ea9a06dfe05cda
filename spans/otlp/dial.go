package otlp

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// startupGrace is how long a server that refuses connections gets to come up.
	startupGrace = 2 * time.Second
	// greetingLimit outlasts one lost DNS answer, which costs five seconds.
	greetingLimit = 8 * time.Second
)

// An Exporter sends traces to one OTLP endpoint, one call at a time.
type Exporter struct {
	config Config
	conn   *conn
	// patience is how long Verify waits for spans to show.
	patience time.Duration

	mu   sync.Mutex // serialises Notify
	told map[string]bool
}

// Dial finds out how the endpoint takes OTLP, by sending it requests that hold
// no span. It fails within seconds, with an [*Error], if it takes none, and waits
// for one that is too busy to tell.
func Dial(ctx context.Context, config Config) (*Exporter, error) {
	e := &Exporter{config: config, patience: config.timeout() / 8, told: map[string]bool{}}
	routes := config.routes()
	grace := retrier{timeout: min(config.timeout(), startupGrace)}
	var lasting *Error
	try := func() (err *Error) {
		e.conn, lasting, err = greet(ctx, routes, &config)
		return err
	}
	failure := grace.do(ctx, func() *Error {
		if err := try(); err == nil || err.Problem != Busy {
			return err
		}
		return nil // something is there
	})
	if failure == nil && e.conn == nil {
		failure = e.retrier(routes[0].url.Host).do(ctx, try)
	}
	switch {
	case failure == nil:
		return e, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case failure.Problem == Mismatch:
		return nil, fmt.Errorf("%s %w", routes[0].url.Host, failure)
	case failure.Problem == WrongService || failure.temporary() && lasting != nil:
		return nil, fmt.Errorf("%s does not take OTLP: %w", routes[0].url.Host, lasting)
	}
	return nil, fmt.Errorf("cannot connect to %s: %w", routes[0].url.Host, failure)
}

// greet tries the routes in turn. If none works, wrong is the most telling
// answer of another service, and err says whether to try again.
func greet(ctx context.Context, routes []route, config *Config) (found *conn, wrong, err *Error) {
	// A refusal may be about the empty request, or come from a proxy that lacks
	// gRPC. Such a route is taken unless the other protocol does better.
	var refusing *conn
	var refusal, broken *Error
	for _, r := range routes {
		if refusing != nil && (!r.allowed || r.tls() != refusing.tls()) {
			break
		}
		c, openErr := open(ctx, r, config)
		if openErr != nil {
			err = &Error{message: openErr.Error()}
			break
		}
		_, err = c.upload(ctx, nil, config.firstAnswer())
		answered := err == nil || err.Problem != Unreachable && err.Problem != WrongService
		certificate := err != nil && (err.Problem == Untrusted || err.Problem == NeedsCertificate)
		switch {
		case r.allowed && err == nil:
			if refusing != nil {
				refusing.close()
			}
			return c, nil, nil
		case r.allowed && answered && !certificate && refusing == nil:
			refusing, refusal = c, err
			continue
		case refusing != nil && err.Problem == Busy && refusal.Problem == Busy:
			// A gateway says so to both protocols, whichever the server behind it speaks.
			refusing.close()
			c.close()
			return nil, nil, err
		}
		c.close()
		switch {
		case refusing != nil:
		case certificate && r.tls() == routes[0].tls():
			// A server that wants a certificate may reset the first try before its alert is read.
			return nil, nil, err
		case !r.allowed && answered:
			return nil, nil, mismatch(r, routes[0], certificate)
		case certificate, err.absent && wrong == nil:
			return nil, nil, err
		case err.absent && r.allowed && wrong.message == otherProtocol:
			return nil, nil, err // a slow server, which the other protocol's greeting only puzzled
		case err.Problem == WrongService && (wrong == nil || r.protocol == HTTP && r.tls() == routes[0].tls() && err.message != otherProtocol):
			wrong = err
		case err.Problem == Unreachable && r.allowed:
			broken = cmp.Or(broken, err)
		}
	}
	if refusing != nil {
		return refusing, nil, nil
	}
	return nil, wrong, cmp.Or(broken, wrong, err)
}

// mismatch says that works answered where asked did not. A handshake that failed
// on a certificate shows only that the server wants TLS.
func mismatch(works, asked route, onlyTLS bool) *Error {
	message := fmt.Sprintf("takes %s, not %s", works.way(), asked.way())
	if onlyTLS {
		message = "wants TLS"
	}
	return &Error{Problem: Mismatch, Scheme: works.url.Scheme, Host: works.url.Host, Protocol: works.protocol, message: message}
}

// String names the endpoint and the way to it, as in "tempo:4317 (gRPC with TLS)".
func (e *Exporter) String() string { return fmt.Sprintf("%s (%s)", e.conn.url.Host, e.conn.way()) }

// Close ends the connection.
func (e *Exporter) Close() { e.conn.close() }

// notify passes a message on, unless its topic has come up before.
func (e *Exporter) notify(topic, format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.config.Notify != nil && !e.told[topic] {
		e.told[topic] = topic != ""
		e.config.Notify(fmt.Sprintf(format, args...))
	}
}

// retrier returns a retrier that says, once for each problem, why it waits for host.
func (e *Exporter) retrier(host string) *retrier {
	return &retrier{timeout: e.config.timeout(), waiting: func(err *Error) {
		e.notify(fmt.Sprint(host, err.Problem), "%s: %v; trying again", host, err)
	}}
}
