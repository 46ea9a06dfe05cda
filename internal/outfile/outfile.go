// Package outfile writes a result to a path so that a failure loses nothing that was there.
package outfile

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/retrospan/retrospan/internal/abort"
)

// Write calls write with a file that appears at path whole or not at all. A link is followed, even
// one that leads nowhere yet. A device, a pipe or an open descriptor is written in place.
// Write returns as soon as ctx ends, even if write is blocked.
func Write(ctx context.Context, path string, write func(io.Writer) error) error {
	return writeMasked(ctx, path, 0o777, write)
}

// WritePrivate is [Write] for a file that only its owner may read, also where it replaces one that others could.
func WritePrivate(ctx context.Context, path string, write func(io.Writer) error) error {
	return writeMasked(ctx, path, 0o600, write)
}

// Target returns the absolute path of the file that [Write] would write.
func Target(path string) (string, error) {
	target, _, err := resolve(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(target)
}

// writeMasked gives a new file no permission beyond allowed.
func writeMasked(ctx context.Context, path string, allowed fs.FileMode, write func(io.Writer) error) error {
	target, inPlace, err := resolve(path)
	if err != nil {
		return err
	}
	if !inPlace {
		return replace(ctx, target, allowed, write)
	}
	return Interruptibly(ctx, func() error {
		file, err := os.OpenFile(target, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	})
}

// Replaces reports whether [Write] would put a new file in the place of one that exists.
func Replaces(path string) bool {
	target, inPlace, err := resolve(path)
	if err != nil || inPlace {
		return false
	}
	_, err = os.Stat(target)
	return err == nil
}

// CheckPath returns an error for a path that is a folder, or whose folder is missing.
func CheckPath(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		_, _, err = resolve(path)
	} else if info.IsDir() {
		err = errors.New("is a directory")
	}
	return err
}

// CheckWritable returns an error for a file that may not be written. Renaming over it would
// succeed, because that needs only the folder's permission.
func CheckWritable(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o222 == 0 {
		return errors.New("it is read-only") // refused even for root, who could overwrite it
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// Interruptibly runs work, but stops waiting for it when ctx ends. Opening or writing a
// pipe blocks for as long as nobody reads it.
func Interruptibly(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- abort.Catch(work) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func replace(ctx context.Context, path string, allowed fs.FileMode, write func(io.Writer) error) error {
	partial := filepath.Join(filepath.Dir(path), ".retrospan-"+rand.Text())
	mode := fs.FileMode(0o666)
	old, err := os.Stat(path)
	if err == nil {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode&allowed)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial) }()
	if old != nil {
		_ = file.Chmod(mode & allowed) // undoes the umask, where the file system has modes
	}
	err = Interruptibly(ctx, func() error { return write(file) })
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// resolve follows links one at a time, because filepath.EvalSymlinks fails on one that leads
// nowhere, and hides that /dev/stdout is a descriptor.
func resolve(path string) (target string, inPlace bool, err error) {
	const maxLinks = 40                                // as in Linux
	descriptors, _ := filepath.EvalSymlinks("/dev/fd") // empty where there is none
	for range maxLinks {
		folder, name := filepath.Split(path)
		folder, err = filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", false, err
		}
		path = filepath.Join(folder, name)
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return path, false, nil
		case err != nil:
			return "", false, err
		case folder == descriptors:
			return path, true, nil
		case info.Mode()&fs.ModeSymlink == 0:
			return path, !info.Mode().IsRegular(), nil
		}
		path, err = os.Readlink(path)
		if err != nil {
			return "", false, err
		}
		if !filepath.IsAbs(path) {
			path = folder + string(filepath.Separator) + path // Join would take ".." before links are followed
		}
	}
	return "", false, errors.New("too many levels of symbolic links")
}
