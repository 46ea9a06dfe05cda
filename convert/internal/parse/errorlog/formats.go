package errorlog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/parse/wording"
)

const (
	cueRuntimeFatal envelope.Cue = "fatal error: "
	// cueGaveUp is all that an apiserver of 1.19 to 1.22 says as it exits because it has no etcd.
	cueGaveUp      envelope.Cue = "Error: context deadline exceeded"
	cueLogrusError envelope.Cue = "level=error msg="
	cueLogrusFatal envelope.Cue = "level=fatal msg="
)

// In zap's console format the level stands between tabs. The level alone is too short for a cue, so each cue also has
// the start of a caller.
var (
	consoleLevels  = []string{"\terror\t", "\tfatal\t", "\tpanic\t"}
	consoleCallers = []string{"etcd", "raft", "embed", "membership", "mvcc", "backend", "wal", "snap"}
)

var capnslogPackages = []string{
	"etcdserver", "etcdmain", "rafthttp", "raft:", "embed", "mvcc:", "mvcc/", "wal: ", "snap:",
}

func cues() []envelope.Cue {
	all := []envelope.Cue{
		envelope.KlogError, envelope.GoPanic, cueRuntimeFatal, cueGaveUp, cueLogrusError, cueLogrusFatal,
	}
	// These cues mark zap's levels, etcd's warnings with an error, and klog's errors in JSON. Each is also searched for
	// with its quotes escaped, as in a wrapper's string.
	for _, inJSON := range [...]string{`error","ts"`, `fatal","ts"`, `panic","ts"`, `","error":"`, `","err":"`} {
		all = append(all, envelope.Cue(inJSON), envelope.Cue(strings.ReplaceAll(inJSON, `"`, `\"`)))
	}
	for _, level := range consoleLevels {
		for _, caller := range consoleCallers {
			inString := strings.ReplaceAll(level, "\t", `\t`)
			all = append(all, envelope.Cue(level+caller), envelope.Cue(inString+caller))
		}
	}
	for _, pkg := range capnslogPackages {
		all = append(all, envelope.Cue(" E | "+pkg), envelope.Cue(" C | "+pkg))
	}
	return all
}

// etcdClient is the file in which etcd's client logs each failed call.
const etcdClient = "/retry_interceptor.go:"

// fromJSON reads an error of etcd's or its client's, or of klog's JSON format, in which other lines have a "v".
func fromJSON(e *wording.Entry, m *envelope.Message) (_ errorLine, isError bool) {
	level := m.Object.Get("level")
	isFatal := level == `"fatal"` || level == `"panic"`
	switch {
	case isFatal, level == `"error"`:
	case level == `"warn"` && m.Object.Get("error") != "":
	case level == "" && m.Object.Get("err") != "" && m.Object.Get("v") == "":
	default:
		return errorLine{}, false
	}
	if !e.ReadJSON(m) || m.Klog || !e.Native && !e.IsEtcds() && !strings.Contains(e.Get("caller"), etcdClient) {
		return errorLine{}, false
	}
	line := fromEntry(e, isFatal)
	line.Caller = e.Get("caller")
	if strings.Contains(line.Caller, "zap_raft.go") {
		// All of raft's lines have zap_raft.go as their caller, so it does not tell their errors apart.
		line.Caller = ""
	}
	return line, true
}

func fromText(e *wording.Entry, m *envelope.Message) (_ errorLine, isError bool) {
	switch {
	case m.Cue == envelope.KlogError:
		return fromKlog(e, m), m.Klog
	case m.Cue == envelope.GoPanic, m.Cue == cueRuntimeFatal, m.Cue == cueGaveUp:
		e.ReadText(m)
		return errorLine{Log: e.Log(), Logged: m.Clock, Text: e.Raw, Fatal: true}, startsLine(m)
	case m.Cue == cueLogrusError, m.Cue == cueLogrusFatal:
		return fromLogrus(e, m)
	case strings.HasPrefix(string(m.Cue), "\t"):
		return fromConsole(e, m)
	case strings.HasPrefix(m.Text, " E | "), strings.HasPrefix(m.Text, " C | "):
		e.ReadText(m)
		_, text, _ := strings.Cut(e.Raw, "| ")
		return errorLine{Log: parse.EtcdLog, Logged: m.Clock, Text: text, Fatal: m.Text[1] == 'C'}, !m.Klog
	}
	return errorLine{}, false
}

