package convert_test

import (
	"encoding/json"
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrospan/retrospan/spans"
)

// An awkwardLog is a short log, and the spans that it stands for in any form.
type awkwardLog struct {
	text string
	want []string
}

var awkwardLogs = map[string]awkwardLog{
	"an error of several lines": {
		`I0411 14:20:32.841451       1 trace.go:236] Trace[43]: "Create" client:192.0.2.10,url:/api/v1/pods (11-Apr-2024 14:20:31.541) (total time: 1300ms):
Trace[43]: ["Call validating webhook" configuration:policy 1288ms (14:20:31.553)
Trace[43]:  ---"Request completed" 1020ms (14:20:32.573)]
Trace[43]: ---"Write to database call failed" len:412,err:denied by "policy":
no limits are set
see the rules 267ms (14:20:32.841)
Trace[43]: [1.300400001s] [1.300400001s] END`,
		[]string{
			"Create 14:20:31.541",
			"Create > Call validating webhook 14:20:31.553",
			"Call validating webhook > Request completed 14:20:31.553",
			`Create > Write to database call failed 14:20:32.574 "denied by \"policy\":\nno limits are set\nsee the rules"`,
		},
	},
	"steps with no quotes": {
		`I0819 16:57:30.605092       1 trace.go:116] Trace[17]: "Reflector ListAndWatch" name:factory.go:99 (started: 2019-08-19 16:57:18.5885 +0300 MSK) (total time: 12.0165s):
Trace[17]: [12.016s] [12.016s] Objects listed`,
		[]string{"Reflector ListAndWatch 13:57:18.588", "Reflector ListAndWatch > Objects listed 13:57:18.588"},
	},
	"etcd": {
		`{"level":"info","ts":"2024-03-09T02:00:00.404211Z","caller":"traceutil/trace.go:171","msg":"trace[14] put","detail":"{key:/a; req_size:3; response_revision:8; }","duration":"300.1ms","start":"2024-03-09T02:00:00.104100Z","end":"2024-03-09T02:00:00.404200Z","steps":["trace[14] 'process raft request'  (duration: 200ms)","trace[14] 'get key's previous created_revision and leaseID'  (duration: 100ms)"],"step_count":2}`,
		[]string{
			"put 02:00:00.104",
			"put > process raft request 02:00:00.104",
			"put > get key's previous created_revision and leaseID 02:00:00.304",
		},
	},
}

// eachLine returns a form that rewrites every line.
func eachLine(rewrite func(line string) string) func([]string) string {
	return func(lines []string) string {
		var out strings.Builder
		for _, line := range lines {
			out.WriteString(rewrite(line) + "\n")
		}
		return out.String()
	}
}

func newestFirst(form func([]string) string) func([]string) string {
	return func(lines []string) string {
		slices.Reverse(lines)
		return form(lines)
	}
}

func asJSON(text string) string { return string(orPanic(json.Marshal(text))) }

