package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/spans"
)

// statements say what each cause means. Each can be followed by "on NODE".
var statements = map[spans.Cause]string{
	spans.CauseEtcd:             "etcd was slow",
	spans.CauseEtcdDisk:         "etcd's disk was slow",
	spans.CauseEtcdNetwork:      "etcd's network was slow or cut",
	spans.CauseEtcdStarved:      "etcd was short of CPU or memory",
	spans.CauseEtcdOverload:     "etcd had more work than it could apply",
	spans.CauseEtcdQuota:        "etcd's database reached its quota",
	spans.CauseEtcdElection:     "etcd had no leader",
	spans.CauseEtcdDefrag:       "etcd was being defragmented",
	spans.CauseEtcdCompaction:   "etcd was held up by a compaction",
	spans.CauseEtcdLargeRange:   "etcd was held up by large reads",
	spans.CauseEtcdDown:         "etcd was down",
	spans.CauseEtcdMembership:   "etcd's membership was changing or wrong",
	spans.CauseEtcdDiskFull:     "etcd's disk was full",
	spans.CauseEtcdCorrupt:      "etcd's data was corrupt",
	spans.CauseEtcdClockSkew:    "etcd's clocks were far apart",
	spans.CauseDatastore:        "The datastore was slow or failing",
	spans.CauseAPIServer:        "Requests were slow inside the apiserver",
	spans.CauseAPIServerStarved: "The apiserver was short of CPU or memory",
	spans.CauseAPIServerDown:    "The apiserver was down",
	spans.CauseWebhook:          "A webhook was slow or failing",
	spans.CauseWatchCache:       "The apiserver's watch cache fell behind",
	spans.CauseClient:           "A client read its answers slowly",
	spans.CauseEncryption:       "Encryption at rest was slow or failing",
	spans.CauseQueue:            "The apiserver queued or refused requests",
	spans.CauseAuth:             "Authentication or authorization was slow",
	spans.CauseCertificate:      "A certificate was refused",
	spans.CauseDNS:              "A name did not resolve",
	spans.CauseOOM:              "The control plane ran out of memory",
	spans.CauseOpenFiles:        "The control plane ran out of open files",
	spans.CauseAggregatedAPI:    "An aggregated API could not be reached",
	spans.CauseClientThrottling: "A client's own rate limiter held its requests",
	spans.CauseUnreachable:      "A client could not reach the apiserver",
}

// quietTitles are the headlines of the outcomes that have no fault or figure to report.
var quietTitles = map[analysis.Outcome]string{
	analysis.NoStall:     "No stall was found.",
	analysis.AllFiltered: "No slow request passes the filters.",
	analysis.Unread:      "No verdict: part of the input could not be read, and the rest shows no stall.",
	analysis.NoLog:       "No etcd or Kubernetes log was found.",
	analysis.Quiet:       "No slow request was logged.",
}

// notableShare is the fraction of the renew deadline that a lease renewal must use to be mentioned in the summary.
const notableShare = 0.1

// quotedColumns is how much of an error a list or a headline quotes.
const quotedColumns = 150

func (s *Summary) headline() Sentence {
	switch h := &s.Basis; h.Outcome {
	case analysis.Fault:
		return s.faultTitle()
	case analysis.Unexplained:
		return say("No stall was found, but {}.", describeEvent(&s.Events[h.Event]))
	case analysis.Errors:
		return say("No stall was found, but {}", describeError(&s.Errors[h.Error], quotedColumns))
	default:
		return words(quietTitles[h.Outcome])
	}
}

func (s *Summary) faultTitle() Sentence {
	h, total, worst := &s.Basis, s.TotalOf(s.Cause), new(analysis.Stall)
	if h.Stall != analysis.None {
		worst = s.Stalls.At(h.Stall)
	}
	// If only its clients' errors show that etcd was at fault, those say more than "slow" does.
	onlyErrors := s.Cause == spans.CauseEtcd && worst.Requests == 0 &&
		slices.ContainsFunc(worst.Evidence, func(e analysis.Evidence) bool { return e.Failure != "" })
	title := words(cmp.Or(statements[s.Cause], "Requests stalled, and the logs do not show why")).
		andIf(onlyErrors, " or failing").and("{}", onNode(h.Node)).andIf(h.Likely, " (likely)").
		andIf(total.IsPlanned(), " during planned work").
		andIf(worst.Planned && !total.IsPlanned(), ", partly during planned work")
	var stalled Sentence
	switch stalls := counted(total.Stalls, "stall"); {
	case total.Stalls == 0:
	case total.Stalled == 0:
		stalled = say("{} of unknown length", stalls)
	case total.Stalls == 1:
		stalled = say("{} of {}", stalls, lasting(total.Stalled))
	default:
		stalled = say("{}, {} in all", stalls, lasting(total.Stalled))
	}
	harm := commas(stalled, onlyIf(h.Failures > 0, alarming(h.Failures, "failure")))
	if harm == nil {
		// The logs show no stall or failure to count. "0 failures" might be untrue, so the reason is given.
		harm = prose(leadingClauses(s.Conditions[h.Condition].Whole().Reason))
	}
	return title.and(": {}", harm).andIf(onlyErrors, "; {}", prose(leadingClauses(worst.Reason))).and(".")
}

