package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/spans"
)

type showCommand struct {
	ID     string `required:"" placeholder:"ID" longhelp:"show_id"`
	Format format `group:"Output" enum:"text,json" default:"text" placeholder:"FORMAT" help:"text or json."`

	summaryLinkFlags
	inputFlags
}

func (c *showCommand) Help() string {
	return `Examples:

	retrospan show logs/ --id stall:1
	retrospan show logs/ --id 3f9c0a71
	retrospan show logs/ --id 'Trace[1298498081]'`
}

func (c *showCommand) Run(ctx context.Context, con *console) error {
	if strings.TrimSpace(c.ID) == "" {
		return usageError(errors.New("--id is empty"))
	}
	out := output{"-", c.Format}
	summary, account, err := c.summarise(ctx, con, &c.summaryLinkFlags, true, out)
	if err != nil {
		return err
	}
	// A search goes through every record, so it runs where Ctrl-C can end it.
	err = con.writeOutput(ctx, out.path, func(w io.Writer) error {
		detail, err := c.find(summary)
		if err != nil {
			return err
		}
		document := summary.Show(detail)
		if out.format == formatJSON {
			return analysis.WriteJSON(w, detail)
		}
		return out.writeDocument(w, con, document)
	})
	return cmp.Or(c.closeAccount(con, account), err)
}

var numberedID = regexp.MustCompile(`^(stall|condition)[:= -]?(\d{1,9})$`)

func (c *showCommand) find(summary *report.Summary) (*analysis.Detail, error) {
	id := strings.TrimSpace(c.ID)
	numbered := numberedID.FindStringSubmatch(strings.ToLower(id))
	if numbered == nil {
		return c.findTrace(summary, id)
	}
	number, _ := strconv.Atoi(numbered[2]) // the pattern has checked it
	if numbered[1] == "stall" {
		index, err := c.stallIndex(summary, number)
		if err != nil {
			return nil, err
		}
		return summary.DetailOfStall(index), nil
	}
	if all := len(summary.Conditions); number < 1 || number > all {
		err := fmt.Errorf("there is no condition %d among the %s found", number, plain.Count(all, "condition"))
		return nil, failure(err, `"retrospan timeline" lists them; give both commands the same filters`)
	}
	return summary.DetailOfCondition(number - 1), nil
}

func (c *showCommand) findTrace(summary *report.Summary, id string) (*analysis.Detail, error) {
	found := summary.Find(id, func(trace *spans.Trace) string {
		exported, _ := summary.Locate(trace)
		return exported
	})
	switch {
	case len(found) == 1:
		return summary.DetailOfTrace(found[0]), nil
	case len(found) == 0 && c.picksSubjects():
		return nil, failure(fmt.Errorf("nothing of this client, object or node has the id %q", id), withoutSubjects)
	case len(found) == 0:
		return nil, failure(fmt.Errorf("nothing in the input has the id %q", id),
			`give stall:N, a Trace[N] number, an audit id, or at least 4 digits of a trace id from "retrospan list"`,
			"a trace id holds for the same input, input flags, --tag and --shift-to only")
	}
	describe := func(ref convert.Ref) string {
		r := analysis.NewRequest(summary.Traces.TraceInfo(ref))
		return fmt.Sprintf("--id %s is %s, %s from %s, of %s", summary.LinkTo(ref).TraceID[:analysis.ShortID],
			r.Name, plain.Duration(r.Length), summary.Clock(r.Start), r.Process)
	}
	err := fmt.Errorf("%s have the id %q", plain.Count(len(found), "trace"), id)
	return nil, failure(err, analysis.Each(analysis.First(found, examples), describe)...)
}
