package envelope

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// insideMark starts the cues of [Inside]. It is no part of what is searched for.
const insideMark = "…"

// Inside returns a cue for words that may stand anywhere in a message, also in one of its quoted values. The parser is
// given the whole message: [Message.Text] starts at the message's start, and not at the cue.
func Inside(words string) Cue { return Cue(insideMark + words) }

// Words returns what the cue searches for.
func (c Cue) Words() string { return strings.TrimPrefix(string(c), insideMark) }

const (
	// maxInside is how far into its message a cue made by [Inside] may lie.
	maxInside = 4096
	// maxKlogHeader is the length of a header with a long file name.
	maxKlogHeader = 100
)

// syslogHead ends with the name of the program, and coreDNSHead is what CoreDNS puts in place of klog's header.
var syslogHead = regexp.MustCompile(`\d\d:\d\d:\d\d\S* +[\w.-]+ [\w./-]+(?:\[\d+\])?: `)

const coreDNSHead = "] plugin/kubernetes: "

// messageStart returns where the message that holds text[cue] starts, but not before index from. If the cue lies in a
// JSON object, which is a wrapper or a record of its own, it returns the cue's index.
func messageStart(text string, from, cue int, clock logtime.Stamp) int {
	isFirst := from == 0 && cue <= maxInside
	from = max(from, cue-maxInside)
	before := text[from:cue]
	object := jsonscan.ObjectStart(text, from, cue)
	afterHeader := lastKlogHeaderEnd(before)
	if afterHeader >= 0 && (object < 0 || object >= from+afterHeader) {
		return from + afterHeader
	}
	if object >= 0 {
		return cue
	}
	coreDNS := strings.LastIndex(before, coreDNSHead)
	if coreDNS >= 0 {
		return from + coreDNS + len(coreDNSHead)
	}
	column := strings.LastIndexByte(before, '\t')
	if column >= 0 {
		return from + column + 1
	}
	syslog := syslogHead.FindStringIndex(before[:min(len(before), maxPrefix)])
	if syslog != nil {
		return from + syslog[1]
	}
	if isFirst && clock.Quality != logtime.None {
		return 0 // the line's time came from a runtime or a log store, so no header of its own is expected
	}
	structured := structuredStart(before)
	if structured >= 0 {
		return from + structured
	}
	for cue > from && isWordByte(text[cue-1]) {
		cue--
	}
	return cue
}

// structuredStart returns where text first has klog's `"Message" key=`, or -1.
// It finds a message after any prefix, where the header is missing or cut.
func structuredStart(text string) int {
	open := strings.IndexByte(text, '"')
	if open < 0 || open > 0 && text[open-1] != ' ' {
		return -1
	}
	_, pairs, _ := strings.Cut(text[open+1:], `" `)
	key, _, found := strings.Cut(pairs, "=")
	if !found || key == "" || strings.ContainsAny(key, ` "`) {
		return -1
	}
	return open
}

// lastKlogHeaderEnd returns where the message after the last klog header in text starts, or -1.
func lastKlogHeaderEnd(text string) int {
	end := -1
	for at := 0; ; at += logtime.KlogHeaderLen {
		next := logtime.NextKlogHeader(text[at:])
		if next < 0 {
			return end
		}
		at += next
		bracket := strings.Index(text[at:min(len(text), at+maxKlogHeader)], "] ")
		if bracket >= 0 {
			end = at + bracket + len("] ")
		}
	}
}
