// Package bundle turns paths into named byte streams. It walks folders and
// archives and undoes compression, to any mix of them, without writing to disk.
// What a file is comes from its content; its path only says who wrote it.
package bundle

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path"
)

// A File is one log-like stream of a bundle, decompressed.
type File struct {
	// Path lies inside the PATH given, has slashes, and is unique within a walk.
	// It is the base name when PATH is a file, and "stdin" for "-". An archive is
	// like a folder: a nested one's members are "dir/inner.tar.gz/member".
	Path   string
	Origin Origin
	// Route is the file's whole path, starting with the PATH argument as it was typed.
	Route string
	// Content is valid until the next File, and nil when Skipped or Err is set.
	// A corrupt or cut stream gives all it can, then an error that says what to try.
	// A long run of NULs at the start of a file is left out.
	Content io.Reader
	// Head is the start of Content, and Whole says that it is all of it.
	Head  string
	Whole bool
	// Skipped says why the file was passed over: one of the constants below, or
	// "same file as X".
	Skipped string
	// Target is where a symbolic link leads, as the link gives it.
	Target string
	// Err says why the file could not be opened; for a PATH that does not exist,
	// Path is as typed. It is also set for an archive that breaks midway, unless a
	// member's Content has already returned that error. It does not repeat Path.
	Err error
}

// Reasons for passing over a file.
const (
	Binary     = "binary"
	Link       = "link"
	NotRegular = "not a regular file"
)

// A Reader is a file that the caller has opened. Its name stands for its path.
type Reader struct {
	Name   string
	Reader io.Reader
}

// Walk yields the files of paths, which may be files, pipes, folders, archives
// or "-" for stdin, and then those of readers. Paths, readers, folders and zips are sorted,
// with the rotations of one log side by side and oldest first; a tar is read in its own order.
//
// progress may be nil. It counts bytes on disk, from whichever goroutine is
// walking or reading a Content, and total is negative when it is not known.
// Once ctx is cancelled, reads fail with its error and the walk ends.
func Walk(
	ctx context.Context, paths []string, stdin io.Reader, progress func(read, total int64), readers ...Reader,
) iter.Seq[File] {
	return func(yield func(File) bool) {
		w := &walker{ctx: ctx, limits: defaultLimits, stdin: stdin, progress: progress, yield: yield}
		w.walk(paths, readers...)
	}
}

// A walker is the state of one walk.
type walker struct {
	ctx      context.Context
	limits   limits
	stdin    io.Reader
	progress func(read, total int64)
	yield    func(File) bool

	callerLeft  bool // the caller has stopped iterating
	names       names
	read, total int64
}

func (w *walker) stopped() bool { return w.callerLeft || w.ctx.Err() != nil }

func (w *walker) walk(paths []string, readers ...Reader) {
	inputs := list(w.ctx, sortedPaths(paths), w.stdin)
	for _, reader := range sortedReaders(readers) {
		inputs = append(inputs, readerInput(reader))
	}
	w.names = newNames(inputs)
	w.total = sizeOf(inputs)
	w.advance(0)
	for _, in := range inputs {
		w.input(in)
	}
}

// input yields the files of one PATH.
func (w *walker) input(in *input) {
	var folders openFolders
	defer folders.close()
	if in.folder {
		var root *os.Root
		root, in.err = os.OpenRoot(in.typed)
		if in.err == nil {
			folders.roots = []*os.Root{root}
		}
	}
	if in.err != nil {
		w.send(File{Path: in.typed, Err: explainOpen(in.err)})
		return
	}
	for _, e := range in.entries {
		at := location{input: in, name: e.name, entry: e}
		switch {
		case w.stopped():
			return
		case e.err != nil:
			w.emit(at, File{Err: explainOpen(e.err)})
		case e.skipped != "":
			w.emit(at, File{Skipped: e.skipped, Target: e.target})
		case e.sameAs != nil:
			w.emit(at, File{Skipped: "same file as " + e.sameAs.path})
		default:
			w.entry(at, &folders)
		}
	}
}

// entry yields the files in one file on disk, or in one pipe.
func (w *walker) entry(at location, folders *openFolders) {
	d := &diskFile{walker: w, size: at.entry.size}
	defer d.finish()
	var err error
	switch {
	case at.input.reader != nil:
		d.fromReader(at.input.reader)
	case at.input.typed == "-" && w.stdin == nil:
		err = errors.New("there is no standard input to read; name a file")
	case at.input.typed == "-":
		d.fromStdin(w.stdin)
	case at.input.folder:
		err = d.fromFile(folders.open(at.entry.name))
	case at.entry.size < 0:
		d.fromPipe(func() (io.ReadCloser, error) { return os.Open(at.input.typed) })
	default:
		err = d.fromFile(os.Open(at.input.typed))
	}
	if err != nil {
		w.emit(at, File{Err: explainOpen(err)})
		return
	}
	d.unpack(at, d.newStream(d, 0))
}

// emit names a file and yields it.
func (w *walker) emit(at location, file File) {
	file.Path = w.names.claim(at)
	route := at.route()
	file.Origin, file.Route = originOf(route), path.Join(route.elements...)
	file.Origin.Log = logOf(file.Path)
	w.send(file)
}

func (w *walker) send(file File) {
	if !w.stopped() {
		w.callerLeft = !w.yield(file)
	}
}

func (w *walker) advance(n int64) {
	w.read += n
	if w.progress != nil {
		w.progress(w.read, w.total)
	}
}

// closeReader closes something that was only read from, and ignores the error, since no data can be lost.
func closeReader(c io.Closer) { _ = c.Close() }
