package cli

import (
	"bytes"
	"context"
	"fmt"

	"github.com/retrospan/retrospan/internal/report/html"
	"github.com/retrospan/retrospan/internal/viewer"
)

// showPage serves the summary as an HTML page, for machines that have no Jaeger.
func (c *viewCommand) showPage(ctx context.Context, con *console) error {
	for _, path := range c.Paths {
		converted, err := con.findConverted(ctx, path)
		if err != nil {
			return err
		}
		if len(converted) > 0 {
			return failure(fmt.Errorf("%s holds converted traces, which only Jaeger can show", converted[0]),
				viewer.HowToInstall(), "or name the logs themselves")
		}
	}
	c.countRequests = true
	result, err := c.read(ctx, con, true)
	if err != nil {
		return err
	}
	summary, err := c.summary(ctx, result)
	if err != nil {
		return err
	}
	printHeadline(con, summary)
	if traces, _, _ := result.Extent(); traces == 0 && len(result.Errors)+len(result.Events) == 0 {
		con.say("there is no trace to show")
		return c.closeAccount(con, &result.Account)
	}
	var page bytes.Buffer
	if err := html.Write(&page, summary); err != nil {
		return err
	}
	link, stop, err := viewer.ServePage(page.Bytes())
	if err != nil {
		return err
	}
	defer stop()
	_, _ = fmt.Fprintln(con.stdout, "page ", link)
	if c.Backend == nil {
		con.say("no Jaeger was found, so this is retrospan's own page; %s", viewer.HowToInstall())
	}
	return c.stay(ctx, con, "the page", link, c.closeAccount(con, &result.Account))
}
