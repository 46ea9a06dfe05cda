package analysis

import (
	"path"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// A later release finds more in the same logs. This file keeps that from counting against the cluster.

// SomeEvents is among [Comparison.NotCompared] if events were left out that the base's release could not have seen.
const SomeEvents = "some events"

// withoutNewSources leaves out the events that only a third party reports, such as systemd or a pod's status, if the
// base has read no log of that kind. The base's release may have had the file, and not understood it.
func (c *Comparison) withoutNewSources(base, now *Report) *Report {
	known, logsOf := base.Input.Logs(), map[string][]string{}
	for _, file := range now.Input.LogFiles() {
		logsOf[file.Path] = file.Logs
	}
	fair := *now
	fair.Events = Where(now.Events, func(event spans.Event) bool {
		isKnown := func(log string) bool { return log == event.Service || slices.Contains(known, log) }
		return logsOf[event.File] == nil || slices.ContainsFunc(logsOf[event.File], isKnown)
	})
	if len(fair.Events) < len(now.Events) && !slices.Contains(c.NotCompared, "events") {
		c.NotCompared = append(c.NotCompared, SomeEvents)
	}
	return &fair
}

// hasUncomparedFailures reports whether the run has a fault that only a condition shows, such as an expired
// certificate, and the base is too old to say whether it had that too. A gate must not pass over it.
func (c *Comparison) hasUncomparedFailures() bool {
	fails := func(condition Condition) bool {
		return !condition.Planned && condition.Stalls == 0 && condition.Failures > 0
	}
	return c.Base.lacks["conditions"] && !c.SameLogs && slices.ContainsFunc(c.Now.Conditions, fails)
}

// sameLogs reports whether two reports are of the same files, unfiltered and judged by the same deadline.
func sameLogs(base, now *Report) bool {
	isFiltered := base.Input.Filtered > 0 || now.Input.Filtered > 0
	sameFiles := hasLogsOf(base, now) && hasLogsOf(now, base)
	return sameFiles && !isFiltered && base.RenewDeadline == now.RenewDeadline && sameTime(base, now)
}

// hasLogsOf reports whether a report's input has a file with the name and size of each of another report's logs.
func hasLogsOf(r, other *Report) bool {
	sizes := map[string][]int64{}
	for _, file := range r.Input.Files {
		sizes[path.Base(file.Path)] = append(sizes[path.Base(file.Path)], file.Bytes)
	}
	isMissing := func(log convert.File) bool { return !slices.Contains(sizes[path.Base(log.Path)], log.Bytes) }
	return !slices.ContainsFunc(other.Input.LogFiles(), isMissing)
}

// sameTime reports whether two reports cover the same time. Names and sizes alone prove nothing, since logs that were
// cut at a limit, as by "kubectl logs --limit-bytes", are equally large every day.
func sameTime(base, now *Report) bool {
	if base.Start.IsZero() {
		// The summary of a healthy run has no date, so only the length of its logs is left to tell by.
		return base.Input.Covered > 0 && (now.Input.Covered-base.Input.Covered).Abs() < time.Millisecond
	}
	years := now.Start.Year() - base.Start.Year() // releases assume different years for logs that show none
	start, end := base.Start.AddDate(years, 0, 0), base.End.AddDate(years, 0, 0)
	return lengthRatio(base, now) == 1 && !end.Before(now.Start) && !now.End.Before(start)
}
