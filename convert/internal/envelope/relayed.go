package envelope

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// When a static pod fails, its operator on OpenShift repeats the end of that pod's log in a status message,
// with the condition's name before each line.
const conditionMark = "Degraded: "

var (
	relayedLine  = regexp.MustCompile(conditionMark + `[IWEF]\d{4} \d\d:`)
	relayedBreak = regexp.MustCompile(`\\+n\w*` + conditionMark)
	relayedPod   = regexp.MustCompile(`\bpods?/([a-z0-9.-]+) container[ =]\\*"([a-z0-9-]+)\\*" is `)
	escapedQuote = regexp.MustCompile(`\\+"`)
)

// relayed scans the lines that an operator's message quotes from another pod, as that pod's.
// It reports false if text is no such message.
func (s *Scanner) relayed(text string, w wrapping) bool {
	if w.source.Quoted || substring.Index(text, conditionMark) < 0 || !relayedLine.MatchString(text) {
		return false
	}
	own := logtime.NextKlogHeader(text)
	if own < 0 || own > maxPrefix || strings.Contains(text[:own], conditionMark) {
		return false
	}
	w = s.prefix(text[:own], w)
	w.source = &noSource
	for _, line := range relayedBreak.Split(text[own+logtime.KlogHeaderLen:], -1) {
		if pod := relayedPod.FindStringSubmatchIndex(line); pod != nil {
			w.source = &Source{Pod: line[pod[2]:pod[3]], Container: line[pod[4]:pod[5]], Quoted: true}
			line = line[pod[1]:]
		}
		// The quoted log may start in mid-line. Lines before a pod is named are skipped, as their writer is unknown.
		if header := logtime.NextKlogHeader(line); header >= 0 && w.source.Quoted && !strings.Contains(line, "Trace[") {
			s.lines(escapedQuote.ReplaceAllString(line[header:], `"`), w)
		}
	}
	return true
}
