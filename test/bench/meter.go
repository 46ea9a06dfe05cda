package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A meter times commands. Memory comes from GNU time, since on Linux a child
// of this program would report at least this program's own peak.
type meter struct {
	dir    string // where commands run
	report string // the file that GNU time writes
	runs   int
	enough time.Duration
}

type measurement struct {
	wall, cpu time.Duration
	megabytes float64
	stderr    string
}

func (m measurement) memory() string { return fmt.Sprintf("%.0f MB", m.megabytes) }

func seconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.3f s", d.Seconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func gnuTime() string {
	if runtime.GOOS == "linux" {
		return "time"
	}
	return "gtime"
}

// A trial runs a command once.
type trial func() (measurement, error)

// inTurn returns the least times and the most memory of each command over several runs. The commands take turns, so
// that a machine whose speed drifts treats them alike.
func (m *meter) inTurn(commands ...trial) ([]measurement, error) {
	best := slices.Repeat([]measurement{{wall: math.MaxInt64, cpu: math.MaxInt64}}, len(commands))
	for start, round := time.Now(), 0; round == 0 || round < m.runs && time.Since(start) < m.enough; round++ {
		for i, once := range commands {
			next, err := once()
			if err != nil {
				return best, err
			}
			next.wall, next.cpu = min(best[i].wall, next.wall), min(best[i].cpu, next.cpu)
			next.megabytes = max(best[i].megabytes, next.megabytes)
			best[i] = next
		}
	}
	return best, nil
}

func (m *meter) repeat(once trial) (measurement, error) {
	best, err := m.inTurn(once)
	return best[0], err
}

// toEnd runs a command to its end. Its output goes to the null device.
func (m *meter) toEnd(ctx context.Context, program string, args ...string) trial {
	return func() (measurement, error) {
		var stderr strings.Builder
		cmd := exec.CommandContext(ctx, gnuTime(),
			append([]string{"--format=%M", "--output=" + m.report, program}, args...)...)
		cmd.Dir, cmd.Stderr = m.dir, &stderr
		start := time.Now()
		if err := cmd.Run(); err != nil {
			return measurement{}, fmt.Errorf("%s %s: %w\n%s", program, args, err, &stderr)
		}
		result := measurement{
			wall: time.Since(start), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(),
			stderr: stderr.String(),
		}
		report, err := os.ReadFile(m.report)
		if err != nil {
			return result, err
		}
		kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(report)), 64)
		result.megabytes = kibibytes * 1024 / megabyte
		return result, err
	}
}

var traceLink = regexp.MustCompile(`http://127\.0\.0\.1:\d+/trace/`)

// measureToLink times a command that keeps running until it prints a link to a trace, and then interrupts it.
func (m *meter) measureToLink(ctx context.Context, program string, args ...string) (measurement, error) {
	return m.repeat(func() (measurement, error) {
		ctx, interrupt := context.WithTimeout(ctx, time.Minute)
		defer interrupt()
		var stderr strings.Builder
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Stderr = m.dir, &stderr
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it stops its Jaeger
		stdout, err := cmd.StdoutPipe()
		if err != nil {
			return measurement{}, err
		}
		start := time.Now()
		if err := cmd.Start(); err != nil {
			return measurement{}, err
		}
		found := false
		for lines := bufio.NewScanner(stdout); !found && lines.Scan(); {
			found = traceLink.Match(lines.Bytes())
		}
		result := measurement{wall: time.Since(start)}
		interrupt()
		_, _ = io.Copy(io.Discard, stdout)
		err = cmd.Wait()
		if !found {
			return result, errors.Join(err, fmt.Errorf("%s printed no link:\n%s", args, &stderr))
		}
		return result, nil
	})
}
