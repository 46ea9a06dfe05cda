package advice

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

const (
	day = 24 * time.Hour
	// sameEpisode is the pause below which two stalls count as one occurrence.
	sameEpisode = 30 * time.Second
	// sameTimeOfDay is how far apart the starts of a daily job's stalls may be.
	sameTimeOfDay = 10 * time.Minute
	// leastDays and leastPeriods are how many repeats make a timetable. Fewer line up too often by chance.
	leastDays, leastPeriods = 3, 3
	// compactionPeriod is how often an apiserver has etcd compact, by default.
	compactionPeriod = 5 * time.Minute
)

// An Occurrence is the cause and the time of one stall.
type Occurrence struct {
	Cause      spans.Cause
	Start, End time.Time
}

// ForTimetable returns advice for each cause whose stalls keep to a timetable, which points to a scheduled job.
// It sorts the stalls by their start.
func ForTimetable(model *cluster.Model, stalls []Occurrence) []spans.Advice {
	slices.SortFunc(stalls, func(a, b Occurrence) int { return a.Start.Compare(b.Start) })
	c := &Case{Cluster: model}
	var advice []spans.Advice
	starts := episodeStarts(stalls)
	for _, cause := range spans.Causes() {
		advice = append(advice, c.timetable(cause, starts[cause])...)
	}
	return advice
}

func (c *Case) timetable(cause spans.Cause, starts []time.Time) []spans.Advice {
	if len(starts) < leastDays {
		return nil
	}
	listCronJobs := c.kubectl() + " get cronjobs --all-namespaces"
	first, days := commonTimeOfDay(starts)
	if days >= leastDays && 3*days >= 2*len(starts) {
		text := fmt.Sprintf("look for a daily job, such as a backup: %s stalls began at about %s UTC on %d days",
			cause, first.UTC().Format("15:04"), days)
		return []spans.Advice{{Text: text, Command: listCronJobs}}
	}
	period, found := commonPeriod(starts)
	if !found {
		return nil
	}
	isEtcds := cause.Family() == spans.CauseEtcd && c.hasEtcd()
	if isEtcds && (period-compactionPeriod).Abs() <= toleranceOf(compactionPeriod) {
		text := fmt.Sprintf("check etcd's compaction, or look for a job that also runs every %s: "+
			"%s stalls came at that interval, %d times", plain.Duration(period), cause, len(starts))
		return []spans.Advice{{Text: text, Command: compactionPauses}}
	}
	text := fmt.Sprintf("look for a job or a client that runs every %s: %s stalls came at that interval, %d times",
		plain.Duration(period), cause, len(starts))
	return []spans.Advice{{Text: text, Command: listCronJobs}}
}

// toleranceOf is how far a pause may be from a period and still keep to it.
func toleranceOf(period time.Duration) time.Duration { return period / 40 }

// episodeStarts returns, for each cause, the starts of the stalls that do not follow another closely.
func episodeStarts(stalls []Occurrence) map[spans.Cause][]time.Time {
	starts, ends := map[spans.Cause][]time.Time{}, map[spans.Cause]time.Time{}
	for _, stall := range stalls {
		end, isKnown := ends[stall.Cause]
		if !isKnown || stall.Start.Sub(end) >= sameEpisode {
			starts[stall.Cause] = append(starts[stall.Cause], stall.Start)
		}
		if stall.End.After(end) {
			ends[stall.Cause] = stall.End
		}
	}
	return starts
}

// commonTimeOfDay finds the time of day that most starts follow closely. It returns
// the start at that time, and the number of days that have one.
func commonTimeOfDay(starts []time.Time) (first time.Time, days int) {
	type start struct {
		sinceMidnight time.Duration
		index         int
	}
	byClock := make([]start, len(starts))
	for i, t := range starts {
		byClock[i] = start{time.Duration(t.UnixNano()) % day, i}
	}
	slices.SortFunc(byClock, func(a, b start) int {
		return cmp.Or(cmp.Compare(a.sinceMidnight, b.sinceMidnight), a.index-b.index)
	})
	// The stretch of the day that is tried may run past midnight, so an index past the list's end means the next day.
	after := func(from, to int) time.Duration {
		laps := time.Duration(to / len(byClock))
		return byClock[to%len(byClock)].sinceMidnight + laps*day - byClock[from].sinceMidnight
	}
	most, mostFrom, end := 0, 0, 0
	for from := range byClock {
		for after(from, end) <= sameTimeOfDay {
			end++
		}
		if end-from > most {
			most, mostFrom = end-from, from
		}
	}
	first = starts[byClock[mostFrom].index]
	seen := map[time.Duration]bool{}
	for i := range most {
		seen[starts[byClock[(mostFrom+i)%len(byClock)].index].Sub(first).Round(day)] = true
	}
	return first, len(seen)
}

// commonPeriod finds a period that most pauses between starts keep to. Not every run of
// a job makes a stall, so a pause may also be a small multiple of it.
func commonPeriod(starts []time.Time) (_ time.Duration, found bool) {
	if len(starts) <= leastPeriods {
		return 0, false
	}
	pauses := make([]time.Duration, len(starts)-1)
	for i := range pauses {
		pauses[i] = starts[i+1].Sub(starts[i])
	}
	slices.Sort(pauses)
	period := pauses[(len(pauses)-1)/2]
	tolerance := toleranceOf(period)
	single, regular := 0, 0
	for _, pause := range pauses {
		nearest := pause.Round(period)
		if nearest == 0 || nearest > 4*period || (pause-nearest).Abs() > tolerance {
			continue
		}
		regular++
		if nearest == period {
			single++
		}
	}
	return period.Round(time.Second), single >= leastPeriods && 5*regular >= 4*len(pauses)
}
