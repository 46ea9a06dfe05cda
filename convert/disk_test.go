package convert_test

import (
	"errors"
	"io"
	"os"
	"reflect"
	"testing"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/abort"
	"github.com/retrospan/retrospan/spans/otlp"
)

func readOntoDisk(t *testing.T, options convert.Options) *convert.Result {
	t.Helper()
	const logs = "../testdata/faults/f-stacked-1.33/logs"
	result, err := convert.Read(t.Context(), []string{logs}, options.WithWindows(0, 1))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestOnDemandGivesTheSameStallsAndConditions(t *testing.T) {
	all, onDemand := readOntoDisk(t, convert.Options{}), readOntoDisk(t, convert.Options{OnDemand: true})
	if len(onDemand.Stalls)+len(onDemand.Conditions) > 0 {
		t.Error("the lists are filled")
	}
	var got convert.Result
	for i := range onDemand.StallCount() {
		got.Stalls = append(got.Stalls, onDemand.StallAt(i))
	}
	for i := range onDemand.ConditionCount() {
		got.Conditions = append(got.Conditions, onDemand.ConditionAt(i))
	}
	if len(got.Stalls) == 0 || !reflect.DeepEqual(got.Stalls, all.Stalls) {
		t.Errorf("%d stalls differ from the %d of the list", len(got.Stalls), len(all.Stalls))
	}
	if len(got.Conditions) == 0 || !reflect.DeepEqual(got.Conditions, all.Conditions) {
		t.Errorf("%d conditions differ from the %d of the list", len(got.Conditions), len(all.Conditions))
	}
}

func TestFailingDiskReachesTheCallersGoroutine(t *testing.T) {
	result := readOntoDisk(t, convert.Options{OnDemand: true})
	result.BreakDisk()
	for name, use := range map[string]func(){
		"writing": func() { _, _ = otlp.Write(t.Context(), io.Discard, result.LendTraces()) },
		"steps":   func() { result.Totals() },
		"a stall": func() { result.StallAt(0) },
	} {
		err := abort.Catch(func() error {
			use()
			return nil
		})
		if !errors.Is(err, os.ErrClosed) {
			t.Errorf("%s: got %v, want the file's error", name, err)
		}
	}
}
