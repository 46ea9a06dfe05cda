package logtime

import "strings"

// KlogHeaderLen is the length of "I0203 21:51:36.773066".
const KlogHeaderLen = 21

// KlogClock reads the klog header that text starts with.
func KlogClock(text string) (Stamp, bool) {
	if len(text) < KlogHeaderLen || text[5] != ' ' || !isKlogLevel(text[0]) {
		return Stamp{}, false
	}
	date, ok := Date(PlaceholderYear, twoDigits(text, 1), twoDigits(text, 3))
	clock, n := Clock(text[6:])
	if !ok || n != KlogHeaderLen-6 {
		return Stamp{}, false
	}
	return Stamp{Nanos: date + clock, Quality: Yearless}, true
}

func isKlogLevel(c byte) bool { return c == 'I' || c == 'W' || c == 'E' || c == 'F' }

// NextKlogHeader returns where the first klog header in text starts, or -1.
func NextKlogHeader(text string) int {
	const dot = 14 // dot is the index of the point in "I0203 21:51:36.773066".
	for at := dot; at < len(text); at++ {
		next := strings.IndexByte(text[at:], '.')
		if next < 0 {
			break
		}
		at += next
		if text[at-3] == ':' {
			_, ok := KlogClock(text[at-dot:])
			if ok {
				return at - dot
			}
		}
	}
	return -1
}

// OwnKlogHeader returns where the klog header that text ends with starts, or -1.
func OwnKlogHeader(text string) int {
	if !strings.HasSuffix(strings.TrimRight(text, " "), "]") {
		return -1
	}
	from := max(0, len(text)-80)
	last := -1
	for {
		at := NextKlogHeader(text[from:])
		if at < 0 {
			return last
		}
		last, from = from+at, from+at+KlogHeaderLen
	}
}
