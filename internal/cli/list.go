package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/spans"
)

// listRows is how many requests the text lists unless --limit says otherwise.
const listRows = 20

// causeNames gives --cause its choices, which completion offers too.
func causeNames() string {
	return strings.Join(analysis.Each(spans.Causes(), func(cause spans.Cause) string { return string(cause) }), ",")
}

type listCommand struct {
	Stall  *int         `group:"Requests" placeholder:"N" help:"Those of stall N, as the summary numbers them from 1."`
	Cause  *spans.Cause `group:"Requests" enum:"${causes}" placeholder:"CAUSE" longhelp:"list_cause"`
	Failed bool         `group:"Requests" help:"Those that failed."`
	Limit  *int         `group:"Requests" placeholder:"N" help:"At most N; 0 for all (default 20, or all in JSON)."`

	Format format `group:"Output" enum:"text,json" default:"text" placeholder:"FORMAT" help:"text or json."`

	summaryLinkFlags
	inputFlags
}

func (c *listCommand) Help() string {
	return `Examples:

	retrospan list logs/ --stall 1
	retrospan list logs/ --client kube-scheduler --failed
	retrospan list logs/ --object kube-system/kube-scheduler --format json`
}

func (c *listCommand) Run(ctx context.Context, con *console) error {
	if c.Limit != nil && *c.Limit < 0 {
		return usageError(errors.New("--limit is negative"))
	}
	if c.Stall != nil && *c.Stall < 1 {
		return usageError(errors.New("--stall counts from 1, the longest stall"))
	}
	out := output{"-", c.Format}
	summary, account, err := c.summarise(ctx, con, &c.summaryLinkFlags, false, out)
	if err != nil {
		return err
	}
	selection, err := c.selection(summary)
	if err != nil {
		return cmp.Or(c.closeAccount(con, account), err)
	}
	var list *analysis.List
	err = con.writeOutput(ctx, out.path, func(w io.Writer) error {
		list = summary.Select(selection)
		summary.AddLinks(list.Requests)
		if out.format == formatJSON {
			return analysis.WriteJSON(w, list)
		}
		return out.writeDocument(w, con, summary.List(list))
	})
	switch {
	case err != nil:
		return err
	case list.Matching == 0 && len(list.Events)+len(list.Errors) > 0:
		con.say("no request was logged as slow in this stall")
	case list.Matching == 0:
		con.say("no slow request matches")
	case len(list.Requests) < list.Matching:
		con.say("the slowest %s slow requests; --limit 0 lists all", report.OutOf(len(list.Requests), list.Matching))
	}
	return c.closeAccount(con, account)
}

// limit returns how many requests to list, or 0 for all.
func (c *listCommand) limit() int {
	switch {
	case c.Limit != nil:
		return *c.Limit
	case c.Format == formatJSON:
		return 0
	}
	return listRows
}

func (c *listCommand) selection(summary *report.Summary) (analysis.Selection, error) {
	selection := analysis.Selection{Failed: c.Failed, Limit: c.limit()}
	if c.Cause != nil {
		selection.Cause = *c.Cause
	}
	if c.Stall == nil {
		return selection, nil
	}
	index, err := c.stallIndex(summary, *c.Stall)
	selection.Stall = &index
	return selection, err
}

func (f *inputFlags) stallIndex(summary *report.Summary, number int) (int, error) {
	for index := range summary.Stalls.Len {
		if summary.Traces.StallNumber(index) == number {
			return index, nil
		}
	}
	missing := fmt.Sprintf("there is no stall %d among the %s", number, plain.Count(summary.Stalls.Len, "stall"))
	if f.picksSubjects() {
		return 0, failure(errors.New(missing+" that touched this client, object or node"), withoutSubjects)
	}
	return 0, failure(errors.New(missing+" found"),
		"give the filters that the summary had: it numbers stalls from 1, longest first")
}

const withoutSubjects = "try without --client, --object and --node"

func (f *inputFlags) picksSubjects() bool { return len(f.Client)+len(f.Object)+len(f.Node) > 0 }
