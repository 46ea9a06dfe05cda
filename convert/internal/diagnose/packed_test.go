package diagnose

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/spans"
)

// fill gives every field a value of its own, so that the test notices a new field that the codec lacks.
func fill(value reflect.Value, next *int64) {
	*next++
	switch value.Kind() {
	case reflect.Bool:
		value.SetBool(true)
	case reflect.String:
		value.SetString(time.Duration(*next).String())
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(value.Index(0), next)
		fill(value.Index(1), next)
	case reflect.Struct:
		for _, field := range value.Fields() {
			fill(field, next)
		}
	case reflect.Uint8:
		value.SetUint(uint64(*next))
	default:
		value.SetInt(*next)
	}
}

func filled[T any](seed int64) (value T) {
	fill(reflect.ValueOf(&value).Elem(), &seed)
	return value
}

func TestDetailsComeBackWhole(t *testing.T) {
	file := spill.New(0)
	t.Cleanup(file.Close)
	process := new(record.Process)
	want := &details{
		lines: []evidence.Fact{{
			Citation: filled[evidence.Citation](0), About: process,
			Reason: record.Refused, Failure: "failure", Subject: "subject", Value: -7,
		}},
		says: "says", adviseOn: spans.CauseDNS, known: filled[advice.Case](20), missing: filled[advice.Missing](40),
		impact: impact{slow: []slowRequest{{-3, 1 << 30}, {4, 0}}, waiters: []*record.Process{process}},
	}
	want.known.Cluster = nil
	want.clients.values, want.resources.values = filled[[]spans.Count](60), filled[[]spans.Count](70)
	want.leases.values = filled[[]spans.Lease](80)

	packer := newPacker(nil, Options{File: file})
	encoded := packer.pack(want)
	packer.pack(&details{says: string(make([]byte, 1<<17))}) // moves the first ones to the disk
	got, err := packer.unpack(encoded)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v and %v, want %+v", got, err, want)
	}
	if got.waiters[0] != process || got.lines[0].Source != want.lines[0].Source {
		t.Error("the details name a copy of a process or a source")
	}
}

func TestCountsOfFewAndOfManyNames(t *testing.T) {
	var m impact
	for _, names := range []int{100, 3, 40} {
		m = m.emptied()
		var want []spans.Count
		for i := range names {
			want = append(want, spans.Count{Name: fmt.Sprint("client-", i), Requests: names - i})
			for _, client := range slices.Backward(want) {
				m.add(&evidence.Wait{Client: client.Name})
			}
		}
		if m.sort(); !slices.Equal(m.clients.values, want) || len(m.resources.values) > 0 {
			t.Fatalf("of %d names: got %v and %v", names, m.clients.values, m.resources.values)
		}
	}
}
