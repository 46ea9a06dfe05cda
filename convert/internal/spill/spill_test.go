//go:build unix

package spill

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSlicesComeBackAtAnyBudget(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	random := rand.New(rand.NewPCG(1, 2))
	for _, budget := range []int64{0, 5000, 300_000, 1 << 30} {
		file := New(budget)
		var want [][]int64
		var put []Slice[int64]
		for range 50 {
			values := make([]int64, random.IntN(1<<random.IntN(16)))
			for i := range values {
				values[i] = random.Int64()
			}
			want, put = append(want, slices.Clone(values)), append(put, Put(file, values))
		}
		for i := range put {
			if got, err := put[i].Get(); err != nil || !slices.Equal(got, want[i]) {
				t.Fatalf("budget %d: slice %d did not come back as it was put: %v", budget, i, err)
			}
		}
		if onDisk := file.disk != nil; onDisk != (budget < 1<<30) || onDisk && file.firstHeld < len(file.pages)-1 {
			t.Errorf("budget %d: on disk is %v, with %d pages in memory",
				budget, onDisk, len(file.pages)-file.firstHeld)
		}
		if names, _ := os.ReadDir(folder); len(names) > 0 {
			t.Errorf("budget %d: %s can be seen in the folder", budget, names[0].Name())
		}
		file.Close()
	}
}

func TestAFolderThatCannotBeWrittenIsNamed(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", folder)
	file := New(8)
	if Put(file, []int64{1}); file.Err() != nil {
		t.Fatalf("within the budget: %v", file.Err())
	}
	Put(file, []int64{2})
	err := file.Err()
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), folder+" cannot hold it") {
		t.Errorf("the error is %v", err)
	}
}

func TestFreedSpaceIsUsedAgainAndSparesTheOtherSlices(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	random := rand.New(rand.NewPCG(3, 4))
	type held struct {
		Slice[int32]
		value int32
	}
	for _, budget := range []int64{0, 1 << 20, 1 << 30} {
		file := New(budget)
		var queue []held
		for value := range int32(400) {
			values := slices.Repeat([]int32{value}, random.IntN(20_000))
			queue = append(queue, held{Put(file, values), value})
			if len(queue) < 10 {
				continue
			}
			at := random.IntN(3)
			got, err := queue[at].Get()
			if err != nil || !slices.Equal(got, slices.Repeat([]int32{queue[at].value}, queue[at].Len())) {
				t.Fatalf("budget %d: slice %d did not come back as it was put: %v", budget, queue[at].value, err)
			}
			queue[at].Free()
			queue = slices.Delete(queue, at, at+1)
		}
		if file.diskSize > file.size/8 {
			t.Errorf("budget %d: %d of the %d bytes that passed through are on disk", budget, file.diskSize, file.size)
		}
		file.Close()
	}
}
