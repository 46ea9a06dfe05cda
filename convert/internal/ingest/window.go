package ingest

import (
	"errors"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/reuse"
)

// A Window is the records of a stretch in a table of their own: each once, in UTC, and in order of start.
// Its Records include those of the margins, and its Events are the core's alone.
type Window struct {
	*record.Table
	// Core are the records of the core, in order of start on the apiserver's clock.
	Core []*record.Record
	// Duplicates counts the copies that were dropped from the core.
	Duplicates int
	// Positions gives each record, by its id in this window, the number that names it in the whole bundle.
	Positions []Position

	logs *Logs
	// copies holds all the records of the stretch, duplicates too. Until the window is numbered, a record's
	// id is its index in copies.
	copies             []record.Record
	coreStart, coreEnd record.ID
	// indexes has the index in the stretch of each record, by its id.
	indexes []record.ID
	// entries are the stretch's entries, kept until the window is numbered. all is the array behind Records.
	entries []Entry
	all     []*record.Record
}

var idleWindows reuse.Pool[Window]

// Release lets a later window use this one's memory. Its records and texts are then no longer valid.
func (w *Window) Release() {
	w.logs = nil
	idleWindows.Put(w)
}

// maxWindowText keeps a window's text within the 32-bit offsets of [record.Text], with room for one more record.
const maxWindowText = 3 << 30

var errTooMuchText = errors.New("the names, keys and fields of a few thousand records in a row pass 3 GiB, the limit")

// NewWindow makes the window of a stretch. It is safe for concurrent use. Check [Logs.Err] afterwards.
func (logs *Logs) NewWindow(stretch Stretch) *Window {
	w := logs.gather(stretch)
	w.dropDuplicates()
	w.dropRepeatedRequests()
	w.readMembers()
	w.separateEvents()
	w.settleEvents()
	w.number()
	return w
}

// gather copies a stretch into a table, whose Records then hold its events too.
func (logs *Logs) gather(stretch Stretch) *Window {
	w, count := idleWindows.Take(), len(stretch.Entries)
	records := slices.Grow(w.all[:0], count)
	*w = Window{
		Table:     logs.Replace(w.Table, expectedSize(stretch.Entries)),
		Core:      w.Core[:0],
		Positions: w.Positions[:0],
		logs:      logs,
		copies:    slices.Grow(w.copies[:0], count)[:count],
		coreStart: record.ID(stretch.CoreStart),
		coreEnd:   record.ID(stretch.CoreEnd),
		indexes:   w.indexes[:0],
		entries:   stretch.Entries,
	}
	copier := w.NewCopier()
	for i := range stretch.Entries {
		if w.Size().TextBytes > maxWindowText {
			logs.tooMuchText.Store(true)
			break
		}
		entry, r := &stretch.Entries[i], &w.copies[i]
		copier.CopyTo(r, entry.Table, entry.Record)
		r.ID = record.ID(i)
		if entry.Shift != 0 {
			w.Shift(r, entry.Shift)
		}
		records = append(records, r)
	}
	w.all, w.Records = records, records
	record.Sort(w.Records)
	return w
}

// expectedSize estimates the size of a window's table from the average record of each entry's table, plus a little.
func expectedSize(entries []Entry) record.Size {
	const sampledEvery = 16
	var items, textBytes float64
	for i := 0; i < len(entries); i += sampledEvery {
		size, records := entries[i].Table.Size(), float64(max(len(entries[i].Table.Records), 1))
		standsFor := 1.25 * float64(min(sampledEvery, len(entries)-i))
		items += standsFor * float64(size.Items) / records
		textBytes += standsFor * float64(size.TextBytes) / records
	}
	return record.Size{Items: int(items), TextBytes: int(min(textBytes, 64<<20))}
}

func (w *Window) isInCore(index record.ID) bool { return index >= w.coreStart && index < w.coreEnd }

// countDuplicate counts a dropped record if it is in the core, so that no two windows count it. It must be called
// before the window is numbered.
func (w *Window) countDuplicate(r *record.Record) {
	if r.Kind != record.Event && w.isInCore(r.ID) {
		w.Duplicates++
	}
}

func (w *Window) separateEvents() {
	w.Records = slices.DeleteFunc(w.Records, func(r *record.Record) bool {
		if r.Kind == record.Event {
			w.Events = append(w.Events, r)
		}
		return r.Kind == record.Event
	})
}

// number gives ids to the records that remain once duplicates are dropped, and lists those that the window owns.
func (w *Window) number() {
	kept := make([]bool, len(w.copies))
	for _, event := range w.Events {
		kept[event.ID] = true
	}
	for id, r := range w.Records {
		kept[r.ID] = true
		w.Positions, w.indexes = append(w.Positions, w.entries[r.ID].Position), append(w.indexes, r.ID)
		r.ID = record.ID(id)
	}
	w.entries, w.Events = nil, w.Events[:0]
	for index := w.coreStart; index < w.coreEnd; index++ {
		switch r := &w.copies[index]; {
		case !kept[index]:
		case r.Kind == record.Event:
			r.ID = record.ID(len(w.Events))
			w.Events = append(w.Events, r)
		default:
			w.Core = append(w.Core, r)
		}
	}
}

// IsBeforeCore reports whether one of the Records is in the core of an earlier window.
func (w *Window) IsBeforeCore(r *record.Record) bool { return w.indexes[r.ID] < w.coreStart }

// IsAfterCore reports whether one of the Records is in the core of a later window.
func (w *Window) IsAfterCore(r *record.Record) bool { return w.indexes[r.ID] >= w.coreEnd }
