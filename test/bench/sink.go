package main

import (
	"net"
	"sync/atomic"

	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // accept compressed requests
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

// A sink is an OTLP/gRPC receiver on loopback that counts spans and keeps none.
// It shares the cores with the sender, so it does not decode the spans.
type sink struct {
	server *grpc.Server
	url    string
	spans  atomic.Int64
}

func startSink() (*sink, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &sink{url: "http://" + listener.Addr().String()}
	s.server = grpc.NewServer(grpc.UnknownServiceHandler(s.export))
	go func() { _ = s.server.Serve(listener) }() // a failure shows in the export
	return s, nil
}

func (s *sink) export(_ any, stream grpc.ServerStream) error {
	// An empty message keeps every field as unknown bytes.
	var request emptypb.Empty
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	const resourceSpans, scopeSpans, spans = 1, 2, 2
	count, err := countFields(request.ProtoReflect().GetUnknown(), resourceSpans, scopeSpans, spans)
	if err != nil {
		return err
	}
	s.spans.Add(count)
	return stream.SendMsg(&emptypb.Empty{})
}

// countFields counts the messages at a path of field numbers inside an encoded message.
func countFields(message []byte, path ...protowire.Number) (int64, error) {
	if len(path) == 0 {
		return 1, nil
	}
	var count int64
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return 0, protowire.ParseError(size)
		}
		if number == path[0] {
			inner, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			found, err := countFields(inner, path[1:]...)
			if err != nil {
				return 0, err
			}
			count += found
		}
		message = message[size:]
	}
	return count, nil
}
