package tempotest

import (
	"compress/gzip"
	"context"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

// A Fault is what goes wrong with one request. The zero value is nothing.
type Fault struct {
	Delay time.Duration
	// Refuse is the answer in place of success, with RetryHint if that is set.
	Refuse    *status.Status
	RetryHint time.Duration
	// Reset breaks every connection, and takes no new one for Downtime.
	Reset    bool
	Downtime time.Duration
	// Drop answers success and stores nothing.
	Drop bool
	// Reject is how many spans, the first ones, are reported as rejected. Warning is the message.
	Reject  int
	Warning string
}

type (
	request  = coltracepb.ExportTraceServiceRequest
	response = coltracepb.ExportTraceServiceResponse
)

// authorize returns the tenant, as a gateway and Tempo would find it.
func (s *Server) authorize(header http.Header) (string, *status.Status) {
	got := header.Get("Authorization")
	if s.options.Authorization != "" && got != s.options.Authorization {
		// The error repeats the credentials, as some gateways do.
		return "", status.Newf(codes.Unauthenticated, "invalid credentials %q", got)
	}
	if !s.options.Multitenant {
		return "", nil
	}
	tenant := header.Get("X-Scope-OrgID")
	if tenant != "" {
		return tenant, nil
	}
	return "", status.New(codes.Unknown, "no org id")
}

func (s *Server) export(ctx context.Context, header http.Header, r *request) (*response, Fault) {
	tenant, refusal := s.authorize(header)
	if refusal != nil || len(r.GetResourceSpans()) == 0 {
		return &response{}, Fault{Refuse: refusal}
	}
	var fault Fault
	s.mu.Lock()
	s.requests++
	s.header = header
	if s.options.Fault != nil {
		fault = s.options.Fault(s.requests)
	}
	s.mu.Unlock()

	select {
	case <-time.After(fault.Delay):
	case <-ctx.Done():
		return nil, Fault{Refuse: status.FromContextError(ctx.Err())}
	}
	if fault.Reset {
		s.breakConnections(fault.Downtime)
		fault.Refuse = status.New(codes.Unavailable, "restarting")
	}
	size := proto.Size(r)
	switch {
	case fault.Refuse != nil || fault.Drop:
	case s.limiter != nil && size > s.options.Burst && !s.options.VagueBurst:
		fault.Refuse = status.Newf(codes.ResourceExhausted,
			"RATE_LIMITED: batch size (%d bytes) exceeds the burst of %d bytes", size, s.options.Burst)
	case s.limiter != nil && !s.limiter.AllowN(time.Now(), size):
		fault.Refuse = status.Newf(codes.ResourceExhausted,
			"RATE_LIMITED: ingestion rate limit exceeded while adding %d bytes", size)
		fault.RetryHint = s.options.RetryHint
	default:
		fault.Refuse = s.store(tenant, r, fault.Reject)
	}
	reply := &response{}
	if fault.Reject > 0 || fault.Warning != "" {
		reply.PartialSuccess = &coltracepb.ExportTracePartialSuccess{
			RejectedSpans: int64(fault.Reject),
			ErrorMessage:  fault.Warning,
		}
	}
	return reply, fault
}

type grpcReceiver struct {
	coltracepb.UnimplementedTraceServiceServer
	server *Server
}

func (g grpcReceiver) Export(ctx context.Context, r *request) (*response, error) {
	header := http.Header{}
	incoming, _ := metadata.FromIncomingContext(ctx)
	for key, values := range incoming {
		header[http.CanonicalHeaderKey(key)] = values
	}
	reply, fault := g.server.export(ctx, header, r)
	if fault.Refuse != nil && fault.RetryHint > 0 {
		hinted, err := fault.Refuse.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(fault.RetryHint)})
		if err != nil {
			return nil, err
		}
		fault.Refuse = hinted
	}
	return reply, fault.Refuse.Err()
}

var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument:   http.StatusBadRequest,
	codes.Unauthenticated:   http.StatusUnauthorized,
	codes.PermissionDenied:  http.StatusForbidden,
	codes.ResourceExhausted: http.StatusTooManyRequests,
	codes.Unavailable:       http.StatusServiceUnavailable,
}

func (s *Server) httpReceiver() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", func(w http.ResponseWriter, r *http.Request) {
		decoded, err := s.decode(w, r)
		if err != nil {
			writeProtobuf(w, http.StatusBadRequest, status.New(codes.InvalidArgument, err.Error()).Proto())
			return
		}
		reply, fault := s.export(r.Context(), r.Header, decoded)
		if fault.Refuse == nil {
			writeProtobuf(w, http.StatusOK, reply)
			return
		}
		if fault.RetryHint > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(fault.RetryHint.Seconds()))))
		}
		code, ok := httpStatuses[fault.Refuse.Code()]
		if !ok {
			code = http.StatusInternalServerError
		}
		writeProtobuf(w, code, fault.Refuse.Proto())
	})
	return mux
}

func (s *Server) decode(w http.ResponseWriter, r *http.Request) (_ *request, err error) {
	body := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
	}
	if s.options.RequestBytes > 0 {
		body = http.MaxBytesReader(w, body, int64(s.options.RequestBytes))
	}
	wire, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	decoded := new(request)
	return decoded, proto.Unmarshal(wire, decoded)
}

func writeProtobuf(w http.ResponseWriter, code int, message proto.Message) {
	wire, err := proto.Marshal(message)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/x-protobuf")
	w.WriteHeader(code)
	_, _ = w.Write(wire)
}
