package plain

import (
	"testing"
	"time"
)

func TestFormats(t *testing.T) {
	for _, test := range [][2]string{
		{Text("a\x1b[31m\u202e\n\xffµ"), `a\x1b[31m\u202e\n\xffµ`},
		{Number(-123456), "-123,456"},
		{Count(1, "trace"), "1 trace"},
		{Count(1200, "trace"), "1,200 traces"},
		{Duration(87_149 * time.Microsecond), "87.1ms"},
		{Duration(1_357 * time.Millisecond), "1.36s"},
		{Duration(134_500 * time.Millisecond), "2m15s"},
		{Head("aéb", 2), "a…"},
		{Head("ab", 2), "ab"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
