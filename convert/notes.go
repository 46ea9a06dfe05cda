package convert

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/internal/plain"
)

func (t *tally) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// noteAssumptions adds notes on what was assumed, corrected or left out. The zone is nil unless the user gave one.
func (t *tally) noteAssumptions(moved []join.Zone, zone *time.Location) {
	if t.records.FirstIncomplete != "" {
		t.note("%s cut short and kept as incomplete, the first at %s",
			plain.Count(t.Incomplete, "record"), t.records.FirstIncomplete)
	}
	for _, z := range moved {
		t.note("the clock of %s shows no zone; its times were moved by %s, as %s with %s prove",
			z.Process, zoneText(-z.By), plain.Count(z.Pairs, "pair"), z.ProvedBy)
	}
	assumed := t.records.InAssumedZone()
	if len(assumed) > 0 && zone == nil {
		t.note("nothing shows the time zone of %s; taken as UTC, --timezone sets another", nameFiles(assumed))
	}
	if t.logs.Undated > 0 {
		t.note("%s left out, because the log gives no year; give --year, or print it with "+
			"journalctl -o short-iso-precise",
			plain.Count(t.logs.Undated, "record"))
	}
	if t.logs.Scattered > 0 {
		t.note("a tar has the rotations of %s out of order, and a pipe cannot be read twice, so counts may be "+
			"slightly off; save it as a file and name that", plain.Count(t.logs.Scattered, "log"))
	}
	if t.logs.YearAssumed {
		t.note("nothing shows the year of the logs; taken as %d, --year sets another", t.logs.Cluster.GuessedYear)
	}
	if t.records.FirstDrift != "" {
		t.note("%s: etcd warns that a peer's clock is off by %s, so members' times do not compare closely",
			t.records.FirstDrift, t.records.Drift)
	}
	t.noteShortfall(t.outcomes.Shortfall())
}

// nameFiles names two files, or the first of more. It gives a shared folder once, since a must-gather's fill a line.
func nameFiles(files []string) string {
	switch {
	case len(files) > 2:
		return files[0] + " and others"
	case len(files) == 2 && path.Dir(files[0]) == path.Dir(files[1]):
		return files[0] + " and " + path.Base(files[1])
	}
	return strings.Join(files, " and ")
}

var shortfallReasons = map[join.Reason]string{
	join.Rivals: "most had rivals that the logs cannot tell apart, and are linked to their candidates instead",
	join.OtherTimes: "etcd's slow calls are from other times; check that the logs cover the same period, " +
		"and that --timezone is right",
	join.NoCall: "etcd logged no call on the keys of most; the time went outside etcd, " +
		"or to a member whose log is missing or was sampled",
	join.OtherKeys: "etcd's log has no call on the keys of most; it may be another member's or another cluster's",
	join.NoOffset: "etcd's log has their keys, but at times that fit no one clock; " +
		"it may be another member's or another cluster's",
}

// noteShortfall adds a note on why few requests were joined to etcd calls, though the bundle has both logs.
func (t *tally) noteShortfall(shortfall join.Shortfall) {
	if shortfall.Reason == join.NoReason {
		return
	}
	t.note("%s of the %s that waited for etcd joined to a call: %s", plain.Number(shortfall.Joined),
		plain.Count(shortfall.Waited, "request"), shortfallReasons[shortfall.Reason])
}

// noteMissingTraces says why a log may hold no trace.
func (t *tally) noteMissingTraces() {
	if t.LeftOut > 0 {
		return // something was slow, and its own note says why it is missing
	}
	kubernetes := t.HasLog("kube-apiserver") || t.Traces == 0 && t.HasLog("kubernetes")
	if kubernetes && t.records.Blocks == 0 && t.AuditEvents+t.RequestLines == 0 && t.Damaged == 0 {
		t.note("no Trace[N] block in the Kubernetes logs: no request took over 500 ms, " +
			"or the apiserver is 1.31 or later and needs -v=2 (an audit log serves too)")
	}
	if !t.HasLog("etcd") || t.records.EtcdTraces > 0 {
		return
	}
	isCapnslog := func(file *ingest.File) bool { return file.Looks&cluster.LooksCapnslog != 0 }
	if slices.ContainsFunc(t.logs.Files, isCapnslog) {
		t.note("no trace[N] record in etcd's log: etcd 3.4 writes them only with --logger=zap, " +
			"and earlier versions never")
	} else if t.Companions == 0 && t.Damaged == 0 {
		t.note("no trace[N] record in etcd's log: no call took over 100 ms, or --log-level is above info")
	}
}

func zoneText(d time.Duration) string {
	return time.Time{}.In(time.FixedZone("", int(d.Seconds()))).Format("-07:00")
}
