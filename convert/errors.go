package convert

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/errorgroup"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/spans"
)

// worstErrors returns the groups of errors that the filter keeps. A group is kept whole if the time from
// its first line to its last meets the filter's, or if it has no date.
func worstErrors(logs *ingest.Logs, filter Filter) []spans.ErrorGroup {
	filter.MinDuration = 0
	groups := errorgroup.Worst(logs.Errors.List, logs.Cluster, logs.IsExcerpt())
	return slices.DeleteFunc(groups, func(group spans.ErrorGroup) bool {
		first, last := group.First, group.Last
		if first.IsZero() {
			first, last = filter.Since, filter.Since
		}
		isKept := filter.keeps(first, last, func(service string) bool { return service == group.Service })
		return !isKept || !filter.keepsSubject(subjectOfService(group.Service))
	})
}
