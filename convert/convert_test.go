package convert_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

func TestFieldsBecomeTypedAttributes(t *testing.T) {
	traces := tracesOf(t, readText(t, block(7,
		`"Create" accept:application/json, */*,audit-id:a-1,client:192.0.2.7,name:123,protocol:HTTP/2.0,`+
			`url:/api/v1/namespaces/ns/pods,user-agent:kubectl/v1 (a,b:c),verb:POST`, 0, 1000,
		step(`"Write to database call failed" len:412,err:denied, see: docs`, 300, 700))))
	wantDrawn(t, traces, "Create pods 1s !\n  unexplained 300ms\n  Write to database call failed 700ms !\n")
	root := traces[0].Root
	for _, want := range []attribute.KeyValue{
		spans.LogIDKey.String("7"), spans.LogNameKey.String("Create"), spans.LogFileKey.String("stdin"),
		spans.LogLineKey.Int(1),
		spans.AuditIDKey.String("a-1"), attribute.String("accept", "application/json, */*"),
		attribute.String("name", "123"),
		attribute.String("client.address", "192.0.2.7"), attribute.String("network.protocol.version", "2"),
		attribute.String("user_agent.original", "kubectl/v1 (a,b:c)"), attribute.String("http.request.method", "POST"),
	} {
		if !slices.Contains(slices.Collect(root.Attributes.All()), want) {
			t.Errorf("%v lack %s=%s", root.Attributes, want.Key, want.Value.String())
		}
	}
	failed := root.Children[1]
	if length, _ := failed.Attribute("len"); length != attribute.IntValue(412) || failed.Error != "denied, see: docs" {
		t.Errorf("the step has %v and error %q", failed.Attributes, failed.Error)
	}
	if root.SpanKind != trace.SpanKindServer || root.Process.Service != "kube-apiserver" {
		t.Errorf("the request is of kind %v and service %q", root.SpanKind, root.Process.Service)
	}
}

func TestEachComponentHasItsOwnService(t *testing.T) {
	prefixed := func(prefix, text string) string {
		return prefix + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+prefix) + "\n"
	}
	reflector := func(n int) string { return block(n, `"Reflector ListAndWatch" name:x`, float64(n), 11_000) }
	const k3s = "Mar  1 10:00:01 n1 k3s[7]: "
	traces := tracesOf(t, readText(t, prefixed(k3s,
		update(1, "a", 1, 900)+block(2, `"Scheduling" name:p`, 2, 200)+reflector(3)+read(4, "/a", "", 4, 200))+
		prefixed("[pod/kube-controller-manager-n2/kube-controller-manager] ", reflector(5))+"==> coredns [1] <==\n"+
		reflector(6)+"==> other/file.log <==\n"+reflector(7)))
	var got []string
	for _, tree := range traces {
		got = append(got, tree.Root.Process.Service+" "+tree.Root.Process.Node)
	}
	want := []string{"kube-apiserver n1", "kube-scheduler n1", "k3s n1", "etcd n1", "kube-controller-manager n2",
		"coredns ", "kubernetes "}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFiltersKeepWholeTracesWithTheirIDs(t *testing.T) {
	log := update(1, "a", 0, 900) + txn(2, "/registry/leases/ns/a", 0.8, 890) + webhookCall(3, 5000, 2000) +
		read(4, "/b", "", 9000, 200)
	all := tracesOf(t, readText(t, log))
	for name, test := range map[string]struct {
		filter convert.Filter
		want   []int
	}{
		"since":   {convert.Filter{Since: at(6000)}, []int{1, 2}},
		"until":   {convert.Filter{Until: at(6000)}, []int{0, 1}},
		"length":  {convert.Filter{MinDuration: time.Second}, []int{1}},
		"service": {convert.Filter{Services: []string{"etcd"}}, []int{0, 2}},
	} {
		result := mustRead(t, convert.Options{Filter: test.filter, Stdin: strings.NewReader(log)}, "-")
		got := tracesOf(t, result)
		isTrace := func(tree *spans.Trace, i int) bool { return tree.ID == all[i].ID }
		if !slices.EqualFunc(got, test.want, isTrace) ||
			result.Account.Filtered != len(all)-len(test.want) {
			t.Errorf("%s kept:\n%s", name, draw(got))
		}
	}
}

func TestSameIDsOnAnyNumberOfCores(t *testing.T) {
	dir := grown(t, 6)
	ids := func(cores int) (ids []trace.TraceID) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		result := mustRead(t, convert.Options{}, dir)
		if a := result.Account; a.Traces != 6*815 || a.Damaged+a.Incomplete+a.Duplicates > 0 {
			t.Errorf("the edges of chunks lost something: %+v", a)
		}
		for tree := range result.Traces() {
			ids = append(ids, tree.ID)
		}
		return ids
	}
	if !slices.Equal(ids(1), ids(8)) {
		t.Error("eight cores give other traces than one")
	}
}