// leadingClauses shortens a long reason at a colon, since half a date or an address would mislead.
func leadingClauses(reason string) string {
	clipped := Clip(reason, quotedColumns)
	if colon := strings.LastIndex(clipped, ": "); clipped != reason && colon >= quotedColumns/2 {
		return clipped[:colon]
	}
	return clipped
}

const logSettings = "kube-apiserver needs -v=2 from Kubernetes 1.31, and etcd 3.4 needs --logger=zap."

// Findings are the sentences that follow the title.
func (s *Summary) Findings() []Sentence {
	return present(slices.Concat(s.damageFindings(), s.requestFindings(), s.inputFindings())...)
}

func (s *Summary) damageFindings() []Sentence {
	ofCause, subject := s.TotalOf(s.Cause).Stalls, "All causes together"
	if ofCause == 0 {
		subject = "Other causes"
	}
	found := []Sentence{onlyIf(ofCause < s.Stalls.Len,
		say(subject+" made {}, {} in all.", counted(s.Stalls.Len, "stall"), lasting(s.Stalled)))}
	// An event that happened once is not repeated if the headline already tells of it.
	isNews := func(total analysis.EventTotal) bool {
		isTitle := s.Basis.Event != analysis.None && total.First == &s.Events[s.Basis.Event]
		return total.Count > 1 || total.Count == 1 && !isTitle
	}
	if lost := analysis.TotalEvents(s.Events, spans.EventLeaderLost); isNews(lost) && lost.Count == 1 {
		found = append(found, say("{}: {}.", alarm("A leader lost its lease"), actor(lost.First.Process)))
	} else if isNews(lost) {
		found = append(found, say("{} {}: {}.",
			alarm("Leaders lost their lease"), times(lost.Count), list(lost.Services, 3, logged)))
	}
	if kills := analysis.TotalEvents(s.Events, spans.EventOOMKill); isNews(kills) {
		found = append(found, say("{}: {}.", alarm("Killed for lack of memory"), list(kills.Services, 3, logged)))
	}
	cutOff := analysis.TotalEvents(s.Events, spans.EventUnreachable)
	if cutOff.Count > 0 && s.Basis.Outcome == analysis.NoStall {
		found = append(found, say("The apiserver could not be reached by {}.", actor(cutOff.First.Process)))
	}
	return found
}

func (s *Summary) requestFindings() []Sentence {
	var requests Sentence
	switch outcome := s.Basis.Outcome; {
	case s.Requests == 1:
		requests = say("1 slow request{}, which took {}.", failures(s.Failed), lasting(s.Slow))
	case s.Requests > 1:
		requests = say("{}{} in {} of wall time, the slowest {}.", counted(s.Requests, "slow request"),
			failures(s.Failed), lasting(s.Slow), length(s.Slowest.Length))
	case outcome == analysis.NoStall && len(s.Events) > 0:
		requests = words("Slow requests may not have been logged: " + logSettings)
	case outcome == analysis.Quiet || outcome == analysis.NoStall:
		requests = words("That means healthy only if the logs were set to show slow requests: " + logSettings)
	}
	work := say("etcd logged: {}.", list(s.Background, 3, describeBackground))
	return []Sentence{requests, onlyIf(s.Stalls.Len == 0 && len(s.Background) > 0, work), s.leaseFinding()}
}

func (s *Summary) leaseFinding() Sentence {
	lease, whose := s.NotableLease(), "its"
	switch {
	case lease.Used() < notableShare, analysis.TotalEvents(s.Events, spans.EventLeaderLost).Count > 0:
		return nil // the line about the lost leader makes this one needless
	case lease.TimedOut:
		return say("A renewal of lease {} {} after {}.", logged(lease.Name), alarm("timed out"), lasting(lease.Worst))
	case lease.Deadline == 0:
		whose = "an assumed"
	}
	return say("Renewing lease {} took {}, {} of {} {} deadline.", logged(lease.Name), lasting(lease.Worst),
		share(lease), words(whose), length(cmp.Or(lease.Deadline, s.RenewDeadline)))
}

func describeBackground(work spans.WorkTotal) Sentence {
	if work.Count == 1 && work.Longest > 0 {
		return say("{} ({})", logged(work.Name), length(work.Longest))
	}
	return say("{} {}", logged(work.Name), times(work.Count)).
		andIf(work.Longest > 0, " (up to {})", length(work.Longest))
}
