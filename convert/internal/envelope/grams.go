package envelope

import (
	"iter"
	"math"
	"math/bits"
	"strings"
	"sync"
)

const (
	gramLen = 4
	stride  = 7
	// windowLen is how many bytes seven overlapping grams cover, each one byte after the last.
	windowLen = gramLen + stride - 1
	// minLongCue lets a window stick out of its cue by one byte at each end.
	minLongCue = windowLen - 2
	// groupBytes is how much text is tested with one branch.
	groupBytes = 8 * stride

	filterBits = 18 // with 200 cues, the filter lets through under 1% of the text that is no cue
	bucketBits = 14
)

// A gramIndex finds any number of long cues in one pass.
//
// A gram is four bytes in a row. The index holds the seven grams of a ten-byte window of each cue,
// and the search hashes the gram at every seventh byte of the text. Wherever a cue lies, one of its
// seven is among those hashed. Only a gram that passes the filter is compared with any cue.
//
// The cues are sentences, so many of their grams, such as "ing ", are common in any log. The filter
// therefore also tells which bytes may follow a gram.
type gramIndex struct {
	filter [1 << filterBits]uint8 // for the hash of each gram in buckets, the [sequelBit]s of its cues
	// buckets has the number of the first gram for each hash of a key. Numbers count from 1, so that 0 is none.
	buckets [1 << bucketBits]int32
	grams   []gram
	// candidates are the cues at the offsets of their grams.
	candidates []candidate
	maxOffset  int
}

// A gram is four bytes of a cue.
type gram struct {
	// key is those bytes, and their sequel if the cue has one. Dozens of cues may share the four alone.
	key uint64
	// candidate is an index into candidates, and next the number of the next gram in the bucket.
	candidate, next int32
}

func (x *gramIndex) add(cue Cue, own bool) {
	text := string(cue)
	first := rarestWindow(text)
	for offset := first; offset < first+stride; offset++ {
		sequels, sequel := uint8(math.MaxUint8), uint64(0)
		if offset+gramLen+sequelLen <= len(text) {
			sequels, sequel = sequelBit(word(text[offset+gramLen-1:])), sequelKey(text[offset+gramLen-1:])
		}
		for w := range wordsAt(text, offset) {
			x.filter[hash(w)] |= sequels
			key := uint64(w) | sequel
			bucket := x.bucket(key)
			x.grams = append(x.grams, gram{key: key, candidate: int32(len(x.candidates)), next: *bucket})
			*bucket = int32(len(x.grams))
		}
		x.candidates = append(x.candidates, candidate{cue, offset, own})
		x.maxOffset = max(x.maxOffset, offset)
	}
}

// sequelLen is how many bytes after a gram the filter also checks. Those bytes are called the gram's sequel.
const sequelLen = 3

// sequelBit hashes the three bytes after a gram to one of eight bits. Its argument starts at the gram's last byte.
func sequelBit(word uint32) uint8 { return 1 << (hash(word>>8) >> (filterBits - 3)) }

// sequelKey returns the part of a key that holds a sequel. Its argument starts at the gram's last byte.
func sequelKey(text string) uint64 { return uint64(word(text)>>8) << (8 * gramLen) }

// passing returns a bit for each of the next eight sampled grams that may be part of a cue, judging by the gram and the
// bytes after it. It has no branch to mispredict. Near the end of text, where bytes are missing, all bits are set.
func (x *gramIndex) passing(text string) (grams uint8) {
	if len(text) < groupBytes {
		return math.MaxUint8
	}
	for i := range groupBytes / stride {
		s := text[i*stride : (i+1)*stride]
		passed := x.filter[hash(word(s))] & sequelBit(word(s[gramLen-1:]))
		grams |= uint8((uint(passed)+math.MaxUint8)>>8) << i
	}
	return grams
}

func (x *gramIndex) bucket(key uint64) *int32 {
	return &x.buckets[key*0x9E3779B97F4A7C15>>(64-bucketBits)]
}

// wordsAt yields the gram at an offset in cue. For one that sticks out of the cue by a byte,
// it yields a gram for each value of that byte.
func wordsAt(cue string, offset int) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		if offset >= 0 && offset+gramLen <= len(cue) {
			yield(word(cue[offset:]))
			return
		}
		inside, shift := word(cue)<<8, 0
		if offset >= 0 {
			inside, shift = paddedWord(cue[offset:]), 8*(gramLen-1)
		}
		for outside := range uint32(math.MaxUint8 + 1) {
			if !yield(inside | outside<<shift) {
				return
			}
		}
	}
}

// find looks for cues by the grams at text[at], text[at+stride] and so on, up to end. It returns the earliest, or the
// hit that it was given if that is earlier.
func (x *gramIndex) find(text string, from, at, end int, found hit) hit {
	for {
		end = found.searchEnd(end, x.maxOffset)
		if at >= end {
			return found
		}
		at += x.skip(text[at:end])
		for passed := x.passing(text[at:]); passed != 0; passed &= passed - 1 {
			gramAt := at + stride*bits.TrailingZeros8(passed)
			if gramAt >= end {
				break
			}
			w := paddedWord(text[gramAt:])
			if x.filter[hash(w)] == 0 {
				continue
			}
			found = x.try(uint64(w), text, from, gramAt, found)
			if gramAt+gramLen+sequelLen <= len(text) {
				found = x.try(uint64(w)|sequelKey(text[gramAt+gramLen-1:]), text, from, gramAt, found)
			}
		}
		at += groupBytes
	}
}

