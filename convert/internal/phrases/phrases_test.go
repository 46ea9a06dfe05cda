package phrases_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/retrospan/retrospan/convert/internal/phrases"
)

func TestFindsWhatContainsFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		var text strings.Builder
		for range length {
			text.WriteByte("ab: "[random.IntN(4)])
		}
		return text.String()
	}
	all := make([]string, phrases.Max)
	for i := 1; i < len(all); i++ {
		all[i] = word(3 + random.IntN(5))
	}
	list := phrases.New(all...)
	for range 500 {
		text := word(random.IntN(20))
		holds := func(phrase string) bool { return phrase != "" && strings.Contains(text, phrase) }
		var found phrases.Set
		list.Find(text, &found)
		for i, phrase := range all {
			if has := slices.Contains(slices.Collect(found.All), i); has != holds(phrase) {
				t.Fatalf("%q in %q: got %t", phrase, text, has)
			}
		}
		if got, want := list.First(text), slices.IndexFunc(all, holds); got != want {
			t.Fatalf("the first in %q is %d, want %d", text, got, want)
		}
	}
}
