package ingest

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// sameZone is the largest gap at which two records of one request count as duplicates. A pair that is further apart is
// kept, since joining learns from it that the two logs are in different time zones.
const sameZone = 300 * record.Second

// dropRepeatedRequests keeps one record of a request that is in several logs: the audit log's, which says more than the
// request log's, or for a timeout the apiserver's own error line. Records must be in order of start.
func (w *Window) dropRepeatedRequests() {
	type requestKey struct {
		event   record.EventKind
		auditID string
	}
	best := map[requestKey]*record.Record{}
	logOf := func(r *record.Record) parse.Log { return w.logs.Cluster.Writer(r.Source).Log }
	var audited []*record.Record
	keyOf := func(r *record.Record) requestKey {
		if r.Kind != record.Audit && r.Event != record.Throttled && r.Event != record.RequestTimeout {
			return requestKey{}
		}
		return requestKey{r.Event, w.Note(r, record.NoteAuditID)}
	}
	for _, r := range w.Records {
		key := keyOf(r)
		if key.auditID == "" {
			continue
		}
		if best[key] == nil || rankOf(logOf(r)) > rankOf(logOf(best[key])) {
			best[key] = r
		}
		if logOf(r) == parse.AuditLog {
			audited = append(audited, r)
		}
	}
	if len(best) == 0 {
		return
	}
	w.Records = slices.DeleteFunc(w.Records, func(r *record.Record) bool {
		key, log := keyOf(r), logOf(r)
		if key.auditID == "" && log != parse.RequestLog {
			return false
		}
		kept := best[key]
		repeated := kept != nil && logOf(kept) != log && kept.Widened(sameZone).Touches(r.Interval)
		if key.auditID == "" {
			repeated = w.isAmong(r, audited)
		}
		if repeated {
			w.countDuplicate(r)
		}
		return repeated
	})
}

func rankOf(log parse.Log) int {
	return slices.Index([]parse.Log{parse.RequestLog, parse.AuditLog, parse.KubernetesLog}, log)
}

// isAmong reports whether a line of the request log repeats one of the audit events. It compares paths and times, since
// before Kubernetes 1.22 the line has no audit id.
func (w *Window) isAmong(line *record.Record, audited []*record.Record) bool {
	const reach, mostTried = 20 * record.Millisecond, 64
	near := audited[record.Search(audited, line.Start-reach):]
	return slices.ContainsFunc(near[:min(len(near), mostTried)], func(event *record.Record) bool {
		return event.Start <= line.Start+reach && max(event.End-line.End, line.End-event.End) <= reach &&
			event.Op == line.Op && event.Event == line.Event && w.Text(event.Key) == w.Text(line.Key)
	})
}
