package convert

import (
	"context"

	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// planJoins measures the offsets between the processes' clocks. If joined calls prove a log to be in another time zone,
// it moves that log and measures again. It returns no plan if ctx ends first.
func planJoins(ctx context.Context, logs *ingest.Logs, options Options) (_ *join.Plan, moved []join.Zone) {
	sample := join.Sample{Sources: logs.Sources(), Near: logs.Sample}
	if !logs.IsOwnSample() {
		sample.Far = logs.FarSample
	}
	for ctx.Err() == nil {
		plan, zones := join.Survey(ctx, sample, join.Options{EtcdOnly: options.NoJoin})
		if plan != nil {
			logs.SettleClocks()
			if options.AlignClocks {
				takeOutSkews(logs.Sources())
			}
			return plan, moved
		}
		moved = append(moved, zones...)
		logs.MoveLocalTimes(join.Moves(zones))
	}
	return nil, nil
}

// takeOutSkews turns each process's measured clock skew into a correction, which [alignClocks] applies after joining.
func takeOutSkews(sources []*record.Source) {
	for _, source := range sources {
		if process := source.Process; process != nil && process.Skew != 0 {
			process.Moved, process.Skew = -process.Skew, 0
		}
	}
}

// alignClocks moves the records and events of a joined window onto the apiserver's clock.
func alignClocks(table *record.Table) {
	for _, records := range [...][]*record.Record{table.Records, table.Events} {
		for _, r := range records {
			table.Shift(r, table.Process(r).Moved)
		}
	}
}
