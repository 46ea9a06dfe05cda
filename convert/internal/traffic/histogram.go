package traffic

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// Each doubling of the duration has 16 buckets, so a bucket's middle is within about 3% of any value in it.
	bucketBits = 4
	// unitBits makes the first buckets about a microsecond wide.
	unitBits = 10
)

// A histogram counts durations in fixed buckets. It allocates only the buckets from its shortest to its longest.
type histogram struct {
	counts            []uint32
	first             int // first is the number of the bucket that counts[0] stands for.
	shortest, longest int64
}

func bucketOf(length int64) int {
	units := uint64(length) >> unitBits
	shift := max(bits.Len64(units)-bucketBits-1, 0)
	return shift<<bucketBits + int(units>>shift)
}

func middleOf(bucket int) int64 {
	shift := max(bucket>>bucketBits-1, 0)
	step := int64(bucket - shift<<bucketBits)
	return (2*step + 1) << (shift + unitBits - 1)
}

func (h *histogram) add(length int64) {
	if len(h.counts) == 0 || length < h.shortest || length > h.longest {
		h.reach(length)
	}
	h.counts[bucketOf(length)-h.first]++
}

// reach grows the histogram to include a duration.
func (h *histogram) reach(length int64) {
	bucket := bucketOf(length)
	if len(h.counts) == 0 {
		h.first, h.shortest, h.longest = bucket, length, length
	}
	h.shortest, h.longest = min(h.shortest, length), max(h.longest, length)
	if bucket < h.first {
		h.counts = slices.Concat(make([]uint32, h.first-bucket), h.counts)
		h.first = bucket
	}
	missing := bucket - h.first + 1 - len(h.counts)
	if missing > 0 {
		h.counts = append(h.counts, make([]uint32, missing)...)
	}
}

// merge adds another histogram, dividing its counts by the number of copies that its log had of each request.
func (h *histogram) merge(other *histogram, copies int) {
	if len(other.counts) == 0 {
		return
	}
	h.reach(other.shortest)
	h.reach(other.longest)
	for i, count := range other.counts {
		h.counts[other.first-h.first+i] += (count + uint32(copies) - 1) / uint32(copies)
	}
}

// quantile returns the duration that the given fraction of all durations does not exceed, or 0 if there are none.
func (h *histogram) quantile(fraction float64) int64 {
	total := 0
	for _, count := range h.counts {
		total += int(count)
	}
	rank := int(math.Ceil(fraction * float64(total)))
	for i, count := range h.counts {
		rank -= int(count)
		if rank <= 0 {
			return min(max(middleOf(h.first+i), h.shortest), h.longest)
		}
	}
	return 0
}
