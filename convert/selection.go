package convert

import (
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/windows"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

func (f *Filter) selectRoots(forest *join.Forest) windows.Selection {
	s := windows.Selection{KeptTime: interval.None}
	keepsAll := f.keepsAll()
	for i, root := range forest.Roots {
		if f.picksSubjects() && !f.picks(forest, root) {
			s.OfOthers.Add(i)
			continue
		}
		if !keepsAll && !f.keepsRoot(forest, root) {
			continue
		}
		s.Kept.Add(i)
		s.KeptCount++
		s.KeptTime = interval.Hull(s.KeptTime, root.Interval)
		if !forest.IsRequest(root) {
			s.KeptWork.Add(i)
		}
	}
	return s
}

func (f *Filter) picks(forest *join.Forest, root *record.Record) bool {
	return f.KeepsNode(forest.Process(root).Node) && f.keepsSubject(subjectOf(forest, root))
}

// keepsRoot applies the filter's times and services. Its clients, objects and nodes apply only after the diagnosis.
func (f *Filter) keepsRoot(forest *join.Forest, root *record.Record) bool {
	return f.keeps(instant(root.Start), instant(root.End), func(service string) bool {
		found := false
		forest.Walk(root, func(member *record.Record) { found = found || forest.Process(member).Service == service })
		return found
	})
}

// countsForStalls returns a test for which of a window's requests count towards stalls, or nil if all do. If the filter
// names a stall's own service, the requests of every service count.
func (f *Filter) countsForStalls(forest *join.Forest) func(root *record.Record) bool {
	if f.keepsAll() {
		return nil
	}
	return func(root *record.Record) bool {
		return f.keepsRoot(forest, root) || f.keeps(instant(root.Start), instant(root.End), isStallService)
	}
}

// keepsHappening returns a test for which events and conditions are reported, or nil if all are.
func (f *Filter) keepsHappening() func(*spans.Process, interval.Interval) bool {
	if f.keepsAll() {
		return nil
	}
	// MinDuration does not apply, since most events have no length.
	byTime := *f
	byTime.MinDuration = 0
	return func(process *spans.Process, during interval.Interval) bool {
		hasService := func(service string) bool { return service == process.Service || isStallService(service) }
		if during.End <= 0 {
			// An undated event is kept: it may lie in the filter's window, and --fail-if must not miss it.
			return byTime.keeps(f.Since, f.Since, hasService)
		}
		return byTime.keeps(instant(during.Start), instant(during.End), hasService)
	}
}

func isStallService(service string) bool {
	return service == spans.StallService || service == spans.EvidenceService || service == spans.CostService ||
		service == spans.ConditionService
}

func subjectOf(forest *join.Forest, root *record.Record) subject {
	s := subject{user: forest.Field(root, record.FieldUser), object: forest.Object(root)}
	if forest.IsRequest(root) {
		s.client = forest.Client(root)
	}
	return s
}
