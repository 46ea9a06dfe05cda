// Package convert rebuilds the slow-request records of etcd and Kubernetes logs
// as span trees, joins them across components, and finds the stalls in them.
package convert

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/windows"
	"github.com/retrospan/retrospan/internal/abort"
)

// Options adjusts [Read]. The zero value suits most bundles.
type Options struct {
	// Timezone applies to clocks whose zone the logs do not show. Nil means UTC.
	Timezone *time.Location
	// Year is the year in which the logs start, for formats that print none, such as klog and syslog. With 0, it is
	// taken from the bundle's other logs and objects, or else from the filter's window.
	Year int
	// AssumeYear keeps records whose year is unknown, and dates them in the latest year possible. That suits a report.
	// Without it they are left out, since a backend might file their spans under a wrong date.
	AssumeYear bool
	// RenewDeadline is how long a leader may go without renewing its lease. With 0, each lease's deadline is taken from
	// the bundle.
	RenewDeadline time.Duration
	Filter        Filter
	// NoJoin leaves each component's records as traces of their own.
	NoJoin bool
	// AlignClocks moves etcd's spans onto the apiserver's clock.
	AlignClocks bool
	// Excerpts keeps the start of each record's text, for [spans.Span.Excerpt].
	Excerpts bool
	// Totals adds up [Result.Totals] during the read, which is quicker for a caller that will ask for them.
	Totals bool
	// CountRequests makes [spans.Totals.Clients] count the fast requests of request logs and audit logs too.
	CountRequests bool
	// OnDemand leaves [Result.Stalls] and [Result.Conditions] empty, for a caller that asks [Result.StallAt] and
	// [Result.ConditionAt] for those that it needs. A large bundle has tens of thousands, of some kilobytes each.
	OnDemand bool
	// Redact, if set, gives the names in the result pseudonyms, and leaves out text that may hold others.
	// The filter still takes real names.
	Redact *Pseudonyms
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Progress is called as input is read, never by two goroutines at once.
	// total is negative when it is not known.
	Progress func(read, total int64)
	// JoinProgress is called in the same way once the input is read, with the records that have been
	// joined and diagnosed.
	JoinProgress func(done, total int64)

	// These override the size of a window and the memory budget. Only tests set them, to show that no result changes.
	windowRecords int
	budget        int64
}

// Read reads files, folders and archives as one bundle. An input that cannot be read is
// listed in the result's account. The context's error is returned at once, even from a read of Stdin that
// blocks. Otherwise Read fails only if a large bundle finds no space in the folder for temporary files.
func Read(ctx context.Context, paths []string, options Options) (*Result, error) {
	return readOrCancel(ctx, paths, nil, options)
}

func readOrCancel(ctx context.Context, paths []string, readers []bundle.Reader, options Options) (*Result, error) {
	type outcome struct {
		result *Result
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		var result *Result
		err := abort.Catch(func() (err error) {
			result, err = read(ctx, paths, readers, options)
			return err
		})
		done <- outcome{result, err}
	}()
	select {
	case finished := <-done:
		if ctx.Err() == nil {
			return finished.result, finished.err
		}
	case <-ctx.Done():
	}
	return nil, ctx.Err()
}

// read makes two passes. The first parses the input, and works out which process wrote each log and on which clock. The
// second joins and diagnoses the records one window of time after another, and archives each window.
func read(ctx context.Context, paths []string, readers []bundle.Reader, options Options) (*Result, error) {
	logs, err := ingest.Read(ctx, paths, ingest.Options{
		Options: options.forCluster(), Excerpts: options.Excerpts, Stdin: options.Stdin, Progress: options.Progress,
		Readers: readers, AssumeYear: options.AssumeYear, Count: options.countWindow(), Budget: options.budget,
	})
	if err != nil {
		return nil, err
	}
	result, err := joinAndDiagnose(ctx, logs, options)
	if err != nil {
		logs.Close()
	}
	return result, err
}

func joinAndDiagnose(ctx context.Context, logs *ingest.Logs, options Options) (*Result, error) {
	plan := windows.NewPlan(ctx, logs, windows.Options{
		NoJoin: options.NoJoin, AlignClocks: options.AlignClocks, Progress: options.JoinProgress,
		Records: cmp.Or(options.windowRecords, ingest.WindowRecords),
	})
	if plan == nil {
		return nil, ctx.Err()
	}
	options.Filter.settleWindow(logs.Cluster.Extent())
	given := givenLogs(&Account{Files: listFiles(logs)})
	if options.Redact != nil {
		if err := plan.Redact(ctx, &options.Redact.given); err != nil {
			return nil, err
		}
		options.Redact.adapt(&options.Filter)
	}

	r := &Result{archive: &windows.Archive{File: logs.Spill()}, filter: options.Filter}
	r.counted = options.sumCounts(&logs.Counts)
	reducer := newReducer(r, logs, given, options.Totals)
	diagnosis := reducer.reduceAll(ctx, plan)
	if err := cmp.Or(ctx.Err(), logs.Err()); err != nil {
		return nil, err
	}
	r.Account = reducer.tally.finish(plan, options.Timezone)
	r.Account.Redacted = options.Redact != nil
	r.processes = clockOffsets(reducer.tally.records.Processes)
	sum := reducer.sum
	r.totals = sync.OnceValue(func() finishedTotals { return r.addUp(sum) })
	r.publish(logs, diagnosis)
	if !options.OnDemand {
		r.Stalls, r.Conditions = listOf(r.StallCount(), r.StallAt), listOf(r.ConditionCount(), r.ConditionAt)
	}
	return r, nil
}
