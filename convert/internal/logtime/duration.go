package logtime

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// MaxDuration is far more than anything logged, and keeps sums of times from overflowing.
const MaxDuration = 365 * 24 * time.Hour

// Duration reads a Go duration. Re-encoding turns µ into almost anything (Âµ, ┬╡,
// ?, U+FFFD), so a unit of odd characters and "s" is microseconds, never seconds.
func Duration(s string) (time.Duration, bool) {
	d, ok := plainDuration(s)
	if ok {
		return d, true
	}
	d, err := time.ParseDuration(s)
	if err != nil {
		unit := strings.TrimLeft(s, "-0123456789.")
		if len(unit) < 2 || len(unit) > 16 || !strings.HasSuffix(unit, "s") ||
			unit[0] >= 'a' && unit[0] <= 'z' || strings.ContainsAny(unit, ` "[]()`) {
			return 0, false
		}
		d, err = time.ParseDuration(s[:len(s)-len(unit)] + "us")
	}
	return d, err == nil && d.Abs() <= MaxDuration
}

// plainDuration reads the usual forms, 25.1µs, 370.2ms and 1.5s, in a fraction of the library's time.
func plainDuration(s string) (time.Duration, bool) {
	const mostWhole, longest = 6, len("999999.999999999s")
	if len(s) > longest {
		return 0, false
	}
	digits, point, at := int64(0), 0, 0
	for ; at < len(s); at++ {
		if digit := s[at] - '0'; digit < 10 {
			digits = digits*10 + int64(digit)
		} else if s[at] == '.' && point == 0 && at > 0 {
			point = at
		} else {
			break
		}
	}
	// zeros is how many zeros must be appended to the digits to make nanoseconds.
	whole, zeros := at, 0
	if point > 0 {
		whole, zeros = point, point+1-at
	}
	switch s[at:] {
	case "s":
		zeros += 9
	case "ms":
		zeros += 6
	case "µs":
		zeros += 3
	default:
		return 0, false
	}
	if whole == 0 || whole > mostWhole || zeros < 0 {
		return 0, false
	}
	return time.Duration(digits * powersOfTen[zeros]), true
}

// Seconds reads a number of seconds, as zap's production encoder prints durations.
func Seconds(s string) (time.Duration, bool) {
	seconds, err := strconv.ParseFloat(s, 64)
	if err != nil || !(math.Abs(seconds) <= MaxDuration.Seconds()) {
		return 0, false
	}
	return time.Duration(math.Round(seconds * 1e9)), true
}

// Zones are whole quarter hours, at most 14 hours from UTC.
const (
	ZoneStep = 15 * time.Minute
	MaxZone  = 14 * time.Hour
)

// Zone returns the zone offset that explains why a local clock is ahead of an
// instant by the given amount, give or take slack.
func Zone(ahead, slack time.Duration) (time.Duration, bool) {
	offset := ahead.Round(ZoneStep)
	return offset, offset.Abs() <= MaxZone && (ahead-offset).Abs() <= slack
}
