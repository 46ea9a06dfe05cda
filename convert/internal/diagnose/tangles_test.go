package diagnose_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// A grade says how well the stalls during a fault name its cause.
type grade string

const (
	right  grade = "right"
	vague  grade = "vague"
	wrong  grade = "wrong"
	missed grade = "missed"
)

// gradeOf judges the cause that most of the fault's stalled time was given. The other fault of a
// pair may rightly have stalls at that time, so those are left out, unless they are all that there is.
func gradeOf(f fault, stalls []convert.Stall) (grade, spans.Cause) {
	accepted := append([]spans.Cause{f.Cause}, f.AlsoRight...)
	stalled := map[spans.Cause]int64{}
	for _, stall := range stalls {
		if overlap := f.overlap(stall); overlap > 0 {
			stalled[stall.Cause] += overlap
		}
	}
	if len(stalled) == 0 {
		return missed, ""
	}
	if len(stalled) > 1 && !slices.Contains(accepted, f.Beside) {
		delete(stalled, f.Beside)
	}
	byTime := func(a, b spans.Cause) int { return int(stalled[a] - stalled[b]) }
	named := slices.MaxFunc(slices.Sorted(maps.Keys(stalled)), byTime)
	isInFamily := func(cause spans.Cause) bool { return strings.HasPrefix(string(cause), string(named)+".") }
	switch {
	case slices.Contains(accepted, named):
		return right, named
	case named == spans.CauseUnknown || slices.ContainsFunc(accepted, isInFamily):
		return vague, named
	default:
		return wrong, named
	}
}

func TestTangledFaultsMostlyGetTheirTrueCause(t *testing.T) {
	t.Parallel()
	recordings, err := filepath.Glob("../../../testdata/tangles/*")
	if err != nil || len(recordings) == 0 {
		t.Fatalf("found no recording: %v", err)
	}
	counts, total := map[grade]int{}, 0
	for _, recording := range recordings {
		faults, result := readRecording(t, recording)
		for i, f := range faults {
			got, named := gradeOf(f, result.Stalls)
			counts[got]++
			total++
			if got != right {
				t.Logf("%s, fault %d: %s for %s (%s)", filepath.Base(recording), i, named, f.Cause, got)
			}
		}
	}
	t.Logf("of %d faults: %v", total, counts)
	if counts[right]*100 < total*85 || counts[wrong]*100 > total*10 {
		t.Errorf("of %d faults, want 85%% right and at most 10%% wrong, got %v", total, counts)
	}
}