// try is [candidate.try] for each cue that has a key.
func (x *gramIndex) try(key uint64, text string, from, at int, found hit) hit {
	for number := *x.bucket(key); number != 0; number = x.grams[number-1].next {
		if g := &x.grams[number-1]; g.key == key && x.candidates[g.candidate].mayBeAt(text, from, at) {
			found = x.candidates[g.candidate].try(text, at, found)
		}
	}
	return found
}

// skip returns the length of the whole groups at the start of text in which no gram passes the filter.
func (x *gramIndex) skip(text string) int {
	filter := &x.filter
	at := 0
	for ; at+groupBytes <= len(text); at += groupBytes {
		s := text[at : at+groupBytes]
		passed := filter[hash(word(s))] | filter[hash(word(s[stride:]))] |
			filter[hash(word(s[2*stride:]))] | filter[hash(word(s[3*stride:]))] |
			filter[hash(word(s[4*stride:]))] | filter[hash(word(s[5*stride:]))] |
			filter[hash(word(s[6*stride:]))] | filter[hash(word(s[7*stride:]))]
		if passed != 0 {
			break
		}
	}
	return at
}

// word returns the first four bytes of s. It compiles to one load.
func word(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

// paddedWord returns up to four bytes of s, padded with zeros.
func paddedWord(s string) uint32 {
	if len(s) >= gramLen {
		return word(s)
	}
	var w uint32
	for i := range len(s) {
		w |= uint32(s[i]) << (8 * i)
	}
	return w
}

func hash(word uint32) uint32 { return word * 0x9E3779B1 >> (32 - filterBits) }

// rarestWindow returns the offset of the part of a cue that is likely to be met least often elsewhere.
// The choice changes only the speed. It is -1 for a cue that is shorter than a window.
func rarestWindow(cue string) int {
	var costs []int
	for offset := 0; offset+gramLen <= len(cue); offset++ {
		cost := gramCost(cue[offset : offset+gramLen])
		if offset+gramLen+sequelLen > len(cue) {
			cost += 2 * stride // the filter cannot check the bytes after this gram
		}
		costs = append(costs, cost)
	}
	best, bestCost := -1, math.MaxInt
	for at := 0; at+windowLen <= len(cue); at++ {
		cost := 0
		for _, ofGram := range costs[at : at+stride] {
			cost += ofGram
		}
		if cost < bestCost {
			best, bestCost = at, cost
		}
	}
	return best
}

// gramCost is highest for a gram of the commonest lines and words, and lowest for one with a space, a capital or a
// sign.
func gramCost(gram string) int {
	if commonGrams()[word(gram)] {
		return stride + 1
	}
	for _, c := range []byte(gram) {
		if !isLowerCase(c) && c != '"' && c != ':' && c != ',' {
			return 0
		}
	}
	return 1
}

func isLowerCase(c byte) bool { return c >= 'a' && c <= 'z' }

var commonGrams = sync.OnceValue(func() map[uint32]bool {
	grams := map[uint32]bool{}
	text := strings.Join(commonText, "\n")
	for at := 0; at+gramLen <= len(text); at++ {
		grams[word(text[at:])] = true
	}
	return grams
})

// commonText has the words that fill big logs: those of the request log, of audit events, of zap's
// and the runtimes' wrappers, of the commonest resources and clients, and of any program's messages.
var commonText = []string{
	`httplog.go:132] "HTTP" verb="GET" URI="/api/v1/namespaces/kube-system/pods?timeout=10s" latency="1ms" `,
	`userAgent="kubelet/v1 (linux/amd64) kubernetes/" audit-ID="" srcIP="" apf_pl="system" apf_fs="system-nodes" `,
	`apf_iseats=1 apf_fseats=0 apf_additionalLatency="0s" apf_execution_time="" resp=200`,
	`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"","stage":"RequestReceived",`,
	`"requestURI":"","verb":"get","user":{"username":"system:serviceaccount:","groups":["system:authenticated"]},`,
	`"sourceIPs":[],"objectRef":{"resource":"","namespace":"","name":""},"responseStatus":{"metadata":{},"code":200},`,
	`"requestReceivedTimestamp":"","stageTimestamp":"","annotations":{"authorization.k8s.io/decision":"allow"}}`,
	`{"level":"info","ts":"","caller":"etcdserver/server.go","msg":"","revision":1} stderr F stdout F `,
	`{"log":"\n","stream":"stderr","time":""}`,
	`/apis/coordination.k8s.io/v1/leases/ configmaps services endpoints events /status /registry/ update watch list`,
	`resourceVersion= allowWatchBookmarks=true kube-apiserver kube-controller-manager kube-scheduler/leader-election`,
	`Failed to the failed for the Error: error from a server with the request is not in the cluster of the node and `,
	`Starting starting Stopping waiting for Started started container connection operator Unable to unable to get `,
	`certificate "err="" status "message" condition successfully updating syncing ing the ing a ing s ing c ing r `,
}