func TestCopiesAndRotations(t *testing.T) {
	whole := update(1, "a", 0, 900) + read(2, "/b", "", 3000, 200)
	cut := strings.Index(whole, "Trace[1]:  ---")
	dir := t.TempDir()
	for name, text := range map[string]string{
		"kube-apiserver.log.20260301-100000": whole[:cut],
		"kube-apiserver.log":                 whole[cut:],
		"tailed.txt":                         whole[cut+30:],
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	result := mustRead(t, convert.Options{}, dir)
	if a := result.Account; a.Traces != 2 || a.Duplicates != 2 || a.Damaged+a.Incomplete > 0 {
		t.Errorf("want the block whole, and the tail's two records as duplicates: %+v\n%s", a,
			draw(tracesOf(t, result)))
	}
}

func TestZones(t *testing.T) {
	stamped := func(late time.Duration, n int, start float64) string {
		stamp := at(start+900).Add(late).Format(time.RFC3339Nano) + " "
		return stamp + strings.ReplaceAll(strings.TrimSpace(update(n, "a", start, 900)), "\n", "\n"+stamp) + "\n"
	}
	kathmandu := -(5*time.Hour + 45*time.Minute)
	for name, test := range map[string]struct {
		log     string
		want    time.Time
		assumed bool
	}{
		"no evidence":       {update(1, "a", 0, 900), epoch, true},
		"a runtime's stamp": {stamped(kathmandu, 1, 0), epoch.Add(kathmandu), false},
		"a later column's": {strings.ReplaceAll(update(1, "a", 0, 900), "\n",
			"\t"+at(900).Add(kathmandu).Format(time.RFC3339Nano)+"\n"), epoch.Add(kathmandu), false},
		"another record's": {stamped(kathmandu+time.Minute, 1, 0) + stamped(kathmandu, 2, 1000) +
			stamped(kathmandu, 3, 2000), epoch.Add(kathmandu), false},
		"a CI runner's stamps": {stamped(15*time.Minute, 1, 0) + stamped(14*time.Minute, 2, 60_000) +
			stamped(13*time.Minute, 3, 120_000), epoch, true},
	} {
		result := readText(t, test.log)
		got := tracesOf(t, result)[0].Root.Start
		if !got.Equal(test.want) || test.assumed != (len(result.Account.Notes) == 1) {
			t.Errorf("%s: starts at %v, want %v; notes %q", name, got, test.want, result.Account.Notes)
		}
	}
}

func TestLimitsAreNamedAndLoseNothingElse(t *testing.T) {
	deep := make([]string, 150)
	for i := range deep {
		deep[i] = strings.Repeat(" ", i) + nested(`"b"`, 0, 900)
	}
	wrapped := read(1, "/a", "", 0, 200)
	for range 30 {
		wrapped = `{"a":` + strings.TrimSpace(wrapped) + "}\n"
	}
	for want, log := range map[string]string{
		"nested more than 100 deep": block(1, `"Get"`, 0, 900, deep...),
		"more than 10000 steps": block(1, `"Get"`, 0, 900,
			slices.Repeat([]string{step(`"s"`, 0, 0)}, 10_001)...),
		"JSON is nested more than 200": `{"a":` + strings.Repeat("[", 1_000_000) + `"trace[1] range"` + "\n",
		"wrapped more than 24 times":   wrapped,
	} {
		result := readText(t, log+read(2, "/after", "", 5000, 200))
		damage := result.Account.Damage
		if len(damage) != 1 || damage[0].Line != 1 || !strings.Contains(damage[0].Reason, want) {
			t.Errorf("want %q on line 1, got %+v", want, damage)
		}
		named(t, tracesOf(t, result), "range")
	}
}

func TestCancelEndsAReadThatBlocks(t *testing.T) {
	stdin, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(writer, update(1, "a", 0, 900))
		cancel()
	}()
	if _, err := convert.Read(ctx, []string{"-"}, convert.Options{Stdin: stdin}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestJoinProgressRisesToItsTotal(t *testing.T) {
	var calls, done, total int64
	options := convert.Options{JoinProgress: func(nowDone, nowTotal int64) {
		if nowDone < done || nowDone > nowTotal {
			t.Errorf("progress went from %d to %d of %d", done, nowDone, nowTotal)
		}
		calls, done, total = calls+1, nowDone, nowTotal
	}}
	mustRead(t, options.WithWindows(500, 0), grown(t, 1))
	if calls < 3 || done != total {
		t.Errorf("progress ended at %d of %d, after %d calls", done, total, calls)
	}
}
