// Package cli is the command line: its commands and flags, messages, progress and exit status.
package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/retrospan/retrospan/internal/abort"
)

type commands struct {
	View     viewCommand     `cmd:"" help:"See the traces in Jaeger, with nothing set up."`
	Summary  summaryCommand  `cmd:"" default:"withargs" help:"Say what was slow, and why (the default)."`
	Timeline timelineCommand `cmd:"" help:"List all that happened in order of time, for a post-mortem."`
	Diff     diffCommand     `cmd:"" help:"Say what changed since a good run."`
	List     listCommand     `cmd:"" help:"List slow requests, slowest first."`
	Show     showCommand     `cmd:"" help:"Show one request or stall, with its evidence and log lines."`
	Export   exportCommand   `cmd:"" help:"Send the traces to Jaeger, Tempo or a Collector."`
	Convert  convertCommand  `cmd:"" help:"Write the traces as OTLP JSON lines."`
	Collect  collectCommand  `cmd:"" help:"Fetch the control plane's logs from a live cluster."`

	Completion completionCommand `cmd:"" help:"Print the completion script for a shell."`

	Version kong.VersionFlag `help:"Print the version."`
}

const description = `Rebuild the slow-request records in etcd and Kubernetes logs as OpenTelemetry traces.

PATH is a log file, a folder, an archive, or - for standard input. All the PATHs of one run are one bundle.

Examples:

	retrospan view must-gather.tar.gz
	retrospan must-gather.tar.gz
	kubectl retrospan --context prod --since 1h
	retrospan logs/ --format html -o report.html
	retrospan list logs/ --client kube-scheduler
	retrospan show logs/ --id stall:1
	retrospan export logs/ --endpoint localhost:4317
	kubectl -n kube-system logs etcd-cp1 | retrospan convert - -o spans.jsonl

Exit status: 0 done, 1 input unreadable, no log found or spans not delivered,
2 wrong usage, 3 a --fail-if limit was exceeded, 130 interrupted.`

// cleanupTime is how long a command has to end after a signal before the process exits anyway. A command overruns it
// only when it is blocked writing to a pipe that nobody reads.
const cleanupTime = 3 * time.Second

// extraTime is the duration that a command adds to cleanupTime, if it has work to finish after a signal.
var extraTime atomic.Int64

// Main runs the command that the process's arguments name, and returns its exit status.
func Main(version string) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		stop() // a second Ctrl-C ends the process the usual way
		time.Sleep(cleanupTime + time.Duration(extraTime.Load()))
		os.Exit(exitInterrupted)
	})
	return run(ctx, version, os.Args[1:], &console{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr})
}

func run(ctx context.Context, version string, args []string, con *console) int {
	con.release = version
	parser := kong.Must(&commands{Collect: newCollectCommand()},
		kong.Name("retrospan"),
		kong.Description(description),
		kong.Writers(con.stdout, con.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.Vars{"version": "retrospan " + version},
		enums,
		kong.PostBuild(fillLongHelp),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(con),
	)
	if len(args) > 0 && args[0] == completeArg {
		return con.exit(ctx, complete(con.stdout, parser.Model.Node, args[1:]))
	}
	if plan, ok := planCollectFirst(parser, os.Args[0], args); ok {
		return con.exit(ctx, plan.run(ctx, con))
	}
	command, err := parser.Parse(args)
	if err == nil {
		err = checkOneOutput(command)
	}
	if err != nil {
		return con.exit(ctx, usageError(err, `try "retrospan --help"`))
	}
	return con.exit(ctx, runCommand(command))
}

// runCommand runs the parsed command. A temporary file that cannot be read back aborts it, and becomes its error.
func runCommand(command *kong.Context) error {
	return abort.Catch(func() error { return command.Run() })
}
