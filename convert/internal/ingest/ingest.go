// Package ingest runs a bundle through the parsers, and hands on its records and events in windows of time:
// each once, in order of start, in UTC, and with the process that wrote it.
//
// Pass one is [Read]. It parses chunks on every core, and keeps each chunk's records as a sorted segment, in
// a temporary file once they pass a budget. Of the whole input it keeps only who wrote it, and on which clock.
// Pass two is [Logs.Stretches], which merges the segments, and [Logs.NewWindow], which may run on every core.
package ingest

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/retrospan/retrospan/convert/internal/bitset"
	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/convert/internal/traffic"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/ordered"
)

// Options are the fields of convert.Options that affect reading.
type Options struct {
	cluster.Options
	AssumeYear bool
	Excerpts   bool
	Stdin      io.Reader
	Readers    []bundle.Reader
	Progress   func(read, total int64)
	// Count asks for the requests that end in this time to be counted, fast ones too.
	Count *interval.Interval
	// Budget is how many bytes of records may stay in memory. With 0, it is [DefaultBudget].
	Budget int64
}

// DefaultBudget holds about 40,000 records, which is more than an ordinary bundle has.
const DefaultBudget = 12 << 20

// Logs is what a bundle holds.
type Logs struct {
	// Table holds only the sources. The records are in the segments.
	*record.Table
	Cluster *cluster.Model
	Files   []*File
	Damage  []record.Damage
	Errors  record.ErrorGroups
	// UndatedEvents are the events whose lines have no date at all.
	UndatedEvents []record.UndatedEvent
	// Scattered counts the logs whose files were read out of order, because they came in a tar from a pipe.
	Scattered int
	// Duplicates counts the copies that were dropped while the input was read. Each window counts those that it finds
	// later.
	Duplicates int
	// Undated counts records that were left out because nothing gives their year.
	Undated int
	// YearAssumed is set if nothing gives the year of the records and events, so that it is a guess.
	YearAssumed bool
	Counts      traffic.Counts

	assumeYear bool
	file       *spill.File
	segments   []*segment
	// work holds the records that open or close background work ([isPartOfWork]) until each
	// start is paired with its end.
	work *segment
	// positions counts the records of all segments. dropped holds the positions of duplicates that no window could
	// find, because the other copy falls in a different window.
	positions        Position
	dropped          bitset.Set
	comparedAsLogged bool
	cutRecords       map[cutKey]cutFate
	tooMuchText      atomic.Bool
}

// A File is one file of the bundle.
type File struct {
	cluster.File
	Bytes   int64
	Skipped string
	// Program is the program that the file's path suggests.
	Program string
	// Target is where the file points, if it is a symbolic link.
	Target string
	Err    error
	// IsBrokenLink is set for a symbolic link whose target is not in the bundle.
	IsBrokenLink bool

	// refused is set once the file has passed a limit, and stops the reading of it.
	refused atomic.Bool
}

// Read reads all of paths. Its error is the context's, or that of the temporary file.
//
// If a tar turns out to have a log's files out of order, the input is read again, and those files wait for each other.
// That costs other inputs nothing, where keeping every file of a tar in case of it would.
func Read(ctx context.Context, paths []string, options Options) (*Logs, error) {
	first := &reading{mayRepeat: len(options.Readers) == 0 && bundle.CanWalkAgain(paths), order: newRotationOrder()}
	logs, err := first.read(ctx, paths, options)
	if err != nil || !first.mustRepeat() {
		return logs, err
	}
	logs.Close()
	second := &reading{scattered: first.order.scattered, order: newRotationOrder()}
	return second.read(ctx, paths, options)
}

func (r *reading) read(ctx context.Context, paths []string, options Options) (*Logs, error) {
	logs := &Logs{
		Table:      record.NewTable(),
		assumeYear: options.AssumeYear,
		file:       spill.New(cmp.Or(options.Budget, DefaultBudget)),
		cutRecords: map[cutKey]cutFate{},
	}
	parsers := &parsers{
		table: logs.Table, newSource: logs.NewSource, excerpts: options.Excerpts, count: options.Count, file: logs.file,
	}
	chunks := newCollector(logs)
	for chunk := range ordered.Map(logs.jobs(ctx, paths, options, r), parsers.parse) {
		if logs.Err() != nil {
			break
		}
		chunks.add(chunk)
	}
	if ctx.Err() == nil && logs.Err() == nil && !r.mustRepeat() {
		logs.Scattered = len(r.order.scattered)
		chunks.finish(options.Excerpts)
		logs.settle(chunks.survey.Settle(options.Options))
	}
	if err := cmp.Or(ctx.Err(), logs.Err()); err != nil {
		logs.Close()
		return nil, err
	}
	return logs, nil
}

// settle does the steps that must wait until the whole input has been read.
func (logs *Logs) settle(model *cluster.Model) {
	logs.Cluster = model
	logs.file.StayInMemory()
	logs.YearAssumed = logs.assumeYear && model.GuessedYear != 0
	logs.countUndated()
	logs.dropUndatedQuotes()
	logs.dropCutCopies()
	if logs.zonesDiffer() {
		logs.dropDistantCopies()
	}
	logs.dateCounts()
	logs.sortDamage()
	markBrokenLinks(logs.Files)
}

// Err returns any failure to write or read the temporary file. The windows then lack some records.
func (logs *Logs) Err() error {
	if logs.tooMuchText.Load() {
		return errTooMuchText
	}
	return logs.file.Err()
}

// Spill returns the temporary file that holds the segments, so that data derived from them can be kept there too. The
// file uses the disk only if the segments did.
func (logs *Logs) Spill() *spill.File { return logs.file }

// Count is the number of records and events that were read, duplicates included.
func (logs *Logs) Count() int64 { return int64(logs.positions) }

// Close closes [Logs.Spill]. No window can be made afterwards.
func (logs *Logs) Close() {
	logs.file.Close()
	logs.segments, logs.work, logs.dropped = nil, nil, nil
}
