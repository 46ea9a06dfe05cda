package kine

import (
	"regexp"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// kine compacts in batches, each of them one transaction. It logs each batch, and then the whole run.
const (
	cueBatch envelope.Cue = "COMPACT deleted "
	cueRun   envelope.Cue = "COMPACT compacted from "
)

var (
	batchLine = regexp.MustCompile(
		`^COMPACT deleted (?P<rows>\d+) rows from (?P<revisions>\d+) revisions in (?P<took>\S+) - compacted to \d+/\d+`)
	runLine = regexp.MustCompile(
		`^COMPACT compacted from \d+ to \d+ in (?P<transactions>\d+) transactions over (?P<took>[^\s"]*s)`)
)

// compaction parses a line that ends a batch or a run, and returns its length.
func (p *Parser) compaction(m *envelope.Message) int {
	form, name := batchLine, record.Compaction.String()
	if m.Cue == cueRun {
		form, name = runLine, "compaction run"
	}
	source := p.out.Source(parse.KineLog, m)
	match := form.FindStringSubmatch(m.Text)
	length, timed := logtime.Duration(group(form, match, "took"))
	written := m.Clock
	if group(form, match, "transactions") == "1" {
		return len(match[0]) // a compaction of one batch has a record from that batch's line
	}
	// On a terminal logrus prints only the seconds since its start, so the line has no time. A quick compaction with no
	// time is dropped without a report of damage.
	if timed && written.Quality == logtime.None && int64(length) < record.SlowCall {
		return len(match[0])
	}
	if !timed || length < 0 || written.Quality == logtime.None {
		p.out.Damage = append(p.out.Damage, record.Damage{Source: source, Line: m.Line, Kind: record.Background,
			Number: record.NoNumber, Reason: `"COMPACT" line lacks its time or duration`})
		return len(m.Cue)
	}
	r := p.out.NewRecord()
	r.Kind, r.Event, r.Start, r.End = record.Background, record.Compaction, written.Nanos-int64(length), written.Nanos
	r.Source, r.Line, r.Number, r.Name = source.ID, int32(m.Line), record.NoNumber, p.out.Keep(name)
	parse.SetClock(r, written, m)
	if written.Coarse {
		r.Timing = record.CoarseStamp
	}
	for _, field := range [...]string{"rows", "revisions", "transactions"} {
		value := group(form, match, field)
		if value != "" {
			p.out.AddLogged(field, value)
		}
	}
	p.out.Finish(r, match[0])
	return len(match[0])
}

// group returns a named part of a match, or "".
func group(form *regexp.Regexp, match []string, name string) string {
	at := form.SubexpIndex(name)
	if match == nil || at < 0 {
		return ""
	}
	return match[at]
}
