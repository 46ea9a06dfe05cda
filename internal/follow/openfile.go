package follow

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// headBytes is how much of a file's start is kept, to tell when the file has been written anew.
const headBytes = 256

var errNotText = errors.New("only plain text in UTF-8 can be followed; read an archive without --follow")

// isPlainText reports whether a file's start is free of NUL bytes, which archives, compressed files and UTF-16 have.
func isPlainText(start []byte) bool {
	return bytes.IndexByte(start[:min(len(start), headBytes)], 0) < 0
}

// An openFile is one file of a log.
type openFile struct {
	*os.File
	info os.FileInfo
	progress
	// wasCut marks a truncation that left no copy and has not been reported yet. lost counts the unread bytes it took.
	wasCut bool
	lost   int64
}

// A progress records how a file begins, how long it is, and how far it has been read.
type progress struct {
	// start is where the text begins. After a truncation, a writer that does not append leaves zeros before it.
	start int64
	head  []byte
	// offset is how far it has been read, and size how long it was last seen to be.
	offset, size int64
}

func open(path string) (*openFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &openFile{File: file, info: info}, nil
}

func (f *openFile) close() { _ = f.Close() } // it was only read

func (f *openFile) hasText() bool { return f.wasCut || len(f.head) > 0 }

// startsLike reports whether the file begins with the bytes recorded earlier. The size alone can miss a truncation,
// since the file may have grown again.
func (f *openFile) startsLike(text progress) bool {
	head := make([]byte, len(text.head))
	n, _ := f.ReadAt(head, text.start)
	return bytes.Equal(head[:n], text.head)
}

// measure notes how the file has grown, unless it has been truncated.
func (f *openFile) measure() (truncated bool, err error) {
	info, err := f.Stat()
	if err != nil {
		return false, err
	}
	if info.Size() < f.size || !f.startsLike(f.progress) {
		return true, nil
	}
	f.size = info.Size()
	for len(f.head) < headBytes && f.start+int64(len(f.head)) < f.size {
		buf := make([]byte, pieceBytes)
		n, err := f.ReadAt(buf, f.start)
		if n <= len(f.head) {
			return errors.Is(err, io.EOF), ignoreEOF(err)
		}
		text := bytes.TrimLeft(buf[:n], "\x00")
		f.start += int64(n - len(text))
		f.head = bytes.Clone(text[:min(len(text), headBytes)])
	}
	f.offset = max(f.offset, f.start)
	return false, nil
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// startAgain rewinds a truncated file. If the file was copied first, as by logrotate's copytruncate, it returns the
// copy, positioned where reading had stopped.
func (f *openFile) startAgain() (copied *openFile) {
	before := f.progress
	f.progress = progress{}
	if copied = f.findCopy(before); copied != nil {
		// The copy lacks what was written between the copying and the truncation.
		copied.progress = progress{start: before.start, head: before.head, offset: before.offset}
		return copied
	}
	f.wasCut, f.lost = true, f.lost+max(before.size-before.offset, 0)
	return nil
}

// findCopy opens the newest file in the same folder that has a similar name and begins with the recorded bytes.
func (f *openFile) findCopy(text progress) (newest *openFile) {
	dir, name := filepath.Split(f.Name())
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	entries, _ := os.ReadDir(filepath.Clean(dir)) // without them there is no copy
	for _, entry := range entries {
		if len(text.head) == 0 || entry.Name() == name || !strings.HasPrefix(entry.Name(), stem) ||
			!entry.Type().IsRegular() {
			continue
		}
		other, err := open(filepath.Join(dir, entry.Name()))
		if err != nil {
			continue
		}
		if other.startsLike(text) && (newest == nil || other.info.ModTime().After(newest.info.ModTime())) {
			newest, other = other, newest
		}
		if other != nil {
			other.close()
		}
	}
	return newest
}

// takeCut returns a piece whose error reports that the file was truncated.
func (f *openFile) takeCut() Piece {
	piece := Piece{EndsFile: true}
	if f.lost > 0 {
		piece.Err = fmt.Errorf("truncated before its last %d bytes were read, and no plain copy is beside it", f.lost)
	}
	f.wasCut, f.lost = false, 0
	return piece
}

// peek returns the next text, as far as the file has been measured.
func (f *openFile) peek(buf []byte) ([]byte, error) {
	if !isPlainText(f.head) {
		return nil, errNotText
	}
	n, err := f.ReadAt(buf[:min(int64(len(buf)), max(f.size-f.offset, 0))], f.offset)
	// A full buffer is cut at a line end, so that a caller who stops partway through a backlog has no half line.
	if end := bytes.LastIndexByte(buf[:n], '\n'); n == len(buf) && end >= 0 {
		n = end + 1
	}
	return buf[:n], ignoreEOF(err)
}
