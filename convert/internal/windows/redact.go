package windows

import (
	"iter"

	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/redact"
	"github.com/retrospan/retrospan/convert/internal/spill"
)

// Redact replaces the names in the logs and their windows with pseudonyms. The windows wait in a file twice.
// Unredacted, they wait until all have been seen, since a later record may show what kind of thing a name is.
// Redacted, they wait in the given file until every pseudonym is assigned, which the diagnosis needs.
func Redact(
	logs *ingest.Logs, windows iter.Seq[*Joined], pseudonyms *redact.Pseudonyms, file *spill.File,
) (iter.Seq[*Joined], error) {
	unredacted := logs.NewSpill()
	defer unredacted.Close()
	windows = putAside(windows, unredacted)
	tables := func(yield func(*record.Table) bool) {
		windows(func(w *Joined) bool { return yield(w.Table) })
	}
	redaction := pseudonyms.Start(logs, tables)
	apply := func(yield func(*Joined) bool) {
		windows(func(w *Joined) bool {
			table := w.NewSibling(w.Size())
			redaction.Apply(w.Table, table)
			w.Table = table
			return yield(w)
		})
	}
	redacted := putAside(apply, file)
	redaction.Finish()
	return redacted, unredacted.Err()
}

// putAside puts all the windows in a file, and yields them again. It ends early if the file fails.
func putAside(windows iter.Seq[*Joined], file *spill.File) iter.Seq[*Joined] {
	var all []*Stored
	for w := range windows {
		if file.Err() != nil {
			break
		}
		all = append(all, w.Store(file))
	}
	return func(yield func(*Joined) bool) {
		for _, stored := range all {
			w, err := stored.rejoin()
			if err != nil || file.Err() != nil || !yield(w) {
				return
			}
		}
	}
}
