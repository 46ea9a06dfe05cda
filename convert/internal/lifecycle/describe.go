package lifecycle

import (
	"fmt"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/plain"
)

var endingWords = [...]string{
	Unknown:      "started again",
	Abrupt:       "started again, with no orderly stop before",
	NodeBooted:   "started again after its node booted",
	Exited:       "exited",
	Crashed:      "exited",
	Orderly:      "was stopped by a signal",
	LostLease:    "exited after it lost its lease",
	StartTimeout: "was ended by systemd for not getting ready in time",
	ProbeKilled:  "was killed after failed probes",
	OOMKilled:    "was killed for lack of memory",
}

var intentWords = [...]string{
	BySignal:      "was stopped by a signal",
	ByKubelet:     "was stopped by the kubelet",
	BySystemd:     "was stopped by systemd",
	ByManifest:    "was stopped for a change of its static pod",
	BeforeKubeadm: "exited while it waited for kubeadm to configure it",
}

// longestQuote is how many bytes of a fatal line a sentence takes.
const longestQuote = 200

// describe returns the text of a stop's event, as the rest of a sentence whose subject is the process.
func describe(s *Stop, turns []*outage) string {
	if s.Ending == Uncited {
		counted := int(s.First.Value)
		text := "had restarted " + times(counted) + " by then, as its pod counts; nothing shows why"
		if s.Event.Count < counted {
			text += " for " + plain.Number(s.Event.Count) + " of them"
		}
		return text
	}
	last := turns[len(turns)-1]
	text := howItEnded(s, last)
	if len(turns) > 1 {
		lasted := last.first().End - turns[0].first().End
		text += fmt.Sprintf(", %s in %s", times(len(turns)), plain.Duration(time.Duration(lasted)))
	}
	if s.Ending == Crashed && s.Intent == Unplanned && s.Fatal.Failure != "" {
		line, _, _ := strings.Cut(s.Fatal.Failure, "\n")
		text += ": " + plain.Head(line, longestQuote)
	}
	if counted := systemdCount(turns); counted > int64(len(turns)) {
		text += fmt.Sprintf("; systemd has counted %d restarts", counted)
	}
	took := plain.Duration(s.Event.End.Sub(s.Event.Time))
	switch {
	case len(turns) > 1, !s.Back:
	case s.Away.Start-s.First.End >= sameMoment:
		text += fmt.Sprintf("; it served for another %s, and was then away for %s",
			plain.Duration(time.Duration(s.Away.Start-s.First.End)), plain.Duration(time.Duration(s.Away.Length())))
	case len(last.ends) > 0 && s.Event.End.Equal(s.Event.Time):
		// Kubernetes objects give times only in whole seconds.
		text += "; back within a second"
	case len(last.ends) > 0:
		text += "; back after " + took
	case firstOf(last.starts, record.Ready) != nil:
		text += "; ready after " + took
	}
	return text
}

func howItEnded(s *Stop, o *outage) string {
	manifest, exit := o.end(record.NewManifest), o.end(record.Exited)
	switch {
	case s.Intent == ByManifest && manifest.Value > 0:
		return fmt.Sprintf("was stopped for revision %d of its static pod", manifest.Value)
	case s.Intent != Unplanned:
		return intentWords[s.Intent]
	case s.Ending == Orderly:
		return intentWords[o.intent()] + " soon after each start"
	case exit == nil, !s.Ending.isCrash():
		return endingWords[s.Ending]
	case exit.Value > signalBase && exit.Value <= signalBase+lastSignal:
		return fmt.Sprintf("was killed by signal %d", exit.Value-signalBase)
	}
	return fmt.Sprintf("exited with code %d", exit.Value)
}

// systemdCount returns the highest count of restarts that systemd logs with the outages' starts, or 0.
func systemdCount(turns []*outage) (count int64) {
	for _, o := range turns {
		for _, f := range o.starts {
			if f.Kind == record.Launched && f.Subject != "" {
				count = max(count, f.Value)
			}
		}
	}
	return count
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return plain.Count(n, "time")
}
