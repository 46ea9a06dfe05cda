package etcdlog

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// cueEntries is the slow-apply warning of etcd 3.1 and 3.2. It times a batch of entries, and names no request.
const cueEntries envelope.Cue = "apply entries took too long"

var entriesLine = regexp.MustCompile(`^` + string(cueEntries) + `(?: \[(\S+) for (\d+) entries\])?`)

// slowEntries parses "apply entries took too long". It returns the length read, or 0 for text that only quotes it.
func (p *Parser) slowEntries(m *envelope.Message) int {
	match := entriesLine.FindStringSubmatch(m.Text)
	isLogged := strings.HasSuffix(m.Before, "etcdserver: ") && m.Clock.Quality != logtime.None
	if !isLogged && !strings.HasPrefix(m.Text[len(cueEntries):], " [") {
		return 0
	}
	e := p.newEntry(m, &envelope.Object{}, match[0])
	took, timed := logtime.Duration(match[1])
	written := m.Clock
	if written.Quality == logtime.None || !timed || took < 0 {
		p.damaged(e, record.Apply, string(cueEntries))
		return len(e.Raw)
	}
	r := p.newRecord(e, record.Apply, written, written.Nanos-int64(took), written.Nanos)
	r.Name = p.out.Keep("apply entries")
	p.out.AddNote(record.NoteLoggedName, string(cueEntries))
	p.out.AddLogged("entries", match[2])
	p.finish(e, r)
	return len(e.Raw)
}
