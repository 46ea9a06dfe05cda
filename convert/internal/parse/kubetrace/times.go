package kubetrace

import (
	"cmp"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	minuteNanos = int64(time.Minute)
	dayNanos    = int64(24 * time.Hour)
)

// setTimes works out when a block started and ended, and reports whether it could. For a block that was cut, lack says
// what is missing, in words for the user.
func (d *draft) setTimes(r *record.Record) (lack string, timed bool) {
	head := d.head
	if head == nil {
		return "has no header", d.timeByStamp(r)
	}
	if head.at == unknown {
		return "has a header that is cut before its start time", d.timeByStamp(r)
	}
	total := head.length
	if d.end != nil && (total == unknown || !head.relative) {
		total = d.end.length
	}
	if d.end == nil && !head.inDialectB() { // only dialect B may go without END
		r.Flags |= record.Incomplete
	}
	r.Start = head.at
	if !head.relative {
		r.Flags |= record.LocalTime | record.StartInMs
	}
	if total == unknown {
		r.End, r.Timing = d.lastKnownTime(), record.TotalCut
		return "is cut before its total time", true
	}
	r.End = r.Start + total
	if !head.relative {
		d.refineStart(r)
	}
	return "", true
}

// refineStart finds the block's time zone, and its start within the header's millisecond. That is possible because the
// block was logged just after it ended, and END has the total to the nanosecond.
func (d *draft) refineStart(r *record.Record) {
	var logged int64
	if d.head.logged != 0 {
		logged = logtime.Near(d.head.logged, r.End)
		d.restoreSeconds(r, logged)
	}
	stamp := d.head.stamp
	if stamp.Quality == logtime.Instant {
		offset, fits := r.SeeStamp(time.Duration(cmp.Or(logged, r.End) - stamp.Nanos))
		if fits && logged == 0 && stamp.Nanos%record.Millisecond != 0 {
			logged = stamp.Nanos + int64(offset)
		}
	}
	if logged == 0 || d.end == nil {
		return
	}
	late := logged - r.End
	if late > 0 && late < record.Second {
		r.Shift(min(late, record.Millisecond-1))
		r.Flags &^= record.StartInMs
	}
}

// restoreSeconds corrects the start of a block from k8s.io/utils of June and July 2020, which prints 00 for the
// header's seconds too. Such a block seems to have been logged a whole number of seconds late.
func (d *draft) restoreSeconds(r *record.Record, logged int64) {
	const maxLogDelay = 250 * record.Millisecond
	late := logged - r.End
	delay := late % record.Second
	bySeconds := late >= record.Second && late < minuteNanos && delay < maxLogDelay
	if bySeconds && secondsOf(r.Start) == 0 && d.secondsLost() {
		r.Shift(late - delay)
	}
}

// timeByStamp times a block that has lost its start by the wrapper's timestamp on its END line, which was written as
// the block ended. It reports whether it could.
func (d *draft) timeByStamp(r *record.Record) bool {
	if d.end == nil || !d.end.hasExactStamp() {
		return false
	}
	r.End = d.end.stamp.Nanos
	r.Start = r.End - d.end.length
	r.Timing = record.HeaderCut
	offset, inTime := d.offsetOfItems(r)
	if !inTime {
		return false
	}
	// Without the lines above them, the items' nesting is not known.
	if d.head == nil || offset != 0 {
		d.items = nil
	}
	return r.Start > 0
}

// offsetOfItems returns how far the items' local clocks are ahead of a record that was timed by
// its stamp. inTime is false if no zone explains them, because the stamp was put on late.
func (d *draft) offsetOfItems(r *record.Record) (offset time.Duration, inTime bool) {
	for _, item := range d.items {
		if item.relative || item.at == unknown {
			continue
		}
		ahead := time.Duration(onDay(item.at, r.End-dayNanos/2) - r.End)
		offset = ahead.Round(logtime.ZoneStep)
		beforeEnd := offset - ahead
		if beforeEnd < 0 || beforeEnd > time.Duration(r.Duration())+time.Second {
			return 0, false
		}
		if offset != 0 {
			break
		}
	}
	return offset, true
}

// lastKnownTime returns the last instant at which a block with no total is known to have been running.
func (d *draft) lastKnownTime() int64 {
	head := d.head
	end := head.at
	for _, item := range d.items {
		if item.at != unknown && item.relative {
			end = max(end, head.at+item.at)
		}
	}
	if head.logged == 0 {
		return end
	}
	took := logtime.Near(head.logged, head.at) - head.at
	if head.relative {
		// The start is in UTC by now, and the klog clock still in the zone that the start was printed in.
		took = modulo(took, int64(logtime.ZoneStep))
	}
	if took < dayNanos {
		end = max(end, head.at+took)
	}
	return end
}

func secondsOf(nanos int64) int64 { return nanos % minuteNanos / record.Second }

// onDay returns the first instant, not before from, with this time of day.
func onDay(clock, from int64) int64 { return from + modulo(clock-from, dayNanos) }

// modulo is never negative, unlike %.
func modulo(n, period int64) int64 { return (n%period + period) % period }
