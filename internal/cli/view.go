package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/internal/viewer"
	"github.com/retrospan/retrospan/internal/weblink"
	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

type viewCommand struct {
	Backend *viewer.Backend `group:"Viewer" enum:"jaeger,docker,podman,page" placeholder:"NAME" longhelp:"backend"`
	NoOpen  bool            `group:"Viewer" help:"Only print the links, and open no browser."`

	followFlags
	inputFlags
}

func (c *viewCommand) Help() string {
	return `Starts a Jaeger on this machine, sends it the traces, and opens the worst stall. ` +
		`Ctrl-C stops it, and leaves nothing behind.
With no Jaeger, Docker or Podman, it shows retrospan's own page.

PATH may also be a file that "retrospan convert" wrote.

Examples:

	retrospan view must-gather.tar.gz
	retrospan view logs/ --min-duration 1s --no-open
	retrospan view --follow /var/log/pods
	kubectl retrospan view --context prod --since 1h    # collect, then view`
}

func (c *viewCommand) Run(ctx context.Context, con *console) error {
	if _, err := c.options(); err != nil {
		return err
	}
	live, err := c.streamOptions(&c.inputFlags)
	if err != nil {
		return err
	}
	// A closed pipe, as after "| head -1", would otherwise end this program before it has stopped Jaeger.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	launcher, err := c.findJaeger(ctx, con)
	if err != nil {
		return err
	}
	switch {
	case live != nil && launcher == nil:
		return failure(errors.New("--follow needs a Jaeger, since the page is made of the whole input"),
			viewer.HowToInstall())
	case live != nil:
		live.Filter.KeepStallTraces = true
		return withJaeger(ctx, con, launcher, 0, func(ctx context.Context, jaeger *viewer.Jaeger) error {
			return c.follow(ctx, con, jaeger, *live)
		})
	case launcher == nil:
		return c.showPage(ctx, con)
	}
	c.ownsBackend = true
	source, err := c.openSource(ctx, con, &gateFlags{})
	if err != nil {
		return err
	}
	defer source.release()
	if err := source.measure(ctx); err != nil {
		return err
	}
	worst, err := c.printVerdict(ctx, con, source)
	if err != nil {
		return err
	}
	if source.count == 0 {
		con.say("there is no trace to show")
		return source.finish()
	}
	return withJaeger(ctx, con, launcher, source.count, func(ctx context.Context, jaeger *viewer.Jaeger) error {
		return c.showInJaeger(ctx, con, jaeger, source, worst)
	})
}

// findJaeger returns a way to start Jaeger, or nil if retrospan's own HTML page is to be shown instead.
func (c *viewCommand) findJaeger(ctx context.Context, con *console) (viewer.Launcher, error) {
	var wanted viewer.Backend
	if c.Backend != nil {
		wanted = *c.Backend
	}
	launcher, reasons := viewer.Find(ctx, wanted)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, reason := range reasons {
		con.say("%s", reason)
	}
	if launcher == nil && wanted != "" && wanted != viewer.Page {
		return nil, failure(fmt.Errorf("--backend %s cannot be used", wanted),
			viewer.HowToInstall(), "without --backend, the first that is there is used")
	}
	return launcher, nil
}

// printVerdict prints the summary's headline, and returns the trace of the stall that it is about, or nil.
// Converted traces have no headline.
func (c *viewCommand) printVerdict(ctx context.Context, con *console, s *source) (worst *spans.Trace, _ error) {
	if s.result == nil {
		return nil, nil
	}
	summary, err := c.summary(ctx, s.result)
	if err != nil {
		return nil, err
	}
	printHeadline(con, summary)
	for _, index := range summary.NotableStalls(1) {
		if stall := s.result.StallAt(index); !stall.Filtered {
			worst = s.result.Trace(stall.Trace)
		}
	}
	return worst, nil
}

// summary analyses the logs, and returns a summary with no links to a backend.
func (c *viewCommand) summary(ctx context.Context, result *convert.Result) (*report.Summary, error) {
	return c.newSummary(ctx, result, &summaryLinks{plan: new(plan)})
}

func printHeadline(con *console, summary *report.Summary) {
	_, _ = fmt.Fprintf(con.stdout, "%s\n\n", plain.Text(summary.Headline.String()))
}

func (c *viewCommand) showInJaeger(
	ctx context.Context, con *console, jaeger *viewer.Jaeger, s *source, worst *spans.Trace,
) error {
	observer := &exportObserver{con: con}
	connection, err := connectTo(ctx, jaeger, observer)
	if err != nil {
		return err
	}
	defer connection.Close()
	links := exportLinks{
		shortlist: &observer.shortlist,
		viewer:    weblink.JaegerAt(jaeger.UI),
		start:     s.window.start,
		end:       s.window.end,
		worst:     worst,
	}
	observer.startBar(s.total())
	outcome, err := connection.DeliverLocally(ctx, s.traces, s.count, links.addTargets)
	observer.clearBar()
	if err != nil {
		return failure(err, "try --backend page, which needs no Jaeger")
	}
	links.print(con.stdout, time.Now())
	printOutcome(con.stdout, connection, outcome)
	return c.stay(ctx, con, "Jaeger", links.best(time.Now()), s.finish())
}

// follow sends growing logs to Jaeger. It opens the browser at the first stall, since there is nothing to see before.
func (c *viewCommand) follow(
	ctx context.Context, con *console, jaeger *viewer.Jaeger, options convert.StreamOptions,
) error {
	connection, err := connectTo(ctx, jaeger, noticePrinter{con})
	if err != nil {
		return err
	}
	defer connection.Close()
	sending, stop := jaeger.While(context.WithoutCancel(ctx))
	defer stop()
	var first sync.Once
	f := following{
		con: con, input: &c.inputFlags, stream: convert.NewStream(options),
		connection: connection, rewrite: new(otlp.Rewrite), viewer: weblink.JaegerAt(jaeger.UI),
		onStall: func(link string) { first.Do(func() { c.open(con, link) }) },
	}
	con.say("Jaeger is at %s, and holds the last %s", jaeger.UI.String(), plain.Count(viewer.StockTraces, "trace"))
	err = f.run(ctx, sending)
	if ctx.Err() == nil && f.sent.Accepted > 0 {
		con.say("the input has ended; Jaeger is at %s until Ctrl-C", jaeger.UI.JoinPath("search"))
		<-ctx.Done()
	}
	return err
}

// stay opens a link, and waits for Ctrl-C. That is the normal end of a view, so only inputErr sets the exit status.
func (c *viewCommand) stay(ctx context.Context, con *console, what, link string, inputErr error) error {
	status := con.exit(ctx, inputErr)
	con.say("%s is at %s until Ctrl-C", what, link)
	c.open(con, link)
	<-ctx.Done()
	return reported(status)
}

func (c *viewCommand) open(con *console, link string) {
	if c.NoOpen || !isTerminal(con.stdout) || !viewer.HasDisplay() {
		return
	}
	go func() {
		if err := viewer.OpenBrowser(link); err != nil {
			con.say("no browser could be opened: %v", err)
		}
	}()
}
