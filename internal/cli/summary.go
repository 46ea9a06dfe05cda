package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/internal/report/html"
)

type summaryCommand struct {
	Format *format  `group:"Output" enum:"${summary_formats}" placeholder:"FORMAT" longhelp:"summary_format"`
	Output []string `group:"Output" short:"o" sep:"none" placeholder:"FILE" help:"Write to FILE. May be repeated."`

	summaryLinkFlags
	inputFlags
	gateFlags
}

func (c *summaryCommand) Help() string {
	return `Examples:

	retrospan logs/
	retrospan logs/ -o report.html --ui http://localhost:16686
	retrospan logs/ --format markdown --fail-if 'stall>5s' >> "$GITHUB_STEP_SUMMARY"`
}

func (c *summaryCommand) Run(ctx context.Context, con *console) error {
	outputs, err := planOutputs(c.Output, c.Format)
	if err != nil {
		return err
	}
	wantsPage, showsText := false, false
	for _, out := range outputs {
		if out.format == formatHTML && isStdout(out.path) && isTerminal(con.stdout) {
			return usageError(errors.New("HTML is not for a terminal"), "add -o report.html")
		}
		wantsPage = wantsPage || out.format == formatHTML
		showsText = showsText || out.format == formatText && isStdout(out.path)
	}
	links, err := c.links(&c.inputFlags)
	if err != nil {
		return err
	}
	if err := c.checkEach(ctx, con, outputs); err != nil {
		return err
	}
	c.countRequests = true
	result, err := c.read(ctx, con, wantsPage)
	if err != nil {
		return err
	}
	summary, err := c.newSummary(ctx, result, links)
	if err != nil {
		return err
	}
	summary.Release = con.release
	gate := report.Gate{
		Tags: summary.Tags, Checks: analysis.Each(c.FailIf, summary.Check), InputError: c.accountError(&result.Account),
	}
	readNothing := func() bool { return !result.Account.Recognised() }
	for _, out := range outputs {
		write := func(w io.Writer) error { return out.writeSummary(w, con, summary, gate) }
		if err := con.writeResult(ctx, out.path, readNothing, write); err != nil {
			return err
		}
	}
	// The text summary ends with the input's totals, so stderr does not repeat them on the same screen.
	if !showsText || !con.oneScreen() || c.Verbose {
		c.sayTotals(con, &result.Account)
	}
	return cmp.Or(gate.InputError, gateError(con, gate.Checks))
}

func (o output) writeSummary(w io.Writer, con *console, summary *report.Summary, gate report.Gate) error {
	switch o.format {
	case formatJSON:
		return summary.WriteJSON(w)
	case formatHTML:
		return html.Write(w, summary)
	case formatPrometheus:
		return summary.WritePrometheus(w)
	case formatJUnit:
		gate.Document, gate.Caveats = summary.Screen(), summary.Caveats(examples)
		return gate.WriteJUnit(w)
	case formatMarkdown:
		return o.writeDocument(w, con, summary.Full())
	default:
		return o.writeDocument(w, con, summary.Screen())
	}
}
