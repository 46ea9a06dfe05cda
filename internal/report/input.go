package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
)

// Account says what was read, and what became of it.
func (s *Summary) Account() Sentence {
	in := &s.Input
	var bytes int64
	for _, file := range in.Files {
		bytes += file.Bytes
	}
	others := in.Companions + in.KineRecords + in.AuditEvents + in.RequestLines
	counts := commas(counted(in.Traces, "trace"), onlyIf(others > 0, counted(others, "other slow record")),
		onlyIf(in.Duplicates > 0, counted(in.Duplicates, "duplicate")),
		onlyIf(in.Damaged > 0, alarm(plain.Number(in.Damaged)+" damaged")))
	// The line about the cluster names the programs, where they are known.
	return say("{}, {}", counted(len(in.Files), "file"), words(plain.Size(bytes))).
		andIf(in.Recognised() && s.clusterFinding() == nil, " ({})", list(in.Logs(), 4, logged)).
		and(": {}", counts).
		andIf(in.Filtered > 0, "; the filters kept {} of {}",
			number(in.Kept), counted(in.Kept+in.Filtered, "span tree"))
}

// Caveats are the unreadable files, unread links, damaged records and notes, at most n of each.
// The terminal has them on stderr, but a report in a file is read without that.
func (s *Summary) Caveats(n int) []Sentence {
	var lines []Sentence
	in := &s.Input
	for _, file := range analysis.First(in.Unreadable(), n) {
		lines = append(lines, say("Unreadable: {}: {}", logged(file.Path), logged(file.Err.Error())))
	}
	for _, link := range analysis.First(in.UnreadLinks(), n) {
		lines = append(lines, say("Passed over: {}: link to {}", logged(link.Path), logged(link.MissingTarget)))
	}
	for _, damage := range analysis.First(in.Damage, n) {
		lines = append(lines, say("Damaged: {}: {}", cite(damage.File, damage.Line), logged(damage.Reason)))
	}
	for _, note := range analysis.First(in.Notes, n) {
		lines = append(lines, say("Note: {}", prose(note)))
	}
	return lines
}

func (s *Summary) inputFindings() []Sentence {
	in := &s.Input
	unreadable := len(in.Unreadable())
	return present(
		onlyIf(unreadable > 0, say("{} could not be read, so there may be more.", alarming(unreadable, "input"))),
		onlyIf(in.Damaged > 0 && s.Stalls.Len == 0,
			say("{} may hide a stall.", alarming(in.Damaged, "damaged record"))),
		onlyIf(in.LeftOut > 0,
			say("{} had no year and could not be used, so there may be more.", alarming(in.LeftOut, "record"))),
		onlyIf(in.Unmatched != "", say("Check the filters: {}.", prose(in.Unmatched))),
		s.clusterFinding())
}

// clusterFinding says what the cluster is, as in "Cluster: kubeadm; etcd 3.5.9 ×3, kube-apiserver v1.29.1 ×2".
func (s *Summary) clusterFinding() Sentence {
	var programs []string
	counts, versions, restarts := map[string]int{}, map[string][]string{}, 0
	for _, p := range s.Cluster.Processes {
		programs = append(programs, p.Service)
		counts[p.Service]++
		restarts += *cmp.Or(p.Restarts, new(0))
		if p.Version != "" {
			versions[p.Service] = append(versions[p.Service], string(p.Version))
		}
	}
	// Every cluster has a scheduler and controller managers, so naming them would say nothing new.
	programs = slices.DeleteFunc(slices.Compact(programs), func(name string) bool {
		isUsual := name == "kube-scheduler" || strings.HasSuffix(name, "-controller-manager")
		return isUsual && counts["kube-apiserver"] > 0
	})
	describe := func(name string) Sentence {
		version := strings.Join(plain.Distinct(versions[name]), "/")
		return prose(name).andIf(version != "", " {}", prose(version)).
			andIf(counts[name] > 1, " ×{}", number(counts[name]))
	}
	distribution := string(s.Cluster.Distribution)
	saysMore := func(name string) bool { return distribution != "" || restarts > 0 || len(describe(name)) > 1 }
	text := words("Cluster: ").andIf(distribution != "", "{}; ", prose(distribution)).
		and("{}", list(programs, 5, describe)).andIf(restarts > 0, "; {}", counted(restarts, "restart"))
	return onlyIf(slices.ContainsFunc(programs, saysMore), text.and("."))
}
