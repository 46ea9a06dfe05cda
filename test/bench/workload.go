package main

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/internal/plain"
)

// A workload is one command on one input, beside what users would run otherwise.
type workload struct {
	command string
	// input is a name that [inputs.write] knows, or the path of a bundle that was given. The row calls it title.
	input, title string
	flags        []string
	// baseline is a command that takes the input as its last argument, or nil.
	baseline []string
}

func (b *bench) exportFlags() []string {
	return []string{"--protocol", "grpc", "--endpoint", b.sink.url}
}

// released is the baseline that is the same command of an earlier binary, if one was given.
func (b *bench) released(args ...string) []string {
	if b.Released == "" {
		return nil
	}
	return append([]string{b.Released}, args...)
}

func (b *bench) deepWorkloads() []workload {
	rg := []string{"rg", "-c", "-i", `trace\[`}
	jq := []string{"jq", "-r", "select(.steps)|[.start,.duration,.msg]|@tsv"}
	export := b.exportFlags()
	stall := plain.Number(b.Requests) + " overlapping requests"
	return []workload{
		{"summary", sparseBundle, "the sparse bundle", nil, rg},
		{"convert", sparseBundle, "the sparse bundle", nil, rg},
		{"summary", sparseArchive, "the sparse bundle as .tar.gz", nil, []string{"gzip", "-dc"}},
		{"summary", denseEtcdLog, "the dense etcd.log", nil, jq},
		{"convert", denseEtcdLog, "the dense etcd.log", nil, jq},
		{"summary", denseBundle, "the dense bundle", nil, nil},
		{"convert", denseBundle, "the dense bundle", nil, nil},
		{"export", denseBundle, "the dense bundle", export, b.released(append([]string{"export"}, export...)...)},
		{"export", denseSpans, "the dense bundle's converted file", export, nil},
		{"convert", manyKeysBundle, stall + " on many keys", nil, nil},
		{"convert", oneKeyBundle, stall + " on one key", nil, nil},
		{"convert", oneLineLog, "a log on one line", nil, nil},
	}
}

// hugeWorkloads show whether memory stays flat.
func (b *bench) hugeWorkloads() []workload {
	return []workload{
		{"summary", hugeBundle, "the huge dense bundle", nil, nil},
		{"convert", hugeBundle, "the huge dense bundle", nil, nil},
		{"export", hugeBundle, "the huge dense bundle", b.exportFlags(), nil},
	}
}

var unpack = []string{"tar", "-xOf"}

func (b *bench) wideWorkloads() []workload {
	return []workload{
		{"summary", pasteLog, "a paste", nil, b.released("summary")},
		{"summary", sickBundle, "a cluster that is sick without a pause", nil, b.released("summary")},
		{"convert", sickBundle, "a cluster that is sick without a pause", nil, b.released("convert")},
		{"summary", mustGather, "a must-gather's thousands of files", nil, nil},
		{"summary", mustGatherArchive, "a must-gather as .tar.xz", nil, unpack},
		{"summary", journalLog, "a journal in JSON", nil, []string{"jq", "-r", ".MESSAGE"}},
		{"summary", auditLog, "an audit log", nil, []string{"jq", "-r", "[.stageTimestamp,.requestURI]|@tsv"}},
	}
}

func (b *bench) realWorkloads(archives []string) []workload {
	var workloads []workload
	for _, path := range archives {
		title := strings.TrimPrefix(path, b.Real+string(filepath.Separator))
		workloads = append(workloads, workload{"summary", path, title, nil, unpack})
	}
	return workloads
}

var tarName = regexp.MustCompile(`\.(tar(\.\w+)?|tgz)$`)

func findArchives(dir string) ([]string, error) {
	if dir == "" {
		return nil, nil
	}
	var archives []string
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if tarName.MatchString(path) {
			archives = append(archives, path)
		}
		return err
	})
	if err == nil && len(archives) == 0 {
		err = fmt.Errorf("%s holds no tar archive", dir)
	}
	return archives, err
}

func workloadTable(name string, workloads []workload) table {
	t := table{name: name, head: "| Work | Input | Traces | Time | CPU | Peak memory | Baseline | Against it |\n" +
		"|---|--:|--:|--:|--:|--:|---|--:|\n"}
	for _, w := range workloads {
		t.rows = append(t.rows, row{w.name(), w.measure})
	}
	return t
}

func (w workload) name() string { return "`" + w.command + "` of " + w.title }

// closingAccount finds the counts of traces and of damaged records, which show that a quick run also did the work.
var closingAccount = regexp.MustCompile(`([\d,]+) traces?, [\d,]+ duplicates?, ([\d,]+) damaged`)

// An audit log has no trace records. Its slow events become traces instead.
var auditAccount = regexp.MustCompile(`([\d,]+) slow audit events?`)

// traces returns the count that a run ended with. Only a bundle that was given may have none, or damage.
func traces(input string, took measurement) (string, error) {
	account := closingAccount.FindStringSubmatch(took.stderr)
	if events := auditAccount.FindStringSubmatch(took.stderr); events != nil && account != nil && account[1] == "0" {
		account[1] = events[1]
	}
	if account == nil || !filepath.IsAbs(input) && (account[1] == "0" || account[2] != "0") {
		return "", fmt.Errorf("no trace was found in %s, or damage:\n%s", input, took.stderr)
	}
	return account[1], nil
}

func (w workload) measure(ctx context.Context, b *bench) ([]string, error) {
	size, err := b.inputs.write(ctx, w.input)
	if err != nil {
		return nil, err
	}
	received, own := 0, b.meter.toEnd(ctx, b.Program, slices.Concat([]string{w.command, w.input}, w.flags)...)
	commands := []trial{func() (measurement, error) {
		b.sink.spans.Store(0)
		took, err := own()
		received = int(b.sink.spans.Load())
		return took, err
	}}
	if w.baseline != nil {
		baselineArgs := slices.Concat(w.baseline[1:], []string{w.input})
		commands = append(commands, b.meter.toEnd(ctx, w.baseline[0], baselineArgs...))
	}
	took, err := b.meter.inTurn(commands...)
	if err != nil {
		return nil, err
	}
	ours := took[0]
	var count string
	if w.input != denseSpans { // a converted file has no account, and the spans that arrive show the work
		count, err = traces(w.input, ours)
	}
	if err != nil {
		return nil, err
	}
	name := w.name()
	if w.command == "export" {
		if received == 0 {
			return nil, fmt.Errorf("no span arrived:\n%s", ours.stderr)
		}
		name += ", at " + plain.Number(int(float64(received)/ours.wall.Seconds())) + " spans a second"
	}
	cells := []string{name, size, count, seconds(ours.wall), seconds(ours.cpu), ours.memory()}
	if w.baseline == nil {
		return append(cells, "", ""), nil
	}
	theirs, baseline := took[1], w.baseline[0]
	if baseline == b.Released {
		baseline = "the release"
	}
	ratio := fmt.Sprintf("%.2f", ours.wall.Seconds()/theirs.wall.Seconds())
	return append(cells, baseline+", "+seconds(theirs.wall), ratio), nil
}
