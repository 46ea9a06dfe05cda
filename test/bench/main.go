// Bench writes large bundles, runs retrospan on them beside ripgrep, jq, gzip and tar, and prints Markdown
// tables. "make bench" runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Program  string `default:"bin/retrospan" type:"existingfile" help:"The binary to measure."`
	Released string `type:"existingfile" help:"An earlier binary, as the baseline of export and of the wide inputs."`
	Real     string `type:"existingdir" placeholder:"FOLDER" help:"Also time each tar archive below this folder."`
	Bundles  string `default:"testdata/bundles" type:"existingdir" help:"The recordings that are repeated."`

	Sparse   int `default:"1000" help:"Size of the sparse bundle, in MB."`
	Dense    int `default:"200" help:"Size of the dense bundle, in MB. The huge one is ten times that."`
	Wide     int `default:"50" help:"Size of each other kind of input, in MB."`
	OneLine  int `default:"100" help:"Size of the log on one line, in MB."`
	Requests int `default:"10000" help:"Requests that overlap in one stall."`
	Shapes   int `default:"100" help:"Size of the bundles that show growth, in percent."`

	Only   *regexp.Regexp `placeholder:"REGEXP" help:"Measure only the rows whose table or name matches."`
	Runs   int            `default:"5" help:"Most runs of each command. The least time and the most memory count."`
	Enough time.Duration  `default:"10s" help:"Do not run a row again once it has taken this long in all."`
	Keep   string         `type:"path" placeholder:"FOLDER" help:"Write the inputs here and leave them, for profiling."`
}

func (o *options) Validate() error {
	if min(o.Sparse, o.Dense, o.Wide, o.OneLine, o.Requests, o.Shapes, o.Runs) < 1 {
		return errors.New("sizes and counts must be at least 1")
	}
	return nil
}

func main() {
	var o options
	parsed := kong.Parse(&o, kong.Name("bench"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	parsed.FatalIfErrorf(run(ctx, &o))
}

// A bench is what every row needs to measure itself.
type bench struct {
	*options
	meter  *meter
	inputs *inputs
	sink   *sink
}

// A table is printed row by row, so that a run that is cut short loses only its end.
type table struct {
	name string
	// head is the Markdown above the first row.
	head string
	rows []row
}

// A row writes its inputs only when it is measured. It returns its cells.
type row struct {
	name    string
	measure func(context.Context, *bench) ([]string, error)
}

func run(ctx context.Context, o *options) error {
	for _, tool := range []string{"rg", "jq", "gzip", "xz", "tar", gnuTime()} {
		if _, err := exec.LookPath(tool); err != nil {
			return err
		}
	}
	scratch, err := os.MkdirTemp("", "retrospan-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	dir := scratch
	if o.Keep != "" {
		dir = o.Keep
	}
	inputs, err := newInputs(dir, o)
	if err != nil {
		return err
	}
	archives, err := findArchives(o.Real)
	if err != nil {
		return err
	}
	sink, err := startSink()
	if err != nil {
		return err
	}
	defer sink.server.Stop()

	meter := &meter{dir: dir, report: filepath.Join(scratch, "time"), runs: o.Runs, enough: o.Enough}
	b := &bench{options: o, meter: meter, inputs: inputs, sink: sink}
	fmt.Printf("%s/%s, %d cores; least time and most memory of up to %d runs\n", runtime.GOOS, runtime.GOARCH,
		runtime.NumCPU(), o.Runs)
	var failures []error
	for _, t := range []table{
		workloadTable("deep", b.deepWorkloads()),
		workloadTable("wide", append(b.wideWorkloads(), b.realWorkloads(archives)...)),
		commandTable(),
		growthTable(inputs.single, o.Shapes),
		workloadTable("huge", b.hugeWorkloads()),
	} {
		failures = append(failures, b.print(ctx, t))
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// print measures and prints a table. A row that fails does not stop the others.
func (b *bench) print(ctx context.Context, t table) error {
	var failures []error
	head := "\n" + t.head
	for _, r := range t.rows {
		if ctx.Err() != nil || b.Only != nil && !b.Only.MatchString(t.name+": "+r.name) {
			continue
		}
		cells, err := r.measure(ctx, b)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
			cells = []string{r.name, "failed"}
		}
		fmt.Printf("%s| %s |\n", head, strings.Join(cells, " | "))
		head = ""
	}
	return errors.Join(failures...)
}
