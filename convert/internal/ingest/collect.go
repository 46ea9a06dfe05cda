package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/parse/kubetrace"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/traffic"
	"github.com/retrospan/retrospan/internal/plain"
)

// ErrTooManyFragments is the error of a file that passes the limit on damage.
var ErrTooManyFragments = fmt.Errorf("more than %s lines are cut or belong to no whole record, the limit; "+
	"the rest of the file was passed over", plain.Number(kubetrace.MaxLines))

// A collector takes the parsed chunks in order, and keeps the bundle within its limits.
type collector struct {
	logs   *Logs
	survey *cluster.Survey
	// A block may cross chunks and rotations, so the loose lines of each log are assembled last.
	loose   []*looseLines
	looseOf map[string]*looseLines
	// heldLines counts the lines in loose.
	heldLines   int
	counted     map[*cluster.Writer]*traffic.Log
	firstSource map[*cluster.Writer]*record.Source
	// firstDamage is where the damage of the current file starts in logs.Damage.
	file        *File
	firstDamage int
	// work gathers the records that open or close background work, such as an election, until they can be paired.
	work       *record.Table
	workCopier *record.Copier
}

func newCollector(logs *Logs) *collector {
	work := logs.NewSibling(record.Size{})
	return &collector{logs: logs, looseOf: map[string]*looseLines{}, counted: map[*cluster.Writer]*traffic.Log{},
		firstSource: map[*cluster.Writer]*record.Source{},
		survey:      cluster.NewSurvey(logs.NewSource), work: work, workCopier: work.NewCopier()}
}

// looseLines are the Trace lines of one log that did not form a whole block within their chunk, kept by chunk.
type looseLines struct{ chunks [][]kubetrace.Line }

func (c *collector) add(p parsed) {
	logs, file := c.logs, p.file
	if file != c.file {
		c.file, c.firstDamage = file, len(logs.Damage)
	}
	if file.refused.Load() {
		refuseAll(p.later, file.Err)
		return
	}
	if file.Err == nil {
		file.Err = p.err
	}
	if p.summary != nil {
		c.survey.Add(p.summary)
	}

	if p.overfull || c.heldLines+len(p.loose)+len(logs.Damage)+len(p.damage) > kubetrace.MaxLines {
		c.refuse(file, ErrTooManyFragments)
		refuseAll(p.later, file.Err)
		return
	}
	logs.addSegment(p.segment)
	c.setWorkAside(p.table)
	logs.Damage = append(logs.Damage, p.damage...)
	c.addErrors(&p)
	c.hold(file, p.loose)
	c.count(&p)
}

func (c *collector) setWorkAside(from *record.Table) {
	if from == nil {
		return
	}
	for _, r := range from.Records {
		c.work.Records = append(c.work.Records, c.workCopier.Copy(from, r))
	}
}

func (c *collector) hold(file *File, lines []kubetrace.Line) {
	if len(lines) == 0 {
		return
	}
	r := c.looseOf[file.Origin.Log]
	if r == nil {
		r = new(looseLines)
		c.looseOf[file.Origin.Log] = r
		c.loose = append(c.loose, r)
	}
	r.chunks = append(r.chunks, lines)
	c.heldLines += len(lines)
}

// refuse stops the reading of the current file. Its fragments are dropped, to leave space for those of other files.
func (c *collector) refuse(file *File, err error) {
	file.Err = err
	file.refused.Store(true)
	c.logs.Damage = c.logs.Damage[:c.firstDamage]
	held := c.looseOf[file.Origin.Log]
	for held != nil && len(held.chunks) > 0 {
		last := len(held.chunks) - 1
		if held.chunks[last][0].File() != file.Path {
			break
		}
		c.heldLines -= len(held.chunks[last])
		held.chunks = slices.Delete(held.chunks, last, last+1)
	}
}

// refuseAll stops the reading of the rotated files that begin in a skipped chunk, and gives each the error.
func refuseAll(later []*File, err error) {
	for _, file := range later {
		file.Err = err
		file.refused.Store(true)
	}
}

// finish assembles the blocks that crossed chunks, and stores the records of background work as their own segment.
func (c *collector) finish(excerpts bool) {
	logs := c.logs
	table := logs.NewSibling(record.Size{})
	batch := record.Batch{Appender: table.NewAppender(), Excerpts: excerpts}
	for _, r := range c.loose {
		kubetrace.Assemble(slices.Concat(oldestFileFirst(r.chunks)...), &batch, true)
		r.chunks = nil
	}
	c.survey.AddBlocks(batch.Records)
	table.Records = batch.Records
	logs.addSegment(newSegment(table, logs.file))
	detachKept(batch.Damage)
	logs.Damage = append(logs.Damage, batch.Damage...)

	logs.work = newSegment(c.work, logs.file)
	if logs.work != nil {
		logs.number(logs.work)
	}
}

// oldestFileFirst undoes a tar's order by name, in which the live file comes before its rotations.
func oldestFileFirst(chunks [][]kubetrace.Line) [][]kubetrace.Line {
	if len(chunks) == 0 {
		return nil
	}
	live := chunks[0][0].File()
	rotated := slices.IndexFunc(chunks, func(lines []kubetrace.Line) bool { return lines[0].File() != live })
	if rotated < 0 || !strings.HasPrefix(chunks[rotated][0].File(), live) {
		return chunks
	}
	return slices.Concat(chunks[rotated:], chunks[:rotated])
}
