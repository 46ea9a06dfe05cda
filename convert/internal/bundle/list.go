package bundle

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// An input is one PATH argument. All inputs are listed before any is read, to get the total size for the progress
// report and to find the file names that clash.
type input struct {
	typed   string
	reader  io.Reader // reader is set if the caller passed an open file in place of a path.
	folder  bool
	err     error
	entries []*entry

	elements []string // the folders of the absolute path, without the names of the files in it
	prefix   int      // prefix is how many of the last elements are put before each file's name.
}

// An entry is a file of a folder, or the PATH itself when that is no folder.
type entry struct {
	name    string
	path    string // path is the name with the input's prefix before it.
	size    int64  // size is negative for a pipe.
	skipped string
	target  string // target is where the entry leads, if it is a symbolic link.
	sameAs  *entry
	err     error
}

func (e *entry) readable() bool { return e.err == nil && e.skipped == "" && e.sameAs == nil }

// A lister remembers the files that it has met, so that none is read twice.
type lister struct {
	ctx context.Context
	met map[fileKey][]metFile
}

type metFile struct {
	info  fs.FileInfo
	entry *entry
}

// sortedPaths sorts the paths, with standard input last. Their order decides which of two copies of a record is kept
// and which of two files is renamed, so it must not depend on the order of the arguments.
func sortedPaths(paths []string) []string {
	var files, stdins []string
	for _, typed := range slices.Sorted(slices.Values(paths)) {
		if typed == "-" {
			stdins = append(stdins, typed)
		} else {
			files = append(files, typed)
		}
	}
	sortLogs(files, func(typed string) string { return path.Join(absoluteElements(typed)...) })
	return append(files, stdins...)
}

// CanWalkAgain reports whether the paths can be read a second time, which a pipe or standard input cannot.
func CanWalkAgain(paths []string) bool {
	return !slices.ContainsFunc(paths, func(typed string) bool {
		info, err := os.Stat(typed)
		return typed == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
	})
}

func sortedReaders(readers []Reader) []Reader {
	readers = slices.Clone(readers)
	sortLogs(readers, func(r Reader) string { return path.Join(splitPath(r.Name)...) })
	return readers
}

func list(ctx context.Context, paths []string, stdin io.Reader) []*input {
	l := lister{ctx: ctx, met: map[fileKey][]metFile{}}
	inputs := make([]*input, len(paths))
	var firstStdin *entry
	for i, typed := range paths {
		if typed != "-" {
			inputs[i] = l.input(typed)
			continue
		}
		e := &entry{name: "stdin", size: -1, sameAs: firstStdin}
		if _, size, ok := redirected(stdin); ok {
			e.size = size
		}
		if firstStdin == nil {
			firstStdin = e
		}
		inputs[i] = &input{typed: typed, entries: []*entry{e}}
	}
	return inputs
}

// readerInput lists a reader as if it were a file at the path that is its name.
func readerInput(r Reader) *input {
	elements := splitPath(r.Name)
	if len(elements) == 0 {
		elements = []string{unnamed}
	}
	last := len(elements) - 1
	e := &entry{name: elements[last], size: -1}
	if r.Reader == nil {
		e.err = errors.New("the reader is nil")
	}
	if _, size, ok := redirected(r.Reader); ok {
		e.size = size
	}
	return &input{typed: r.Name, reader: r.Reader, elements: elements[:last], entries: []*entry{e}}
}

func (l *lister) input(typed string) *input {
	in := &input{typed: typed}
	info, err := os.Stat(typed)
	if err != nil {
		in.err = err
		return in
	}
	in.elements = absoluteElements(typed)
	if !info.IsDir() {
		last := len(in.elements) - 1
		in.entries = []*entry{l.file(in.elements[last], typed, info)}
		in.elements = in.elements[:last]
		return in
	}
	root, err := os.OpenRoot(typed)
	if err != nil {
		in.err = err
		return in
	}
	defer closeReader(root)
	in.folder = true
	in.err = l.folder(in, root, "")
	sortLogs(in.entries, func(e *entry) string { return e.name })
	return in
}

// folder lists all that lies under dir. Links are not followed: one that stays
// inside the bundle leads to a file that is listed anyway.
func (l *lister) folder(in *input, dir *os.Root, dirName string) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	children, err := f.Readdirnames(0)
	closeReader(f)
	// Of two hard links to one file only the first is read, so their order must be the same in every run.
	slices.Sort(children)
	for _, child := range children {
		if l.ctx.Err() != nil {
			break
		}
		name := path.Join(dirName, child)
		if err := l.child(in, dir, child, name); err != nil {
			in.entries = append(in.entries, &entry{name: name, err: err})
		}
	}
	return err
}

// child lists one entry of a folder. name is its path in the input.
func (l *lister) child(in *input, dir *os.Root, child, name string) error {
	info, err := dir.Lstat(child)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		inner, err := dir.OpenRoot(child)
		if err != nil {
			return err
		}
		defer closeReader(inner)
		return l.folder(in, inner, name)
	case info.Mode().IsRegular():
		in.entries = append(in.entries, l.file(name, filepath.Join(in.typed, name), info))
	default:
		target, _ := dir.Readlink(child) // The target is empty if the entry is not a symbolic link.
		in.entries = append(in.entries, &entry{name: name, skipped: whyNotRead(info.Mode()), target: target})
	}
	return nil
}

// file returns the entry for one file, and marks it if the same file was listed before under another name.
func (l *lister) file(name, location string, info fs.FileInfo) *entry {
	e := &entry{name: name, size: info.Size()}
	if !info.Mode().IsRegular() {
		e.size = -1
	}
	if e.size == 0 {
		return e // empty files are not checked for duplicates: they are many, and do no harm
	}
	key := keyOf(location, info)
	for _, met := range l.met[key] {
		if os.SameFile(met.info, info) {
			e.sameAs = met.entry
			return e
		}
	}
	l.met[key] = append(l.met[key], metFile{info, e})
	return e
}

func whyNotRead(mode fs.FileMode) string {
	if mode&fs.ModeSymlink != 0 {
		return Link
	}
	return NotRegular
}

// sizeOf returns the bytes on disk that will be read, or -1 if there is a pipe.
func sizeOf(inputs []*input) int64 {
	var total int64
	for _, in := range inputs {
		for _, e := range in.entries {
			if !e.readable() {
				continue
			}
			if e.size < 0 {
				return -1
			}
			total += e.size
		}
	}
	return total
}
