package envelope

import (
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

const (
	// maxPrefix is how much of the text before a record is read as its prefix.
	maxPrefix = 400
	// timeMark replaces the timestamp in a line's prefix, so that the prefixes of one writer compare as equal.
	timeMark = '\x00'
	// maxPrefixes bounds the cache of labels, which some wrappers change on every line.
	maxPrefixes = 4096
)

// prefix adds what the text before a record says of its writer and its time.
func (s *Scanner) prefix(text string, w wrapping) wrapping {
	if text == "" {
		return w
	}
	alone := len(text) <= maxPrefix // the text is too short to hold the end of another line
	text = text[max(0, len(text)-maxPrefix):]
	var klog logtime.Stamp
	header := logtime.OwnKlogHeader(text)
	if header >= 0 {
		klog, _ = logtime.KlogClock(text[header:])
		text = text[:header]
	}
	if strings.TrimSpace(text) != "" {
		label := s.takeTimes(text, &w)
		source, known := s.prefixes[string(label)]
		if !known {
			source = new(sourceOf(string(label), alone && logtime.NextKlogHeader(text) < 0))
			if len(s.prefixes) < maxPrefixes {
				s.prefixes[string(label)] = source
			}
		}
		w.source = w.source.overlay(source)
	}
	if klog.Quality != logtime.None {
		w.clock, w.klog = klog, true
	}
	return w
}

// takeTimes reads the timestamps in a prefix into w. It returns the prefix with a timeMark in place of each.
func (s *Scanner) takeTimes(text string, w *wrapping) []byte {
	label := s.scratch[:0]
	for at := 0; at < len(text); {
		if !logtime.IsDigit(text[at]) || at > 0 && logtime.IsDigit(text[at-1]) {
			label = append(label, text[at])
			at++
			continue
		}
		stamp, n := logtime.Prefix(text[at:])
		if n == 0 {
			var clock int64
			clock, n = logtime.Clock(text[at:])
			if n > 0 {
				label, stamp = takeSyslogDate(label, clock, n == len(time.TimeOnly))
			}
		}
		if n == 0 {
			stamp, n = epochTime(text, at)
		}
		if n == 0 {
			label = append(label, text[at])
			at++
			continue
		}
		if isRunnerStamp(text, at, n) {
			stamp = logtime.Stamp{}
		}
		if stamp.Quality != logtime.None {
			w.clock = stamp
		}
		if stamp.Quality == logtime.Instant {
			w.stamp = stamp
		}
		label, at = append(label, timeMark), at+n
	}
	s.scratch = label
	return label
}

// epochTime reads the digits at text[at] as an epoch time, as tables print it. n is 0 if they are none.
func epochTime(text string, at int) (stamp logtime.Stamp, n int) {
	n = len(text[at:]) - len(strings.TrimLeft(text[at:], "0123456789"))
	stamp = logtime.Parse(text[at : at+n])
	if stamp.Quality == logtime.None || at > 0 && isWordByte(text[at-1]) {
		return logtime.Stamp{}, 0
	}
	return stamp, n
}

// isRunnerStamp reports whether text[at:at+n] is the time at which a CI job printed
// the line, which is late by any amount. Each runner has a format of its own.
func isRunnerStamp(text string, at, n int) bool {
	stamp, after := text[at:at+n], text[at+n:]
	switch {
	case !strings.HasSuffix(stamp, "Z"):
		return false
	case n == len("2006-01-02T15:04:05.0000000Z"): // GitHub Actions, Azure Pipelines
		// A runtime drops trailing zeros, and so prints seven digits now and then.
		return strings.HasPrefix(after, " ") && !strings.HasPrefix(after, " std")
	case n == len("2006-01-02T15:04:05.000Z"): // Jenkins
		return (at == 0 || text[:at] == "[") && strings.HasPrefix(after, "] ")
	}
	return startsWithGitLabStream(after)
}

// startsWithGitLabStream matches the " 01O" or " 01E" that follows GitLab's stamp.
func startsWithGitLabStream(text string) bool {
	if len(text) < len(" 01O") {
		return false
	}
	return text[0] == ' ' && logtime.Digits(text[1:3]) >= 0 && (text[3] == 'O' || text[3] == 'E')
}

// takeSyslogDate takes "Mar 22 " off the end of label. A month that is not in English gives no stamp.
func takeSyslogDate(label []byte, clock int64, coarse bool) ([]byte, logtime.Stamp) {
	rest, day := cutLastWord(string(label))
	rest, month := cutLastWord(rest)
	if len(day) > 2 || logtime.Digits(day) < 0 || month == "" {
		return label, logtime.Stamp{}
	}
	date, ok := logtime.Date(logtime.PlaceholderYear, logtime.Month(month), logtime.Digits(day))
	if !ok {
		return label[:len(rest)], logtime.Stamp{}
	}
	return label[:len(rest)], logtime.Stamp{Nanos: date + clock, Quality: logtime.Yearless, Coarse: coarse}
}

func cutLastWord(text string) (rest, word string) {
	text = strings.TrimRight(text, " ")
	at := strings.LastIndexAny(text, " \t:>\"") + 1
	return text[:at], text[at:]
}
