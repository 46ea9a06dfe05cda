package windows

import (
	"cmp"
	"context"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/redact"
	"github.com/retrospan/retrospan/internal/abort"
	"github.com/retrospan/retrospan/internal/ordered"
)

// Redact replaces the names in the logs and their windows with pseudonyms. The windows wait in the logs' file twice.
// Unredacted, they wait until all have been seen, since a later record may show what kind of thing a name is.
// Redacted, they wait until every pseudonym is assigned, which the diagnosis needs.
func (p *Plan) Redact(ctx context.Context, pseudonyms *redact.Pseudonyms) error {
	file := p.logs.Spill()
	all := []*Stored{}
	for stored := range Map(ctx, p, func(w *Joined) *Stored { return w.Store(file) }) {
		all = append(all, stored)
	}
	if err := cmp.Or(ctx.Err(), p.logs.Err()); err != nil {
		return err
	}
	tableOf := func(stored *Stored) *record.Table { return abort.Must(stored.forest.Load()).Table }
	redaction := pseudonyms.Start(p.logs, ordered.MapLarge(slices.Values(all), tableOf))
	for i, stored := range all {
		w := stored.takeOut()
		table := w.NewSibling(w.Size())
		redaction.Apply(w.Table, table)
		w.Table = table
		all[i] = w.Store(file)
		if err := cmp.Or(ctx.Err(), file.Err()); err != nil {
			return err
		}
	}
	redaction.Finish()
	p.redacted = all
	return nil
}
