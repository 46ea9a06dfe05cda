package diagnose

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/spans"
)

// A StallID names a stall before its rank among the others is known. The zero id names none.
type StallID int32

// A Finding is the cause of one trace's delay. There is one for every trace, so it holds no pointers.
type Finding struct {
	Stall StallID
	// cause and confidence are indexes into causeCodes and confidenceCodes.
	cause, confidence uint8
}

// A RootFinding is a finding with its root.
type RootFinding struct {
	Ref evidence.Ref
	Finding
}

var (
	causeCodes      = append([]spans.Cause{""}, spans.Causes()...)
	confidenceCodes = []spans.Confidence{"", spans.Likely, spans.Observed, spans.Unknown}
)

// Cause returns the root's cause, which is empty for background work.
func (f *Finding) Cause() spans.Cause { return causeCodes[f.cause] }

// Confidence says how well the logs support the cause.
func (f *Finding) Confidence() spans.Confidence { return confidenceCodes[f.confidence] }

func newFinding(cause spans.Cause, confidence spans.Confidence, stall StallID) Finding {
	return Finding{stall, uint8(slices.Index(causeCodes, cause)), confidenceCode(confidence)}
}

func confidenceCode(c spans.Confidence) uint8 { return uint8(slices.Index(confidenceCodes, c)) }
