package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/deliver"
	"github.com/retrospan/retrospan/internal/follow"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/weblink"
	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

// followFlags make export and view send traces while the logs grow.
type followFlags struct {
	Follow   bool     `group:"Live" short:"f" help:"Follow a pipe or growing files, and send traces as they happen."`
	Lateness deadline `group:"Live" placeholder:"DURATION" longhelp:"lateness"`
}

const (
	advancePeriod = time.Second
	// After Ctrl-C, what the logs already hold is read for lastReadTime, and all is sent within lastSendTime.
	lastReadTime, lastSendTime = time.Second, 15 * time.Second
)

const whatIsFollowed = "of a folder, only *.log is followed, and a link only if it is named"

// A refusedFlag is a flag that --follow cannot be combined with, and whether the user gave it.
type refusedFlag struct {
	name  string
	given bool
}

// streamOptions checks the flags, and returns the options for reading growing logs, or nil without --follow.
func (f *followFlags) streamOptions(input *inputFlags, others ...refusedFlag) (*convert.StreamOptions, error) {
	if !f.Follow {
		if f.Lateness != 0 {
			return nil, usageError(errors.New("--lateness needs --follow"))
		}
		return nil, nil
	}
	options, err := input.options()
	if err != nil {
		return nil, err
	}
	for _, flag := range append(others,
		refusedFlag{"--redact", input.redacts()}, refusedFlag{"--align-clocks", input.AlignClocks},
	) {
		if flag.given {
			return nil, usageError(fmt.Errorf("%s needs the whole input, which --follow never has", flag.name))
		}
	}
	if options.Filter.Window != nil {
		// Growing logs have no last line, so a relative --since or --until counts from the present.
		options.Filter.Since, options.Filter.Until = options.Filter.Window(time.Now(), time.Now())
	}
	return &convert.StreamOptions{
		Lateness: time.Duration(f.Lateness), Timezone: options.Timezone, Year: options.Year,
		RenewDeadline: options.RenewDeadline, NoJoin: options.NoJoin, Filter: options.Filter,
	}, nil
}

// A following is one run of --follow: it reads growing logs and sends their traces.
type following struct {
	con        *console
	input      *inputFlags
	stream     *convert.Stream
	connection *deliver.Connection
	rewrite    *otlp.Rewrite
	viewer     *weblink.Viewer // nil for trace ids in place of links
	// onStall, if not nil, is called with the link to each stall once the backend has it.
	onStall func(link string)

	sent       deliver.Outcome
	damaged    int
	unreadable int
	// rejection is the first error in which the backend refused some spans. Such an error does not stop the run.
	rejection error
}

// run follows the input until it ends or ctx is cancelled. The remaining traces are then sent under the second context,
// which outlives Ctrl-C by at most lastSendTime.
func (f *following) run(ctx, sending context.Context) error {
	logs, err := follow.Start(f.input.Paths, f.con.stdin)
	if err != nil {
		return failure(err)
	}
	defer logs.Close()
	extraTime.Add(int64(lastSendTime))
	sending, giveUp := context.WithCancel(sending)
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastSendTime, giveUp) })()

	f.con.say("following until Ctrl-C; a stall is shown once it has ended and the lateness has passed")
	if logs.IsEmpty() {
		f.con.say("there is no log yet; %s", whatIsFollowed)
	}
	for ctx.Err() == nil && !logs.Ended() && err == nil {
		f.read(ctx, logs, advancePeriod)
		err = f.send(sending, f.stream.Advance(time.Now()))
	}
	if err == nil {
		logs.Look()
		if !f.read(ctx, logs, lastReadTime) {
			f.con.say("stopped before the end of the logs, which hold more than has been read")
		}
	} else {
		giveUp() // the remaining spans are then counted, and not sent
	}
	err = cmp.Or(err, f.send(sending, f.stream.Close()))
	return f.closeAccount(err)
}

// read copies log text into the stream until the time limit passes or the stream is full. It reports whether the logs
// are exhausted: they have ended, or ctx is cancelled and their present text has been read.
func (f *following) read(ctx context.Context, logs *follow.Follower, limit time.Duration) (done bool) {
	reached := func(log string) time.Time { return f.stream.Reached(convert.Source{Name: log}) }
	for began := time.Now(); time.Since(began) < limit && !f.stream.Full(); {
		piece, found := logs.Next(reached)
		if !found && (ctx.Err() != nil || logs.Ended()) {
			return true
		}
		if !found {
			logs.Wait(ctx)
			continue
		}
		source := convert.Source{Name: piece.Log}
		if len(piece.Text) > 0 {
			f.stream.Write(source, piece.Text)
		}
		if piece.EndsFile {
			f.stream.Rotate(source)
		}
		if err := piece.Err; err != nil {
			if withPath, ok := errors.AsType[*fs.PathError](err); ok {
				err = withPath.Err
			}
			f.con.say("%s: %v", piece.Log, err)
			f.unreadable++
		}
	}
	return false
}

