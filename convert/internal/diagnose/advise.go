package diagnose

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// newDetails returns empty details. They are valid until the next call.
func (d *Diagnoser) newDetails(cause spans.Cause) *details {
	d.details = details{lines: d.details.lines[:0], adviseOn: cause}
	return &d.details
}

// detailsOf returns a condition's evidence, reason and advice, as some of its facts show them.
func (p *controlPlane) detailsOf(c *condition, best strongest) *details {
	d, first := p.newDetails(c.rule.cause), best.first()
	for _, m := range best.matches {
		d.lines = append(d.lines, *m.Fact)
	}
	d.says = first.clue.says
	d.known = advice.Case{
		AtFault: c.atFault(), Culprit: best.culprit, Subject: cmp.Or(first.Subject, c.scope.name),
		Reason: first.Reason, Detail: first.clue.detail, Over: c.closed, Planned: c.isPlanned(),
	}
	return d
}

// missingLogs returns the logs that could settle the cause of a stall, if that is not observed.
func (p *controlPlane) missingLogs(s *openStall, confidence spans.Confidence) (missing advice.Missing) {
	mayBeEtcd := evidence.IsEtcd(s.cause) || s.cause == spans.CauseUnknown
	if mayBeEtcd && confidence != spans.Observed && p.state.DatastoreFamily() == spans.CauseEtcd {
		missing.Etcd, missing.Members = len(p.state.Members()) == 0, p.state.AbsentMembers()
		missing.OtherTime = p.state.MissingMembers(s.Interval) > missing.Members
		missing.APIServer = s.cause == spans.CauseUnknown && len(p.model.APIServers(p.state.Anchor)) == 0
	}
	missing.Traces = !s.timed && s.cause == spans.CauseUnknown && p.options.Given.APIServerLog
	return missing
}

// warnings are what the logs show that may call for advice without being a condition, such as a large database.
type warnings struct {
	database advice.Database
	// unreachable is the last error of a client that reached no apiserver.
	unreachable record.Reason
}

func (w *warnings) note(line *evidence.Fact) {
	switch {
	case line.Kind == record.QuotaSet, line.Kind == record.QuotaExceeded:
		w.database.Quota = cmp.Or(line.Value, w.database.Quota)
	case line.DatabaseSize > 0:
		w.database.Member, w.database.Size, w.database.InUse = line.Process(), line.DatabaseSize, line.DatabaseInUse
	case line.Reason.NeverServed() && line.Process().Component != record.Etcd &&
		line.Kind != record.DatastoreCallFailed:
		w.unreachable = line.Reason
	}
}

// advise returns what the control plane's logs call for, apart from its stalls and conditions.
func (p *controlPlane) advise(found *Diagnosis) []spans.Advice {
	var all []spans.Advice
	// Most clients fail for a moment as a cluster starts.
	isBlocked := func(e *Event) bool {
		return e.Kind == spans.EventUnreachable && int64(e.End.Sub(e.Time)) >= evidence.QuickRestart
	}
	isUnplanned := func(c *PackedCondition) bool { return !c.Planned }
	isExplained := len(found.Stalls) > 0 || slices.ContainsFunc(found.Conditions, isUnplanned)
	if !isExplained && slices.ContainsFunc(found.Events, isBlocked) {
		all = advice.For(spans.CauseUnreachable, advice.Case{Cluster: p.model, Reason: p.warnings.unreachable})
	}
	isOverQuota := func(c *PackedCondition) bool { return c.Cause == spans.CauseEtcdQuota }
	if slices.ContainsFunc(found.Conditions, isOverQuota) {
		return all
	}
	return append(all, advice.ForDatabase(p.model, p.warnings.database)...)
}
