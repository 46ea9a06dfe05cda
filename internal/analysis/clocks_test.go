package analysis

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// withEtcdAhead reads a recording whose etcd's clock is ahead by some time.
func withEtcdAhead(t *testing.T, by time.Duration) *convert.Result {
	t.Helper()
	const logs = "../../testdata/bundles/a-single-1.29/logs/cp1/"
	file, err := os.Open(logs + "etcd.log.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	text = regexp.MustCompile(`20\d\d-\d\d-\d\dT[\d:.]+Z`).ReplaceAllFunc(text, func(stamp []byte) []byte {
		at, err := time.Parse(time.RFC3339, string(stamp))
		if err != nil {
			t.Fatal(err)
		}
		return at.Add(by).AppendFormat(nil, "2006-01-02T15:04:05.000000Z")
	})
	etcdLog := filepath.Join(t.TempDir(), "etcd.log")
	if err := os.WriteFile(etcdLog, text, 0o644); err != nil {
		t.Fatal(err)
	}
	result, err := convert.Read(t.Context(), []string{etcdLog, logs + "kube-apiserver.log.gz"}, convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAnIDFindsItsTraceOnASkewedClock(t *testing.T) {
	result := withEtcdAhead(t, 90*time.Second)
	r := New(BundleOf(result), Options{})
	skewed := 0
	for info := range r.Traces.TraceInfos() {
		if result.ClockOffset(info.Process) < time.Minute || skewed == 5 {
			continue
		}
		skewed++
		id := r.Traces.Trace(info.Ref).ID.String()
		if got := r.Find(id, func(*spans.Trace) string { return "" }); len(got) != 1 || got[0] != info.Ref {
			t.Errorf("%s finds %v, want %d", id, got, info.Ref)
		}
	}
	if skewed == 0 {
		t.Error("no trace is on etcd's clock")
	}
}

func TestSkewChangesNoFigure(t *testing.T) {
	figures := func(by time.Duration) map[string]time.Duration {
		a := New(BundleOf(withEtcdAhead(t, by)), Options{})
		last := a.Slowest.Spans[len(a.Slowest.Spans)-1]
		return map[string]time.Duration{
			"period":            a.End.Sub(a.Start),
			"slow time":         a.Slow,
			"slowest waterfall": last.End.Sub(a.Slowest.Start),
		}
	}
	want := figures(0)
	for name, got := range figures(90 * time.Second) {
		if (got - want[name]).Abs() > 20*time.Millisecond {
			t.Errorf("the %s is %v, and %v without skew", name, got, want[name])
		}
	}
}
