package main

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // accept compressed requests
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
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
	s.server = grpc.NewServer(grpc.UnknownServiceHandler(s.export), grpc.ForceServerCodecV2(counter{}),
		grpc.ReadBufferSize(256<<10), grpc.StaticStreamWindowSize(4<<20), grpc.StaticConnWindowSize(16<<20))
	go func() { _ = s.server.Serve(listener) }() // a failure shows in the export
	return s, nil
}

func (s *sink) export(_ any, stream grpc.ServerStream) error {
	var count int64
	if err := stream.RecvMsg(&count); err != nil {
		return err
	}
	s.spans.Add(count)
	return stream.SendMsg(nil)
}

// A counter is a gRPC codec that reads a request as its number of spans, and writes empty answers.
type counter struct{}

var requestBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (counter) Name() string { return "proto" }

func (counter) Marshal(any) (mem.BufferSlice, error) { return nil, nil }

func (counter) Unmarshal(data mem.BufferSlice, count any) (err error) {
	request := requestBuffers.Get().(*[]byte)
	defer requestBuffers.Put(request)
	*request = slices.Grow((*request)[:0], data.Len())[:data.Len()]
	data.CopyTo(*request)
	const resourceSpans, scopeSpans, spans = 1, 2, 2
	*count.(*int64), err = countFields(*request, resourceSpans, scopeSpans, spans)
	return err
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
