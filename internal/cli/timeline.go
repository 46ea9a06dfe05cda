package cli

import (
	"context"
	"io"

	"github.com/retrospan/retrospan/internal/analysis"
)

type timelineCommand struct {
	Format *format  `group:"Output" enum:"text,json,markdown" placeholder:"FORMAT" longhelp:"timeline_format"`
	Output []string `group:"Output" short:"o" sep:"none" placeholder:"FILE" help:"Write to FILE. May be repeated."`

	inputFlags
}

func (c *timelineCommand) Help() string {
	return `Gives every condition, stall, restart, election, lost leader and error, each with its node, file and line.

Examples:

	retrospan timeline logs/ --since 09:23 --until 09:40
	retrospan timeline must-gather.tar.gz --format markdown >> post-mortem.md`
}

func (c *timelineCommand) Run(ctx context.Context, con *console) error {
	outputs, err := planOutputs(c.Output, c.Format, formatHTML, formatJUnit, formatPrometheus)
	if err != nil {
		return err
	}
	summary, account, err := c.summarise(ctx, con, new(summaryLinkFlags), false, outputs...)
	if err != nil {
		return err
	}
	timeline := summary.Timeline()
	document := summary.ShowTimeline(timeline)
	readNothing := func() bool { return !account.Recognised() }
	for _, out := range outputs {
		err := con.writeResult(ctx, out.path, readNothing, func(w io.Writer) error {
			if out.format == formatJSON {
				return analysis.WriteJSON(w, timeline)
			}
			return out.writeDocument(w, con, document)
		})
		if err != nil {
			return err
		}
	}
	return c.closeAccount(con, account)
}
