package collect

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"time"
	"unicode"

	"github.com/retrospan/retrospan/internal/plain"
)

var (
	errCutShort = errors.New("the log broke off")
	errEmpty    = errors.New("the log came back empty: it broke off, or has just been rotated")
	errNoEnd    = errors.New("the kubelet does not give the log's last line, so more may follow")
	errRotated  = errors.New("the log was rotated or its container restarted while it was read, so lines are missing")
)

// A logCopy is one log on its way from a kubelet to a file, over as many requests as that takes.
//
// When its connection to a kubelet breaks, the apiserver ends its own answer as if all were well. So:
//  1. The first request asks for the log's last line alone. An empty answer proves nothing, and is asked again.
//  2. The next asks for the log. It is whole if it gets as far as that line, or a later one.
//  3. If it is not, the next asks from the last stamp that arrived, and drops the lines that it already has.
//     If those lines are gone, the kubelet has begun a new file, and the copy has a hole.
type logCopy struct {
	container container
	previous  bool
	out       io.Writer
	received  func(size int)

	// end is the line that the copy must reach. It is empty until a kubelet has given it.
	end     logLine
	reached bool
	// last is the last line written, and atLast is how many lines in a row had its timestamp.
	last   logLine
	atLast int
	size   int64
	// rotated says that a rotation left a hole in the copy, and rotatedAfter is the last timestamp before the hole.
	rotated      bool
	rotatedAfter time.Time
}

// A logLine is a line as the kubelet serves it, with a timestamp at its start.
type logLine struct {
	text  []byte
	stamp time.Time
}

// message returns what the container wrote.
func (l logLine) message() []byte {
	_, message, _ := bytes.Cut(l.text, []byte(" "))
	return message
}

// endsIn reports whether other may be the last part of this line.
func (l logLine) endsIn(other logLine) bool {
	return len(l.text) > len(other.text) && bytes.HasSuffix(l.text, other.message())
}

func (l *logCopy) String() string {
	if l.previous {
		return "previous log of " + l.container.String()
	}
	return "log of " + l.container.String()
}

func (l *logCopy) path() string {
	if l.previous {
		return l.container.path("previous.log")
	}
	return l.container.path("current.log")
}

func (l *logCopy) gap(err error) Gap {
	what := l.String()
	after := l.last.stamp
	if l.rotated {
		after = l.rotatedAfter
	}
	if !after.IsZero() {
		what += " after " + after.UTC().Format(time.RFC3339)
	}
	return explain(what, err, permission{"get", "pods/log", l.container.namespace}, onNodeHint(l.container.node))
}

// fetch copies what is left of the log. After an error it may be called again.
func (l *logCopy) fetch(ctx context.Context, get getter, since time.Time) error {
	err := l.copyRest(ctx, get, since.Truncate(time.Second)) // the apiserver drops any fraction
	if l.rotated {
		// A retry cannot recover the rotated lines, but it may fetch the later ones, so the retryable error is wrapped.
		if err != nil {
			return fmt.Errorf("%w; before that, %s", err, errRotated.Error())
		}
		return errRotated
	}
	return err
}

func (l *logCopy) copyRest(ctx context.Context, get getter, since time.Time) error {
	if l.end.text == nil {
		end, _, err := l.tail(ctx, get, 1)
		if err != nil {
			return err
		}
		l.end = end
		l.reached = l.isAtEnd()
	}
	hasEnd := l.end.text != nil
	switch {
	case l.reached, hasEnd && l.end.stamp.Before(since):
		return nil
	case !hasEnd && l.size > 0:
		return errNoEnd
	}

	query := url.Values{}
	if l.last.stamp.After(since) {
		since = l.last.stamp
	}
	if !since.IsZero() {
		query.Set("sinceTime", since.UTC().Format(time.RFC3339))
	}
	var rest logLine
	err := l.get(ctx, get, query, func(body io.Reader) (err error) {
		rest, err = l.readLines(body)
		return err
	})
	switch {
	case l.reached:
		return nil // anything more was logged after the collection began
	case err != nil:
		return err
	case hasEnd:
		return l.finish(ctx, get, rest)
	case l.size > 0 || len(rest.text) > 0:
		return errNoEnd
	case l.container.hasLogged(l.previous):
		return errEmpty
	}
	return nil
}

func (l *logCopy) get(ctx context.Context, get getter, query url.Values, read func(io.Reader) error) error {
	query.Set("container", l.container.name)
	query.Set("timestamps", "true")
	if l.previous {
		query.Set("previous", "true")
	}
	return get(ctx, "/api/v1/namespaces/"+l.container.namespace+"/pods/"+l.container.pod+"/log", query, read)
}

