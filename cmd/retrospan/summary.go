package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/retrospan/retrospan/cmd/retrospan/internal/report"
)

type summaryCommand struct {
	Format summaryFormat `group:"Output" placeholder:"FORMAT" help:"text, json, markdown or html (default: by the extension of -o, or else text)."`
	Output string        `group:"Output" short:"o" placeholder:"FILE" help:"Write to FILE instead of standard output."`
	UI     report.UI     `group:"Output" name:"ui" placeholder:"URL" help:"Link stalls and requests to this Jaeger, such as http://localhost:16686."`

	inputFlags
	gateFlags
}

func (c *summaryCommand) Run(ctx context.Context, con *console) error {
	format := cmp.Or(c.Format, formatsByExtension[strings.ToLower(filepath.Ext(c.Output))], formatText)
	onTerminal := (c.Output == "" || c.Output == "-") && isTerminal(con.stdout)
	if format == formatHTML && onTerminal {
		return usageError(errors.New("HTML is not for a terminal"), "add -o report.html")
	}
	result, err := c.read(ctx, con, format == formatHTML)
	if err != nil {
		return err
	}
	summary := report.New(report.Of(result), report.Options{RenewDeadline: time.Duration(c.RenewDeadline), UI: c.UI})
	err = con.writeOutput(ctx, c.Output, func(w io.Writer) error {
		switch format {
		case formatJSON:
			return summary.WriteJSON(w)
		case formatMarkdown:
			return summary.WriteMarkdown(w)
		case formatHTML:
			return summary.WriteHTML(w)
		default:
			return summary.WriteText(w, onTerminal && os.Getenv("NO_COLOR") == "")
		}
	})
	if err != nil {
		return err
	}
	return cmp.Or(c.closeAccount(con, &result.Account), c.judge(con, &summary.Totals))
}

type summaryFormat string

const (
	formatText     summaryFormat = "text"
	formatJSON     summaryFormat = "json"
	formatMarkdown summaryFormat = "markdown"
	formatHTML     summaryFormat = "html"
)

var formatsByExtension = map[string]summaryFormat{
	".json": formatJSON, ".md": formatMarkdown, ".markdown": formatMarkdown, ".html": formatHTML, ".htm": formatHTML,
}

// UnmarshalText reads a format's name.
func (f *summaryFormat) UnmarshalText(text []byte) error {
	switch *f = summaryFormat(text); *f {
	case formatText, formatJSON, formatMarkdown, formatHTML:
		return nil
	}
	return fmt.Errorf("unknown format %q: want text, json, markdown or html", text)
}
