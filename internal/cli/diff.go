package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/report"
)

type diffCommand struct {
	Base string `arg:"" name:"base" help:"A good run: its logs, or its saved JSON summary."`

	Format *format  `group:"Output" enum:"text,json,markdown,junit" placeholder:"FORMAT" longhelp:"diff_format"`
	Output []string `group:"Output" short:"o" sep:"none" placeholder:"FILE" help:"Write to FILE. May be repeated."`

	inputFlags

	FailIf analysis.ChangeLimits `group:"Gate" placeholder:"LIMIT" longhelp:"diff_fail_if"`
}

func (c *diffCommand) Help() string {
	return `Says whether the run in PATH is worse than BASE, and what changed most.
--since and --until apply to PATH alone.

Examples:

	retrospan diff last-week/ today/
	retrospan good-run/ -o base.json
	retrospan diff base.json logs/ --fail-if worse`
}

// How many changes of each subject are listed.
const textChanges, markdownChanges = 5, 10

func (c *diffCommand) Run(ctx context.Context, con *console) error {
	outputs, err := planOutputs(c.Output, c.Format, formatHTML, formatPrometheus)
	if err != nil {
		return err
	}
	if err := c.checkInput(ctx, con, outputs); err != nil {
		return err
	}
	base, baseErr := c.baseSide().report(ctx, con)
	if base == nil {
		return cmp.Or(writeNoComparison(ctx, con, outputs, baseErr), baseErr)
	}
	now, nowErr := side{"this run", c.inputFlags}.report(ctx, con)
	if now == nil {
		return cmp.Or(writeNoComparison(ctx, con, outputs, nowErr), nowErr)
	}
	comparison := analysis.Compare(base, now)
	gate := report.Gate{Document: report.Diff(comparison, textChanges), InputError: cmp.Or(baseErr, nowErr)}
	for _, limit := range c.FailIf {
		check, change := comparison.Check(limit)
		measured := "the run is not worse"
		if change.Name != "" {
			measured = report.DescribeChange(change).String()
		}
		check.Measured = cmp.Or(check.Measured, measured)
		gate.Checks = append(gate.Checks, check)
	}
	for _, out := range outputs {
		write := func(w io.Writer) error { return out.writeDiff(w, con, comparison, gate) }
		if err := con.writeOutput(ctx, out.path, write); err != nil {
			return err
		}
	}
	return cmp.Or(gate.InputError, gateError(con, gate.Checks))
}

func (o output) writeDiff(w io.Writer, con *console, comparison *analysis.Comparison, gate report.Gate) error {
	switch o.format {
	case formatJSON:
		return analysis.WriteJSON(w, comparison)
	case formatJUnit:
		return gate.WriteJUnit(w)
	case formatMarkdown:
		return o.writeDocument(w, con, report.Diff(comparison, markdownChanges))
	default:
		return o.writeDocument(w, con, gate.Document)
	}
}

// writeNoComparison writes a failing report to each JUnit output, so that a CI system does not go on showing an earlier
// green one.
func writeNoComparison(ctx context.Context, con *console, outputs []output, reason error) error {
	gate := report.Gate{Document: new(report.Document), InputError: reason}
	for _, out := range outputs {
		if out.format != formatJUnit {
			continue
		}
		if err := con.writeOutput(ctx, out.path, gate.WriteJUnit); err != nil {
			return err
		}
	}
	return nil
}

// checkInput finds mistakes before either run is read.
func (c *diffCommand) checkInput(ctx context.Context, con *console, outputs []output) error {
	if c.Base == "-" && slices.Contains(c.Paths, "-") {
		return usageError(errors.New("only one of the runs can come from standard input"))
	}
	if _, err := c.options(); err != nil {
		return err
	}
	both := c.inputFlags
	both.Paths = append([]string{c.Base}, c.Paths...)
	return both.checkEach(ctx, con, outputs)
}

// baseSide returns the base run. It is read with the same flags as the new run, except --since and --until, because the
// base is from another day.
func (c *diffCommand) baseSide() side {
	base := side{"the base", c.inputFlags}
	base.given = c.pseudonyms()
	base.Paths, base.Since, base.Until = []string{c.Base}, "", ""
	return base
}