// lastWords start the errors after which a component exits, though it logs them at the level E.
var lastWords = []string{"command failed", "Failed to run kubelet", "leaderelection lost", "Leaderelection lost"}

const onNextLines = "(the error is on the lines that follow)"

func fromEntry(e *wording.Entry, isFatal bool) errorLine {
	text, failure := strings.TrimSpace(e.Msg), e.Failure()
	if failure != "" && failure != text {
		text += ": " + failure
	}
	if start, goesOn := strings.CutSuffix(text, "<"); goesOn {
		text = start + onNextLines
	}
	// A message with "lost/stopped" is logged at an orderly stop too, so it does not count as fatal.
	isLast := slices.ContainsFunc(lastWords, func(words string) bool { return strings.HasPrefix(text, words) }) &&
		!strings.Contains(text, "lost/stopped")
	return errorLine{Log: e.Log(), Logged: e.Logged(), Text: text, Fatal: isFatal || isLast}
}

func fromKlog(e *wording.Entry, m *envelope.Message) errorLine {
	whole := m.Text
	m.Text = strings.TrimPrefix(whole, " ")
	e.ReadText(m)
	m.Text = whole
	const longestHeader = 80
	header := m.Before[max(0, len(m.Before)-longestHeader):]
	header = header[max(logtime.NextKlogHeader(header), 0):]
	line := fromEntry(e, strings.HasPrefix(header, "F"))
	line.Caller = strings.TrimSuffix(header[strings.LastIndexByte(header, ' ')+1:], "]")
	return line
}

// fromConsole reads a line of etcd's with --log-format=console: after the level come a logger's name if it has one,
// the caller, the message and the fields, with tabs between them.
func fromConsole(e *wording.Entry, m *envelope.Message) (_ errorLine, isError bool) {
	level, rest, _ := strings.Cut(m.Text[1:], "\t")
	parts := strings.SplitN(rest, "\t", 4)
	at := slices.IndexFunc(parts, wording.IsEtcdCaller)
	if at < 0 || at == len(parts)-1 || m.Clock.Quality == logtime.None {
		return errorLine{}, false
	}
	e.Reset(m)
	e.Msg = parts[at+1]
	if fields := parts[len(parts)-1]; strings.HasPrefix(fields, "{") {
		e.Fields.Parse(fields)
	}
	line := fromEntry(e, level != "error")
	line.Log, line.Caller = parse.EtcdLog, parts[at]
	return line, true
}

// distributions are the programs that run a control plane, or its datastore, and log with logrus.
var distributions = []string{"k3s", "rke2", "k0s", "microk8s", "kine", "dqlite"}

// fromLogrus reads a logrus line that one of the distributions wrote. Most other programs that log in this form have no
// part in a cluster.
func fromLogrus(e *wording.Entry, m *envelope.Message) (_ errorLine, isError bool) {
	e.ReadText(m)
	line := fromEntry(e, m.Cue == cueLogrusFatal)
	writer := cmp.Or(m.Source.Program, m.Source.Container)
	isNamed := func(name string) bool { return strings.Contains(writer, name) }
	return line, !m.Klog && (slices.ContainsFunc(distributions, isNamed) || writer == "" && line.Fatal)
}

// startsLine reports whether nothing but a wrapper's prefix stands before the message.
func startsLine(m *envelope.Message) bool {
	before := strings.TrimSuffix(m.Before, " ")
	// Markdown opens code with a backtick, and a quotation with ">".
	if m.Before == "" || before != "" && strings.Trim(before, "`>") == "" {
		return true
	}
	isPrefix := before != "" && strings.IndexByte("]Z|0123456789", before[len(before)-1]) >= 0 ||
		m.Source.Program != "" && (strings.HasSuffix(before, "]:") || strings.HasSuffix(before, m.Source.Program+":"))
	return isPrefix && logtime.NextKlogHeader(before) < 0 && !strings.Contains(before, `"`)
}
