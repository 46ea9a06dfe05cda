package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// commandTable has each command and format, on a recording of three nodes and on many days of it.
func commandTable() table {
	t := table{name: "commands", head: "| Command | One recording | Many days of it | CPU | Peak memory |\n" +
		"|---|--:|--:|--:|--:|\n"}
	for _, command := range []string{
		"summary", "summary --format json", "summary --format markdown", "summary --format html",
		"summary --format junit", "summary --format prometheus", "summary --redact", "summary --since DAY",
		"summary --client kubelet", "list", "list --format json", "show --id stall:1", "timeline",
		"timeline --format json", "timeline --format markdown", "diff INPUT", "convert", "convert --redact",
		"view --backend jaeger --no-open",
	} {
		measure := func(ctx context.Context, b *bench) ([]string, error) { return b.measureCommand(ctx, command) }
		t.rows = append(t.rows, row{command, measure})
	}
	t.rows = append(t.rows, row{"view of the demo", measureDemo})
	return t
}

// measureDemo times the README's first command, until it prints its link.
func measureDemo(ctx context.Context, b *bench) ([]string, error) {
	demo := filepath.Join(b.Bundles, "..", "faults", "f-stacked-1.33", "logs")
	took, err := b.meter.measureToLink(ctx, b.Program, "view", "--backend", "jaeger", "--no-open", demo)
	return []string{"`view` of the demo", seconds(took.wall), "", "", ""}, err
}

// measureCommand takes DAY for the last day of the input. The time of view is that until it prints its link.
func (b *bench) measureCommand(ctx context.Context, command string) ([]string, error) {
	isView := strings.HasPrefix(command, "view")
	cells := []string{"`" + command + "`"}
	var took measurement
	for _, input := range []string{smallBundle, largeBundle} {
		_, err := b.inputs.write(ctx, input)
		if err != nil {
			return nil, err
		}
		filled := strings.NewReplacer("INPUT", input, "DAY", b.inputs.cluster.day.Format(time.RFC3339)).Replace(command)
		args := slices.Concat(strings.Fields(filled), []string{input})
		if isView {
			took, err = b.meter.measureToLink(ctx, b.Program, args...)
		} else {
			took, err = b.meter.repeat(b.meter.toEnd(ctx, b.Program, args...))
			if err == nil {
				_, err = traces(input, took)
			}
		}
		if err != nil {
			return nil, err
		}
		cells = append(cells, seconds(took.wall))
	}
	if isView {
		return append(cells, "", ""), nil
	}
	return append(cells, seconds(took.cpu), took.memory()), nil
}
