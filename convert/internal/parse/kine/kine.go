// Package kine reads the log of kine, which stands in for etcd on an SQL database in k3s,
// k0s and vcluster. A statement's arguments may hold stored values, Secrets included, so
// none of a line's text is kept: only its times, its key and what sort of statement it was.
package kine

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	cueSlow envelope.Cue = "Slow SQL"
	// cueQuoted keeps the scanner from unquoting logrus' message, which would part it from the fields after it.
	cueQuoted envelope.Cue = `msg="Slow SQL`

	// maxLine is above the length of any statement with its fields. Only arguments go on beyond it.
	maxLine = 4096
)

var (
	// Older versions give the times in the message.
	timesInMessage = regexp.MustCompile(`^Slow SQL \(started: ([^)]*)\) \(total time: ([^)]*)\):`)
	// Newer ones give fields, which logrus prints as name=value, and vcluster as JSON.
	loggedField = regexp.MustCompile(`[\s{]"?(duration|started|name|retries)(?:=|": ?)(?:"([^"]*)"|([^\s",}]+))`)
)

// A Parser reads kine's log. It is a [parse.Parser].
type Parser struct{ out *parse.Output }

// New returns a parser that adds to out.
func New(out *parse.Output) *Parser { return &Parser{out: out} }

// Cues returns what marks the lines that the parser reads.
func (*Parser) Cues() []envelope.Cue { return []envelope.Cue{cueSlow, cueQuoted, cueBatch, cueRun} }

// A slowLine is the parts of a "Slow SQL" line, as text.
type slowLine struct{ sql, started, duration, name, retries string }

// Object parses a line of logrus' JSON that has its times in fields. The scanner finds the others as text.
func (p *Parser) Object(m *envelope.Message) bool {
	object := &m.Object
	started := object.Get("started")
	if started == "" {
		return false
	}
	message := cmp.Or(object.Get("msg"), object.Get("message")).Text()
	sql, isSlow := strings.CutPrefix(message, string(cueSlow)+": ")
	if !isSlow {
		return false
	}
	p.add(m, slowLine{sql: sql, started: started.Text(), duration: object.Get("duration").Text(),
		name: object.Get("name").Text(), retries: object.Get("retries").Text()})
	return true
}

// Text parses the line that m.Text starts with, and returns the length of its head, or 0.
func (p *Parser) Text(m *envelope.Message) int {
	if m.Cue == cueBatch || m.Cue == cueRun {
		return p.compaction(m)
	}
	text := m.Text[len(m.Cue)-len(cueSlow) : min(len(m.Text), maxLine)]
	// Where newlines were lost, the next statement follows on the same line.
	next := strings.Index(text[1:], string(cueSlow))
	if next >= 0 {
		text = text[:next+1]
	}
	line, isSlow := splitLine(text)
	if !isSlow {
		return 0
	}
	p.add(m, line)
	return len(m.Cue)
}

// splitLine reports false for prose that only mentions slow SQL.
func splitLine(text string) (line slowLine, isSlow bool) {
	times := timesInMessage.FindStringSubmatch(text)
	if times != nil {
		return slowLine{sql: text[len(times[0]):], started: times[1], duration: times[2]}, true
	}
	sql, hasFields := strings.CutPrefix(text, string(cueSlow)+": ")
	if !hasFields {
		return line, strings.HasPrefix(text, string(cueSlow)+" (started:")
	}
	line.sql = sql
	// logrus sorts its fields by name, so "duration" is the first of them.
	fields := max(0, strings.Index(sql, "duration")-len(` "`))
	for _, field := range loggedField.FindAllStringSubmatch(sql[fields:], -1) {
		value := field[2] + field[3]
		switch field[1] {
		case "duration":
			line.duration = value
		case "started":
			line.started = value
		case "name":
			line.name = value
		case "retries":
			line.retries = value
		}
	}
	return line, commandOf(sql) != ""
}

func (p *Parser) add(m *envelope.Message, line slowLine) {
	source := p.out.Source(parse.KineLog, m)
	start := logtime.Parse(line.started)
	length, timed := logtime.Duration(line.duration)
	if start.Quality != logtime.Instant || !timed || length < 0 {
		p.out.Damage = append(p.out.Damage, record.Damage{Source: source, Line: m.Line, Kind: record.SQL,
			Number: record.NoNumber, Reason: `"Slow SQL" line lacks its start or duration; it may be cut or wrapped`})
		return
	}
	statement := readStatement(line.sql)
	r := p.out.NewRecord()
	r.Kind, r.Op, r.Start, r.End = record.SQL, statement.op, start.Nanos, start.Nanos+int64(length)
	r.Source, r.Line, r.Number = source.ID, int32(m.Line), record.NoNumber
	r.Name, r.Key = p.out.Keep(statement.summary()), p.out.Keep(statement.key)
	p.out.AddNote(record.NoteLoggedName, string(cueSlow))
	p.addFields(statement, line)

	excerpt := ""
	if p.out.Excerpts {
		started := time.Unix(0, r.Start).UTC().Format(time.RFC3339Nano)
		excerpt = fmt.Sprintf("Slow SQL (started: %s) (total time: %v): %s … %s",
			started, length, statement.command, statement.key)
	}
	p.out.Finish(r, strings.TrimSpace(excerpt))
}

var queryName = regexp.MustCompile(`^[A-Z][A-Za-z]{1,40}$`)

func (p *Parser) addFields(statement statement, line slowLine) {
	if statement.purpose != "" {
		p.out.AddLogged("kine.purpose", string(statement.purpose))
	}
	if queryName.MatchString(line.name) {
		p.out.AddLogged("kine.query", line.name)
	}
	if logtime.Digits(line.retries) > 0 {
		p.out.AddLogged("retries", line.retries)
	}
	if statement.rangeEnd != "" {
		p.out.Add(record.FieldRangeEnd, statement.rangeEnd)
	}
	if statement.purpose == counting {
		p.out.Add(record.FieldCountOnly, "true")
	}
}
