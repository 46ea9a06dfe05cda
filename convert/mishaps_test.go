package convert_test

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

var mishapRounds = flag.Uint64("mishaps", 10, "how often each mishap befalls each recording")

// A mishap returns what becomes of a line. at is a place inside it, and other a line from another writer.
type mishap func(line string, at int, other string) []string

const plainText = "warning: the disk is nearly full"

var mishaps = map[string]mishap{
	"cut":      func(line string, at int, _ string) []string { return []string{line[:at]} },
	"dropped":  func(string, int, string) []string { return nil },
	"repeated": func(line string, _ int, _ string) []string { return []string{line, line} },
	"interrupted": func(line string, at int, _ string) []string {
		return []string{line[:at] + plainText, line[at:]}
	},
	"spliced": func(line string, at int, other string) []string {
		return []string{line[:at] + other, line[at:]}
	},
}

var mishapLogs = []string{
	"a-single-1.29/logs/cp1/kube-apiserver.log.gz",
	"a-single-1.29/logs/cp1/etcd.log.gz",
	"c-json-1.34/logs/cp1/kube-apiserver.log.gz",
	"c-json-1.34/logs/cp1/etcd.log.gz",
	"d-rivals-1.33/logs/cp1/kube-apiserver.log.gz",
	"versions/apiserver-1.18.8-etcd-3.4-zap/logs/cp1/kube-apiserver.log",
	"versions/apiserver-1.18.8-etcd-3.4-zap/logs/cp1/etcd.log",
	"versions/apiserver-1.20.3-etcd-3.4-capnslog/logs/cp1/kube-apiserver.log",
	"versions/apiserver-1.25.3-etcd-3.6-console/logs/cp1/etcd.log",
}

// After a mishap to one line, every span is as it was or is marked incomplete, and
// a trace is gone only with a report. hidesLoss has the exceptions.
func TestAfterAMishapEverySpanIsRightOrMarked(t *testing.T) {
	for _, path := range mishapLogs {
		records := traceLines(unzipped(t, "../testdata/bundles/"+path))
		for name, befall := range mishaps {
			t.Run(path+" "+name, func(t *testing.T) {
				for seed := range *mishapRounds {
					checkMishap(t, records, name, befall, seed)
				}
			})
		}
	}
}

func checkMishap(t *testing.T, records [][]string, name string, befall mishap, seed uint64) {
	const window = 4
	random := rand.New(rand.NewPCG(seed, 0))
	first := random.IntN(len(records) - window)
	lines := slices.Concat(records[first : first+window]...)
	// Another writer's record comes in one piece.
	other := strings.Join(records[first+window], "\n")
	hit := random.IntN(len(lines))
	at := 1 + random.IntN(len(lines[hit])-1)
	if hidesLoss(name, lines[hit], at) || name == "interrupted" && looksWrapped(lines, hit, at) {
		return
	}
	mangled := strings.Join(slices.Concat(lines[:hit], befall(lines[hit], at, other), lines[hit+1:]), "\n") + "\n"
	if name == "spliced" {
		lines = append(lines, other)
	}
	want := tracesByNumber(t, readText(t, strings.Join(lines, "\n")+"\n"))
	result := readText(t, mangled)
	got := tracesByNumber(t, result)

	hitNumber := traceNumber.FindStringSubmatch(lines[hit])[1]
	for number, trace := range got {
		mayBeMarked := number == hitNumber || name == "spliced"
		if textOf(trace, spans.IncompleteKey) != "" && mayBeMarked {
			continue
		}
		diff := cmp.Diff(loggedParts(want[number]), loggedParts(trace), toTheMillisecond)
		if diff != "" {
			t.Fatalf("seed %d: trace %s (-want +got):\n%s\nin:\n%s", seed, number, diff, mangled)
		}
	}
	for number := range want {
		if got[number] == nil && result.Account.Damaged == 0 {
			t.Fatalf("seed %d: trace %s is gone with no report, in:\n%s", seed, number, mangled)
		}
	}
}

