package ingest

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A remnantParser reports text that starts as a trace does, and that no other parser could read.
// It is a [parse.Parser], and is asked last.
type remnantParser struct{ out *parse.Output }

func (remnantParser) Cues() []envelope.Cue {
	return []envelope.Cue{"Trace[", "trace[", `Trace\[`, `trace\[`, `Trace\\[`, `trace\\[`}
}

// Object reports a trace of etcd 3.7 that is cut inside its number, which is a field there.
func (p remnantParser) Object(m *envelope.Message) bool {
	if m.Object.Rest.Key != "trace_id" || m.Object.Get("msg").Text() != "trace" {
		return false
	}
	p.report(m, parse.EtcdLog, cutInNumber)
	return true
}

const cutInNumber = "a line is cut inside its trace's number"

// remnants are the ways in which a trace's label comes out unreadable. Other programs print
// "trace[1]" too, so each asks for the long number or the times that only a trace has.
var remnants = []struct {
	shape  *regexp.Regexp
	reason string
}{
	{
		regexp.MustCompile(`^.race\\+\[\d{5,}\\*\][: ]`),
		"a trace has backslashes before its brackets, as Markdown adds them; take them out, or use the original log",
	},
	{
		regexp.MustCompile(`^(?:Trace\[\d*|trace\[\d+)$`),
		cutInNumber,
	},
	{
		regexp.MustCompile(`^(?:.race\[\d{5,}[^\]\d]|Trace\[\d*\]?(?:[IWEF]\d{4} \d\d:|Trace\[|\{"))`),
		"a trace's number runs into other text, as when two programs write to one file",
	},
	{
		regexp.MustCompile(`^Trace\[\d+\][^:].*(?:\(total time|ms \(\d\d|\] END)`),
		"a line of a trace lacks the colon after its number; an editor may have changed its punctuation",
	},
}

func (p remnantParser) Text(m *envelope.Message) int {
	const maxLooked = 1024 // a line may be megabytes long, and hold many cues
	text := m.Text[:min(len(m.Text), maxLooked)]
	log := parse.KubernetesLog
	if strings.HasPrefix(text, "trace") {
		log = parse.EtcdLog
	}
	for _, remnant := range remnants {
		if remnant.shape.MatchString(text) {
			p.report(m, log, remnant.reason)
			return len(m.Cue)
		}
	}
	return 0
}

// report notes a damaged record, at most once for each line. An etcd trace repeats its label before each step, so one
// line may look like several records.
func (p remnantParser) report(m *envelope.Message, log parse.Log, reason string) {
	last := len(p.out.Damage) - 1
	if last >= 0 && p.out.Damage[last].Line == m.Line {
		return
	}
	damage := record.Damage{Source: p.out.Source(log, m), Line: m.Line, Number: record.NoNumber, Reason: reason}
	p.out.Damage = append(p.out.Damage, damage)
}
