package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert"
)

// inputFlags are the arguments that every command reads a bundle with.
type inputFlags struct {
	Paths []string `arg:"" name:"path" help:"Log files, folders or archives; - for standard input."`

	Timezone      string        `group:"Input" placeholder:"ZONE" longhelp:"timezone"`
	Year          int           `group:"Input" placeholder:"YEAR" help:"Year in which logs start that show none."`
	NoJoin        bool          `group:"Input" help:"Do not place etcd's work under the requests that it served."`
	AlignClocks   bool          `group:"Input" help:"Move etcd's spans onto the apiserver's clock."`
	RenewDeadline deadline      `group:"Input" placeholder:"DURATION" longhelp:"renew_deadline"`
	Strict        bool          `group:"Input" help:"Exit 1 if any record is damaged."`
	Verbose       bool          `group:"Input" short:"v" help:"List each file and what it was taken for, and all damage."`
	Since         string        `group:"Filters" placeholder:"TIME" longhelp:"since"`
	Until         string        `group:"Filters" placeholder:"TIME" help:"Keep traces that start at or before TIME."`
	MinDuration   time.Duration `group:"Filters" placeholder:"DURATION" longhelp:"min_duration"`
	Service       []string      `group:"Filters" placeholder:"NAME" longhelp:"service"`
	Node          []string      `group:"Filters" sep:"none" placeholder:"NAME" longhelp:"node"`
	Client        []string      `group:"Filters" sep:"none" placeholder:"NAME" longhelp:"client"`
	Object        []string      `group:"Filters" sep:"none" placeholder:"TEXT" longhelp:"object"`

	redactFlags

	// addsUp is set by the commands that make a report, and countRequests by those that give each client's load.
	addsUp, countRequests bool
	// makesSpans is set by the commands whose spans go to a backend, where a wrong year would hide them.
	makesSpans bool
	// ownsBackend is set by view, which starts its own Jaeger. That finds spans of any year, and keeps none afterwards.
	ownsBackend bool
}

// The years that --year takes.
const firstYear, lastYear = 2000, 2100

// options turns the flags into options, or a usage error.
func (f *inputFlags) options() (convert.Options, error) {
	options := convert.Options{
		OnDemand:      true,
		Year:          f.Year,
		AssumeYear:    !f.makesSpans || f.ownsBackend,
		RenewDeadline: time.Duration(f.RenewDeadline),
		NoJoin:        f.NoJoin,
		AlignClocks:   f.AlignClocks,
		CountRequests: f.countRequests,
		Totals:        f.addsUp || f.countRequests,
		Redact:        f.pseudonyms(),
		Filter: convert.Filter{
			MinDuration: f.MinDuration, Services: f.Service, Clients: f.Client, Objects: f.Object, Nodes: f.Node,
			KeepStallTraces: f.ownsBackend,
		},
	}
	if f.Year != 0 && (f.Year < firstYear || f.Year > lastYear) {
		return options, usageError(fmt.Errorf("--year: %d is not a year from %d to %d", f.Year, firstYear, lastYear),
			"write all four digits, as in --year 2025")
	}
	var err error
	options.Timezone, err = parseZone(f.Timezone)
	if err != nil {
		return options, err
	}
	if err := f.setWindow(&options.Filter, options.Timezone); err != nil {
		return options, err
	}
	if slices.Contains(slices.Concat(f.Client, f.Object, f.Node), "") {
		return options, usageError(errors.New("--client, --object or --node is empty"))
	}
	if f.MinDuration < 0 {
		return options, usageError(errors.New("--min-duration is negative"))
	}
	return options, nil
}

func (f *inputFlags) hasFilter() bool {
	return f.Since != "" || f.Until != "" || f.MinDuration > 0 || len(f.Service) > 0 || f.picksSubjects()
}

// read reads the bundle, with a progress bar on a terminal, and prints its warnings.
// A command then writes its result and ends with [inputFlags.closeAccount].
func (f *inputFlags) read(ctx context.Context, con *console, excerpts bool) (*convert.Result, error) {
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	if err := f.checkMap(con, "", f.Paths); err != nil {
		return nil, err
	}
	bar := con.progress("reading", true)
	options.Stdin, options.Excerpts, options.Progress = con.stdin, excerpts, bar.set
	options.JoinProgress = func(done, total int64) {
		bar.turnTo("joining")
		bar.set(done, total)
	}
	var since, until time.Time
	if window := options.Filter.Window; window != nil {
		options.Filter.Window = func(first, last time.Time) (time.Time, time.Time) {
			since, until = window(first, last)
			return since, until
		}
	}
	result, err := convert.Read(ctx, f.Paths, options)
	bar.clear()
	if err != nil {
		return nil, err
	}
	f.sayWindow(con, since, until)
	f.warn(con, result)
	return result, f.writeMap(ctx, &result.Account)
}

func parseZone(name string) (*time.Location, error) {
	if name == "" {
		return nil, nil
	}
	for _, layout := range []string{"Z07:00", "-0700", "-07"} {
		t, err := time.Parse(layout, name)
		if err == nil {
			_, offset := t.Zone()
			return time.FixedZone(name, offset), nil
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, usageError(fmt.Errorf("--timezone: unknown zone %q", name),
			"give a name such as Europe/Berlin, or an offset such as +08:00")
	}
	return zone, nil
}
