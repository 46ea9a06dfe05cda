package ordered

import (
	"runtime"
	"slices"
	"testing"
	"time"
)

func TestMapKeepsOrderAndStopsPulling(t *testing.T) {
	ended := false
	count := func(yield func(int) bool) {
		defer func() { ended = true }()
		for i := 0; yield(i); {
			i++
		}
	}
	var got []int
	for n := range Map(count, func(i int) int {
		time.Sleep(time.Duration(i%2) * time.Millisecond) // lets later items finish first
		return i * i
	}) {
		if got = append(got, n); len(got) == 6 {
			break
		}
	}
	if !slices.Equal(got, []int{0, 1, 4, 9, 16, 25}) || !ended {
		t.Errorf("got %v; the source has ended: %v", got, ended)
	}
}

func TestEachVisitsEveryIndexOnce(t *testing.T) {
	for n := range 10 {
		visits := make([]int, n)
		Each(n, func(first, end int) {
			for i := first; i < end; i++ {
				visits[i]++
			}
		})
		if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
			t.Errorf("visits are %v", visits)
		}
	}
}

func TestTurnsComeInOrderThoughSomeAreSkipped(t *testing.T) {
	var items, want, got []int
	for i := range 500 {
		items = append(items, i)
		if i%3 != 0 {
			want = append(want, i)
		}
	}
	step := func(turn Turn[int]) bool {
		defer turn.Pass()
		if turn.Item%3 == 0 {
			return false
		}
		turn.Wait()
		runtime.Gosched()
		got = append(got, turn.Item)
		return true
	}
	for range Map(InTurns(slices.Values(items)), step) {
	}
	if !slices.Equal(got, want) {
		t.Errorf("the steps came as %v", got)
	}
}
