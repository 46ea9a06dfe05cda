package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// maxEvidence is how many lines a stall or a condition cites.
const maxEvidence = 5

// longestDetail is how much of an error a reason quotes.
const longestDetail = 240

// strongest holds the few matches that show a cause best, best first, and the first client that any of them names.
type strongest struct {
	matches []match
	culprit string
}

func (s *strongest) add(m match) {
	s.culprit = cmp.Or(s.culprit, m.Culprit)
	is, weight := m.clue.is, m.weight()
	isBetter := func(than match) bool { return is > than.clue.is || is == than.clue.is && weight > than.weight() }
	at := slices.IndexFunc(s.matches, isBetter)
	if at < 0 {
		at = len(s.matches)
	}
	isSameLine := func(other match) bool { return other.Line == m.Line && other.Source.File == m.Source.File }
	if at == maxEvidence || slices.ContainsFunc(s.matches[:at], isSameLine) {
		return
	}
	s.matches = slices.Insert(slices.DeleteFunc(s.matches, isSameLine), at, m)
	s.matches = s.matches[:min(len(s.matches), maxEvidence)]
}

func (s *strongest) first() match { return s.matches[0] }

// Cited has the trace that holds a cited line, or [evidence.NoRef], and the reason that the line's error proves.
type Cited struct {
	Ref    evidence.Ref
	Reason record.Reason
}

func (d *details) cite() ([]spans.Evidence, []Cited) {
	lines, cited := make([]spans.Evidence, len(d.lines)), make([]Cited, len(d.lines))
	for i := range d.lines {
		line := &d.lines[i]
		lines[i], cited[i] = line.Public(), Cited{line.Ref, line.Reason}
	}
	return lines, cited
}

// weight ranks facts that are equally strong evidence, so that the most telling is cited first.
func (m match) weight() int64 { return cmp.Or(m.Value, m.During.Length()) }

func (m match) confidence() spans.Confidence {
	if m.clue.is == proves {
		return spans.Observed
	}
	return spans.Likely
}

// reason returns the sentence that says why, with the names and figures of the strongest fact filled in.
func (d *details) reason() string {
	var text strings.Builder
	for rest := d.says; rest != ""; {
		words, after, _ := strings.Cut(rest, "{")
		blank, after, _ := strings.Cut(after, "}")
		text.WriteString(words)
		text.WriteString(textOf(blank, &d.lines[0]))
		rest = after
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func textOf(blank string, f *evidence.Fact) string {
	switch blank {
	case "length":
		return duration(f.Length())
	case "time":
		return duration(f.Value)
	case "number":
		return plain.Number(int(f.Value))
	case "subject":
		return f.Subject
	case "detail":
		return plain.Head(f.Failure, longestDetail)
	case "error":
		return cmp.Or(f.Failure, f.Title)
	case "about":
		return f.About.Service
	case "writer":
		if f.Process().Part == record.UnknownPart {
			return "a process"
		}
		return f.Process().Service
	default:
		return ""
	}
}

func duration(nanos int64) string { return plain.Duration(time.Duration(nanos)) }
