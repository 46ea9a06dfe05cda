package viewer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	// StockTraces is the size of the memory store in Jaeger's default configuration. The store is never made smaller,
	// because a search may not ask for more traces than the store can hold.
	StockTraces = 100_000

	startLimit = time.Minute
	readyPause = 20 * time.Millisecond
	// portTries allows for another program taking a port between its choice and Jaeger's start.
	portTries = 3
	// pipeDelay is how long the children of a program that has ended may keep its output open.
	pipeDelay = 500 * time.Millisecond

	// noSelfTracing keeps Jaeger from sending traces of its own queries to OTLP's usual port.
	noSelfTracing = "OTEL_TRACES_SAMPLER=always_off"
)

// A Jaeger is a running Jaeger process. [Jaeger.Stop] ends it.
type Jaeger struct {
	// OTLP takes spans over HTTP. UI also serves the query API.
	OTLP, UI url.URL

	cmd     *exec.Cmd
	cleanup []string
	output  lastLines
	ended   chan struct{}
}

// An Error says that Jaeger did not start, or ended by itself.
type Error struct {
	message string
	// LastLines are the last lines that Jaeger printed.
	LastLines []string
}

func (e *Error) Error() string { return e.message }

func (e *Error) portTaken() bool {
	text := strings.Join(e.LastLines, "\n")
	return strings.Contains(text, "address already in use") || strings.Contains(text, "port is already allocated")
}

// Start runs a Jaeger that can store the given number of traces, and waits until it is ready for them. It calls notice
// before a wait that may be long.
func Start(ctx context.Context, launcher Launcher, traces int, notice func(string)) (*Jaeger, error) {
	if err := launcher.prepare(ctx, notice); err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		j, err := start(ctx, launcher, max(traces, StockTraces))
		failure, ok := errors.AsType[*Error](err)
		if !ok || !failure.portTaken() || try == portTries {
			return j, err
		}
	}
}

func start(ctx context.Context, launcher Launcher, traces int) (*Jaeger, error) {
	ports, err := freePorts()
	if err != nil {
		return nil, err
	}
	launch := launcher.launch(ports, traces)
	j := &Jaeger{
		OTLP:    url.URL{Scheme: "http", Host: address(ports.otlp)},
		UI:      url.URL{Scheme: "http", Host: address(ports.ui)},
		cmd:     detached(launch.command),
		cleanup: launch.cleanup,
		ended:   make(chan struct{}),
	}
	j.cmd.Env, j.cmd.Stdout, j.cmd.Stderr = environment(), &j.output, &j.output
	endWithParent(j.cmd)
	if err := j.cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start Jaeger: %w", err)
	}
	go func() {
		_ = j.cmd.Wait() // the exit status is read from the process's state
		close(j.ended)
	}()
	if err := j.awaitReady(ctx); err != nil {
		return nil, errors.Join(err, j.Stop())
	}
	return j, nil
}

// detached prepares a command that a Ctrl-C at the terminal does not reach.
func detached(command []string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.SysProcAttr, cmd.WaitDelay = ownProcessGroup(), pipeDelay
	return cmd
}

// environment returns this process's environment without Jaeger's settings, which could name a shared store or open a
// port.
func environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		family, _, _ := strings.Cut(entry, "_")
		return slices.Contains([]string{"OTEL", "JAEGER", "COLLECTOR", "QUERY", "SPAN", "DEPENDENCY"}, family)
	})
	return append(inherited, noSelfTracing, "JAEGER_DISABLED=true", "SPAN_STORAGE_TYPE=memory")
}

func (j *Jaeger) awaitReady(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for !j.ready(waiting) {
		select {
		case <-j.ended:
			return &Error{fmt.Sprintf("Jaeger did not start (%v)", j.cmd.ProcessState), j.output.lines()}
		case <-waiting.Done():
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return &Error{fmt.Sprintf("Jaeger was not ready after %v", startLimit), j.output.lines()}
		case <-time.After(readyPause):
		}
	}
	return nil
}

// ready reports whether both the query API and the OTLP receiver answer a request. A TCP connection would prove
// nothing, because a container engine accepts connections before Jaeger does.
func (j *Jaeger) ready(ctx context.Context) bool {
	_, queries := fetch(ctx, http.MethodGet, j.UI.JoinPath("api/v3/services"))
	if !queries {
		return false
	}
	_, receives := fetch(ctx, http.MethodPost, j.OTLP.JoinPath("v1/traces"))
	return receives
}

// LacksUI reports whether this Jaeger serves a placeholder for its UI, as one does that "go install" built.
func (j *Jaeger) LacksUI(ctx context.Context) bool {
	page, _ := fetch(ctx, http.MethodGet, &j.UI)
	return strings.Contains(page, "placeholder for the Jaeger UI")
}

// fetch makes a request with an empty body, which is a valid OTLP export of no spans. It reports whether the status was
// 200.
func fetch(ctx context.Context, method string, target *url.URL) (body string, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, target.String(), http.NoBody)
	if err != nil {
		return "", false
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", false
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return string(text), err == nil && response.StatusCode == http.StatusOK
}

// While returns a context that also ends when Jaeger does.
func (j *Jaeger) While(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		<-j.ended
		cancel()
	}()
	return ctx, cancel
}

// Err returns an [*Error] if Jaeger has ended, and otherwise nil.
func (j *Jaeger) Err() error {
	select {
	case <-j.ended:
		return &Error{fmt.Sprintf("Jaeger ended by itself (%v)", j.cmd.ProcessState), j.output.lines()}
	default:
		return nil
	}
}

// Stop kills Jaeger, which has nothing to save, and removes its container.
func (j *Jaeger) Stop() error {
	// The whole process group is killed, since a wrapper script may have exited and left Jaeger running.
	killGroup(j.cmd.Process)
	<-j.ended
	if j.cleanup == nil {
		return nil
	}
	// The cleanup command is detached, so that it goes on if a second Ctrl-C ends this program.
	out, err := detached(j.cleanup).CombinedOutput()
	answer := strings.ToLower(string(out))
	if err == nil || strings.Contains(answer, "no such container") || strings.Contains(answer, "already in progress") {
		return nil
	}
	return fmt.Errorf("Jaeger's container may be left, as %q failed: %s", //nolint:staticcheck // a name
		strings.Join(j.cleanup, " "), strings.TrimSpace(string(out)))
}
