package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"

	"github.com/retrospan/retrospan/spans/otlp"
)

// convertedInputs returns the paths that hold converted traces. It passes over what it
// cannot read, which the reader of logs then reports. Standard input is left whole.
func (c *console) convertedInputs(ctx context.Context, paths []string) (converted []string, _ error) {
	for _, path := range paths {
		var found bool
		if path != "-" {
			found = sniffFile(path)
		} else if stdin, untouched := c.stdin.(*os.File); untouched && !isTerminal(stdin) {
			var head bytes.Buffer
			done := make(chan bool, 1)
			go func() { done <- sniff(io.TeeReader(stdin, &head)) }() // a silent pipe must not block Ctrl-C
			select {
			case found = <-done:
				c.stdin = io.MultiReader(&head, stdin)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		if found {
			converted = append(converted, path)
		}
	}
	return converted, nil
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
