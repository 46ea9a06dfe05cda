package redact

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/traffic"
)

// redactCounts redacts the request counts, with the same pseudonyms as the slow requests have.
func (p *Pseudonyms) redactCounts(logs *ingest.Logs) {
	for _, log := range logs.Counts.Logs {
		log.Source = logs.Sources()[log.Source.ID]
	}
	logs.Counts.Rename(func(row traffic.Row) traffic.Row {
		safe := traffic.Row{Verb: row.Verb, Resource: p.name(resource, row.Resource)}
		switch row.NamedBy {
		case record.FieldUser:
			safe.Client = p.user(row.Client)
		case record.FieldClient:
			safe.Client = p.address(row.Client)
		default:
			safe.Client = p.name(client, row.Client)
		}
		if row.Verb != "" && !settings[row.Verb] {
			// The verb is capitalised as in a slow request's name, so that both get one pseudonym.
			safe.Verb = p.pseudonym(step, strings.ToUpper(row.Verb[:1])+row.Verb[1:])
		}
		return safe
	})
}
