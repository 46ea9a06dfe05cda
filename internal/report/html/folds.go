package html

import (
	"time"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/plain"
)

const (
	maxFolds     = 100
	shortestFold = 5 * time.Minute
)

// A fold is a long time with nothing to show, which the timeline squeezes into a narrow strip.
type fold struct {
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Length string  `json:"length"`
}

// addFolds finds the long times in which there is nothing to draw.
func (p *page) addFolds() {
	var drawn []interval.Interval
	draw := func(from, to float64) {
		drawn = append(drawn, interval.Interval{Start: int64(from), End: int64(to) + 1})
	}
	for _, r := range p.Rows {
		switch {
		case r.Undated:
		case r.Kind == kindCondition: // it may last for days, and its band is drawn across the folds
			draw(r.From, r.From)
			draw(r.To, r.To)
		default:
			draw(r.From, r.To)
		}
	}
	for _, s := range p.Stalls {
		draw(s.From, s.To)
	}
	for _, l := range p.Lanes {
		for _, band := range l.Slow {
			draw(band[0], band[1])
		}
	}
	for _, gap := range interval.QuietTimes(interval.Union(drawn), maxFolds, shortestFold.Milliseconds()) {
		length := roughly(time.Duration(gap.Length()) * time.Millisecond)
		p.Folds = append(p.Folds, fold{float64(gap.Start), float64(gap.End), length})
	}
}

func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return plain.Count(int(d.Round(day)/day), "day")
	case d >= 2*time.Hour:
		return plain.Count(int(d.Round(time.Hour)/time.Hour), "hour")
	}
	return plain.Count(int(d.Round(time.Minute)/time.Minute), "minute")
}
