package ingest

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// settleEvents corrects the events whose meaning depends on the lines around them. They must be in order of start.
func (w *Window) settleEvents() {
	appender := w.NewAppender()
	for _, r := range w.Events {
		// An apiserver renews a lease of its own, and logs a failure to do so with the same message as a kubelet's
		// failed heartbeat.
		if r.Event == record.HeartbeatFailed && w.Process(r).Component == record.APIServer {
			r.Event, r.Name = record.RequestFailed, appender.Keep(record.RequestFailed.String())
		}
	}

	echoes := map[*record.Record]bool{}
	isTimeout := func(r *record.Record) bool { return r.Event == record.RequestTimeout }
	for _, timeouts := range w.ByProcess(w.Events, isTimeout) {
		w.markAborts(timeouts, echoes)
		markPathless(timeouts, echoes)
	}
	w.Events = slices.DeleteFunc(w.Events, func(r *record.Record) bool { return echoes[r] })
}

// An apiserver logs up to six lines for one request that timed out, all within this time.
const echoReach = 250 * record.Millisecond

// markAborts marks each "timeout or abort" line whose request also has a "post-timeout activity" line.
// Only the latter gives a length, and it starts at about the time of the former.
func (w *Window) markAborts(timeouts []*record.Record, echoes map[*record.Record]bool) {
	unmatched := map[string][]*record.Record{} // The key is the request's path.
	for _, r := range timeouts {
		if r.Key != 0 && r.Duration() > 0 {
			unmatched[w.Text(r.Key)] = append(unmatched[w.Text(r.Key)], r)
		}
	}
	for _, r := range timeouts {
		if r.Key == 0 || r.Duration() > 0 {
			continue
		}
		path := w.Text(r.Key)
		near := unmatched[path][record.Search(unmatched[path], r.Start-echoReach):]
		if len(near) > 0 && near[0].Start <= r.Start+echoReach {
			echoes[r], near = true, near[1:]
		}
		unmatched[path] = near
	}
}

// markPathless marks as repeats the timeout lines that have no request path, unless no other line shows that timeout.
func markPathless(timeouts []*record.Record, echoes map[*record.Record]bool) {
	var shown []int64
	for _, r := range timeouts {
		if r.Key != 0 {
			shown = append(shown, r.Start, r.End)
		}
	}
	slices.Sort(shown)
	var lastKept int64
	for _, r := range timeouts {
		if r.Key != 0 {
			continue
		}
		next, _ := slices.BinarySearch(shown, r.Start-echoReach)
		isShown := next < len(shown) && shown[next] <= r.Start+echoReach
		if isShown || r.Start-lastKept <= echoReach {
			echoes[r] = true
		} else {
			lastKept = r.Start
		}
	}
}
