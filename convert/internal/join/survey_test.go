package join

import (
	"testing"

	"github.com/retrospan/retrospan/convert/internal/record"
)

func TestWhichClockALaterSurveyKeeps(t *testing.T) {
	earlier := ClockOffset{APIServer: new(record.Process), Member: new(record.Process), Offset: 2 * ms, Pairs: 40}
	for name, test := range map[string]struct {
		pairs        int
		offset, want int64
	}{
		"noise":            {2, 5 * ms, 2 * ms},
		"drift":            {10, 5 * ms, 5 * ms},
		"a clock gets set": {2, 900 * ms, 900 * ms},
	} {
		s := newSurvey(t.Context(), Sample{}, Options{Earlier: &Plan{Clocks: []ClockOffset{earlier}}})
		s.keep(ClockOffset{
			APIServer: earlier.APIServer, Member: earlier.Member, Offset: test.offset, Pairs: test.pairs,
		})
		if got := s.Clocks[0].Offset; got != test.want {
			t.Errorf("%s: the offset is %d, want %d", name, got, test.want)
		}
	}
}
