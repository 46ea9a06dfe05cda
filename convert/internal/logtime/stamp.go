// Package logtime reads the times and durations that logs and their wrappers print.
package logtime

import (
	"strconv"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/substring"
)

// Quality says how much of an instant a stamp states.
type Quality uint8

// The qualities of a stamp, weakest first.
const (
	None     Quality = iota
	Yearless         // klog and syslog: a local time in [PlaceholderYear]
	Local            // a date and time with no zone
	Instant          // with an offset, Z, or as epoch time
)

// PlaceholderYear stands in for a year that is not printed. It is a leap year.
const PlaceholderYear = 2000

// These years fit in Unix nanoseconds, even after a time zone and a duration are added.
const minYear, maxYear = 1971, 2200

// A Stamp is a printed time. One that is not an Instant is read as if in UTC.
type Stamp struct {
	Nanos   int64
	Offset  int32 // seconds east of UTC, as printed
	Quality Quality
	Coarse  bool // printed with no fraction of a second
}

// Plausible reports whether nanos lies in the years that a log can be from.
func Plausible(nanos int64) bool {
	const year = int64(365.2425 * 24 * float64(time.Hour))
	return nanos > 0 && nanos < (maxYear+2-1970)*year
}

// Prefix reads a time such as 2026-02-22T17:43:26.72Z, 2020-05-12 20:36:11.036783 or
// 2024/05/21 03:10:51.113 +08:00 at the start of s, and returns its length, or 0.
func Prefix(s string) (Stamp, int) {
	if len(s) < 19 || s[4] != '-' && s[4] != '/' || s[7] != s[4] || s[10] != 'T' && s[10] != ' ' {
		return Stamp{}, 0
	}
	day, ok := Date(100*twoDigits(s, 0)+twoDigits(s, 2), twoDigits(s, 5), twoDigits(s, 8))
	clock, n := Clock(s[11:])
	if !ok || n == 0 {
		return Stamp{}, 0
	}
	stamp := Stamp{Nanos: day + clock, Quality: Local, Coarse: n == 8}
	n += 11
	offset, width := zone(s[n:])
	if width > 0 {
		stamp.Nanos -= int64(offset) * int64(time.Second)
		stamp.Offset, stamp.Quality = offset, Instant
		n += width
	}
	return stamp, n
}

func zone(s string) (offset int32, width int) {
	switch {
	case strings.HasPrefix(s, "Z"):
		return 0, 1
	case strings.HasPrefix(s, " UTC"), strings.HasPrefix(s, " GMT"):
		return 0, 4
	case strings.HasPrefix(s, " "):
		s, width = s[1:], 1
	}
	if len(s) < 5 || s[0] != '+' && s[0] != '-' {
		return 0, 0
	}
	minutesAt := 3
	if s[3] == ':' && len(s) > 5 {
		minutesAt = 4
	}
	hours, minutes := Digits(s[1:3]), Digits(s[minutesAt:minutesAt+2])
	if hours < 0 || hours > 14 || minutes < 0 || minutes > 59 {
		return 0, 0
	}
	offset = int32(hours*3600 + minutes*60)
	if s[0] == '-' {
		offset = -offset
	}
	return offset, width + minutesAt + 2
}

// Date returns the day's first nanosecond in UTC.
func Date(year, month, day int) (int64, bool) {
	if year < minYear || year > maxYear || month < 1 || month > 12 || day < 1 || day > 31 {
		return 0, false
	}
	return daysSince1970(year, month, day) * int64(24*time.Hour), true
}

// daysSince1970 does in a few steps what [time.Date] would, since every line has a date or several.
func daysSince1970(year, month, day int) int64 {
	// Years are counted from March, so that a leap day is the last of its year.
	if month < 3 {
		year, month = year-1, month+12
	}
	const daysTo1970 = 719_468
	y, m := uint32(year), uint32(month-3)
	return int64(365*y+y/4-y/100+y/400+(153*m+2)/5) + int64(day) - 1 - daysTo1970
}

// twoDigits reads s[at:at+2] as a number. It is far below zero for anything else, and so is a sum with it.
func twoDigits(s string, at int) int {
	tens, ones := s[at]-'0', s[at+1]-'0'
	if tens > 9 || ones > 9 {
		return -10_000
	}
	return int(tens)*10 + int(ones)
}

