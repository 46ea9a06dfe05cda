package convert

import (
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/totals"
	"github.com/retrospan/retrospan/convert/internal/windows"
	"github.com/retrospan/retrospan/internal/ownoutput"
)

const maxDamageListed = 1000

// A tally counts the records of the windows as they pass, and then makes the [Account].
type tally struct {
	Account
	logs     *ingest.Logs
	records  totals.Records
	outcomes join.Outcomes
}

func (t *tally) add(window *windows.Header, records *totals.Records) {
	t.Duplicates += window.Duplicates
	t.outcomes.Add(window.Outcomes)
	t.records.Add(records)
}

// finish returns the account, once every window has been counted. The zone is nil unless the user gave one.
func (t *tally) finish(plan *windows.Plan, zone *time.Location) Account {
	c := &t.records
	t.Files = listFiles(t.logs)
	t.Traces, t.Companions, t.AuditEvents = c.Blocks+c.EtcdTraces, c.Companions, c.AuditEvents
	t.RequestLines, t.KineRecords, t.Events = c.RequestLines, c.KineRecords, c.Events
	t.Joined, t.Ambiguous, t.Alone = c.Joined, c.Ambiguous, c.Alone
	t.Duplicates += t.logs.Duplicates
	t.Incomplete, t.Damaged, t.LeftOut = c.Incomplete, len(t.logs.Damage), t.logs.Undated
	for _, damage := range t.logs.Damage[:min(t.Damaged, maxDamageListed)] {
		t.Damage = append(t.Damage, newDamage(damage))
	}
	for _, clock := range plan.Clocks {
		t.Clocks = append(t.Clocks, Clock{APIServer: &clock.APIServer.Process, Member: &clock.Member.Process,
			Offset: time.Duration(clock.Offset), Spread: time.Duration(clock.Spread), Pairs: clock.Pairs})
	}
	t.noteAssumptions(plan.Zones, zone)
	t.noteMissingTraces()
	if t.logs.Counts.Overfull {
		t.note("only slow requests were counted: the logs pass the limit on clients and hours; " +
			"give fewer files at a time")
	}
	return t.Account
}

func listFiles(logs *ingest.Logs) (files []File) {
	for _, found := range logs.Files {
		file := File{
			Path: found.Path, Bytes: found.Bytes, Logs: logsOf(found), Records: found.Records, Events: found.Events,
			Skipped: found.Skipped, OwnOutput: strings.HasPrefix(found.Skipped, ownoutput.Reason),
			Program: found.Program, Err: found.Err,
		}
		if found.IsBrokenLink {
			file.MissingTarget = found.Target
		}
		files = append(files, file)
	}
	return files
}

func newDamage(found record.Damage) Damage {
	if found.Kept != nil {
		found.Reason += "; kept as an incomplete span"
	}
	return Damage{File: found.Source.File, Line: found.Line, Reason: found.Reason, OverLimit: found.Limit}
}

// logsOf names the programs whose log a file holds. A healthy log has no record to go by, so its format decides.
func logsOf(file *ingest.File) []string {
	switch {
	case len(file.Logs) > 0:
		return file.Logs
	case file.Looks&cluster.LooksAudit != 0:
		return []string{"audit"}
	case file.Looks&cluster.LooksAPIServer != 0:
		return []string{"kube-apiserver"}
	case file.Looks&cluster.LooksEtcd != 0:
		return []string{"etcd"}
	case file.Looks&cluster.LooksKubernetes != 0:
		return []string{"kubernetes"}
	}
	return nil
}
