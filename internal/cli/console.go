package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/retrospan/retrospan/internal/plain"
)

// Exit statuses.
const (
	exitFailed        = 1
	exitUsage         = 2
	exitLimitExceeded = 3
	exitInterrupted   = 130
)

// A console is the program's three streams. Results go to stdout. Messages go
// to stderr, with the program's name first, in lower case and with no full
// stop; an error may be followed by hints that say what to try.
type console struct {
	stdin          io.Reader
	stdout, stderr *os.File
	// release is the program's version, which a saved summary records.
	release string
}

// say prints one line on stderr, with control characters escaped, since it may quote a log.
func (c *console) say(format string, args ...any) {
	_, _ = fmt.Fprintln(c.stderr, "retrospan:", plain.Text(fmt.Sprintf(format, args...)))
}

// colour reports whether results on stdout may be coloured.
func (c *console) colour() bool { return isTerminal(c.stdout) && os.Getenv("NO_COLOR") == "" }

// oneScreen reports whether stdout and stderr are read together: in one file, on one terminal, or through a pager.
func (c *console) oneScreen() bool {
	results, resultsErr := c.stdout.Stat()
	messages, messagesErr := c.stderr.Stat()
	if resultsErr != nil || messagesErr != nil {
		return false
	}
	piped := results.Mode()&os.ModeNamedPipe != 0
	return os.SameFile(results, messages) || isTerminal(c.stderr) && (piped || isTerminal(c.stdout))
}

// An exitError is an error with its exit status and what to try.
type exitError struct {
	error
	status int
	hints  []string
}

func (e *exitError) Unwrap() error { return e.error }

func usageError(err error, hints ...string) error { return &exitError{err, exitUsage, hints} }

func failure(err error, hints ...string) error { return &exitError{err, exitFailed, hints} }

// reported is an error that carries only an exit status, for a command that has printed its own messages. Ctrl-C does
// not override that status.
type reported int

func (r reported) Error() string { return fmt.Sprintf("exit status %d", int(r)) }

// exit reports err and returns the exit status for it.
func (c *console) exit(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[reported](err); ok {
		return int(status)
	}
	if ctx.Err() != nil {
		c.say("interrupted")
		return exitInterrupted
	}
	c.say("error: %v", err)
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		return exitFailed
	}
	for _, hint := range exit.hints {
		c.say("hint: %s", hint)
	}
	return exit.status
}
