package kubetrace

import (
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
)

// maxFollowing is how many lines with no cue a block may go on for.
const maxFollowing = 500

// An expectation says how the lines after a block's last one may continue it without a "Trace[N]:" prefix.
type expectation uint8

const (
	bareSteps  expectation = iota // the unprefixed steps of Kubernetes 1.7 and earlier
	restOfItem                    // the rest of a step whose value holds newlines
	// the rest of such a value in a log that comes newest first, where it precedes its step
	endOfNextItem
)

// A continuation is what the parser remembers while a block goes on in lines that lack its prefix.
type continuation struct {
	expects   expectation
	linesLeft int
	item      string   // item is the unfinished item's text so far, while restOfItem is expected.
	earlier   []string // earlier has the continuation lines so far, last first, while endOfNextItem is expected.
}

// Wanting reports whether the last block goes on in lines with no "Trace[N]:".
func (p *Parser) Wanting() bool { return p.more.linesLeft > 0 || p.AllLines }

// Stop ends the last line, because another record or the end of the text has come.
func (p *Parser) Stop() { p.more.linesLeft = 0 }

// More takes a line that may continue the last.
func (p *Parser) More(m *envelope.Message) {
	if p.more.linesLeft == 0 {
		p.readBareSteps(ownText(m.Text), m)
		return
	}
	p.more.linesLeft--
	switch p.more.expects {
	case bareSteps:
		p.readBareSteps(ownText(m.Text), m)
	case restOfItem:
		p.continueItem(m)
	case endOfNextItem:
		p.keepEarlier(m.Text)
	}
}

// continueItem adds a line to the unfinished item, and parses that again once its times have come.
func (p *Parser) continueItem(m *envelope.Message) {
	startsRecord := m.Klog || ownText(m.Text) != m.Text
	if startsRecord || len(p.more.item) > maxBody {
		p.Stop()
		return
	}
	p.more.item += "\n" + m.Text
	_, finished := findItemTimes(m.Text)
	if !finished {
		return
	}
	p.Stop()
	last := &p.Lines[len(p.Lines)-1]
	parseBody(last, p.more.item)
	if last.text != "" {
		_, further, _ := strings.Cut(p.more.item, "\n")
		last.text += "\n" + further
	}
}

// keepEarlier keeps a continuation line of a log that is newest first, until the step that it continues is read. The
// first line kept is the step's last, and so must end in the step's times.
func (p *Parser) keepEarlier(text string) {
	_, hasTimes := findItemTimes(text)
	if len(p.more.earlier) == 0 && !hasTimes || len(text) > maxBody {
		p.Stop()
		return
	}
	p.more.earlier = append(p.more.earlier, text)
}

// finishFromEarlier parses an unfinished item again with the lines that were kept for it, if there are any.
func (p *Parser) finishFromEarlier(line *Line, body string) bool {
	earlier := p.more.earlier
	if len(earlier) == 0 || p.Lines[len(p.Lines)-1].number != line.number {
		return false
	}
	slices.Reverse(earlier)
	parseBody(line, body+"\n"+strings.Join(earlier, "\n"))
	return true
}
