package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

// openConverted reads files that convert wrote. It goes through them once now,
// for their damage and their time, and streams them again for each iteration.
func (f *inputFlags) openConverted(ctx context.Context, con *console, inputs *sniffed) (*source, error) {
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	s := &source{release: func() {}}
	paths := slices.Clone(inputs.converted)
	if i := slices.Index(paths, "-"); i >= 0 {
		spool, err := spool(ctx, inputs.stdin)
		if err != nil {
			return nil, fmt.Errorf("cannot keep standard input: %w", err)
		}
		paths[i], s.release = spool, func() { _ = os.Remove(spool) }
	}

	all, damaged := 0, 0
	for i, path := range paths {
		for t, err := range readConverted(path) {
			if ctx.Err() != nil {
				s.release()
				return nil, ctx.Err()
			}
			if err != nil {
				if damaged++; damaged <= damageExamples || f.Verbose {
					con.say("%s", placeDamage(inputs.converted[i], err))
				}
			} else if all++; keeps(&options.Filter, t) {
				s.count++
				s.window.cover(t.Root.Start, t.Root.End)
			}
		}
	}

	changed := false
	s.traces = func(yield func(*spans.Trace) bool) {
		count := 0
		for _, path := range paths {
			for t, err := range readConverted(path) {
				if err != nil || !keeps(&options.Filter, t) {
					continue
				}
				if count++; !yield(t) {
					return
				}
			}
		}
		changed = changed || count != s.count
	}
	s.finish = func() error {
		con.say("%s in %s", plain.Count(all, "converted trace"), plain.Count(len(paths), "file"))
		if s.count < all {
			con.say("the filters kept %s of %s", plain.Number(s.count), plain.Count(all, "trace"))
		}
		switch {
		case damaged > 0:
			return failure(fmt.Errorf("%s could not be read", plain.Count(damaged, "line")),
				`copy the file again, or write it anew with "retrospan convert"`)
		case changed:
			return failure(errors.New("a file changed while it was read"), `wait for "retrospan convert" to end`)
		}
		return nil
	}
	return s, nil
}

// spool copies r to a temporary file, so that it can be read more than once.
func spool(ctx context.Context, r io.Reader) (path string, _ error) {
	file, err := os.CreateTemp("", "retrospan-")
	if err != nil {
		return "", err
	}
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(file, r)
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

func readConverted(path string) iter.Seq2[*spans.Trace, error] {
	return func(yield func(*spans.Trace, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		text, err := gunzipped(file)
		if err != nil {
			yield(nil, err)
			return
		}
		otlp.Read(text)(yield)
	}
}

func placeDamage(name string, err error) string {
	if name == "-" {
		name = "stdin"
	}
	if damage, ok := errors.AsType[*otlp.LineError](err); ok {
		return fmt.Sprintf("%s:%d: %v", name, damage.Line, damage.Err)
	}
	return fmt.Sprintf("%s: %v", name, err)
}

func keeps(filter *convert.Filter, t *spans.Trace) bool {
	root := t.Root
	if root.End.Before(filter.Since) || !filter.Until.IsZero() && root.Start.After(filter.Until) || root.Duration() < filter.MinDuration {
		return false
	}
	for span := range t.All() {
		if len(filter.Services) == 0 || slices.Contains(filter.Services, span.Process.Service) {
			return true
		}
	}
	return false
}
