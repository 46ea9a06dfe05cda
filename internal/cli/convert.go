package cli

import (
	"context"
	"io"

	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

type convertCommand struct {
	Output string `short:"o" placeholder:"FILE" help:"Write to FILE instead of standard output."`

	inputFlags
	rewriteFlags
	gateFlags
}

func (c *convertCommand) Help() string {
	return `Each line is one OTLP request, as the Collector's otlpjsonfile receiver and Jaeger's upload read it.
"retrospan export" sends such a file later.

Examples:

	retrospan convert logs/ -o spans.jsonl
	retrospan convert logs/ --min-duration 1s --tag run=nightly | gzip > spans.jsonl.gz`
}

func (c *convertCommand) Run(ctx context.Context, con *console) error {
	plan, err := c.plan(&c.inputFlags)
	if err != nil {
		return err
	}
	if err := c.checkOutputs(ctx, con, c.Output); err != nil {
		return err
	}
	source, err := c.openSource(ctx, con, &c.gateFlags)
	if err != nil {
		return err
	}
	defer source.release()
	if err := plan.apply(ctx, con, source); err != nil {
		return err
	}

	traces := source.traces
	bar := con.progress("writing", false)
	var done int64
	if !isStdout(c.Output) || !isTerminal(con.stdout) {
		traces = watch(traces, func(*spans.Trace) {
			done++
			if done%tracesPerMove == 0 {
				bar.set(done, source.total())
			}
		})
	}
	readNothing := func() bool { return source.readNothing }
	err = con.writeResult(ctx, c.Output, readNothing, func(w io.Writer) error {
		_, err := otlp.Write(ctx, w, traces)
		return err
	})
	bar.clear()
	if err != nil {
		return err
	}
	return source.finish()
}
