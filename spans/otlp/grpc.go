package otlp

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// writeBytes is how much goes to the socket at once. With gRPC's 32 kB, system calls take twice as long.
const writeBytes = 256 << 10

func (c *conn) openGRPC(config *Config, headers map[string]string) error {
	security := insecure.NewCredentials()
	if c.tls() {
		security = alertCredentials{credentials.NewTLS(config.TLS)}
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithUserAgent(scopeName),
		grpc.WithWriteBufferSize(writeBytes),
		grpc.WithUnaryInterceptor(recordGRPCAnswer),
		// gRPC's own pause between connections grows to two minutes, past a server's restart.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay: firstPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second,
			},
			MinConnectTimeout: 20 * time.Second,
		}),
	}
	if config.Gzip {
		options = append(options, grpc.WithDefaultCallOptions(grpc.UseCompressor(gzip.Name)))
	}
	// gRPC's passthrough resolver looks names up as HTTP does, and its errors say why a look-up failed.
	channel, err := grpc.NewClient("passthrough:///"+c.url.Host, options...)
	if err != nil {
		return err
	}
	c.release = func() { _ = channel.Close() }
	c.client = otlptracegrpc.NewClient(
		otlptracegrpc.WithGRPCConn(channel),
		otlptracegrpc.WithHeaders(headers),
		otlptracegrpc.WithTimeout(0),
		otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: false}),
	)
	return nil
}

// recordGRPCAnswer fills in the [answer] to each request.
func recordGRPCAnswer(
	ctx context.Context, method string, request, reply any,
	channel *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	var server peer.Peer
	err := invoke(ctx, method, request, reply, channel, append(options, grpc.Peer(&server))...)
	got := answerOf(ctx)
	got.given = true
	switch {
	case err == nil:
		got.partial = reply.(*coltracepb.ExportTraceServiceResponse).GetPartialSuccess()
	case server.Addr == nil:
		got.err = networkError(status.Convert(err).Message())
	default:
		got.err = grpcError(status.Convert(err))
	}
	return err
}

func grpcError(s *status.Status) *Error {
	e := &Error{message: fmt.Sprintf("%s: %s", s.Code(), s.Message())}
	switch s.Code() {
	case codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss:
		e.Problem = Busy
	case codes.ResourceExhausted:
		e.Problem, e.limited = Busy, true // OTLP asks for a hint here, but Tempo 2 limits the rate without one
	case codes.Unauthenticated, codes.PermissionDenied:
		e.Problem = Unauthorized
	case codes.Unimplemented:
		e.Problem = WrongService
	default:
		if containsAny(s.Message(), "unexpected HTTP status", "content-type") {
			e.Problem = WrongService
		} else if containsAny(s.Message(), "RST_STREAM") {
			e.Problem = Unreachable
		}
	}
	for _, detail := range s.Details() {
		if hint, ok := detail.(*errdetails.RetryInfo); ok {
			e.wait = hint.GetRetryDelay().AsDuration()
		}
	}
	return e.refine()
}
