package requestlog

import (
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
)

// message starts the line from Kubernetes 1.19 on.
const message = `"HTTP" `

const (
	// maxPairs is more key=value pairs than any version of Kubernetes logs in one line.
	maxPairs = 32
	// maxPairsLength allows for a long label selector.
	maxPairsLength = 64 << 10
)

// readPairs reads `key=value key="value"` for as long as text has that form, and returns how far that is.
// A value that is cut is left out.
func readPairs(fields *envelope.Object, text string) int {
	text = text[:min(len(text), maxPairsLength)]
	next := logtime.NextKlogHeader(text) // Where newlines were lost, the pairs end at the next klog header.
	if next >= 0 {
		text = text[:next]
	}
	rest := strings.TrimPrefix(text, message)
	for len(fields.Members) < maxPairs {
		key, after, found := strings.Cut(strings.TrimPrefix(rest, " "), "=")
		n := valueLength(after)
		if !found || n == 0 || strings.ContainsAny(key, ` "`) {
			break
		}
		fields.Add(key, envelope.Value(after[:n]))
		rest = after[n:]
	}
	return len(text) - len(rest)
}

func valueLength(text string) int {
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text, " \t,\"")
		if end < 0 {
			return len(text)
		}
		return end
	}
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return 0
}

// Before Kubernetes 1.18 the line is a sentence: `GET /api: (1ms) 200 [AGENT ADDRESS]`. Older versions put the agent in
// brackets of its own, and all put a failure's stack and text after the status.
var (
	sentence = regexp.MustCompile(`^([A-Z]+) (/\S*): \((\S+)\)(?: (\d{3}|hijacked))?`)
	sender   = regexp.MustCompile(`^ \[\[?([^\]]*?)\]? (\S+:\d+)\]`)
)

// readSentence parses the old, unstructured line into the fields that later versions log. It returns the length read,
// or 0.
func readSentence(fields *envelope.Object, text string) int {
	parts := sentence.FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	add := func(key, value string) { fields.Add(key, envelope.Value(value)) }
	add("verb", parts[1])
	add("URI", parts[2])
	add("latency", parts[3])
	if parts[4] == "hijacked" {
		add("hijacked", "true")
	} else {
		add("resp", parts[4])
	}
	from := sender.FindStringSubmatch(text[len(parts[0]):])
	if from == nil {
		return len(parts[0])
	}
	add("userAgent", from[1])
	add("srcIP", from[2])
	return len(parts[0]) + len(from[0])
}

// verbOf translates a logged verb or HTTP method into the verb that an audit event would have.
func verbOf(logged string, q *parse.Request) string {
	if q.Target.Resource == "" {
		return methodOf(logged)
	}
	switch logged {
	case "LIST":
		return "list"
	case "GET", "HEAD":
		return readVerb(q)
	case "POST":
		return "create"
	case "PUT":
		return "update"
	case "DELETE":
		if q.Target.Name == "" {
			return "deletecollection"
		}
	}
	return methodOf(logged)
}

// readVerb tells a get, a list and a watch apart, for the versions that log every read as GET.
func readVerb(q *parse.Request) string {
	if q.Target.Name != "" {
		return "get"
	}
	for parameter := range strings.SplitSeq(q.Query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if name == "watch" && value != "0" && !strings.EqualFold(value, "false") {
			return "watch"
		}
	}
	return "list"
}

// methodOf returns a verb in lower case, with APPLY as patch. It does not allocate for the common verbs.
func methodOf(logged string) string {
	switch logged {
	case "GET":
		return "get"
	case "WATCH":
		return "watch"
	case "PATCH", "APPLY":
		return "patch"
	case "DELETE":
		return "delete"
	}
	return strings.ToLower(logged)
}

// statusOf returns a request's HTTP status, or 0 if that is cut. Other text may follow it where newlines were lost.
func statusOf(resp, hijacked string) int {
	const digits = 3
	switch {
	case hijacked != "":
		return http.StatusSwitchingProtocols
	case resp == "0": // the handler set no status, as with a watch in some versions
		return http.StatusOK
	case len(resp) < digits:
		return 0
	}
	return max(logtime.Digits(resp[:digits]), 0)
}

// lengthOf reads a latency as Go prints it, or in seconds, as the first versions of the JSON format do.
func lengthOf(latency string) (int64, bool) {
	if !strings.HasSuffix(latency, "s") {
		length, ok := logtime.Seconds(latency)
		return int64(length), ok && length >= 0
	}
	length, ok := logtime.Duration(latency)
	// Go prints a minute or more with its minutes, so this many seconds are microseconds that lost their µ.
	if length >= time.Minute && !strings.ContainsAny(latency, "hm") {
		length /= time.Second / time.Microsecond
	}
	return int64(length), ok && length >= 0
}

// withoutPort returns the host of HOST:PORT.
func withoutPort(address string) string {
	port := max(strings.LastIndexByte(address, ':'), 0)
	return strings.Trim(address[:port], "[]")
}

// fingerprint is a latency's digits, which two copies of a line share even if one has lost its µ.
func fingerprint(latency string) string { return strings.TrimRight(latency, "nµms") }
