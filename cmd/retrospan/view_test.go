//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

const (
	stalledLogs = "../../testdata/bundles/versions/apiserver-1.22.4-etcd-3.5/logs"
	untilCtrlC  = `is at (http://127\.0\.0\.1:\d+/\S+) until Ctrl-C`
)

// A session is a run of retrospan that goes on until it is stopped. Its PATH holds nothing but stand-ins.
type session struct {
	t      *testing.T
	cmd    *exec.Cmd
	dir    string // its PATH, and where the stand-ins leave their notes
	temp   string // its TMPDIR
	screen *bufio.Reader
	shown  string // so far, on both streams
}

// newSession prepares a run. Each stand-in is given as PROGRAM=KIND.
func newSession(t *testing.T, standIns string, args ...string) *session {
	t.Helper()
	s := &session{t: t, cmd: exec.Command("retrospan", args...), dir: t.TempDir(), temp: t.TempDir()}
	standIn, err := exec.LookPath("stand-in")
	must(t, err)
	for pair := range strings.FieldsSeq(standIns) {
		program, kind, _ := strings.Cut(pair, "=")
		s.install(program, fmt.Sprintf(`exec '%s' %s "$@"`, standIn, kind))
	}
	s.cmd.Env = []string{"PATH=" + s.dir, "CALLS=" + s.dir, "TMPDIR=" + s.temp, "GORACE=atexit_sleep_ms=0"}
	return s
}

func (s *session) install(program, script string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, program), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

func (s *session) start() *session {
	screen, out, err := os.Pipe()
	must(s.t, err)
	return s.startOn(screen, out)
}

func (s *session) startOn(screen, out *os.File) *session {
	s.cmd.Stdout, s.cmd.Stderr, s.screen = out, out, bufio.NewReader(screen)
	must(s.t, s.cmd.Start())
	must(s.t, out.Close())
	s.t.Cleanup(func() {
		_ = s.cmd.Process.Signal(os.Interrupt)
		_ = s.cmd.Wait()
		_ = screen.Close()
	})
	return s
}

// await reads on until what was shown matches, and returns the last group of the match.
func (s *session) await(pattern string) string {
	s.t.Helper()
	for wanted := regexp.MustCompile("(?m)" + pattern); ; {
		if match := wanted.FindStringSubmatch(s.shown); match != nil {
			return match[len(match)-1]
		}
		line, err := s.screen.ReadString('\n')
		s.shown += line
		if err != nil && line == "" {
			s.t.Fatalf("no match for %s in:\n%s", pattern, s.shown)
		}
	}
}

func (s *session) wantExit(status int) {
	s.t.Helper()
	rest, _ := io.ReadAll(s.screen) // Linux ends a terminal with an error
	s.shown += string(rest)
	_ = s.cmd.Wait()
	if got := s.cmd.ProcessState.ExitCode(); got != status {
		s.t.Fatalf("exit status %d, want %d:\n%s", got, status, s.shown)
	}
}

func (s *session) stop(signal os.Signal, status int) {
	s.t.Helper()
	must(s.t, s.cmd.Process.Signal(signal))
	s.wantExit(status)
}

// note returns a file that a stand-in wrote.
func (s *session) note(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(text)
}

