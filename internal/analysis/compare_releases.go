package analysis

import (
	"path"
	"slices"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// A later release finds more in the same logs. This file keeps that from counting against the cluster.

// SomeEvents is among [Comparison.NotCompared] if events were left out that the base's release could not have seen.
const SomeEvents = "some events"

// withoutNewSources leaves out what a third party, such as systemd or a pod's status, reports of a process, if the base
// has read no log of that kind. Its release may have had the file, and not understood it.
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

// sameLogs reports whether two reports are of the same files, by name and size, unfiltered and of the same time.
func sameLogs(base, now *Report) bool {
	holds := func(all *Report, logs []convert.File) bool {
		sizes := map[string][]int64{}
		for _, file := range all.Input.Files {
			sizes[path.Base(file.Path)] = append(sizes[path.Base(file.Path)], file.Bytes)
		}
		isOther := func(log convert.File) bool { return !slices.Contains(sizes[path.Base(log.Path)], log.Bytes) }
		return all.Input.Filtered == 0 && !slices.ContainsFunc(logs, isOther)
	}
	years := now.Start.Year() - base.Start.Year() // each may have had to assume one
	start, end := base.Start.AddDate(years, 0, 0), base.End.AddDate(years, 0, 0)
	isApart := !base.Start.IsZero() && (end.Before(now.Start) || now.End.Before(start))
	return !isApart && holds(now, base.Input.LogFiles()) && holds(base, now.Input.LogFiles())
}
