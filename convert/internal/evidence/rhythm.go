package evidence

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/stats"
)

// What the instants at which requests start and end say of the process that logged them.
//
// A process that waits for its disk or its peers still takes new requests, so they start at
// scattered instants. A starved one starts and ends everything in the few moments in which it runs.

// A moment is a group of instants that lie so close together that they count as one.
type moment struct {
	at    int64
	count int
}

// appendMoments groups instants that are in order. It appends to a list that must be empty.
func appendMoments(moments []moment, instants []int64) []moment {
	for _, instant := range instants {
		if len(moments) == 0 || instant-moments[len(moments)-1].at > momentLength {
			moments = append(moments, moment{at: instant})
		}
		moments[len(moments)-1].count++
	}
	return moments
}

func countMoments(instants []int64) int {
	return len(appendMoments(make([]moment, 0, usualSample), instants))
}

// A rhythm counts the moments at which a process took requests.
type rhythm struct {
	arrivals, answers []int64
	starts            []moment
	// lone counts the moments with a single new request and no answer nearby. A running process has many.
	lone int
	// withAnswers counts the moments at which the process also answered. A burst with no answer is the callers' doing.
	withAnswers int
	// inTurn counts the moments at which no more requests arrived than had just been answered. They prove no
	// starvation, since clients that send one request after another cause them in a healthy process too.
	inTurn int
	// byChance is how many moments would be lone if as many requests came at random.
	byChance float64
}

// measure takes the arrival times of some requests, and the times of all the process's answers, both sorted.
func (r *rhythm) measure(arrivals, answers []int64) {
	*r = rhythm{arrivals: arrivals, starts: appendMoments(r.starts[:0], arrivals)}
	if len(arrivals) < 2 {
		return
	}
	first, last := arrivals[0], arrivals[len(arrivals)-1]
	from, _ := slices.BinarySearch(answers, first-nextRequest)
	to, _ := slices.BinarySearch(answers, last+nextRequest)
	r.answers = answers[from:to]
	// next is the index of the first answer that came at most nextRequest before the moment, and later that of the
	// first answer that did not come before the moment.
	next, later := 0, 0
	for _, m := range r.starts {
		for next < len(r.answers) && r.answers[next] < m.at-nextRequest {
			next++
		}
		for later < len(r.answers) && r.answers[later] < m.at {
			later++
		}
		nearAnswer := next < len(r.answers) && r.answers[next] <= m.at+nextRequest
		if m.count == 1 && !nearAnswer {
			r.lone++
		}
		if nearAnswer {
			r.withAnswers++
		}
		if m.count <= later-next {
			r.inTurn++
		}
	}
	crowded := int64(len(arrivals))*momentLength + int64(countMoments(r.answers))*2*nextRequest
	r.byChance = float64(len(r.starts)) * math.Exp(-float64(crowded)/float64(max(last-first, 1)))
}

// inBursts reports whether the process took requests only in bursts, which neither chance nor its clients explain.
func (r *rhythm) inBursts() bool {
	bunched := len(r.starts) - r.lone
	isCrowded := 4*r.byChance <= float64(len(r.starts))
	isOwn := 2*r.withAnswers >= bunched
	return bunched >= leastMoments && isOwn && 4*r.inTurn <= 3*bunched && !isCrowded &&
		float64(r.lone) <= burstFraction*r.byChance
}

// keptRunning reports whether the process went on taking requests while others waited.
func (r *rhythm) keptRunning() bool {
	return r.lone >= Repeated && float64(r.lone) >= runningFraction*r.byChance
}

// onQuotaGrid reports whether the process's work starts and ends only as periods of a CPU quota begin.
// A client's timer, or its own quota, may put the starts on such a grid, but not the ends.
func (r *rhythm) onQuotaGrid() bool {
	if len(r.starts) < leastMoments || !keepToGrid(r.starts) {
		return false
	}
	ends := appendMoments(nil, r.answers)
	all := slices.Concat(r.arrivals, r.answers)
	slices.Sort(all)
	isCrowded := countMoments(all) < len(all)
	return len(ends) >= Repeated && isCrowded && keepToGrid(slices.Concat(r.starts, ends))
}

// keepToGrid reports whether moments fall on one point of the quota's period. Each is an arrow of length 1 that
// points to its place in the period. Their sum is nearly as long as their number only if they all point one way.
func keepToGrid(moments []moment) bool {
	var sum complex128
	for i, m := range moments {
		sum += cmplx.Rect(1, 2*math.Pi*float64(m.at%cfsPeriod)/float64(cfsPeriod))
		if left := len(moments) - i - 1; cmplx.Abs(sum)+float64(left) < gridFit*float64(len(moments)) {
			return false
		}
	}
	return true
}

// batches sorts some waits by their end. It counts the moments at which they end, and the waits that end together
// with one that began well before or after. That is how a queue drains when a sync ends, a process wakes or a lost
// packet is sent again. Delay on a link keeps waits apart instead.
func batches(waits []interval.Interval) (moments, batched int) {
	slices.SortFunc(waits, func(a, b interval.Interval) int { return cmp.Compare(a.End, b.End) })
	for ; len(waits) > 0; moments++ {
		count, shortest, longest := 0, int64(math.MaxInt64), int64(0)
		for ; count < len(waits) && waits[count].End-waits[0].End <= together; count++ {
			shortest, longest = min(shortest, waits[count].Length()), max(longest, waits[count].Length())
		}
		if !isNear(shortest, longest) {
			batched += count
		}
		waits = waits[count:]
	}
	return moments, batched
}

// isNear reports whether a length is within a quarter of another, which is the jitter of a loaded link.
func isNear(length, to int64) bool { return 4*max(length-to, to-length) <= to }

// steadyDelay returns the length that most of some writes had, if they show a delay on a link.
func steadyDelay(writes []interval.Interval) (delay int64, steady bool) {
	if len(writes) <= leastMoments {
		return 0, false
	}
	_, batched := batches(writes)
	delay = medianLength(writes)
	near, overtaking := 0, 0
	for i, write := range writes {
		if isNear(write.Length(), delay) {
			near++
		}
		// Writes that overlap, and end apart, were under way side by side. A disk serves one batch at a time.
		if apart := write.End - writes[max(i-1, 0)].End; apart > momentLength && 5*apart < 2*delay {
			overtaking++
		}
	}
	isEven := 5*near >= 3*len(writes) && delay <= longestRoundTrips
	return delay, isEven && 4*overtaking >= len(writes) && 4*batched <= len(writes)
}

func medianLength[T interface{ Length() int64 }](items []T) int64 {
	lengths := make([]int64, 0, usualSample)
	for _, item := range items {
		lengths = append(lengths, item.Length())
	}
	return stats.Median(lengths)
}
