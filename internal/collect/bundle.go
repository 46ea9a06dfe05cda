package collect

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// Logs name users and objects, so only a bundle's owner may read it.
const fileMode, folderMode = 0o600, 0o700

// A Bundle is a folder or a .tar.gz that is being written.
type Bundle struct {
	path   string
	folder string // the bundle's files are written here
	// An archive's files wait in staging, because tar needs a file's size before its content.
	archive *os.File
	staging string
	// madeFolder says that path is a folder that was not there before.
	madeFolder bool
	hasFiles   atomic.Bool
}

// Create starts a bundle at path: an archive if it ends in .tar.gz or .tgz, and otherwise a folder. If anything but an
// empty folder is there, the error is [fs.ErrExist].
func Create(path string) (*Bundle, error) {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o777); err != nil {
		return nil, err
	}
	for _, suffix := range []string{".tar.gz", ".tgz"} {
		if strings.HasSuffix(strings.ToLower(path), suffix) {
			return createArchive(path, suffix)
		}
	}
	err := os.Mkdir(path, folderMode)
	if err != nil {
		entries, readErr := os.ReadDir(path)
		if readErr != nil || len(entries) > 0 {
			return nil, err
		}
	}
	return &Bundle{path: path, folder: path, madeFolder: err == nil}, nil
}

func createArchive(path, suffix string) (*Bundle, error) {
	archive, err := createNew(path)
	if err != nil {
		return nil, err
	}
	// Files are staged beside the archive, because the system's temporary folder is often small.
	staging, err := os.MkdirTemp(filepath.Dir(path), ".retrospan-")
	if err != nil {
		return nil, errors.Join(err, archive.Close(), os.Remove(path))
	}
	name := filepath.Base(path)
	top := strings.TrimLeft(name[:len(name)-len(suffix)], ".")
	return &Bundle{path: path, folder: filepath.Join(staging, top), archive: archive, staging: staging}, nil
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
}

// Empty reports whether nothing has been written.
func (b *Bundle) Empty() bool { return !b.hasFiles.Load() }

// Close finishes the bundle. An empty one leaves nothing behind.
func (b *Bundle) Close() error {
	switch {
	case b.archive == nil && b.Empty() && b.madeFolder:
		return os.Remove(b.path)
	case b.archive == nil:
		return nil
	case b.Empty():
		return errors.Join(b.archive.Close(), os.Remove(b.path), os.RemoveAll(b.staging))
	}
	if err := errors.Join(pack(b.archive, os.DirFS(b.staging)), b.archive.Close()); err != nil {
		_ = os.Remove(b.path)
		return fmt.Errorf("%w; the logs are in %s", err, b.folder)
	}
	return os.RemoveAll(b.staging)
}

func pack(out io.Writer, files fs.FS) error {
	buffer := bufio.NewWriter(out)
	// After Ctrl-C, the program has only seconds to pack what arrived.
	zipper, err := gzip.NewWriterLevel(buffer, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(zipper)
	if err := archive.AddFS(files); err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	if err := zipper.Close(); err != nil {
		return err
	}
	return buffer.Flush()
}

// A bundleFile appears at its first write, so that a log that never came leaves no file.
type bundleFile struct {
	bundle *Bundle
	path   string
	file   *os.File
	buffer *bufio.Writer
}

func (b *Bundle) newFile(name string) *bundleFile {
	return &bundleFile{bundle: b, path: filepath.Join(b.folder, filepath.FromSlash(name))}
}

func (b *Bundle) writeFile(name, text string) error {
	file := b.newFile(name)
	if _, err := io.WriteString(file, text); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}

func (f *bundleFile) Write(p []byte) (int, error) {
	if f.file == nil {
		if err := os.MkdirAll(filepath.Dir(f.path), folderMode); err != nil {
			return 0, err
		}
		file, err := createNew(f.path)
		if err != nil {
			return 0, err
		}
		f.file, f.buffer = file, bufio.NewWriterSize(file, 64<<10)
		f.bundle.hasFiles.Store(true)
	}
	return f.buffer.Write(p)
}

func (f *bundleFile) Close() error {
	if f.file == nil {
		return nil
	}
	if err := f.buffer.Flush(); err != nil {
		_ = f.file.Close()
		return err
	}
	return f.file.Close()
}