func (s *session) jaegerPID() int {
	pid, err := strconv.Atoi(s.note("pid"))
	must(s.t, err)
	return pid
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
		t.Errorf("no match for %s in:\n%s", pattern, text)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func download(t *testing.T, link string) (status int, body string) {
	t.Helper()
	response, err := http.Get(link)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}

func TestViewUsesTheFirstBackendThatWorks(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, standIns, flags, says, call string }{
		{"Jaeger 2", "jaeger=v2 jaeger-all-in-one=v1 docker=engine", "", "", `^v2 --config=.*"max_traces": 100000\}`},
		{"Jaeger 1", "jaeger-all-in-one=v1 docker=engine", "", "", `^v1 .* --admin.http.host-port=127.0.0.1:0$`},
		{"a port was taken", "jaeger=unlucky", "", "", `^unlucky --config.*\nunlucky --config`},
		{"asked for", "jaeger=v2 podman=engine", "--backend podman", "podman is fetching", `^engine run`},
		{"too old", "jaeger-all-in-one=old docker=engine", "", `too old to take OTLP; Jaeger 1.35 or later`,
			`^engine pull \S+\nengine run --rm \S+( --publish=127.0.0.1:\d+:\d+){2} `},
		{"no engine", "docker=stopped podman=engine", "", `docker cannot be used: .*Docker daemon`, `^engine run`},
		{"paused engine", "docker=paused podman=engine", "", `docker cannot be used: no answer`, `^engine run`},
		{"remote engine", "docker=remote podman=engine", "", `another machine, builder.invalid`, `^engine run`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSession(t, c.standIns, append([]string{"view", stalledLogs}, strings.Fields(c.flags)...)...)
			// The stand-in refuses credentials, which are meant for another backend.
			s.cmd.Env = append(s.cmd.Env, "RETROSPAN_TOKEN=sesame", "OTEL_EXPORTER_OTLP_HEADERS=Authorization=x")
			link := s.start().await(untilCtrlC)
			wantMatch(t, s.shown, c.says)
			wantMatch(t, s.shown, `^stall .* `+regexp.QuoteMeta(link)+`$`)
			wantMatch(t, s.shown, `^verified \d+ of \d+ traces in Jaeger$`)
			wantMatch(t, s.note("calls"), c.call)
			_, trace := download(t, strings.Replace(link, "/trace/", "/api/v3/traces/", 1))
			wantMatch(t, trace, `"name":"requests"`)
			s.stop(os.Interrupt, 0)
		})
	}
}

func TestViewLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		for _, standIn := range []string{"jaeger=v2", "docker=engine"} {
			t.Run(standIn+" "+signal.String(), func(t *testing.T) {
				t.Parallel()
				catchHangups()
				s := newSession(t, standIn, "view", stalledLogs).start()
				s.await(untilCtrlC)
				s.stop(signal, 0)
				files, _ := os.ReadDir(s.temp)
				if syscall.Kill(s.jaegerPID(), 0) == nil || len(files) > 0 {
					t.Errorf("Jaeger still runs, or files are left: %v", files)
				}
				if name := regexp.MustCompile(`--name=(\S+)`).FindStringSubmatch(s.note("calls")); name != nil {
					wantMatch(t, s.note("calls"), `^engine rm --force --volumes `+name[1]+`$`)
				}
			})
		}
	}
}

func TestViewTakesJaegerAlongWhenKilled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can tie a process to its parent")
	}
	t.Parallel()
	s := newSession(t, "jaeger=v2", "view", stalledLogs).start()
	link, err := url.Parse(s.await(untilCtrlC))
	must(t, err)
	s.stop(os.Kill, -1)
	eventually(t, "Jaeger has ended", func() bool {
		conn, err := net.Dial("tcp", link.Host)
		return err != nil || conn.Close() != nil
	})
}

func TestViewShowsWhyJaegerFailed(t *testing.T) {
	t.Parallel()
	broken := newSession(t, "jaeger=broken", "view", stalledLogs).start()
	broken.wantExit(1)
	wantMatch(t, broken.shown, `jaeger: .*cannot build the pipelines\n.*error: Jaeger did not start \(exit status 1\)`)
	wantMatch(t, broken.shown, `hint: try another --backend`)

	dying := newSession(t, "jaeger=v2", "view", stalledLogs).start()
	dying.await(untilCtrlC)
	must(t, syscall.Kill(dying.jaegerPID(), syscall.SIGKILL))
	dying.wantExit(1)
	wantMatch(t, dying.shown, `jaeger: .*everything is ready\n.*error: Jaeger ended by itself \(signal: killed\)`)

	absent := newSession(t, "jaeger=v2", "view", stalledLogs, "--backend", "docker").start()
	absent.wantExit(1)
	wantMatch(t, absent.shown, `docker is not on PATH\n.*error: --backend docker cannot be used`)
}

