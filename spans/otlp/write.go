package otlp

import (
	"bufio"
	"context"
	"io"
	"iter"
	"math"

	"github.com/retrospan/retrospan/internal/ordered"
	"github.com/retrospan/retrospan/spans"
)

// lineBytes limits a line's spans, measured as protobuf. As JSON they then stay under the 1 MiB that the Collector's
// file receiver reads by default.
const lineBytes = 128 << 10

// smallPart is the size below which the parts of a line are gathered for one write. Larger ones are not copied.
const smallPart = 16 << 10

// Write writes traces as OTLP JSON lines. No trace is split over lines, and the
// bytes do not depend on the number of cores.
func Write(ctx context.Context, w io.Writer, traces iter.Seq[*spans.Trace]) (Count, error) {
	out := bufio.NewWriterSize(w, smallPart)
	var written Count
	// The next lines are encoded on another goroutine while one is written.
	lines := batches(traces, appendJSON, lineBytes, math.MaxInt)
	for b := range ordered.Ahead(lines, 2) {
		if err := ctx.Err(); err != nil {
			return written, err
		}
		b.writeLine(out)
		if err := out.Flush(); err != nil {
			return written, err
		}
		written.add(b.count)
		b.reuse()
	}
	if written.Spans == 0 {
		// A request with no spans is written, because an empty file would look like a failed run.
		new(batch).writeLine(out)
	}
	return written, out.Flush()
}
