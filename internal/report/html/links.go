package html

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/spans"
)

// An address says what the page is to show. script/state.js reads it.
type address struct {
	stall  int // its number, or 0 for all slow requests or the list that holds the open row
	search string
	open   string // the id of a row
}

func (a address) String() string {
	values := url.Values{}
	if a.stall > 0 {
		values.Set("stall", strconv.Itoa(a.stall))
	} else if a.open == "" {
		values.Set("list", "requests")
	}
	if a.search != "" {
		values.Set("q", a.search)
	}
	if a.open != "" {
		values.Set("open", a.open)
	}
	return "#" + values.Encode()
}

var quoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// term writes a search for one value of a field. script/search.js reads it.
func term(field, value string) string {
	value = plain.Text(value)
	if value == "" || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }) {
		value = `"` + quoted.Replace(value) + `"`
	}
	return field + ":" + value
}

// A phrase is a part of a sentence, which may lead somewhere in the page.
type phrase struct {
	Text string `json:"text"`
	Role string `json:"role,omitzero"`
	Href string `json:"href,omitzero"`
}

// links maps a name in a sentence to the place in the page that it links to.
type links map[string]address

func (l links) add(name string, to address) { l[plain.Text(name)] = to }

// apply makes a link of each part of a sentence that is one of the names.
func (l links) apply(sentence report.Sentence) []phrase {
	phrases := make([]phrase, len(sentence))
	for i, part := range sentence {
		phrases[i] = phrase{Text: part.Text, Role: string(part.Role)}
		if to, ok := l[part.Text]; ok {
			phrases[i].Href = to.String()
		}
	}
	return phrases
}

// stallLinks links the names in a stall's facts to searches for their requests. The links are keyed by the fact's
// label, since a client links to this stall's requests, and the same name as culprit to the whole report's.
func stallLinks(stall *analysis.Stall) map[string]links {
	within := func(field string, counts []spans.Count) links {
		names := links{}
		for _, count := range counts {
			names.add(count.Name, address{stall: stall.Number, search: term(field, count.Name)})
		}
		return names
	}
	return map[string]links{
		"Hurt":    within("resource", stall.Resources),
		"Clients": within("client", stall.Clients),
		"Culprit": culpritLink(stall.Culprit),
	}
}

// culpritLink searches the whole report, because what a culprit asked for may have begun before the trouble.
func culpritLink(client analysis.Optional) links {
	names := links{}
	if client != "" {
		names.add(string(client), address{search: term("client", string(client))})
	}
	return names
}

func nodeLinks(stall *analysis.Stall) links {
	names := links{}
	for _, node := range stall.Nodes {
		names.add(node, address{stall: stall.Number, search: term("node", node)})
	}
	return names
}

// findingLinks links a leader named in the findings to the first loss of its lease, and a lease to its slowest renewal.
func (p *page) findingLinks() links {
	names := links{}
	eventRows := p.Rows[len(p.Rows)-len(p.events):]
	for i, event := range slices.Backward(p.events) {
		if event.Kind == spans.EventLeaderLost {
			names.add(event.Service, address{open: eventRows[i].ID})
			names.add(event.String(), address{open: eventRows[i].ID})
		}
	}
	notable := p.summary.NotableLease()
	for i, stall := range p.Stalls {
		for _, lease := range p.stalls[i].Leases {
			to, held := stall.leases[plain.Text(lease.Name)]
			if held && (isSame(lease, p.summary.WorstLease) || isSame(lease, notable)) {
				names.add(lease.Name, to)
			}
		}
	}
	return names
}

func isSame(lease analysis.Lease, other *analysis.Lease) bool {
	return other != nil && lease.Lease == other.Lease
}