// tail requests the last entries of the container runtime's log file, and returns the last line and the number of
// lines. It ignores --since, so that a log with nothing recent does not look like one that broke off.
func (l *logCopy) tail(ctx context.Context, get getter, entries int) (last logLine, count int, err error) {
	err = l.get(ctx, get, url.Values{"tailLines": {strconv.Itoa(entries)}}, func(body io.Reader) error {
		for lines := bufio.NewReader(body); ; {
			text, err := lines.ReadBytes('\n')
			if len(text) > 0 { // it has no newline if a process was killed in mid-line
				last.text = text
				last.stamp, _ = stampOf(text)
				count++
			}
			if errors.Is(err, io.EOF) {
				return checkRest(text)
			}
			if err != nil {
				return err
			}
		}
	})
	return last, count, err
}

// readLines copies the whole lines of an answer, and returns what follows its last newline.
func (l *logCopy) readLines(body io.Reader) (rest logLine, err error) {
	lines := bufio.NewReader(body)
	first, repeats := true, l.atLast
	var line logLine // one that has no stamp takes that of the line before
	for {
		line.text, err = lines.ReadBytes('\n')
		if stamp, ok := stampOf(line.text); ok {
			line.stamp = stamp
		}
		if errors.Is(err, io.EOF) {
			return line, checkRest(line.text)
		}
		if err != nil {
			return logLine{}, err
		}
		if repeats > 0 && !line.stamp.After(l.last.stamp) {
			if line.stamp.Equal(l.last.stamp) {
				repeats--
			}
			continue
		}
		startsPastEnd := first && l.size == 0 && !l.end.stamp.IsZero() && line.stamp.After(l.end.stamp)
		if (repeats > 0 || startsPastEnd) && !l.rotated {
			l.rotated, l.rotatedAfter = true, l.last.stamp
		}
		first, repeats = false, 0
		if err := l.write(line); err != nil {
			return logLine{}, err
		}
	}
}

// finish handles a response in which the log's last line was not recognised, and returns an error if the log was cut
// short. The rest argument is the text after the response's last newline.
func (l *logCopy) finish(ctx context.Context, get getter, rest logLine) error {
	final := rest
	if len(rest.text) == 0 {
		final = l.last
	}
	if !bytes.Equal(final.text, l.end.text) {
		if err := l.checkLongLine(ctx, get, final); err != nil {
			return err
		}
	}
	if len(rest.text) == 0 {
		return nil
	}
	rest.text = append(rest.text, '\n')
	return l.write(rest)
}

// checkLongLine returns nil if the final line received is the log's last line, of which the tail request gave only the
// end.
//
// A runtime stores a long line as several entries, of 16 KiB in containerd, and tailLines counts entries. The last
// entry may be a byte or two, which any line could end in. So two entries are requested: together they must form one
// line that the received line ends in.
func (l *logCopy) checkLongLine(ctx context.Context, get getter, final logLine) error {
	if !final.endsIn(l.end) {
		return errCutShort
	}
	longer, count, err := l.tail(ctx, get, 2)
	if err != nil {
		return err
	}
	isWholeLine := bytes.Equal(final.text, longer.text)
	if count == 1 && longer.endsIn(l.end) && (isWholeLine || final.endsIn(longer)) {
		return nil
	}
	return errCutShort
}

// checkRest returns an error if what follows an answer's last newline is not the start of a line.
func checkRest(rest []byte) error {
	_, stamped := stampOf(rest)
	switch {
	case stamped || len(rest) == 0:
		return nil
	case unicode.IsDigit(rune(rest[0])):
		return errCutShort
	}
	// The kubelet writes errors such as "unable to retrieve container logs for containerd://…" into the log's text.
	return kubeletError(plain.Head(string(rest), 300))
}

func (l *logCopy) write(line logLine) error {
	if _, err := l.out.Write(line.text); err != nil {
		return err
	}
	if !line.stamp.Equal(l.last.stamp) {
		l.atLast = 0
	}
	l.last = line
	l.atLast++
	l.reached = l.reached || l.isAtEnd()
	l.size += int64(len(line.text))
	l.received(len(line.text))
	return nil
}

// isAtEnd reports whether the last line written is the log's last, or a later one. CRI-O gives one timestamp to lines
// that were written together, so the text is compared too.
func (l *logCopy) isAtEnd() bool {
	return l.end.text != nil && (l.last.stamp.After(l.end.stamp) || bytes.HasPrefix(l.last.text, l.end.text))
}

// stampOf reads the time that the kubelet puts before a line.
func stampOf(line []byte) (time.Time, bool) {
	word, _, found := bytes.Cut(line, []byte(" "))
	stamp, err := time.Parse(time.RFC3339Nano, string(word))
	return stamp, found && err == nil
}
