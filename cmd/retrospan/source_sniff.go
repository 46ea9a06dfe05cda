package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/retrospan/retrospan/spans/otlp"
)

// sniffed says which paths hold converted traces.
type sniffed struct {
	converted []string
	// stdin is all of standard input, the sniffed start included, or nil if it was not touched.
	stdin io.Reader
}

// sniffInputs passes over what it cannot read, which the reader of logs then reports.
func sniffInputs(ctx context.Context, paths []string, stdin *os.File) (*sniffed, error) {
	inputs := new(sniffed)
	for _, path := range paths {
		var converted bool
		if path != "-" {
			converted = sniffFile(path)
		} else if inputs.stdin == nil && !isTerminal(stdin) {
			var head bytes.Buffer
			done := make(chan bool, 1)
			go func() { done <- sniff(io.TeeReader(stdin, &head)) }() // a silent pipe must not block Ctrl-C
			select {
			case converted = <-done:
				inputs.stdin = io.MultiReader(&head, stdin)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		if converted {
			inputs.converted = append(inputs.converted, path)
		}
	}
	return inputs, nil
}

func sniffFile(path string) bool {
	// What is read from a named pipe cannot be put back.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return sniff(file)
}

func sniff(r io.Reader) bool {
	r, err := gunzipped(r)
	if err != nil {
		return false
	}
	head, _ := io.ReadAll(io.LimitReader(r, 64))
	return otlp.Recognise(head)
}

// gunzipped decompresses r if it is gzip.
func gunzipped(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

// withStdin calls read with a console whose standard input is whole again.
func (s *sniffed) withStdin(con *console, read func(*console) error) error {
	if s.stdin == nil {
		return read(con)
	}
	out, in, err := os.Pipe()
	if err != nil {
		return err
	}
	defer out.Close()
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(in, s.stdin)
		copied <- err
		_ = in.Close()
	}()
	piped := *con
	piped.stdin = out
	if err := read(&piped); err != nil {
		return err
	}
	select {
	case err = <-copied:
	default: // the reader stopped before the end
	}
	if err != nil {
		return fmt.Errorf("cannot read standard input: %w", err)
	}
	return nil
}
