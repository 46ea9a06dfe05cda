package logtime

import (
	"testing"
	"time"
)

func TestDateAgreesWithTheLibrary(t *testing.T) {
	for year := minYear; year <= maxYear; year++ {
		for month := time.January; month <= time.December; month++ {
			for _, day := range [...]int{1, 28, 29, 31} {
				got, ok := Date(year, int(month), day)
				if want := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixNano(); !ok || got != want {
					t.Fatalf("Date(%d, %d, %d) = %d, %v, want %d", year, month, day, got, ok, want)
				}
			}
		}
	}
}
