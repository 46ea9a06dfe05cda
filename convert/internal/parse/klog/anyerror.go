package klog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/phrases"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// quotedAnswers are the apiserver's answers, as a component of Kubernetes quotes them in whatever line.
var quotedAnswers = []row{
	quotedAnswer("etcdserver: request timed out"),
	quotedAnswer("etcdserver: leader changed"),
	quotedAnswer("etcdserver: no leader"),
	quotedAnswer("etcdserver: too many requests"),
	quotedAnswer("etcdserver: mvcc: database space exceeded"),
	quotedAnswer("Too large resource version"),
	quotedAnswer("storage is (re)initializing"),
}

func quotedAnswer(words string) row {
	return row{Words: words, Anywhere: true, Common: true, Kind: record.RequestFailed,
		Pattern: `(?P<err>` + regexp.QuoteMeta(words) + `[^"'\\]*)`, Refine: (*Parser).isFirstInSecond}
}

// tellingErrors returns a row for each error that proves its reason in any line of any program.
func tellingErrors() []row {
	var rows []row
	for words, reason := range parse.TellingErrors() {
		rows = append(rows, row{Words: words, Anywhere: true, Bare: true, Kind: record.ErrorLogged, Reason: reason,
			Refine: func(p *Parser, m *message, e *event) bool { return p.tellingError(words, m, e) }})
	}
	return rows
}

// etcdsAnswers are the failures that etcd has messages of its own for, and that it logs for each call besides.
var etcdsAnswers = []record.Reason{
	record.DatastoreTimeout, record.LeaderMissing, record.ConnectionLost, record.Backlog, record.NoSpace,
}

var subjectsInErrors = map[record.Reason]*regexp.Regexp{
	record.NoSuchHost:     regexp.MustCompile(`lookup ([\w.-]+)`),
	record.WebhookFailure: regexp.MustCompile(`webhook (?:for |\\*")([\w./-]+(?:, Kind=\w+)?)`),
}

// callsForPod are words of the calls that a kubelet makes for a pod: a probe, or the pull of an image. They fail
// in the same words as its calls to the apiserver, and say nothing of the control plane.
var callsForPod = phrases.New("probe status=failure", "PullImage", "ImagePull", "Pull image", "pull image",
	"Pulling image", "pulling image", "Pull and unpack image", "pull and unpack image")

// header is all up to a stamp, with what capnslog puts after that.
var header = regexp.MustCompile(`^.*?\d\d:\d\d:\d\d\S* +(?:[A-Z] \| [\w/]+: )?`)

func (p *Parser) tellingError(words string, m *message, e *event) bool {
	if m.Line == p.out.LastFatal {
		return false // The line has already become an event as a fatal error.
	}
	// With no header to show where the message starts, what wraps the error lies before its words.
	if m.Cue != "" && !m.Klog && !m.HasFields() && m.Source.Program == "" {
		e.Text = header.ReplaceAllString(m.Lead(), "") + m.Raw
		e.Failure = e.Text
	}
	e.Failure = cmp.Or(e.Failure, m.Msg)
	if parse.ReasonOf(e.Failure) != e.Reason && parse.ReasonOf(m.Msg+": "+e.Failure) != e.Reason {
		return false
	}
	// A server logs the handshakes that its clients break off, and an object in YAML holds old errors.
	isOthers := strings.Contains(e.Failure, "TLS handshake error from") && !strings.Contains(e.Failure, "expired")
	if isOthers || callsForPod.First(m.Raw) >= 0 || m.IsIndented() ||
		m.IsEtcds() && slices.Contains(etcdsAnswers, e.Reason) {
		return false
	}
	// An error is wrapped with colons. Without a stamp, nothing else tells it from a sentence about it.
	beforeColon, _, _ := strings.Cut(e.Failure, ":")
	if e.Logged.Quality == logtime.None && parse.ReasonOf(beforeColon) == e.Reason {
		return false
	}
	if m.Line != p.out.LastError {
		line := parse.ErrorLine{Log: m.Log(), Logged: e.Logged, Caller: m.Get("caller"), Text: e.Failure}
		p.out.CountError(m.Message, &line)
	}
	e.Subject, e.Endpoint = subjectIn(e.Failure, e.Reason), parse.EndpointOf(e.Failure)
	e.Failure = innermost(e.Failure, words)
	return p.isFirstInSecond(m, e)
}

// subjectIn returns the name that did not resolve, the webhook, or the kind that could not be converted.
func subjectIn(failure string, reason record.Reason) string {
	pattern := subjectsInErrors[reason]
	if pattern == nil {
		return ""
	}
	match := pattern.FindStringSubmatch(failure)
	if match == nil {
		return ""
	}
	return match[1]
}

// innermost returns the error that has the words, without what wraps it and without the sentence around it.
func innermost(failure, words string) string {
	at := strings.Index(failure, words)
	if at < 0 {
		return failure
	}
	start := strings.LastIndexAny(failure[:at], `"'(`) + 1
	isEnclosed := start > 0
	for _, opening := range [...]string{"lookup ", "dial tcp", ": "} {
		if found := strings.LastIndex(failure[start:at], opening); found >= 0 {
			start += found
			break
		}
	}
	end := len(failure)
	if closing := strings.IndexAny(failure[at+len(words):], `"')`); isEnclosed && closing >= 0 {
		end = at + len(words) + closing
	}
	return strings.Trim(failure[start:end], `: \`)
}
