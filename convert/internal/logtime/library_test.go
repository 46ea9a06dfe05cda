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

func FuzzClocksAndDurationsAgreeWithTheLibrary(f *testing.F) {
	for _, text := range []string{
		"23:59:58.123456", "00:00:01.999999999", "10:00:00.12345:", "10:00:00.5", "10:00:00.1234567891",
		"1.5s", "370.219ms", "25.1µs", "1.s", ".5s", "1.2.3s", "1.0000000001s", "999999.999999999s", "1m2s",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := plainDuration(text); ok {
			if want, err := time.ParseDuration(text); err != nil || got != want {
				t.Errorf("%q lasts %v, want %v (%v)", text, got, want, err)
			}
		}
		if got, n := Clock(text); n > 0 && text[6:8] != "60" {
			want, err := time.Parse("2006-01-02 "+time.TimeOnly, "1970-01-01 "+text[:n])
			if err != nil || got != want.UnixNano() || n > 8 && n < len(text) && IsDigit(text[n]) {
				t.Errorf("%q reads as %d up to byte %d, want %v (%v)", text, got, n, want, err)
			}
		}
	})
}
