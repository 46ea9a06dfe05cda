package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/retrospan/retrospan/internal/analysis"
)

// The files in testdata/released were written by earlier releases: summary.json, summary-apiserver.json and
// spans.jsonl by commit 1d3ccfa, and the others by d294292. Never rewrite them.

func readReleased(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/released/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReleasedFlagsExist(t *testing.T) {
	helps := map[string]string{}
	for line := range strings.Lines(string(readReleased(t, "flags.txt"))) {
		command, flag, _ := strings.Cut(strings.TrimSpace(line), " ")
		if helps[command] == "" {
			helps[command] = summaryOutput(t, nil, command, "--help")
		}
		listed := regexp.MustCompile(`(?m)^ +(-\w, )?` + flag + `([=, ]|$)`)
		if !listed.MatchString(helps[command]) {
			t.Errorf("%s has lost %s", command, flag)
		}
	}
}

// Between them, the runs show every key but the rates of clients, which a golden of internal/report holds.
func TestReleasedJSONKeysExist(t *testing.T) {
	const logs = "../../testdata/bundles/a-single-1.29/logs"
	const cut, noLog = "../../testdata/cases/etcd-cut-off/input.log", "testdata/released/flags.txt"
	for name, args := range map[string][]string{
		"summary.json": {logs},
		"list.json":    {"list", logs, "--limit", "1", "--ui", "http://localhost:16686"},
		"diff.json":    {"diff", "testdata/released/summary-events.json", logs},
		"summary-events.json": {
			"../../testdata/faults/f-stacked-1.33/logs", "--ui", "http://localhost:16686", "--tag", "run=7",
			"--since", "2026-12-25T16:53:10Z", "--until", "2026-12-25T16:53:53Z",
		},
		"summary-apiserver.json": {
			logs, cut, noLog, noLog, "nosuch", "--ui", "http://localhost:16686", "--service", "kube-apiserver",
		},
	} {
		args = append(args, "--min-duration", "1s", "--format", "json")
		// The missing input makes the status 1. If there is no output, decoding fails.
		output, _ := exec.CommandContext(t.Context(), "retrospan", args...).Output()
		got := jsonKeys(t, output)
		for key := range jsonKeys(t, readReleased(t, name)) {
			if !got[key] {
				t.Errorf("%s: the output has lost %s", name, key)
			}
		}
	}
}

// Every key of a stored summary still has a field, of a type that takes its value.
func TestReleasedSummariesOpenWhole(t *testing.T) {
	for _, name := range []string{"summary.json", "summary-apiserver.json", "summary-events.json"} {
		var summary analysis.Report
		err := json.Unmarshal(readReleased(t, name), &summary,
			json.RejectUnknownMembers(true), json.WithUnmarshalers(analysis.Unmarshalers))
		if err != nil || summary.Stalls.Len == 0 {
			t.Errorf("%s: %d stalls, error %v", name, summary.Stalls.Len, err)
		}
	}
}

// jsonKeys lists the path and type of every value, such as ".stalls[].cause string". Null fits any type.
func jsonKeys(t *testing.T, text []byte) map[string]bool {
	t.Helper()
	var document any
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	keys := map[string]bool{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		keys[path] = true
		if value != nil {
			keys[fmt.Sprintf("%s %T", path, value)] = true
		}
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(path+"."+key, member)
			}
		case []any:
			for _, item := range value {
				walk(path+"[]", item)
			}
		}
	}
	walk("", document)
	return keys
}
