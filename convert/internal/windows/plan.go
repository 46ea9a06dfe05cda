// Package windows joins a bundle's records one window of time after another, and keeps the joined windows until their
// traces are wanted.
package windows

import (
	"context"

	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/join"
)

// Options are those of convert.Options that affect joining.
type Options struct {
	NoJoin, AlignClocks bool
	// Records is the usual limit on the records of a window.
	Records int
	// Progress may be nil.
	Progress func(done, total int64)
}

// A Plan is what must be known of a whole bundle before any window of it is joined.
type Plan struct {
	*join.Plan
	// Zones are the logs that joined calls proved to be in another time zone. They have been moved.
	Zones []join.Zone

	logs    *ingest.Logs
	options Options
	// redacted is nil until [Plan.Redact] has joined all the windows.
	redacted []*Stored
}

// NewPlan measures the offsets between the processes' clocks. If that proves a log to be in another time zone, it moves
// the log and measures again. It returns nil if ctx ends first.
func NewPlan(ctx context.Context, logs *ingest.Logs, options Options) *Plan {
	sample := join.Sample{Sources: logs.Sources(), Near: logs.Sample}
	if !logs.IsOwnSample() {
		sample.Far = logs.FarSample
	}
	var moved []join.Zone
	for ctx.Err() == nil {
		plan, zones := join.Survey(ctx, sample, join.Options{EtcdOnly: options.NoJoin})
		if plan != nil {
			logs.SettleClocks()
			if options.AlignClocks {
				logs.PlanMoves()
			}
			return &Plan{Plan: plan, Zones: moved, logs: logs, options: options}
		}
		moved = append(moved, zones...)
		logs.MoveLocalTimes(join.Moves(zones))
	}
	return nil
}
