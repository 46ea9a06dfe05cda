// Package totals adds up the traces of a bundle, one window at a time, so that a report needs no pass over them.
package totals

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/traffic"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Sum holds the totals of one window, or of several in a row. It keeps no string of a window's table.
type Sum struct {
	// Slowest is the longest request, or [evidence.NoRef].
	Slowest       evidence.Ref
	slowestLength int64

	// from is when the window starts. Nothing in it, or in a later window, starts much earlier.
	from             int64
	extent           interval.Interval
	requests, failed int
	slow             wallTime
	background       []spans.WorkTotal
	webhooks         []spans.WebhookTotal
	clients          clientLoads
	steps            stepTimes
}

// NewSum returns an empty sum. The counted requests are those of request logs and audit logs, fast ones too.
func NewSum(counted *traffic.Totals) *Sum {
	return &Sum{Slowest: evidence.NoRef, extent: interval.None, clients: newClientLoads(counted)}
}

// OfWindow returns the sum of some roots of the window that starts at a time. It is safe for concurrent use.
func OfWindow(
	forest *join.Forest, from int64, roots iter.Seq2[evidence.Ref, *record.Record], counted *traffic.Totals,
) *Sum {
	s := NewSum(counted)
	s.from = from
	s.clients.findAPIServers(forest)
	steps := &stepCounter{Forest: forest, times: &s.steps}
	for ref, root := range roots {
		during := forest.Aligned(root)
		s.extent = interval.Hull(s.extent, during)
		if root.Kind == record.Background {
			s.addWork(spans.WorkTotal{Name: forest.Title(root), Count: 1, Longest: time.Duration(root.Duration())})
		}
		if !forest.IsRequest(root) {
			continue
		}
		s.requests++
		if forest.Failure(root) != "" {
			s.failed++
		}
		s.seeRequest(ref, root.Duration())
		s.slow.add(during)
		s.addWebhookCall(forest.WorstWebhookCall(root))
		s.clients.addRequest(forest, root)
		forest.Walk(root, steps.addRecord)
	}
	return s
}

// Add adds the sum of the next window.
func (s *Sum) Add(next *Sum) {
	s.extent = interval.Hull(s.extent, next.extent)
	s.requests += next.requests
	s.failed += next.failed
	s.seeRequest(next.Slowest, next.slowestLength)
	s.slow.merge(next.slow, next.from)
	for _, work := range next.background {
		s.addWork(work)
	}
	for _, webhook := range next.webhooks {
		s.addWebhook(webhook)
	}
	s.clients.add(&next.clients)
	s.steps.add(&next.steps, next.from)
}

func (s *Sum) seeRequest(ref evidence.Ref, length int64) {
	if s.Slowest == evidence.NoRef || length > s.slowestLength {
		s.Slowest, s.slowestLength = ref, length
	}
}

func (s *Sum) addWork(work spans.WorkTotal) {
	at := slices.IndexFunc(s.background, func(known spans.WorkTotal) bool { return known.Name == work.Name })
	if at < 0 {
		at, s.background = len(s.background), append(s.background, spans.WorkTotal{Name: strings.Clone(work.Name)})
	}
	total := &s.background[at]
	total.Count += work.Count
	total.Longest = max(total.Longest, work.Longest)
}

func (s *Sum) addWebhookCall(call join.WebhookCall) {
	if call.Name == "" {
		return
	}
	length := time.Duration(call.Length)
	one := spans.WebhookTotal{Name: call.Name, Calls: 1, Time: length, Longest: length}
	if call.Failed {
		one.Failed = 1
	}
	s.addWebhook(one)
}

func (s *Sum) addWebhook(calls spans.WebhookTotal) {
	byName := func(known spans.WebhookTotal, name string) int { return strings.Compare(known.Name, name) }
	at, found := slices.BinarySearchFunc(s.webhooks, calls.Name, byName)
	if !found {
		s.webhooks = slices.Insert(s.webhooks, at, spans.WebhookTotal{Name: strings.Clone(calls.Name)})
	}
	total := &s.webhooks[at]
	total.Calls += calls.Calls
	total.Failed += calls.Failed
	total.Time += calls.Time
	total.Longest = max(total.Longest, calls.Longest)
}

// Totals returns what has been added up. Nothing may be added afterwards.
func (s *Sum) Totals() spans.Totals {
	slices.SortStableFunc(s.background, func(a, b spans.WorkTotal) int { return cmp.Compare(b.Longest, a.Longest) })
	slices.SortStableFunc(s.webhooks, func(a, b spans.WebhookTotal) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(b.Failed, a.Failed))
	})
	totals := spans.Totals{
		Requests: s.requests, Failed: s.failed, Slow: s.slow.total(),
		Background: s.background, Webhooks: s.webhooks, Clients: s.clients.sorted(), Steps: s.steps.sorted(),
	}
	if s.extent != interval.None {
		totals.Start, totals.End = s.extent.Times()
	}
	return totals
}
