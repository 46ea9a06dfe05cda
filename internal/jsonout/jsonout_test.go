package jsonout

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestNumbersAndIDsAreTheStandardLibrarys(t *testing.T) {
	numbers := []int64{math.MinInt64, math.MaxInt64}
	for group := range int64(10_000) {
		numbers = append(numbers, group, group*10_001, group*1e8)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		numbers = append(numbers, int64(random.Uint64())>>random.IntN(64))
	}
	for _, n := range numbers {
		if got := string(AppendInt([]byte("n="), n)); got != "n="+strconv.FormatInt(n, 10) {
			t.Fatalf("%d is written as %s", n, got)
		}
		id := binary.BigEndian.AppendUint64(nil, uint64(n))
		if got := string(AppendHex(nil, id)); got != hex.EncodeToString(id) {
			t.Fatalf("%x is written as %s", id, got)
		}
	}
}

func TestEveryCharacterSurvivesAtEveryPosition(t *testing.T) {
	for length := range 20 {
		for at := range length + 1 {
			for c := range rune(0x100) {
				text := strings.Repeat("#", at) + string(c) + strings.Repeat("]", length-at)
				written := append(AppendText([]byte(`"`), text), '"')
				var read string
				if err := json.Unmarshal(written, &read); err != nil || read != text {
					t.Fatalf("%q is written as %s: %v", text, written, err)
				}
				if want := c < utf8.RuneSelf && len(written) == len(text)+2; IsPlain(text) != want {
					t.Fatalf("IsPlain(%q) is not %v", text, want)
				}
			}
		}
	}
}
