package ingest

import (
	"slices"
	"sync"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/parse/kubetrace"
	"github.com/retrospan/retrospan/convert/internal/parse/objects"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/convert/internal/traffic"
	"github.com/retrospan/retrospan/internal/interval"
)

// parsed is what one chunk holds.
type parsed struct {
	job
	// segment has the chunk's records, except those of background work, which are in table.
	// In a live stream, table has them all.
	segment *segment
	table   *record.Table
	damage  []record.Damage
	errors  []*record.ErrorGroup
	undated []record.UndatedEvent
	loose   []kubetrace.Line
	// summary is nil for a job with no chunk.
	summary *cluster.Summary
	tables  []*traffic.Table
	// overfull is set when the chunk alone has more fragments than may be held.
	overfull bool
}

// moveToSegment copies the records out of the chunk parser's table, so that it can be used for the next chunk.
func (p *parsed) moveToSegment(file *spill.File) {
	all := p.table
	p.table = nil
	var copier *record.Copier
	all.Records = slices.DeleteFunc(all.Records, func(r *record.Record) bool {
		if !isPartOfWork(r) {
			return false
		}
		if p.table == nil {
			p.table = all.NewSibling(record.Size{})
			copier = p.table.NewCopier()
		}
		p.table.Records = append(p.table.Records, copier.Copy(all, r))
		return true
	})
	p.segment = newSegment(all, file)
	detachKept(p.damage)
}

// detachKept gives each damage a copy of its record, which would otherwise be reused or keep its neighbours in memory.
func detachKept(damage []record.Damage) {
	for i := range damage {
		if damage[i].Kept != nil {
			damage[i].Kept = new(*damage[i].Kept)
		}
	}
}

// parsers keeps the chunk parsers that are idle, since each has buffers and caches.
type parsers struct {
	// table holds the sources that the tables of all chunks share, and newSource provides a source for a file.
	table     *record.Table
	newSource func(file string) *record.Source
	excerpts  bool
	count     *interval.Interval
	// file takes the segments. It is nil for a live stream, which keeps the tables instead.
	file *spill.File

	mu   sync.Mutex
	idle []*chunkParser
}

// parse is safe for concurrent use.
func (ps *parsers) parse(j job) parsed {
	if j.chunk.Bytes == 0 && len(j.objects) == 0 {
		return parsed{job: j}
	}
	defer j.chunk.Release()
	p := ps.take()
	defer ps.release(p)
	chunk := p.parse(j)
	if ps.file == nil {
		p.useTable(ps.table.NewSibling(record.Size{}))
	} else {
		chunk.moveToSegment(ps.file)
	}
	return chunk
}

func (ps *parsers) take() *chunkParser {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	last := len(ps.idle) - 1
	if last >= 0 {
		p := ps.idle[last]
		ps.idle = ps.idle[:last]
		return p
	}
	p := &chunkParser{newSource: ps.newSource}
	p.useTable(ps.table.NewSibling(record.Size{}))
	p.out.Excerpts = ps.excerpts
	p.out.Source = func(log parse.Log, m *envelope.Message) *record.Source {
		p.out.LastLog = log
		return p.summary.Source(log, m)
	}
	if ps.count != nil {
		p.out.Counter = traffic.NewCounter(*ps.count)
	}
	p.parserSet = newParserSet(&p.out)
	p.scanner = envelope.NewScanner(allCues().Cues, p)
	return p
}

func (ps *parsers) release(p *chunkParser) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.idle = append(ps.idle, p)
}

// A chunkParser passes the messages of a chunk to the parsers. It is an [envelope.Reader].
type chunkParser struct {
	parsed
	*parserSet
	newSource func(file string) *record.Source
	scanner   *envelope.Scanner
	out       parse.Output
}

func (p *chunkParser) useTable(table *record.Table) {
	p.table, p.out.Appender, p.out.Records = table, table.NewAppender(), nil
}

func (p *chunkParser) parse(j job) parsed {
	p.reset(j)
	p.scanner.Scan(j.chunk)
	if p.blocks.DialectA {
		p.reset(j)
		p.blocks.AllLines = true
		p.scanner.Rescan(j.chunk)
	}
	if j.chunk.Bytes > 0 {
		p.summary.SeeText(j.chunk, j.first)
	}
	p.overfull = p.blocks.Overfull
	if len(p.blocks.Lines) > 0 && !p.overfull {
		p.loose = p.blocks.Assemble()
	}
	if !p.overfull {
		p.summary.SeeZones(j.chunk, p.out.Records, len(p.blocks.Lines) > 0)
	}
	if len(j.objects) > 0 {
		p.summary.SeeObjects(objects.Read(j.file.Path, j.objects, &p.out))
	}
	record.Sort(p.out.Records)
	p.summary.SeeRecords(p.out.Records, p.table.Subject)
	p.table.Records, p.damage = p.out.Records, p.out.Damage
	p.errors, p.undated = p.out.Errors.List, p.out.Undated
	p.tables = p.takeTables()
	return p.parsed
}

func (p *chunkParser) reset(j job) {
	p.parsed = parsed{job: j, table: p.table, summary: j.newSummary(p.newSource)}
	p.out.Reset()
	p.out.Records, p.out.Damage = p.out.Records[:0], nil
	p.out.Errors, p.out.Undated = record.ErrorGroups{}, nil
	p.out.LastLog, p.out.LastError, p.out.LastFatal = parse.KubernetesLog, 0, 0
	p.parserSet.reset(&p.out)
	p.takeTables() // drop the records of an earlier scan of this chunk, or they would count twice
}

func (p *chunkParser) takeTables() []*traffic.Table {
	if p.out.Counter == nil {
		return nil
	}
	return p.out.Counter.Take()
}

func (p *chunkParser) Section(source envelope.Source) {
	p.blocks.Stop()
	p.summary.Section(source)
}

func (p *chunkParser) Refused(line int, reason string) {
	source := &record.Source{File: p.file.Path}
	file, line := p.chunk.Locate(line)
	if file > 0 {
		source.File = p.later[file-1].Path
	}
	p.out.Damage = append(p.out.Damage, record.Damage{Source: source, Line: line,
		Number: record.NoNumber, Limit: true, Reason: reason + ", the limit; it was passed over"})
}