func TestViewFallsBackToThePage(t *testing.T) {
	t.Parallel()
	s := newSession(t, "docker=stopped", "view", stalledLogs).start()
	link := s.await(untilCtrlC)
	wantMatch(t, s.shown, `no Jaeger was found.* jaeger-[\d.]+-`+runtime.GOOS+`-`+runtime.GOARCH)
	_, page := download(t, link)
	wantMatch(t, page, `(?i)<!doctype html>`)
	if status, _ := download(t, link[:strings.LastIndex(link, "/")+1]); status != http.StatusNotFound {
		t.Errorf("status %d without the page's secret path", status)
	}
	s.stop(os.Interrupt, 0)
}

func TestViewShowsLogsThatGiveNoYear(t *testing.T) {
	t.Parallel()
	const lost = "I0318 04:51:33.431000       1 leaderelection.go:297] " +
		"failed to renew lease kube-system/kube-scheduler: timed out waiting for the condition\n"
	file := filepath.Join(t.TempDir(), "kube-scheduler.log")
	must(t, os.WriteFile(file, []byte(lost), 0o600))
	s := newSession(t, "jaeger=v2", "view", file).start()
	s.await(untilCtrlC)
	wantMatch(t, s.shown, `nothing shows the year(?s:.*)^event .*leader-lost`)
	s.stop(os.Interrupt, 0)
}

func TestViewTakesConvertedFilesAndFilters(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "spans.jsonl")
	newSession(t, "", "convert", stalledLogs, "-o", file).start().wantExit(0)
	first := newSession(t, "jaeger=v2", "view", file).start()
	second := newSession(t, "jaeger=v2", "view", stalledLogs, "nosuch.log", "--service", "etcd", "--redact").start()
	if first.await(untilCtrlC) == second.await(untilCtrlC) {
		t.Error("two views share a link")
	}
	const traces = `^sent .* in (\d+) traces`
	if all, kept := first.await(traces), second.await(traces); all == kept {
		t.Errorf("the filter kept all %s traces", all)
	}
	first.stop(os.Interrupt, 0)
	second.stop(os.Interrupt, 1) // one of its paths is missing

	page := newSession(t, "", "view", file).start()
	page.wantExit(1)
	wantMatch(t, page.shown, `holds converted traces, which only Jaeger can show`)

	nothing := newSession(t, "jaeger=broken", "view", stalledLogs, "--min-duration", "9h").start()
	nothing.wantExit(0)
	wantMatch(t, nothing.shown, `there is no trace to show`)
}

func TestViewOfOneNodeOrClientOpensItsStall(t *testing.T) {
	t.Parallel()
	const logs = "../../testdata/faults/f-stacked-1.33/logs"
	for _, filter := range []string{"--node=cp1", "--client=kube-scheduler"} {
		s := newSession(t, "jaeger=v2", "view", logs, filter).start()
		link := s.await(untilCtrlC)
		wantMatch(t, s.shown, `^stall .* etcd.network on cp1 .* `+regexp.QuoteMeta(link)+`$`)
		wantMatch(t, s.shown, `^condition .* etcd.network on cp1 `)
		_, trace := download(t, strings.Replace(link, "/trace/", "/api/v3/traces/", 1))
		wantMatch(t, trace, `"name":"evidence"`)
		s.stop(os.Interrupt, 0)
	}
}

func TestViewOpensTheBrowser(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in is for xdg-open")
	}
	t.Parallel()
	for _, c := range []struct {
		name, display, flag string
		terminal, opens     bool
	}{
		{"at a desk", ":0", "--strict", true, true},
		{"asked not to", ":0", "--no-open", true, false},
		{"no display", "", "--strict", true, false},
		{"no terminal", ":0", "--strict", false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSession(t, "jaeger=v2", "view", stalledLogs, c.flag)
			s.install("xdg-open", `printf %s "$1" > "$CALLS/opened"`)
			s.cmd.Env = append(s.cmd.Env, "DISPLAY="+c.display, "TERM=xterm")
			open := os.Pipe
			if c.terminal {
				open = pty.Open
			}
			screen, out, err := open()
			must(t, err)
			link := s.startOn(screen, out).await(untilCtrlC)
			if c.opens {
				eventually(t, "the browser has the link", func() bool { return s.note("opened") == link })
				return
			}
			time.Sleep(300 * time.Millisecond) // a browser would be started by now
			if s.note("opened") != "" {
				t.Error("a browser was opened")
			}
		})
	}
}
