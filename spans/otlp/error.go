package otlp

import (
	"slices"
	"strings"
	"time"
)

// A Problem is the kind of an [Error].
type Problem int

// The problems. Unreachable and Busy are reported only once retrying has not helped.
const (
	Refused          Problem = iota // the server said no, for a reason not listed here
	Rejected                        // the server took some spans and rejected others
	Unreachable                     // no connection, a broken one, or no answer in time
	Busy                            // a rate limit, or a server that is not ready
	TooLarge                        // a request is over the server's limit
	Unauthorized                    // credentials or a tenant are missing or wrong
	Untrusted                       // the server's certificate did not verify
	NeedsCertificate                // the server wants a client certificate, or another one
	WrongService                    // a server answered, but not as an OTLP receiver or a query API does
	Mismatch                        // the server takes OTLP, but not in the way that was asked for
)

// otherProtocol is the message for an answer that could not be read at all.
const otherProtocol = "the answer is in another protocol"

// An Error is a failure to talk to a server. Its text holds no credential.
type Error struct {
	Problem Problem
	// Scheme, Host and Protocol are set for a [Mismatch], and say how the server does take OTLP.
	Scheme, Host string
	Protocol     Protocol

	message string
	status  int           // of an HTTP answer
	wait    time.Duration // the server's hint
	absent  bool          // nothing is there, so no other protocol would fare better
	limited bool          // a limit was passed, which may be one on the rate or on the size
}

func (e *Error) Error() string { return e.message }

func (e *Error) temporary() bool { return e.Problem == Unreachable || e.Problem == Busy }

func (e *Error) aboutCertificate() bool {
	return e.Problem == Untrusted || e.Problem == NeedsCertificate
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// networkError classifies a failure that brought no response. It goes by the error's text, which is all that gRPC keeps
// of the cause.
func networkError(text string) *Error {
	// gRPC's prefixes add nothing to the underlying error, so they are cut off.
	wrappers := []string{"Error while dialing: ", "authentication handshake failed: ", "error reading server preface: "}
	for _, wrapper := range wrappers {
		if _, cause, ok := strings.Cut(text, wrapper); ok {
			text = strings.TrimSuffix(cause, `"`)
		}
	}
	e := &Error{Problem: Unreachable, message: text}
	switch {
	case containsAny(text, "x509:", "failed to verify certificate"):
		e.Problem = Untrusted
	case strings.Contains(text, "remote error: tls:") && containsAny(text, "certificate", "handshake failure"):
		e.Problem = NeedsCertificate
	case containsAny(text, "look like a TLS handshake", "HTTP response to HTTPS client"),
		containsAny(text, "malformed HTTP", "frame too large"):
		e.Problem, e.message = WrongService, otherProtocol
	case containsAny(text, "dial tcp", "name resolver error", "produced zero addresses", "lookup "):
		e.absent = true
	}
	return e
}

// refine corrects the problem by the server's words, since Tempo and gRPC use
// one status both for "slow down" and for "this can never fit".
func (e *Error) refine() *Error {
	text := e.message
	switch {
	case containsAny(text, "larger than max", "body too large", "Entity Too Large"),
		e.limited && containsAny(text, "too large", "too big"),
		strings.Contains(text, "batch size") && strings.Contains(text, "exceeds"):
		e.Problem = TooLarge
	case containsAny(text, "RATE_LIMITED", "LIVE_TRACES_EXCEEDED"):
		e.Problem = Busy
	case strings.Contains(text, "no org id"):
		e.Problem = Unauthorized
	}
	return e
}
