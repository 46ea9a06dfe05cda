package otlp

import (
	"iter"
	"math"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/retrospan/retrospan/spans"
)

// Marshal encodes traces as the bodies of OTLP requests in protobuf, which a Collector's ptrace.ProtoUnmarshaler
// reads too. Each holds whole traces, and is under 1 MiB unless one trace is larger.
func Marshal(traces iter.Seq[*spans.Trace]) ([][]byte, error) {
	var requests [][]byte
	for b := range protobufBatches(traces, math.MaxInt) {
		request, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: b.request().messages()})
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
		b.reuse()
	}
	return requests, nil
}
