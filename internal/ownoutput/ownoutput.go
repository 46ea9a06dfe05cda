// Package ownoutput recognises the files that retrospan writes. People save these beside their logs, and
// reports quote records, so reading one would count those records again.
package ownoutput

import (
	"regexp"
	"strings"
)

// An output is a kind of file that retrospan writes.
type output struct {
	name string
	// mark is text that every such file has near its start. Looking for it first saves matching the pattern on most
	// files.
	mark string
	// start matches how the file starts, after any of our messages. A log that has one of our
	// outputs further down is still a log.
	start *regexp.Regexp
	// prose is set for a short text that quotes no log line whole. A file that starts like one,
	// but is long or has a log line, is the log of a job that also ran retrospan.
	prose bool
}

// MapHeading is the first line of the file that gives the name behind each pseudonym.
const MapHeading = "# retrospan's pseudonyms and the names behind them. Keep this file private."

// viewTitle is the first line that "retrospan show" prints.
const viewTitle = `(?:Request|Record|Stall)  trace [0-9a-f]{32}\n`

// timelineTitle is the first line that "retrospan timeline" prints.
const timelineTitle = "Timeline of conditions, stalls, events and errors"

// outputs must go on matching what earlier releases wrote: add a row or an alternative, and remove none.
var outputs = []output{
	{name: "HTML report", mark: "retrospan</title>", start: starts(`(?i:<!doctype html>)`)},
	{name: "JUnit report", mark: `<testsuites name="retrospan"`, start: starts(`<\?xml [^>]*>\s*<testsuites `)},
	{name: "Prometheus metrics", mark: "# TYPE retrospan_", start: starts(`# HELP retrospan_`)},
	{name: "JSON comparison", mark: `"worse"`, start: starts(`\{\s*"version":\s*\d+,\s*"worse":`)},
	{name: "map of pseudonyms", mark: MapHeading, start: starts(`# retrospan's pseudonyms`)},
	{name: "Markdown comparison", mark: "\n| Whole run |", start: starts(`## (?:Worse|Not worse)`), prose: true},
	{name: "text comparison", mark: "\nWhole run  ", start: starts(`(?:Worse|Not worse)`), prose: true},
	{name: "JSON summary", mark: `"verdict"`, start: starts(`\{\s*"version":\s*\d+,[^{\[]*"verdict":`)},
	{name: "JSON timeline", mark: `"timeline"`, start: starts(`\{\s*"version":\s*\d+,\s*"timeline":`)},
	{name: "JSON view of a trace", mark: `"shown"`, start: starts(`\{\s*"version":\s*\d+,\s*"shown":`)},
	{name: "timeline", mark: timelineTitle, start: starts(`(?:## )?` + timelineTitle + `\n`)},
	{name: "JSON list", mark: `"requests"`,
		start: starts(`\{\s*"requests":\s*\[\s*(?:\]|\{\s*"name":[^{]*"trace_id":)`)},
	{name: "list of requests", mark: " START (UTC) ", start: starts(`ID +START \(UTC\) +TOOK +STALL `)},
	{name: "view of a condition", mark: "Condition  condition:", start: starts(`Condition  condition:\d+\n`)},
	{name: "view of a trace", mark: "  trace ", start: starts(viewTitle)},
	{name: "converted traces", mark: `"retrospan"`, start: starts(`\{\s*"resourceSpans"`)},
	{name: "Markdown summary", mark: "\n### Input\n", start: starts(`## .+\n\n`), prose: true},
	{name: "text summary", mark: "\nInput  ", start: starts(`(?:.+\n)+\n[A-Z][a-z ]+(?:  |\n)`), prose: true},
}

// matches reports whether a file starts as this kind of output does. The tests that rule out a log soonest come first.
func (o output) matches(text string) bool {
	if o.prose {
		return strings.Contains(text, o.mark) && o.start.MatchString(text)
	}
	return o.start.MatchString(text) && strings.Contains(text, o.mark)
}

func starts(pattern string) *regexp.Regexp { return regexp.MustCompile(`\A\s*` + pattern) }

// messagePrefix starts each line that retrospan writes to standard error.
const messagePrefix = "retrospan: "

var (
	// logLine matches a piece of a line of klog, zap, capnslog, an audit log or a Trace[N] block.
	logLine = regexp.MustCompile(
		`[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6}|"(?:level|ts|auditID)\\*":|\.\d{6} [A-Z] \| |\.go:\d+\t|\(total time: `)
	// appendedView matches the start of the output of "retrospan show", which ">>" may have appended to a summary. It
	// quotes log lines.
	appendedView = regexp.MustCompile(`\n` + viewTitle)
	colourCode   = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
)

// Reason starts every reason that [SkipReason] gives. The kind of output follows, such as "HTML report".
const Reason = "retrospan's own "

// SkipReason returns the reason to pass over a file that retrospan wrote, or "" for any other.
// head is the start of the file, and whole says that it is all of it.
func SkipReason(head string, whole bool) string {
	text := asPrinted(head)
	hasMessages := strings.HasPrefix(text, messagePrefix)
	for strings.HasPrefix(text, messagePrefix) {
		_, text, _ = strings.Cut(text, "\n")
	}
	cutInPrefix := !whole && strings.HasPrefix(messagePrefix, text)
	if hasMessages && (cutInPrefix || strings.TrimSpace(text) == "") {
		return Reason + "messages"
	}
	for _, o := range outputs {
		if o.matches(text) && (!o.prose || isProse(text, whole)) {
			return Reason + o.name
		}
	}
	return ""
}

// isProse reports whether text ends, or turns into a view of a trace, before it has a log line.
func isProse(text string, whole bool) bool {
	parts := appendedView.Split(text, 2)
	return (whole || len(parts) > 1) && !logLine.MatchString(parts[0])
}

// asPrinted undoes what a shell or a terminal adds to saved output. The patterns are ASCII, so
// dropping NULs is enough for the UTF-16 that PowerShell writes.
func asPrinted(text string) string {
	for _, byteOrderMark := range []string{"\uFEFF", "\xff\xfe", "\xfe\xff"} {
		text = strings.TrimPrefix(text, byteOrderMark)
	}
	text = strings.ReplaceAll(text, "\x00", "")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	firstLine, _, _ := strings.Cut(text, "\n")
	if strings.Contains(firstLine, "\x1b") || strings.HasPrefix(text, messagePrefix) {
		text = colourCode.ReplaceAllString(text, "")
	}
	return text
}
