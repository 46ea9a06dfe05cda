package convert_test

import (
	"slices"
	"testing"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/convert"
)

// A converted file is filtered by its built traces, and logs by their records. Both must keep the same.
func TestClientsAndObjectsKeepTheSameBuiltOrNot(t *testing.T) {
	t.Parallel()
	const bundle = "../testdata/bundles/a-single-1.29/"
	paths := []string{bundle + "logs", bundle + "audit"}
	whole := mustRead(t, convert.Options{}, paths...)
	all := slices.Collect(whole.Traces())
	clients := whole.Totals().Clients
	for name, filter := range map[string]convert.Filter{
		"the busiest client": {Clients: []string{clients[0].Name}},
		"etcd's client":      {Clients: []string{"kube-apiserver"}},
		"an etcd key":        {Objects: []string{"/registry/"}},
		"namespace and name": {Objects: []string{"kube-system/"}},
		"both":               {Clients: []string{clients[0].Name, "nobody"}, Objects: []string{clients[0].Resource}},
	} {
		var built, unbuilt []trace.TraceID
		for _, tree := range all {
			if filter.Keeps(tree) {
				built = append(built, tree.ID)
			}
		}
		result := mustRead(t, convert.Options{Filter: filter}, paths...)
		for tree := range result.Traces() {
			unbuilt = append(unbuilt, tree.ID)
		}
		if len(built) == 0 || len(built) == len(all) || !slices.Equal(built, unbuilt) {
			t.Errorf("%s: of %d traces, %d are kept when built and %d when not",
				name, len(all), len(built), len(unbuilt))
		}
		wantWholeStalls(t, result, whole)
	}
}

// wantWholeStalls checks that a filter changed no stall's cause, and that requests still lead to their stalls.
func wantWholeStalls(t *testing.T, filtered, whole *convert.Result) {
	t.Helper()
	for i, stall := range filtered.Stalls {
		same := func(other convert.Stall) bool { return other.Start.Equal(stall.Start) && other.Cause == stall.Cause }
		if !slices.ContainsFunc(whole.Stalls, same) {
			t.Errorf("the %s stall at %v is not found without the filter", stall.Cause, stall.Start)
		}
		for _, ref := range stall.Slow {
			got := filtered.TraceInfo(ref).Stall
			if got != i {
				t.Fatalf("a request of stall %d names stall %d", i, got)
			}
		}
	}
}
