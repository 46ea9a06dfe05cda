package substring

import (
	"strings"
	"testing"
)

func FuzzSearchesAgreeWithTheLibrary(f *testing.F) {
	f.Add("a stderr stdout", " std", uint8(3))
	f.Add("aaab", "aab", uint8(2))
	f.Add("1ms (2ms (", "ms (", uint8(0))
	f.Add("0123456789:", ":", uint8(0))
	f.Add("0123456789abcdefg", ":", uint8(0))
	f.Add("[", "Trace[", uint8(5))
	f.Fuzz(func(t *testing.T, text, needle string, rare uint8) {
		if needle == "" {
			t.Skip()
		}
		if got, want := IndexBy(text, needle, int(rare)%len(needle)), strings.Index(text, needle); got != want {
			t.Errorf("IndexBy = %d, want %d", got, want)
		}
		if got, want := LastIndex(text, needle), strings.LastIndex(text, needle); got != want {
			t.Errorf("LastIndex = %d, want %d", got, want)
		}
		if got, want := cutOf(Cut(text, needle)), cutOf(strings.Cut(text, needle)); got != want {
			t.Errorf("Cut = %v, want %v", got, want)
		}
		if got, want := cutOf(CutByte(text, needle[0])), cutOf(strings.Cut(text, needle[:1])); got != want {
			t.Errorf("CutByte = %v, want %v", got, want)
		}
	})
}

type cut struct {
	before, after string
	found         bool
}

func cutOf(before, after string, found bool) cut { return cut{before, after, found} }