// send delivers an update's traces. It blocks while the backend is unreachable, which pauses reading too.
func (f *following) send(ctx context.Context, update convert.Update) error {
	for _, damage := range update.Damage {
		if f.damaged++; f.damaged <= examples || f.input.Verbose {
			f.con.say("%s:%d: %s", damage.File, damage.Line, damage.Reason)
		}
	}
	if len(update.Traces) == 0 {
		return nil
	}
	traces := slices.Collect(f.rewrite.Apply(slices.Values(update.Traces)))
	outcome, err := f.connection.DeliverPatiently(ctx, traces)
	f.sent.Add(outcome)
	if deliver.IsPartial(err) {
		if f.rejection == nil {
			f.con.say("%v; going on", err)
		}
		f.rejection, err = cmp.Or(f.rejection, err), nil
	}
	if err == nil {
		f.printFindings(traces)
	}
	return err
}

// printFindings prints a line for each stall, condition, lost leader and restart.
func (f *following) printFindings(traces []*spans.Trace) {
	findings := slices.DeleteFunc(traces, func(t *spans.Trace) bool { return !t.Root.Kind.IsFinding() })
	slices.SortStableFunc(findings, func(a, b *spans.Trace) int { return a.Root.Start.Compare(b.Root.Start) })
	for _, t := range findings {
		root := t.Root
		link := t.ID.String()
		if f.viewer != nil {
			link = f.viewer.Trace(t.ID, root.Start, root.End)
		}
		_, _ = fmt.Fprintf(f.con.stdout, "%-9s  %s  %6s  %s  %s\n", root.Kind,
			root.Start.UTC().Format(time.RFC3339), plain.Duration(root.Duration()), describeFinding(t), link)
		if root.Kind == spans.KindStall && f.onStall != nil {
			f.onStall(link)
		}
	}
}

// describeFinding says what happened, where and why.
func describeFinding(t *spans.Trace) string {
	description := describeEntry(weblink.NewEntry(t))
	reasons := []attribute.Key{"retrospan.stall.reason", "retrospan.condition.reason", "retrospan.event.detail"}
	for _, key := range reasons {
		if why, _ := t.Root.Attribute(key); why.AsString() != "" {
			return description + ": " + plain.Text(why.AsString())
		}
	}
	return description
}

// closeAccount prints what was read and sent. Ctrl-C is the normal end of --follow, so it does not set the exit status.
func (f *following) closeAccount(sendErr error) error {
	account := f.stream.Account()
	f.sent.Interrupted = false
	printOutcome(f.con.stdout, f.connection, f.sent)
	f.con.say("%s, %s too late to join, %s, %s damaged", plain.Count(account.Records, "record"),
		plain.Number(account.Late), plain.Count(account.Duplicates, "duplicate"), plain.Number(account.Damaged))
	if account.Filtered > 0 {
		f.con.say("the filters dropped %s", plain.Count(account.Filtered, "trace"))
	}
	if account.Late > 0 {
		f.con.say("hint: a longer --lateness waits for logs that lag; clocks that show no zone may need --timezone")
	}
	var err error
	switch undelivered := cmp.Or(sendErr, f.rejection); {
	case errors.Is(undelivered, context.Canceled):
		err = failure(fmt.Errorf("%s not delivered, as the backend was away",
			plain.Count(f.sent.Total.Spans-f.sent.Accepted, "span")), "export the same files later, without --follow")
	case undelivered != nil:
		err = failure(undelivered, deliver.Hints(undelivered)...)
	case f.unreadable > 0:
		err = failure(fmt.Errorf("%s could not be read", plain.Count(f.unreadable, "input")))
	case !account.Recognised:
		err = failure(errors.New("nothing looked like an etcd or Kubernetes log"), whatIsFollowed)
	case f.input.Strict && account.Damaged > 0:
		err = failure(fmt.Errorf("--strict: %s", plain.Count(account.Damaged, "damaged record")))
	}
	return reported(f.con.exit(context.Background(), err))
}

// A noticePrinter prints an export's notices, and shows no progress.
type noticePrinter struct{ con *console }

func (p noticePrinter) Notice(message string)     { p.con.say("%s", message) }
func (noticePrinter) Sending(*spans.Trace)        {}
func (noticePrinter) Verifying(otlp.Product, int) {}
