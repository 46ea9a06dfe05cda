package ingest

import (
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse/objects"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/ownoutput"
)

// A job is one chunk of a log, or an error in one of its files.
type job struct {
	// file holds the chunk's first line, and later lists the newer rotations that the chunk continues into.
	file  *File
	later []*File
	chunk envelope.Chunk
	// first is set for the first chunk of a log.
	first bool
	// objects are the Kubernetes objects that end in the chunk. If there are no log lines besides, chunk is left empty.
	objects []objects.Item
	err     error
}

// newSummary starts the summary of the job's chunk.
func (j *job) newSummary(newSource func(file string) *record.Source) *cluster.Summary {
	later := make([]*cluster.File, len(j.later))
	for i, file := range j.later {
		later[i] = &file.File
	}
	return cluster.NewSummary(&j.file.File, newSource, later...)
}

// A reading is one pass over the input. A tar whose rotated logs are out of order needs a second.
type reading struct {
	// scattered has the number of files of each log that an earlier reading found out of order.
	scattered map[string]int
	// mayRepeat is set if the input can be read again. Parsing then stops at the first file that is out of order, and
	// the remaining files are only listed.
	mayRepeat bool
	order     *rotationOrder
}

func (r *reading) mustRepeat() bool { return r.mayRepeat && len(r.order.scattered) > 0 }

// jobs cuts the bundle into chunks, and lists its files in logs.
func (logs *Logs) jobs(ctx context.Context, paths []string, options Options, r *reading) iter.Seq[job] {
	return func(yield func(job) bool) {
		current := rotatedLog{yield: yield}
		read := func(file *File, content io.Reader) bool {
			logs.Files = append(logs.Files, file)
			return current.read(file, content)
		}
		readHeld := func(files []*heldFile) bool {
			for _, held := range files {
				if !read(held.file, held) {
					return false
				}
			}
			return true
		}
		held := newHeldRotations(r.scattered)
		defer held.text.Close()
		for f := range bundle.Walk(ctx, paths, options.Stdin, options.Progress, options.Readers...) {
			file := &File{Skipped: f.Skipped, Program: f.Origin.Program, Target: f.Target, Err: f.Err}
			file.Path, file.Origin, file.Route = f.Path, f.Origin, f.Route
			file.Skipped = cmp.Or(file.Skipped, ownoutput.SkipReason(f.Head, f.Whole))
			wanted := true
			switch {
			case f.Content == nil || file.Skipped != "":
				logs.Files = append(logs.Files, file)
			case r.scattered[file.Origin.Log] > 0:
				wanted = readHeld(held.add(file, f.Content))
			default:
				r.order.see(file)
				wanted = r.mustRepeat() || read(file, f.Content)
			}
			if !wanted {
				return
			}
		}
		if readHeld(held.rest()) {
			current.end()
		}
	}
}

// A rotatedLog is the log that is being cut into jobs. Its methods report whether more jobs are wanted.
type rotatedLog struct {
	yield    func(job) bool
	chunker  envelope.Chunker
	splitter objects.Splitter
	files    []*File // The oldest file comes first.
	started  bool
}

// goesOnIn reports whether a file is a later rotation of the log.
func (l *rotatedLog) goesOnIn(next *File) bool {
	if len(l.files) == 0 {
		return false
	}
	last := l.files[len(l.files)-1]
	return last.Origin.Log == next.Origin.Log && bundle.CompareAge(last.Path, next.Path) < 0
}

// read cuts a file into jobs. If the file is not a later rotation of the current log, that log is ended first.
func (l *rotatedLog) read(file *File, content io.Reader) bool {
	if !l.goesOnIn(file) && !l.end() {
		return false
	}
	l.files = append(l.files, file)
	for chunk, err := range l.chunker.Read(content) {
		if err != nil && !l.yield(job{file: file, err: err}) || !l.send(chunk) {
			return false
		}
		if file.refused.Load() {
			break
		}
	}
	file.Bytes = l.chunker.Bytes
	return true
}

func (l *rotatedLog) send(chunk envelope.Chunk) bool {
	if chunk.Bytes == 0 {
		return true
	}
	files := l.files[chunk.FirstFile:][:chunk.Files]
	next := job{file: files[0], later: files[1:], chunk: chunk, first: !l.started}
	l.started = true
	var hasLog bool
	if next.objects, hasLog = l.splitter.Split(chunk); !hasLog {
		chunk.Release()
		next.chunk = envelope.Chunk{}
	}
	return l.yield(next)
}

func (l *rotatedLog) end() bool {
	wanted := l.send(l.chunker.Rest())
	if last := l.splitter.Finish(); wanted && len(last) > 0 {
		wanted = l.yield(job{file: l.files[len(l.files)-1], objects: last})
	}
	l.files, l.started, l.splitter = nil, false, objects.Splitter{}
	return wanted
}
