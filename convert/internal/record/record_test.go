package record

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/internal/interval"
)

func TestRecordsHoldNoPointers(t *testing.T) {
	var check func(reflect.Type)
	check = func(kind reflect.Type) {
		for field := range kind.Fields() {
			if field.Type.Kind() == reflect.Struct {
				check(field.Type)
			} else if field.Type.Kind() > reflect.Uint64 {
				t.Errorf("%s.%s is a %s, which the collector must walk", kind, field.Name, field.Type.Kind())
			}
		}
	}
	check(reflect.TypeFor[Record]())
	check(reflect.TypeFor[Item]())
}

func TestSortIsStable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for n := range 200 {
		records := make([]*Record, n)
		for i := range records {
			records[i] = &Record{Interval: interval.Interval{Start: int64(i/4) + random.Int64N(30)}}
		}
		want := slices.Clone(records)
		slices.SortStableFunc(want, func(a, b *Record) int { return cmp.Compare(a.Start, b.Start) })
		Sort(records)
		if !slices.Equal(records, want) {
			t.Fatalf("%d records are in another order than the library's", n)
		}
	}
}

func TestTimelineAgreesWithTryingEveryRecord(t *testing.T) {
	const skew = 100
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() interval.Interval {
		start := random.Int64N(1000)
		return interval.Interval{Start: start, End: start + random.Int64N(1<<random.IntN(11))}
	}
	table := NewTable()
	table.NewSource("etcd.log").Process = &Process{Skew: skew}
	for n := range 600 {
		records := make([]*Record, n)
		for i := range records {
			records[i] = &Record{Interval: pick()}
		}
		timeline, stretch := table.NewTimeline(records), pick()
		var got, want []*Record
		for r := range timeline.Overlapping(stretch) {
			got = append(got, r)
		}
		for _, r := range slices.Backward(records) {
			if r.Start-skew <= stretch.End && r.End-skew >= stretch.Start {
				want = append(want, r)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%d of %d records overlap %v, want %d", len(got), n, stretch, len(want))
		}
	}
}

func TestFieldsHoldAnyBytes(t *testing.T) {
	table := NewTable()
	appender := table.NewAppender()
	long := strings.Repeat("\x00\x80", 300)
	appender.AddLogged("key", long)
	appender.AddLogged("unlisted", "1")
	appender.AddLogged("name", "")
	id := appender.TakeFields()

	want := []Field{{FieldKey, "key", long}, {OtherField, "unlisted", "1"}, {FieldObjectName, "name", ""}}
	if got := slices.Collect(table.Fields(id).All()); !slices.Equal(got, want) {
		t.Errorf("fields are %q", got)
	}
	if _, found := table.Fields(id).Lookup(FieldObjectName); !found || appender.TakeFields() != 0 {
		t.Error("the empty field is lost, or the next set is not empty")
	}
}

func TestTextAndItemsSurviveACopyAndASpill(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	table := NewTable()
	appenders := [...]*Appender{table.NewAppender(), table.NewAppender()}
	type kept struct {
		record *Record
		value  string
		items  int
	}
	var all []kept
	for i := range 300 {
		appender := appenders[i%2]
		k := kept{appender.NewRecord(), strings.Repeat("x", random.IntN(MaxValue)), random.IntN(1 << random.IntN(13))}
		for range 1 + random.IntN(40) {
			appender.Add(FieldKey, k.value)
		}
		k.record.Fields = appender.TakeFields()
		appender.SetItems(k.record, make(Items, k.items))
		all = append(all, k)
	}
	copies := table.NewSibling(Size{})
	copier := copies.NewCopier()
	for _, k := range all {
		copies.Records = append(copies.Records, copier.Copy(table, k.record))
	}
	spilled := copies.Spill(spill.New(0))
	loaded, err := spilled.Load()
	if err != nil {
		t.Fatal(err)
	}
	for i, k := range all {
		if r := loaded.Records[i]; loaded.Field(r, FieldKey) != k.value || len(loaded.Items(r)) != k.items {
			t.Fatalf("record %d did not come back as it was kept", i)
		}
	}
}
