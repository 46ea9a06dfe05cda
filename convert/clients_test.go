package convert_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrospan/retrospan/spans"
)

func TestAPIServersOwnUseOfStorageIsReadsAndUpdates(t *testing.T) {
	result := readText(t, `
Trace[1]: "GuaranteedUpdate etcd3" audit-id:,key:/masterleases/192.0.2.1 (01-Mar-2026 10:00:00.000) (total time: 900ms):
Trace[1]: [900ms] [900ms] END
Trace[2]: "List(recursive=true) etcd3" audit-id:,key:/masterleases/ (01-Mar-2026 10:00:05.000) (total time: 700ms):
Trace[2]: [700ms] [700ms] END
`)
	want := []spans.ClientLoad{
		{Name: "kube-apiserver", Verb: "update", Resource: "masterleases", Requests: 1, Time: 900 * time.Millisecond},
		{Name: "kube-apiserver", Verb: "read", Resource: "masterleases", Requests: 1, Time: 700 * time.Millisecond},
	}
	if diff := cmp.Diff(want, result.Totals().Clients); diff != "" {
		t.Error(diff)
	}
}
