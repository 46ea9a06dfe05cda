package ingest

import (
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/traffic"
)

// count adds a chunk's request counts to those of its logs. The chunk's summary must be in the survey already.
func (c *collector) count(p *parsed) {
	for _, table := range p.tables {
		w := c.survey.Writer(table.Source.Oldest().ID)
		if c.counted[w] == nil {
			c.counted[w] = &traffic.Log{Source: table.Source, Audit: w.Log == parse.AuditLog}
		}
		c.logs.Counts.Add(c.counted[w], table)
	}
}

// dateCounts gives each counted log the year and the zone that its records have, or would have.
func (logs *Logs) dateCounts() {
	for _, log := range logs.Counts.Logs {
		log.ToUTC = func(stamp logtime.Stamp) int64 { return logs.Cluster.ToUTC(log.Source.ID, stamp) }
	}
}