func asCell(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// awkwardForms are those that test/printers does not make, or not of such logs.
var awkwardForms = map[string]func(lines []string) string{
	"newest first": newestFirst(eachLine(func(l string) string { return l })),
	"CSV, newest first": newestFirst(eachLine(func(l string) string {
		return `"2024-04-11 14:20:32","cp-1",` + asCell(l) + `,"1712845232841"`
	})),
	"logfmt": eachLine(func(l string) string { return "level=info msg=" + asJSON(l) + " subsys=klog" }),
	"nested member": eachLine(func(l string) string {
		return `{"category":"api","properties":{"log":` + asJSON(l+"\n") + `},"tags":["a"]}`
	}),
	"line in two members": eachLine(func(l string) string {
		return fmt.Sprintf(`{"_source":{"log":%s},"fields":{"log":[%[1]s]}}`, asJSON(l))
	}),
	"Markdown table":       eachLine(func(l string) string { return "| 1 | " + l + " |" }),
	"terminal pane":        eachLine(func(l string) string { return "│ " + l + "    │" }),
	"web page's spaces":    eachLine(func(l string) string { return strings.ReplaceAll(l, "  ", " \u00a0") }),
	"no plain spaces":      eachLine(func(l string) string { return strings.ReplaceAll(l, " ", "\u00a0") }),
	"lone CRs":             func(lines []string) string { return strings.Join(lines, "\r") },
	"HTML":                 eachLine(html.EscapeString),
	"word processor":       eachLine(strings.NewReplacer(`---"`, "—“", `"`, "”", "'", "’").Replace),
	"GitLab, an hour late": eachLine(func(l string) string { return "2024-04-11T15:20:32.900000Z 01O " + l }),
	"folded YAML": eachLine(func(l string) string {
		return "textPayload: '" + strings.NewReplacer("'", "''", " time: ", "\n  time: ", " raft ", "\n  raft ").Replace(l) + "'"
	}),
	"array of strings": func(lines []string) string { return string(orPanic(json.Marshal(lines))) },
	"Python list": func(lines []string) string {
		return "['" + strings.NewReplacer("'", `\'`, "\n", "', '").Replace(strings.Join(lines, "\n")) + "']"
	},
}

func TestAwkwardForms(t *testing.T) {
	for name, log := range awkwardLogs {
		for form, write := range awkwardForms {
			t.Run(name+" as "+form, func(t *testing.T) {
				expectSpans(t, write(strings.Split(log.text, "\n")), log.want, 0)
			})
		}
	}
}

func TestReshapedEtcdRecords(t *testing.T) {
	log := awkwardLogs["etcd"]
	indented := strings.NewReplacer(`{"level`, "{\n  \"level", `","`, "\",\n  \"", "2}", "2\n}").Replace(log.text)
	expectSpans(t, "> "+strings.ReplaceAll(indented, "\n", "\n> "), log.want, 0)

	fields := strings.Replace(log.text, `"msg":"trace[14] put",`, "", 1)
	expectSpans(t, `{"message":"trace[14] put","host":"cp-1","attributes":`+fields+"}", log.want, 0)
}

func TestTailOfACutBlockJoinsNoOtherBlock(t *testing.T) {
	expectSpans(t, `Trace[7]: ---"Objects listed" error:<nil> 499ms (10:00:01.500)
Trace[7]: [500.2ms] [500.2ms] END
I0605 10:00:02.001200       1 trace.go:236] Trace[7]: "iptables save" (05-Jun-2024 10:00:01.501) (total time: 500ms):
Trace[7]: [500.1ms] [500.1ms] END
`, []string{"iptables save 10:00:01.501"}, 1)
}

func TestRowsOfOneStampComeInAnyOrder(t *testing.T) {
	expectSpans(t, `Trace[7]: ---"Objects listed" 499ms (10:00:02.000)
I0605 10:00:02.001200       1 trace.go:236] Trace[7]: "Reflector ListAndWatch" (05-Jun-2024 10:00:01.501) (total time: 500ms):
Trace[7]: [500.1ms] [500.1ms] END
`, []string{"Reflector ListAndWatch 10:00:01.501", "Reflector ListAndWatch > Objects listed 10:00:01.501"}, 0)
}

// expectSpans checks the parent, name, start and logged error of each span that text gives.
func expectSpans(t *testing.T, text string, want []string, damaged int) {
	t.Helper()
	result := readText(t, text)
	var got []string
	for _, trace := range tracesOf(t, result) {
		for span, parent := range trace.All() {
			if span.Kind == spans.KindGap {
				continue
			}
			line := loggedName(span) + " " + span.Start.UTC().Format(time.TimeOnly+".000")
			if parent != nil {
				line = loggedName(parent) + " > " + line
			}
			if err := textOf(span, "err"); err != "" {
				line += fmt.Sprintf(" %q", err)
			}
			got = append(got, line)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || result.Account.Damaged != damaged {
		t.Errorf("spans (-want +got):\n%s\ndamage: %v\nin:\n%s", diff, result.Account.Damage, text)
	}
}
