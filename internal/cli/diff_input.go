package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retrospan/retrospan/internal/analysis"
)

// A side is one of the two runs: what messages call it, and how to read it.
type side struct {
	name string
	inputFlags
}

// report reads one side of a comparison: a saved summary, or logs. If only part of
// the logs could be read, it returns both the run and an error.
func (s side) report(ctx context.Context, con *console) (*analysis.Report, error) {
	con.say("reading %s", s.name)
	if len(s.Paths) > 1 {
		return s.readLogs(ctx, con)
	}
	file, err := con.openFile(s.Paths[0])
	if err != nil {
		return s.readLogs(ctx, con) // reading it as logs reports the error
	}
	defer file.Close()
	content := bufio.NewReader(file)
	if startsAsSummary(content) {
		return s.readSaved(con, content)
	}
	if canReopen(s.Paths[0]) {
		return s.readLogs(ctx, con)
	}
	// Bytes that were peeked from a pipe cannot be put back, so the buffered reader is passed on as standard input.
	piped := *con
	piped.stdin, s.Paths = content, []string{"-"}
	return s.readLogs(ctx, &piped)
}

func (c *console) openFile(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(c.stdin), nil
	}
	return os.Open(path)
}

func canReopen(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && (info.IsDir() || info.Mode().IsRegular())
}

func startsAsSummary(content *bufio.Reader) bool {
	const enough = 256
	head, _ := content.Peek(enough) // a shorter file gives all it has, and a folder nothing
	text, _ := io.ReadAll(asUTF8(bytes.NewReader(head)))
	return analysis.IsSaved(text)
}

// asUTF8 undoes the encodings in which PowerShell saves output.
func asUTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

func (s side) readSaved(con *console, content io.Reader) (*analysis.Report, error) {
	const hint = `save it again, with "retrospan LOGS -o FILE.json"`
	saved, err := analysis.ReadSaved(asUTF8(content))
	if err != nil {
		return nil, failure(fmt.Errorf("cannot read the summary of %s: %w", s.name, err), hint)
	}
	if !saved.Input.Recognised() {
		return nil, failure(fmt.Errorf("the summary of %s was made from no etcd or Kubernetes log", s.name), hint)
	}
	if s.hasFilter() {
		con.say("the filters do not apply to the saved summary of %s; save it with the same ones", s.name)
	}
	if s.redacts() {
		hideNames(&saved.Input)
	}
	return saved, nil
}

func (s side) readLogs(ctx context.Context, con *console) (*analysis.Report, error) {
	s.countRequests = true
	result, err := s.read(ctx, con, false)
	if err != nil {
		return nil, err
	}
	err = s.closeAccount(con, &result.Account)
	if err != nil {
		err = fmt.Errorf("%s: %w", s.name, err)
	}
	if !result.Account.Recognised() {
		files := result.Account.Files
		if len(files) > 0 && files[0].OwnOutput {
			return nil, failure(err, "of our own outputs, diff reads a JSON summary: name it alone, not compressed")
		}
		return nil, err
	}
	analysed, interrupted := s.analyse(ctx, result)
	if interrupted != nil {
		return nil, interrupted
	}
	analysed.Input.Redacted = false // two sets of logs share their pseudonyms, so their names can be compared
	analysed.Release = con.release
	return analysed, err
}
