package report

import (
	"net/netip"
	"path"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// abbreviations shorten terminal output by dropping nodes' domains and the folder that all logs share. The zero value
// shortens nothing.
type abbreviations struct {
	nodes  *strings.Replacer
	folder string
}

// apply shortens a sentence. Commands and links stay whole, since users copy them.
func (a abbreviations) apply(text Sentence) Sentence {
	return analysis.Each(text, func(p part) part {
		switch {
		case a.nodes != nil && (p.Role == roleLogged || p.Role == roleProse):
			p.Text = a.nodes.Replace(p.Text)
		case a.folder != "" && p.Role == roleCitation && strings.HasPrefix(p.Text, a.folder):
			p.Text = "…/" + p.Text[len(a.folder):]
		}
		return p
	})
}

// withoutDomains drops the domains of nodes, unless that makes two of them alike.
func (s *Summary) withoutDomains() *strings.Replacer {
	// Only events name the worker nodes.
	nodes := analysis.Each(s.Events, func(event spans.Event) string { return event.Node })
	for _, process := range s.Cluster.Processes {
		nodes = append(nodes, string(process.Node))
	}
	var pairs []string
	taken := map[string]bool{}
	for _, node := range plain.Distinct(nodes) {
		host, _, _ := strings.Cut(node, ".")
		if _, err := netip.ParseAddr(node); err == nil || taken[host] {
			return nil
		}
		taken[host] = true
		if host != "" {
			pairs = append(pairs, node, host)
		}
	}
	return strings.NewReplacer(pairs...)
}

// longFolder is the length from which the logs' common folder is abbreviated. A must-gather's folder name, for example,
// holds an image digest.
const longFolder = 40

// commonFolder returns the long folder that holds all the logs, with its slash, or "" if there is none.
func (s *Summary) commonFolder() string {
	folder, isFirst := "", true
	for _, file := range s.Input.Files {
		if len(file.Logs) == 0 && file.Records == 0 {
			continue
		}
		if isFirst {
			folder, isFirst = path.Dir(file.Path)+"/", false
		}
		for !strings.HasPrefix(file.Path, folder) {
			folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
		}
	}
	if len(folder) < longFolder {
		return ""
	}
	return folder
}