// Clock reads 15:04:05 and any fraction at the start of s, as nanoseconds since midnight.
func Clock(s string) (nanos int64, n int) {
	if len(s) < 8 || s[2] != ':' || s[5] != ':' {
		return 0, 0
	}
	hour, minute, second := twoDigits(s, 0), twoDigits(s, 3), twoDigits(s, 6)
	if hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60 {
		return 0, 0
	}
	nanos, n = int64(hour*3600+minute*60+second)*int64(time.Second), 8
	if len(s) < 10 || s[8] != '.' || !IsDigit(s[9]) {
		return nanos, n
	}
	const places, usualLen = 9, len("15:04:05.000000")
	n++
	read, fraction := 0, int64(0)
	if len(s) >= usualLen {
		if micros, ok := Micros(s[:usualLen]); ok {
			n, read, fraction = usualLen, usualLen-n, micros
		}
	}
	for ; n < len(s) && IsDigit(s[n]); n++ {
		if read < places {
			read, fraction = read+1, fraction*10+int64(s[n]-'0')
		}
	}
	return nanos + fraction*powersOfTen[places-read], n
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// Micros reads the six digits with which a clock ends, all at once.
func Micros(clock string) (micros int64, ok bool) {
	const eachByte = 0x0101010101010101
	if len(clock) < substring.WordLen {
		return 0, false
	}
	// The word has eight bytes, so the two before the six digits are set to zero.
	digits := (substring.Word(clock, len(clock)-substring.WordLen) ^ '0'*eachByte) &^ 0xffff
	if (digits|(digits+6*eachByte))&(0xf0*eachByte) != 0 {
		return 0, false
	}
	// Neighbours are added up: digits to pairs, pairs to fours, and those to the whole.
	pairs := (digits*10 + digits>>8) & 0x00ff00ff00ff00ff
	fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
	return int64(uint32(fours*10000 + fours>>32)), true
}

// Month returns the number of an English month's three-letter name, or 0.
func Month(name string) int {
	if len(name) != 3 {
		return 0
	}
	const names, lowerCase = "janfebmaraprmayjunjulaugsepoctnovdec", 'a' - 'A'
	for at := 0; at < len(names); at += 3 {
		if name[0]|lowerCase == names[at] && name[1]|lowerCase == names[at+1] && name[2]|lowerCase == names[at+2] {
			return at/3 + 1
		}
	}
	return 0
}

// Parse reads all of s as a time of [Prefix], or as epoch time in seconds,
// milliseconds, microseconds or nanoseconds.
func Parse(s string) Stamp {
	stamp, n := Prefix(s)
	if n > 0 {
		if n < len(s) && s[n] != ' ' { // Go's own format goes on: " UTC m=+1.5"
			return Stamp{}
		}
		return stamp
	}
	return epoch(s)
}

// epoch reads a number of seconds, milliseconds, microseconds or nanoseconds. Its size tells which.
func epoch(s string) Stamp {
	if s == "" || !IsDigit(s[0]) {
		return Stamp{}
	}
	whole, err := strconv.ParseInt(s, 10, 64)
	if err == nil && whole > 1e17 && Plausible(whole) {
		return Stamp{Nanos: whole, Quality: Instant}
	}
	value := float64(whole)
	if err != nil {
		if value, err = strconv.ParseFloat(s, 64); err != nil {
			return Stamp{}
		}
	}
	for _, perMicro := range [...]float64{1e6, 1e3, 1, 1e-3} {
		// From 2001 to 2100. A float holds such a time to the microsecond, and no better.
		micros := value * perMicro
		if micros > 1e15 && micros < 4.1e15 {
			nanos := int64(micros+0.5) * 1000
			return Stamp{Nanos: nanos, Quality: Instant, Coarse: nanos%1e9 == 0}
		}
	}
	return Stamp{}
}

// Near moves a time from the placeholder year into the year that puts it nearest to anchor.
func Near(yearless, anchor int64) int64 {
	const dayNanos = int64(24 * time.Hour)
	from, month, day := time.Unix(0, yearless).UTC().Date()
	year := time.Unix(0, anchor).UTC().Year()
	timeOfDay := yearless - daysSince1970(from, int(month), day)*dayNanos
	best := int64(0)
	for _, y := range [...]int{year, year - 1, year + 1} {
		moved := daysSince1970(y, int(month), day)*dayNanos + timeOfDay
		if best == 0 || time.Duration(moved-anchor).Abs() < time.Duration(best-anchor).Abs() {
			best = moved
		}
	}
	return best
}

// Digits reads s, of at most 18 digits, as a number. It returns -1 for anything else.
func Digits(s string) int {
	if s == "" || len(s) > 18 {
		return -1
	}
	n := 0
	for i := range len(s) {
		if !IsDigit(s[i]) {
			return -1
		}
		n = n*10 + int(s[i]-'0')
	}
	return n
}

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return c-'0' < 10 }
