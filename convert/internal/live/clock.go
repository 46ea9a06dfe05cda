package live

import (
	"math"
	"time"
)

// A clock decides up to what time in the logs no more records are awaited. It goes by the logs' timestamps, and
// uses the caller's clock to measure how fast time passes, so that old or delayed logs work too.
type clock struct {
	lateness time.Duration
	// now is the time of the last Advance, and elapsed the time since the first, with long pauses left out.
	now     time.Time
	elapsed time.Duration
	// readings record how far the logs had come at each tick within the last lateness period, oldest first.
	readings []clockReading
	// passed is the time that every live source has reached.
	passed int64
}

type clockReading struct {
	elapsed time.Duration
	logs    int64
}

// A sourceClock is how far one source has come.
type sourceClock struct {
	// reached is the time of its latest line, or 0.
	reached int64
	// skew is how far its clock has been measured to be ahead of the apiserver's.
	skew int64
	// heard is the elapsed time at the source's last write, and moved the elapsed time when reached last changed.
	heard, moved time.Duration
}

const (
	// longestTick caps the time counted between two calls of Advance, so that a paused caller makes no record late.
	longestTick = 3 * time.Second
	// clockStep is how far a source's timestamps must jump back to count as a reset of its clock. Smaller jumps are
	// normal, since an audit event bears the time at which its request started.
	clockStep = int64(time.Hour)
	// beforeLogs is earlier than any log, and far from overflowing.
	beforeLogs = math.MinInt64 / 2
)

func (c *sourceClock) reach(at int64, elapsed time.Duration) {
	if at > c.reached || at != 0 && at < c.reached-clockStep {
		c.reached, c.moved = at, elapsed
	}
}

// margin is how long after an etcd call its request may end. It also is the least that any record is held,
// so that a source that has yet to send its first line is not late.
func (c *clock) margin() time.Duration { return c.lateness * 2 / 3 }

func (c *clock) tick(now time.Time) {
	if !c.now.IsZero() {
		c.elapsed += min(max(now.Sub(c.now), 0), longestTick)
	}
	c.now = now
}

// read takes the logs' time from the live source that is furthest on. It does not go past the caller's time until
// all sources have, or else one node whose clock is fast would make the records of all others late. A source
// that is far in the future, by a wrong zone or a stray stamp, counts only if there is no other.
// With no live source, time goes on as it was.
func (c *clock) read(sources []*openSource) {
	now := c.now.UnixNano()
	present, future, slowest := int64(beforeLogs), int64(beforeLogs), int64(math.MaxInt64)
	c.passed = math.MaxInt64
	for _, source := range sources {
		isLive := c.elapsed-source.heard <= c.lateness
		if source.reached == 0 {
			if isLive {
				c.passed = 0
			}
			continue
		}
		reached := source.reached - source.skew
		at := reached + int64(c.elapsed-source.moved)
		slowest = min(slowest, at)
		if !isLive {
			continue
		}
		c.passed = min(c.passed, reached)
		if reached > now+strayDistance {
			future = max(future, at)
		} else {
			present = max(present, at)
		}
	}
	present = min(present, max(now, slowest))
	if present == beforeLogs {
		present = future
	}
	if c.passed == math.MaxInt64 {
		c.passed = 0
	}
	if last := len(c.readings) - 1; present == beforeLogs && last >= 0 {
		present = c.readings[last].logs + int64(c.elapsed-c.readings[last].elapsed)
	}
	if present != beforeLogs {
		c.readings = append(c.readings, clockReading{c.elapsed, present})
	}
	for len(c.readings) > 1 && c.readings[1].elapsed <= c.elapsed-c.lateness {
		c.readings = c.readings[1:]
	}
}

// logsTime returns the logs' time as it stood some time ago, or [beforeLogs].
func (c *clock) logsTime(ago time.Duration) int64 {
	at := int64(beforeLogs)
	for _, reading := range c.readings {
		if reading.elapsed <= c.elapsed-ago {
			at = reading.logs
		}
	}
	return min(at, c.latest())
}

func (c *clock) latest() int64 {
	if len(c.readings) == 0 {
		return beforeLogs
	}
	return c.readings[len(c.readings)-1].logs
}

// closed returns the time before which no more records are waited for.
func (c *clock) closed() int64 {
	byAll := min(c.passed-int64(c.margin()), c.logsTime(c.margin()))
	if c.passed == 0 {
		byAll = beforeLogs
	}
	return max(byAll, c.logsTime(c.lateness))
}
