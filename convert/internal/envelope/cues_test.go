package envelope

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSearchFindsWhatIndexFinds(t *testing.T) {
	list := []Cue{"Trace[", `Trace "`, "trace_id", "request stats", "apply request took too long", "(started 2"}
	cues := NewCues(list...)
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var text strings.Builder
		for range random.IntN(12) {
			cue := string(list[random.IntN(len(list))])
			text.WriteString(strings.Repeat("x", random.IntN(1<<random.IntN(10))) + cue[:len(cue)-min(random.IntN(4), 1)] + "~")
		}
		from, want := random.IntN(text.Len()+1), -1
		for _, cue := range list {
			if at := strings.Index(text.String()[from:], string(cue)); at >= 0 && (want < 0 || from+at < want) {
				want = from + at
			}
		}
		if got := cues.find(text.String(), from); got.at != want {
			t.Fatalf("from %d in %q: found %d, want %d", from, text.String(), got.at, want)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	line := `I0203 21:51:36.773066       1 httplog.go:132] "HTTP" verb="GET" URI="/api/v1/namespaces/web/pods/web-0" latency="3.1ms" ` +
		`userAgent="kubelet/v1.29.4 (linux/amd64) kubernetes/55019c8" srcIP="192.0.2.7:41712" apf_pl="system" resp=200` + "\n"
	text := strings.Repeat(line, chunkBytes/len(line))
	cues := NewCues("Trace[", "trace[", "request stats", "apply request took too long", "ResponseComplete")
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if found := cues.findLine(text, 0); found.at >= 0 {
			b.Fatalf("found %q", found.cue)
		}
	}
}