var (
	traceNumber = regexp.MustCompile(`(?:[Tt]race\[|"trace_id":)(\d+)`)
	// plainStep is a step that closes no nested block, and closedBlock a nested block with no steps.
	plainStep    = regexp.MustCompile(`^Trace\[\d+\]: +---.*\)$`)
	closedBlock  = regexp.MustCompile(`^Trace\[\d+\]: +\[".*\)\]$`)
	quickStep    = regexp.MustCompile(`^Trace\[\d+\]: +---.* (?:[01]|-\d+)ms \([\d:.]+\)$`)
	unquotedStep = regexp.MustCompile(`^Trace\[\d+\]: \[\S+\] \[\S+\] `)
)

// hidesLoss reports whether the format cannot show this mishap to this line.
func hidesLoss(mishap, line string, at int) bool {
	numberStart := traceNumber.FindStringSubmatchIndex(line)[2]
	switch {
	case mishap == "interrupted" && strings.Contains(line[:at], " err:"): // an error may hold any text and newlines
		return true
	case mishap == "repeated":
		return quickStep.MatchString(line) || closedBlock.MatchString(line) && !strings.Contains(line, "UID:")
	case mishap == "dropped" || at <= numberStart: // nothing is left that marks the line as a trace's
		mayBeWholeRecord := !strings.HasPrefix(line, "Trace[") && !strings.HasSuffix(line, "ms):") ||
			strings.Contains(line, "(started: ")
		return mayBeWholeRecord || plainStep.MatchString(line) || closedBlock.MatchString(line) ||
			unquotedStep.MatchString(line)
	}
	// Up to 1.18 a step ends in its name, which may be any text.
	times := strings.TrimSpace(unquotedStep.FindString(line))
	return times != "" && at >= len(times)
}

// looksWrapped reports whether a line is interrupted where its next word would have made it the longest.
func looksWrapped(lines []string, hit, at int) bool {
	const spaces = 3
	word, _, _ := strings.Cut(strings.TrimPrefix(lines[hit][at:], " "), " ")
	isLonger := func(line string) bool { return len(line) >= at+len(plainText)+len(word)+spaces }
	return !slices.ContainsFunc(slices.Concat(lines[:hit], lines[hit+1:]), isLonger)
}

// traceLines returns the lines of each trace in a log.
func traceLines(log string) (records [][]string) {
	for line := range strings.SplitSeq(log, "\n") {
		switch {
		case strings.HasPrefix(line, "Trace[") && len(records) > 0:
			records[len(records)-1] = append(records[len(records)-1], line)
		case traceNumber.MatchString(line):
			records = append(records, []string{line})
		}
	}
	return records
}

func tracesByNumber(t *testing.T, result *convert.Result) map[string]*spans.Span {
	traces := map[string]*spans.Span{}
	isTrace := func(span *spans.Span) bool { return span.Kind == spans.KindTrace }
	for _, span := range spansOf(tracesOf(t, result), isTrace) {
		number := textOf(span, spans.LogIDKey)
		// Of a whole copy and a marked one, it is the whole one that must be right.
		if traces[number] == nil || textOf(span, spans.IncompleteKey) == "" {
			traces[number] = span
		}
	}
	return traces
}

// A loggedSpan is what a span and its steps took from their own record.
type loggedSpan struct {
	Name       string
	Start, End time.Time
	Fields     []string
	Steps      []*loggedSpan
}

// A block's own clocks are in milliseconds. What refines them is on its first and last lines, and may be lost.
var toTheMillisecond = cmpopts.EquateApproxTime(time.Millisecond)

func loggedParts(span *spans.Span) *loggedSpan {
	if span == nil {
		return nil
	}
	logged := &loggedSpan{Name: loggedName(span), Start: span.Start, End: span.End}
	for attr := range span.Attributes.All() {
		if !strings.HasPrefix(string(attr.Key), "retrospan.") {
			logged.Fields = append(logged.Fields, string(attr.Key)+"="+attr.Value.String())
		}
	}
	for _, child := range span.Children {
		if child.Kind == spans.KindStep || child.Kind == spans.KindNested {
			logged.Steps = append(logged.Steps, loggedParts(child))
		}
	}
	return logged
}
