package cli

import (
	"context"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/outfile"
	"github.com/retrospan/retrospan/internal/report"
)

// summarise reads the input of a command that answers a narrower question than the summary does.
// The command then writes its answer, and ends with [inputFlags.closeAccount].
func (f *inputFlags) summarise(
	ctx context.Context, con *console, linkFlags *summaryLinkFlags, excerpts bool, outputs ...output,
) (*report.Summary, *convert.Account, error) {
	links, err := linkFlags.links(f)
	if err != nil {
		return nil, nil, err
	}
	if err := f.checkEach(ctx, con, outputs); err != nil {
		return nil, nil, err
	}
	f.addsUp = true
	result, err := f.read(ctx, con, excerpts)
	if err != nil {
		return nil, nil, err
	}
	summary, err := f.newSummary(ctx, result, links)
	return summary, &result.Account, err
}

func (f *inputFlags) newSummary(
	ctx context.Context, result *convert.Result, links *summaryLinks,
) (*report.Summary, error) {
	located, err := links.locate(result)
	if err != nil {
		return nil, err
	}
	analysed, err := f.analyse(ctx, result)
	if err != nil {
		return nil, err
	}
	analysed.Tags = links.tags()
	return report.New(analysed, located), nil
}

// analyse returns at once on Ctrl-C: a large bundle takes seconds.
func (f *inputFlags) analyse(ctx context.Context, result *convert.Result) (*analysis.Report, error) {
	var analysed *analysis.Report
	err := outfile.Interruptibly(ctx, func() error {
		analysed = f.newReport(result)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return analysed, nil
}

func (f *inputFlags) newReport(result *convert.Result) *analysis.Report {
	options := analysis.Options{RenewDeadline: time.Duration(f.RenewDeadline)}
	options.Services, options.Unmatched = f.keptServices(result), f.unmatched(result)
	options.MinDuration = f.MinDuration
	return analysis.New(analysis.BundleOf(result), options)
}
