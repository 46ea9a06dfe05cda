package convert_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

// everything writes down all that a result says, a line for each part of it.
func everything(t *testing.T, result *convert.Result) []string {
	t.Helper()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	parts := []any{result.Account, result.Events, result.Conditions, result.Cluster, result.Advice,
		result.Errors, result.Totals().Steps, result.Totals().Clients}
	for _, info := range slices.AppendSeq(slices.Collect(result.TraceInfos()), result.Findings()) {
		parts = append(parts, info)
	}
	for _, stall := range result.Stalls {
		parts = append(parts, stall)
	}
	for _, part := range parts {
		if err := encoder.Encode(part); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := otlp.Write(t.Context(), &text, result.LendTraces()); err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.ReplaceAll(text.String(), `},{"traceId"`, "\n"), "\n")
}

// wantSameAtAnySize reads a bundle as one window in memory, and then in smaller ones through a temporary file.
func wantSameAtAnySize(
	t *testing.T, options convert.Options, read func(convert.Options) *convert.Result, sizes ...int,
) {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	readAt := func(size int, budget int64) []string {
		if options.Redact != nil {
			options.Redact = new(convert.Pseudonyms)
		}
		return everything(t, read(options.WithWindows(size, budget)))
	}
	want := readAt(1<<30, 1<<30)
	for i, size := range sizes {
		runtime.GOMAXPROCS(1 + 3*(i%2))
		got := readAt(size, 1)
		for line := range min(len(got), len(want)) {
			if got[line] != want[line] {
				t.Fatalf("in windows of %d records, line %d is\n%.2000s\nwant\n%.2000s",
					size, line, got[line], want[line])
			}
		}
		if len(got) != len(want) {
			t.Fatalf("in windows of %d records there are %d lines, want %d", size, len(got), len(want))
		}
	}
}

// sickCluster writes the logs of a node that stalls again and again, with no pause that needs no margin.
// It has requests that are rivals, requests that last through several stalls, a long election, and copies of its logs.
func sickCluster(random *rand.Rand) map[string]string {
	var apiserver, etcd, audit, etcdCopy strings.Builder
	const stalls, apart = 24, 9000.0
	number := 1000
	for stall := range stalls {
		start, took := float64(stall)*apart, 1200+float64(random.IntN(4000))
		etcd.WriteString(fsync(start, took))
		for range 2 + random.IntN(8) {
			number++
			at, end := start+float64(random.IntN(500)), start+took+float64(random.IntN(20))
			if random.IntN(12) == 0 {
				end += 4 * apart
			}
			// Requests at one instant on one key cannot be told apart.
			name := fmt.Sprint("l", random.IntN(12))
			for rival := range 1 + random.IntN(8)/7 {
				id := 10*number + rival
				call := txn(id, "/registry/leases/ns/"+name, at+1, end-at-2)
				apiserver.WriteString(update(id, name, at, end-at))
				etcd.WriteString(call)
				if random.IntN(3) == 0 {
					etcdCopy.WriteString(call)
					audit.WriteString(auditEvent(fmt.Sprint("id-", id), "update",
						"/apis/coordination.k8s.io/v1/namespaces/ns/leases/"+name, at-1, end-at+2))
				}
			}
		}
	}
	etcd.WriteString(zapLine(5*apart, "raft.node: a lost leader a at term 2", ""))
	etcd.WriteString(zapLine(17*apart, "raft.node: a elected leader b at term 3", ""))
	return map[string]string{
		"cp1/kube-apiserver.log": apiserver.String(), "cp1/etcd.log": etcd.String(),
		"cp1/audit.log": audit.String(), "copy.log": etcdCopy.String(),
	}
}

func TestWindowsChangeNothingOfASickCluster(t *testing.T) {
	for seed, options := range []convert.Options{
		{},
		{Excerpts: true, CountRequests: true},
		{Redact: new(convert.Pseudonyms)},
		{Filter: convert.Filter{MinDuration: 3 * time.Second, Objects: []string{"l1"}}},
	} {
		random := rand.New(rand.NewPCG(uint64(seed), 24))
		files := sickCluster(random)
		read := func(options convert.Options) *convert.Result { return readFiles(t, files, options) }
		result := read(options)
		account := result.Account
		if account.Joined == 0 || account.Ambiguous == 0 || account.Duplicates == 0 || len(result.Stalls) == 0 {
			t.Fatalf("seed %d has too little to cross an edge: %d stalls, and %+v", seed, len(result.Stalls), account)
		}
		wantSameAtAnySize(t, options, read, 1, 2+random.IntN(10), 12+random.IntN(100))
	}
}

func TestWindowsChangeNothingOfARecording(t *testing.T) {
	for name, c := range map[string]struct {
		logs    string
		options convert.Options
	}{
		"three members": {logs: "../testdata/bundles/b-ha-1.34/logs"},
		"a skewed clock": {
			logs: withEtcdClock(t, "../testdata/bundles/a-single-1.29/logs", shifted(-2*time.Second)),
		},
		"a skew that is taken out": {
			logs:    withEtcdClock(t, "../testdata/bundles/a-single-1.29/logs", shifted(7*time.Minute)),
			options: convert.Options{AlignClocks: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			read := func(options convert.Options) *convert.Result { return mustRead(t, options, c.logs) }
			wantSameAtAnySize(t, c.options, read, 150, 700)
		})
	}
}

func TestOnlyALargeBundleNeedsATemporaryFile(t *testing.T) {
	const logs = "../testdata/bundles/a-single-1.29/logs"
	folder := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", folder)
	t.Setenv("TMP", folder)
	mustRead(t, convert.Options{}, logs)
	_, err := convert.Read(t.Context(), []string{logs}, convert.Options{}.WithWindows(0, 10_000))
	if err == nil || !strings.Contains(err.Error(), folder+" cannot hold it") {
		t.Errorf("the error is %v", err)
	}
}

func TestNamedFindsARequestByEitherID(t *testing.T) {
	call := txn(73, "/registry/leases/ns/b", 5001, 898)
	result := readText(t, update(71, "a", 0, 900)+update(72, "b", 5000, 900)+call)
	for id, want := range map[string][]convert.Ref{"71": {0}, "ID-72": {1}, "73": {1}, "7": nil, "": nil} {
		if got, _ := result.Search(id, [spans.IDPrefixBytes]byte{}); !slices.Equal(got, want) {
			t.Errorf("%q names %v, want %v", id, got, want)
		}
	}
}

// So many requests run at once that no margin can hold them all.
func TestAFloodLosesAndDoublesNothing(t *testing.T) {
	const requests = 8500
	var apiserver, etcd strings.Builder
	for i := range requests {
		name, at := fmt.Sprint("l", i), float64(i)/2
		apiserver.WriteString(update(i+1, name, at, 5000))
		etcd.WriteString(txn(i+1, "/registry/leases/ns/"+name, at+1, 4998))
	}
	files := map[string]string{"cp1/kube-apiserver.log": apiserver.String(), "cp1/etcd.log": etcd.String()}
	result := readFiles(t, files, convert.Options{}.WithWindows(500, 0))
	if a := result.Account; a.Traces != 2*requests || a.Companions != requests || a.Joined != requests {
		t.Errorf("of %d requests and their calls, the account is %+v", requests, a)
	}
	if result.Account.Kept != requests {
		t.Errorf("there are %d traces, want %d", result.Account.Kept, requests)
	}
}
