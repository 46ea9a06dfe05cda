package record

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestUnionAgreesWithCountingEachInstant(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() Interval {
		start := random.Int64N(60)
		return Interval{start, start + random.Int64N(20)}
	}
	for range 2000 {
		intervals := make([]Interval, random.IntN(8))
		for i := range intervals {
			intervals[i] = pick()
		}
		bounds, want := pick(), int64(0)
		for at := bounds.Start; at < bounds.End; at++ {
			if slices.ContainsFunc(intervals, func(i Interval) bool { return i.Start <= at && at < i.End }) {
				want++
			}
		}
		if got := Covered(Union(slices.Clone(intervals)), bounds); got != want {
			t.Fatalf("%v cover %d of %v, want %d", intervals, got, bounds, want)
		}
	}
}

func TestSortIsStable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for n := range 200 {
		records := make([]*Record, n)
		for i := range records {
			records[i] = &Record{Start: int64(i/4) + random.Int64N(30)}
		}
		want := slices.Clone(records)
		slices.SortStableFunc(want, func(a, b *Record) int { return cmp.Compare(a.Start, b.Start) })
		if Sort(records); !slices.Equal(records, want) {
			t.Fatalf("%d records are in another order than the library's", n)
		}
	}
}

func TestTimelineFindsALongRecordBehindShortOnes(t *testing.T) {
	source := &Source{Process: &Process{Skew: 100}}
	long, short := &Record{Start: 100, End: 200, Source: source}, &Record{Start: 110, End: 120, Source: source}
	var found []*Record
	for r := range NewTimeline([]*Record{short, long}).Overlapping(Interval{50, 60}) {
		found = append(found, r)
	}
	if !slices.Equal(found, []*Record{long}) {
		t.Errorf("found %v, want the long one, on the apiserver's clock", found)
	}
}

func TestFieldsHoldAnyBytes(t *testing.T) {
	var store Store
	long := strings.Repeat("\x00\x80", 300)
	store.Add("key", long)
	store.Add("empty", "")
	fields := store.Fields().With("last", "1")
	if _, has := fields.Lookup("empty"); !has || fields.Get("key") != long || fields.Get("last") != "1" || store.Fields() != "" {
		t.Errorf("fields are %q", fields)
	}
}
