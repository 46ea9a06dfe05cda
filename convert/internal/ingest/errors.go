package ingest

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// addErrors adds a chunk's error groups and undated events to the bundle's. Each chunk has its own sources, so they are
// filed under the first source of their writer, which lets equal errors from different chunks merge.
func (c *collector) addErrors(p *parsed) {
	first := func(source *record.Source) *record.Source {
		writer := c.survey.Writer(source.ID)
		if c.firstSource[writer] == nil {
			c.firstSource[writer] = source
		}
		return c.firstSource[writer]
	}
	for _, group := range p.errors {
		group.Source = first(group.Source)
		c.logs.Errors.Add(*group)
	}
	for _, event := range p.undated {
		event.Source = first(event.Source)
		c.logs.UndatedEvents = record.AddUndated(c.logs.UndatedEvents, event)
	}
}

// dropUndatedQuotes leaves out errors with no date, unless the input is a short paste. In a whole bundle, such errors
// are quoted in the status of objects or the output of commands, and may be of any age.
func (logs *Logs) dropUndatedQuotes() {
	if logs.IsExcerpt() {
		return
	}
	logs.UndatedEvents = slices.DeleteFunc(logs.UndatedEvents, func(event record.UndatedEvent) bool {
		return event.Kind == record.ErrorLogged || event.Kind == record.ExtensionFailed
	})
}

// IsExcerpt reports whether the input is as short as the lines that someone picks for a bug report.
func (logs *Logs) IsExcerpt() bool {
	// This is the most that the text of a GitHub issue can hold.
	return logs.size() <= 64<<10
}

// IsFewLines reports whether the input is at most a screenful, so that someone has read and picked each line.
func (logs *Logs) IsFewLines() bool { return logs.size() <= 8<<10 }

func (logs *Logs) size() (bytes int64) {
	for _, file := range logs.Files {
		bytes += file.Bytes
	}
	return bytes
}
