package convert_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// readOneNode reads the logs of an apiserver and an etcd on the node cp1.
func readOneNode(t *testing.T, apiserver, etcd string) *convert.Result {
	t.Helper()
	result, err := convert.ReadInputs(t.Context(), []convert.Input{
		{Name: "cp1/kube-apiserver.log", Reader: strings.NewReader(apiserver)},
		{Name: "cp1/etcd.log", Reader: strings.NewReader(etcd)},
	}, convert.Options{Timezone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func leaseKey(n int) string { return fmt.Sprint("/registry/leases/ns/l", n) }

// In a flood, calls start and end hundreds of milliseconds from their steps, and only their keys tell.
func TestHeldUpCallsJoinByKey(t *testing.T) {
	const n = 200
	random := rand.New(rand.NewPCG(1, 2))
	var apiserver, etcd strings.Builder
	for i := range n {
		start, late, early := float64(i)*10, 20+600*random.Float64(), 400*random.Float64()
		apiserver.WriteString(update(i, fmt.Sprint("l", i), start, 1500))
		etcd.WriteString(txn(n+i, leaseKey(i), start+late, 1500-late-early))
	}
	result := readOneNode(t, apiserver.String(), etcd.String())
	if result.Account.Joined != n {
		t.Errorf("%d of %d are joined", result.Account.Joined, n)
	}
}

func TestADelayOnOneNodeIsNoSkew(t *testing.T) {
	for took, want := range map[float64]time.Duration{850: 0, 899: 34 * time.Millisecond} {
		var apiserver, etcd string
		for i := range 10 {
			start := float64(i) * 5000
			apiserver += update(i, fmt.Sprint("l", i), start, 900)
			etcd += txn(100+i, leaseKey(i), start+34.5, took)
		}
		account := readOneNode(t, apiserver, etcd).Account
		if account.Joined != 10 || (account.Clocks[0].Offset-want).Abs() > time.Millisecond {
			t.Errorf("calls of %v ms: %d joined, clocks %+v; want an offset of %v",
				took, account.Joined, account.Clocks, want)
		}
	}
}

func TestACallThatEndsLongBeforeItsGetIsAnothers(t *testing.T) {
	apiserver := update(1, "l1", 0, 900) + block(2, `"Get" url:/api/v1/nodes/n`, 5000, 3000)
	etcd := txn(3, leaseKey(1), 0.8, 890) + read(4, "/registry/minions/n", "", 5120, 200)
	joined := readOneNode(t, apiserver, etcd).Account.Joined
	if joined != 1 {
		t.Errorf("%d are joined, want only the update's", joined)
	}
}

func TestALargeListJoinsItsRange(t *testing.T) {
	list := block(1, `"List" url:/api/v1/pods`, 0, 6000, nested(`"List(recursive=true) etcd3" key:/pods`, 0, 6000)+"]")
	const request = `key:"/registry/pods/" range_end:"/registry/pods0" `
	for name, etcd := range map[string]string{
		"trace":         read(2, "/registry/pods/", "/registry/pods0", 2, 700),
		"late trace":    read(2, "/registry/pods/", "/registry/pods0", 180, 700),
		"warning alone": slowApply("read-only range ", request, 2, 700),
		"late warning":  slowApply("read-only range ", request, 180, 700),
	} {
		traces := tracesOf(t, readOneNode(t, list, etcd))
		if len(traces) != 1 || named(t, traces, "List(recursive=true) etcd3").Children[0].Process.Service != "etcd" {
			t.Errorf("%s: want the range under the list's block:\n%s", name, draw(traces))
		}
	}
}

// A request waits for one call at a time, so of two that overlap one is a rival's.
func TestNoRequestHoldsTwoCallsAtOnce(t *testing.T) {
	const key = "/registry/pods/ns/p"
	for name, rival := range map[string]func(n int, start, late float64) (request, call string){
		"list": func(n int, start, late float64) (string, string) {
			storage := nested(`"List(recursive=true) etcd3" key:/pods`, start, 4000) + "]"
			return block(n, `"List" url:/api/v1/pods`, start, 4000, storage),
				read(n, "/registry/pods/", "/registry/pods0", start+late, 3000)
		},
		"get": func(n int, start, late float64) (string, string) {
			cache := nested(`"cacher.Get" key:/pods/ns/p`, start+30, 3970) + "]"
			return block(n, `"Get" url:/api/v1/namespaces/ns/pods/p`, start, 4000, cache),
				read(n, key, "", start+30+late, 3950-late)
		},
		"delete": func(n int, start, late float64) (string, string) {
			deleted := step(`"Object deleted from database"`, start+30, 3970)
			return block(n, `"Delete" url:/api/v1/namespaces/ns/pods/p`, start, 4000, deleted),
				read(n, key, "", start+30+late, 3960-late)
		},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var apiserver, etcd string
		for n := range 240 {
			start := float64(n/4)*10_000 + 600*random.Float64()
			request, call := rival(n, start, 1+250*math.Pow(random.Float64(), 3))
			etcd += call
			if n%4 > 0 { // the fourth is another apiserver's
				apiserver += request
			}
		}
		result := readOneNode(t, apiserver, etcd)
		if result.Account.Joined == 0 {
			t.Errorf("%s: nothing is joined", name)
		}
		for _, trace := range tracesOf(t, result) {
			calls := spansOf([]*spans.Trace{trace}, func(span *spans.Span) bool { return span.Name == "range" })
			if len(calls) > 1 {
				t.Errorf("%s: a request holds %d calls:\n%s", name, len(calls), draw([]*spans.Trace{trace}))
				break
			}
		}
	}
}

func TestANoteSaysWhyLittleJoins(t *testing.T) {
	for want, call := range map[string]func(i int, start float64) string{
		"from other times": func(i int, start float64) string { return txn(100+i, "/a", start+3600_000, 890) },
		"no call on the keys of most; it may be another": func(i int, start float64) string {
			return txn(100+i, "/a", start, 890)
		},
		"fit no one clock": func(i int, start float64) string {
			return txn(100+i, leaseKey(i), start+1000+float64(i)*300, 890)
		},
		"the time went outside etcd": func(i int, start float64) string {
			if i > 0 {
				return txn(100+i, "/a", start, 890)
			}
			return txn(100, leaseKey(0), 0.8, 890)
		},
	} {
		var apiserver, etcd string
		for i := range 8 {
			apiserver += update(i, fmt.Sprint("l", i), float64(i)*5000, 900)
			etcd += call(i, float64(i)*5000)
		}
		wantNote(t, readOneNode(t, apiserver, etcd), want)
	}

	var apiserver, etcd string
	for i := range 4 {
		apiserver += update(i, "l0", 0, 900)
		etcd += txn(100+i, leaseKey(0), 0.8+float64(i)/10, 890)
	}
	wantNote(t, readOneNode(t, apiserver, etcd),
		"0 of the 4 requests that waited for etcd joined to a call: most had rivals")
}

// The logs are those of k8s.io/apiextensions-apiserver v0.37.4 and etcd 3.4.16, whose only peer was paused
// during each request. The apiserver was built to trust that version's watch progress, as it does later ones'.
func TestKubernetes137(t *testing.T) {
	var got []string
	for _, trace := range tracesOf(t, mustRead(t, convert.Options{}, "testdata/kubernetes-1.37")) {
		for span := range trace.All() {
			isCall := func(child *spans.Span) bool { return child.Process.Service == "etcd" }
			if !isCall(span) && slices.ContainsFunc(span.Children, isCall) {
				got = append(got, trace.Root.Name+": "+span.Name)
			}
		}
	}
	want := []string{
		"List widgets: getCurrentRV success",
		"Get widgets: Get call succeeded",
		"WatchList widgets: watchCache locked acquired",
		"Delete widgets: Get call succeeded",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the steps that hold a call are %q, want %q", got, want)
	}
}

func TestOnlyAConsistentGetReadsEtcdInTheCache(t *testing.T) {
	for version, want := range map[string]spans.Cause{"": spans.CauseEtcd, "0": spans.CauseWatchCache} {
		get := block(1, `"Get" url:/api/v1/nodes/n`, 0, 900,
			nested(`"cacher.Get" key:/minions/n,resource-version:`+version, 0, 900),
			" "+step(`"watchCache locked acquired"`, 0, 900)+"]")
		cause := spans.Cause(textOf(tracesOf(t, readText(t, get))[0].Root, spans.CauseKey))
		if cause.Family() != want {
			t.Errorf("with the resource version %q the cause is %s, want %s", version, cause, want)
		}
	}
}

func TestWhereNestedBlocksEnd(t *testing.T) {
	for name, test := range map[string]struct {
		items []string
		want  time.Duration
	}{
		"cacher list": {[]string{ // its wait timed out, which records no step
			nested(`"List(recursive=false) etcd3" key:/pods`, 0, 3000) + "]",
			nested(`"cacher list" type:pods`, 2, 2998), " " + step(`"watchCache locked acquired"`, 2, 0) + "]",
		}, 2998 * time.Millisecond},
		"GuaranteedUpdate etcd3": {[]string{ // its transaction was too quick to be printed
			nested(`"GuaranteedUpdate etcd3" key:/pods/a/b`, 0, 3000), " " + step(`"About to Encode"`, 0, 2985) + "]",
		}, 3000 * time.Millisecond},
	} {
		traces := tracesOf(t, readText(t, block(1, `"Update" url:/api/v1/pods`, 0, 3000, test.items...)))
		got := named(t, traces, name).Duration()
		if (got - test.want).Abs() > time.Millisecond {
			t.Errorf("%s took %v, want %v", name, got, test.want)
		}
	}
}
