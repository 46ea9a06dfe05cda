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
	const mostWhole = 6
	whole, at := int64(0), 0
	for ; at < min(len(s), mostWhole) && IsDigit(s[at]); at++ {
		whole = whole*10 + int64(s[at]-'0')
	}
	if at == 0 || at == len(s) {
		return 0, false
	}
	billionths := time.Duration(whole * 1e9) // of the unit
	if s[at] == '.' {
		fraction, digits := Fraction(s[at+1:])
		billionths, at = billionths+time.Duration(fraction), at+1+digits
	}
	switch s[at:] {
	case "s":
		return billionths, true
	case "ms":
		return billionths / 1e3, true
	case "µs":
		return billionths / 1e6, true
	}
	return 0, false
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
