package evidence

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// dominant returns the name, such as a client's, that at least dominantFraction of the named waits have, and their
// number. It returns "" if no name is that common.
func dominant(waits []*Wait, nameOf func(*Wait) string) (name string, n int) {
	// This is the Boyer-Moore majority vote: a name that has a majority is the one left when different names cancel in
	// pairs.
	lead, total := 0, 0
	for _, wait := range waits {
		switch next := nameOf(wait); {
		case next == "":
			continue
		case lead == 0 || next == name:
			name, lead = next, lead+1
		default:
			lead--
		}
		total++
	}
	n = count(waits, func(w *Wait) bool { return name != "" && nameOf(w) == name })
	if float64(n) < dominantFraction*float64(total) {
		return "", 0
	}
	return name, n
}

// sender names the client of a request, unless that is an apiserver, which only passes its clients' calls on.
func sender(w *Wait) string {
	isPassedOn := w.Waiter.Component == record.Etcd && w.Resource != ""
	if isPassedOn || w.Client == record.APIServer.Service() {
		return ""
	}
	return w.Client
}

// crowdingClient returns the client that sent most of many requests, or "".
func crowdingClient(waits []*Wait) string {
	if client, n := dominant(waits, sender); n >= Crowd {
		return client
	}
	return ""
}

// examineWrites finds floods: many times the usual writes, most of them to one resource.
func (s *Timeframe) examineWrites() {
	pileUps := s.periodsOf(record.Fsync, Leaderless)
	for _, period := range busyPeriods(s.requests(func(w *Wait) bool { return w.writes() && !isQueued(w) })) {
		for b := range buckets(period) {
			if b.to-b.from >= Crowd {
				s.judgeWrites(b, pileUps)
			}
		}
	}
}

func (s *Timeframe) judgeWrites(b bucket[*Wait], pileUps []interval.Interval) {
	writes := b.sample()
	subject, n := dominant(writes, func(w *Wait) string { return w.Subject })
	if n < Crowd || subject == "leases" {
		return
	}
	rate, bytes := s.rates(writes)
	// Behind a stuck disk or a lost leader the usual writes pile up and are all logged, so it then takes a higher rate
	// to show a flood.
	during, factor := b.during(), 1.0
	if Coverage(pileUps, during) >= LeastCover {
		factor = diskFactor
	}
	isMany := rate >= factor*floodWrites && rate >= factor*(floodFactor*s.usualRate(during.Start))
	if !isMany && bytes < factor*floodBytes {
		return
	}
	writes = slices.DeleteFunc(slices.Clone(writes), func(w *Wait) bool { return w.Subject != subject })
	// The flood may lie in the margin around this second, so the second counts as flooded only if it has many of the
	// writes itself.
	if own := startingIn(writes, during); len(own) >= Crowd {
		during.Start = own[0].Start
		flood := inferred(WriteFlood, slices.MaxFunc(writes, byLength).Citation, during).with(int64(rate))
		flood.Subject, flood.Culprit = subject, crowdingClient(writes)
		s.add(flood)
	}
}

// examineLogins finds busy periods in which most slow calls are logins. etcd hashes each password on its apply loop.
func (s *Timeframe) examineLogins() {
	isLogin := func(w *Wait) bool { return w.Role == record.Login }
	if !slices.ContainsFunc(s.Waits, isLogin) {
		return
	}
	for during, calls := range busyPeriods(s.requests(func(w *Wait) bool { return w.Member != nil })) {
		logins := count(calls, isLogin)
		if logins >= Crowd && float64(logins) >= dominantFraction*float64(len(calls)) {
			s.add(inferred(LoginFlood, slices.MaxFunc(calls, byLength).Citation, during).with(int64(logins)))
		}
	}
}

func byLength(a, b *Wait) int { return cmp.Compare(a.Whole.Length(), b.Whole.Length()) }

// rates returns the writes and the bytes per second. etcd's revisions reveal the quick writes, which are not logged.
func (s *Timeframe) rates(writes []*Wait) (rate, bytesRate float64) {
	during := interval.Interval{Start: writes[0].Start, End: writes[len(writes)-1].Start}
	var first, last, bytes int64
	for _, w := range writes {
		bytes += int64(w.Bytes)
	}
	for _, work := range startingIn(s.Work, during) {
		if work.Revision > 0 {
			first, last = cmp.Or(first, work.Revision), work.Revision
		}
	}
	written := max(int64(len(writes)), last-first)
	return perSecond(written, during.Length()), perSecond(bytes, during.Length())
}

func isQueued(w *Wait) bool { return w.Unstated || w.Family == spans.CauseQueue }

// examineLayers makes a fact of each wait whose layer is a cause by itself.
func (s *Timeframe) examineLayers() {
	for _, wait := range s.Waits {
		if !wait.Request || IsEtcd(wait.Family) || wait.Family == spans.CauseUnknown {
			continue
		}
		fact := inferred(SlowLayer, wait.Citation, wait.During).with(cmp.Or(wait.StepLength, wait.Length()))
		fact.Wait, fact.Subject, fact.Failure = wait, wait.Subject, cmp.Or(wait.Step, wait.Title)
		s.add(fact)
	}
	// Fair queuing makes the client that sends most wait most. Before Kubernetes 1.30 no annotation states that wait.
	for during, queued := range busyPeriods(s.requests(isQueued)) {
		if culprit := crowdingClient(queued); culprit != "" {
			crowd := inferred(QueuedCrowd, slices.MaxFunc(queued, byLength).Citation, during).with(int64(len(queued)))
			crowd.Culprit = culprit
			s.add(crowd)
		}
	}
}
