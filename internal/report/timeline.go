package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
)

// ShowTimeline gives each entry of a timeline its text, and returns them in a section for each day. Package ownoutput
// recognises this output by its first line, so that a saved copy is not read as a log.
func (s *Summary) ShowTimeline(timeline *analysis.Timeline) *Document {
	d := &Document{title: words("Timeline of conditions, stalls, events and errors"), shorten: s.shorten}
	folder := d.shorten.folder
	d.findings = []Sentence{s.Headline.andIf(folder != "", " The files are in {}", logged(folder))}
	explanations := s.explanations(timeline)
	for i := range timeline.Entries {
		entry := &timeline.Entries[i]
		text := s.describeEntry(entry).andIf(explanations[i] != nil, "; {}", explanations[i])
		entry.Text = text.String()
		day, clock := entry.Time.UTC().Format(time.DateOnly)+" (UTC)", entry.Time.UTC().Format("15:04:05.000")
		if entry.Time.IsZero() {
			day, clock = "No date", ""
		}
		if len(d.sections) == 0 || d.sections[len(d.sections)-1].title != day {
			d.sections = append(d.sections, section{title: day})
		}
		source := verbatim(fmt.Sprintf("[%s:%d]", strings.TrimPrefix(entry.File, folder), entry.Line))
		last := &d.sections[len(d.sections)-1]
		last.items = append(last.items, item{lead: clock, text: text.andIf(entry.File != "", " {}", source)})
	}
	return d
}

// explanations returns the reason of each entry that is a stall or a condition. So that a reason is given once, a stall
// refers to its twin, and a condition to its longest stall that has the same reason.
func (s *Summary) explanations(timeline *analysis.Timeline) []Sentence {
	type finding struct{ condition, reason string }
	longest := map[finding]*analysis.Stall{}
	for _, entry := range timeline.Entries {
		if stall := entry.Stall; stall != nil && stall.Condition != analysis.None {
			key := finding{s.Conditions[stall.Condition].ID, stall.Reason}
			if longest[key] == nil || stall.Number < longest[key].Number {
				longest[key] = stall
			}
		}
	}
	explained := new(analysis.Stall)
	return analysis.Each(timeline.Entries, func(entry analysis.Entry) Sentence {
		switch stall, c := entry.Stall, entry.Condition; {
		case stall != nil && analysis.AreTwins(stall.Stall, explained.Stall):
			return words("at the same time as " + explained.ID)
		case stall != nil:
			explained = stall
			return onlyIf(stall.Reason != "", prose(stall.Reason))
		case c == nil:
			return nil
		case longest[finding{c.ID, c.Reason}] != nil && !c.Standing:
			return words("see " + longest[finding{c.ID, c.Reason}].ID)
		}
		return onlyIf(entry.Condition.Reason != "", prose(entry.Condition.Reason))
	})
}

func (s *Summary) describeEntry(entry *analysis.Entry) Sentence {
	begin := func(id string) Sentence {
		return words(id).andIf(entry.End.After(entry.Time), ", for {}", lasting(entry.End.Sub(entry.Time))).and(": ")
	}
	switch stall := entry.Stall; {
	case entry.Event != nil:
		return s.eventWithStall(entry.Event)
	case entry.Error != nil:
		from, until := s.ClockToSecond(entry.Time), s.ClockToSecond(entry.End)
		return describeError(entry.Error, longestText).andIf(until != from, " (until {})", words(until))
	case stall != nil:
		return begin(stall.ID).and("{}", causeOf(stall)).
			andIf(stall.Requests > 0, ", {}{}", counted(stall.Requests, "slow request"), failures(stall.Failed)).
			andIf(stall.Culprit != "", ", brought on by {}", logged(string(stall.Culprit)))
	}
	return begin(entry.Condition.ID).and("{}", CauseOfCondition(entry.Condition))
}
