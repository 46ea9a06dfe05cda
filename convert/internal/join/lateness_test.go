package join

import (
	"math"
	"testing"

	"github.com/retrospan/retrospan/convert/internal/record"
)

func TestStrainIsThatOfTheNearestSoleCalls(t *testing.T) {
	var calls []soleCall
	for i := range int64(40) {
		calls = append(calls, soleCall{at: i * 4 * record.Second, startsLate: i < 20})
	}
	for name, c := range map[string]struct {
		second int64
		want   float64
	}{
		"between late calls":                    {38, 12.0 / 13},
		"between prompt calls":                  {118, 0},
		"where late calls end":                  {78, 6.0 / 13},
		"beside a prompt call, after late ones": {81, 0},
		"out of reach of any":                   {-40, 0},
	} {
		got := latenessAt(calls, c.second*record.Second).start
		if math.Abs(got-c.want) > leastLateness {
			t.Errorf("%s: the lateness is %.3f, want %.3f", name, got, c.want)
		}
	}
}
