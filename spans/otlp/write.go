package otlp

import (
	"context"
	"io"
	"iter"
	"math"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/retrospan/retrospan/internal/ordered"
	"github.com/retrospan/retrospan/spans"
)

// lineBytes, as protobuf, keeps a line under the 1 MiB that the Collector's file receiver reads by default.
const lineBytes = 256 << 10

// Write writes traces as OTLP JSON lines. No trace is split over lines, and the
// bytes do not depend on the number of cores.
func Write(ctx context.Context, w io.Writer, traces iter.Seq[*spans.Trace]) (Count, error) {
	type line struct {
		text  []byte
		count Count
		err   error
	}
	var written Count
	for line := range ordered.Map(batches(traces, lineBytes, math.MaxInt), func(b batch) line {
		text, err := new(ptrace.JSONMarshaler).MarshalTraces(b.pdata())
		return line{append(text, '\n'), b.count(), err}
	}) {
		if line.err != nil {
			return written, line.err
		}
		if err := ctx.Err(); err != nil {
			return written, err
		}
		if _, err := w.Write(line.text); err != nil {
			return written, err
		}
		written.add(line.count)
	}
	if written.Spans == 0 {
		// An empty file could not be told from a log that was lost.
		_, err := io.WriteString(w, `{"resourceSpans":[]}`+"\n")
		return written, err
	}
	return written, nil
}
