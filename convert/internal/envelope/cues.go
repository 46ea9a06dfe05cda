package envelope

import (
	"iter"
	"slices"
	"strings"
)

// A Cue is a substring that marks a line as worth parsing. A cue of under eight bytes marks a line only if it holds "["
// or "<". Other short cues are found only in lines that another cue has marked.
type Cue string

// The cues that the scanner acts on itself.
const (
	cueStderrPiece  Cue = " stderr P "
	cueStdoutPiece  Cue = " stdout P "
	cueDockerLine   Cue = `","stream":"std`
	cueTaggedPiece  Cue = `logtag":"P"`
	cueJournalPiece Cue = "CONTAINER_PARTIAL_MESSAGE"
	cueJournalBytes Cue = `"MESSAGE":[`
	cueSection      Cue = " <=="
	cueDumpSection  Cue = " logs for container "
	cueColoured     Cue = "race\x1b[" // grep --color breaks the word that it found from its bracket
)

var ownCues = []Cue{
	cueStderrPiece, cueStdoutPiece, cueDockerLine, cueTaggedPiece, cueJournalPiece, cueJournalBytes,
	cueSection, cueDumpSection, cueColoured,
}

// rareBytes occur so seldom in logs that it is cheap to stop at each of them.
const rareBytes = "[<"

// Cues finds any of a set of substrings. Of two that overlap it finds the one that
// starts first, and of two that start together the longer.
//
// Most bytes of a big log hold no record, so this search sets the speed. All long cues
// share one pass (see [gramIndex]). A short cue is found by one of its bytes, which the
// processor's vector instructions do quickly.
type Cues struct {
	long gramIndex
	// anchors has the short cues, those with rare bytes first.
	anchors []anchor
	// whole has, by their first bytes, the short cues that mark a line and start no other cue.
	whole [256][]Cue
	// inside has the cues of [Inside], by their words.
	inside map[Cue]Cue
	// klogErrors and panics are set if [KlogError] and [GoPanic] are searched for.
	klogErrors, panics bool
}

// An anchor is a byte, and the short cues that are found by it.
type anchor struct {
	char byte
	cues []candidate
}

// A candidate is a cue that may start offset bytes before some place in a text.
type candidate struct {
	cue    Cue
	offset int
	own    bool // own is set if the cue is one of ownCues.
}

// A hit is where a cue was found.
type hit struct {
	at  int // at is -1 if no cue was found.
	cue Cue
	own bool
}

var noHit = hit{at: -1}

// NewCues prepares the search for the cues of all parsers.
func NewCues(cues ...Cue) *Cues {
	c := &Cues{inside: map[Cue]Cue{}}
	for _, char := range []byte(rareBytes) {
		c.anchors = append(c.anchors, anchor{char: char})
	}
	for _, cue := range cues {
		if c.addErrorCue(cue) {
			continue
		}
		words := Cue(strings.TrimPrefix(string(cue), insideMark))
		if words != cue {
			c.inside[words] = cue
		}
		c.add(words, false)
	}
	for _, cue := range ownCues {
		c.add(cue, true)
	}
	all := slices.Concat(cues, ownCues)
	for _, cue := range cues {
		extends := func(other Cue) bool { return other != cue && strings.HasPrefix(other.Words(), string(cue)) }
		if len(cue) < minLongCue && strings.ContainsAny(string(cue), rareBytes) && !slices.ContainsFunc(all, extends) {
			c.whole[cue[0]] = append(c.whole[cue[0]], cue)
		}
	}
	return c
}

func (c *Cues) add(cue Cue, own bool) {
	if len(cue) >= minLongCue {
		c.long.add(cue, own)
		return
	}
	offset := strings.IndexAny(string(cue), rareBytes)
	if offset < 0 {
		isCapitalOrSign := func(r rune) bool { return r < 'a' && r != ' ' }
		offset = max(0, strings.IndexFunc(string(cue), isCapitalOrSign))
	}
	at := slices.IndexFunc(c.anchors, func(a anchor) bool { return a.char == cue[offset] })
	if at < 0 {
		at = len(c.anchors)
		c.anchors = append(c.anchors, anchor{char: cue[offset]})
	}
	c.anchors[at].cues = append(c.anchors[at].cues, candidate{cue, offset, own})
}

// In yields each cue that text holds, as often as it does.
func (c *Cues) In(text string) iter.Seq[Cue] {
	return func(yield func(Cue) bool) {
		for found := c.next(text, 0); found.at >= 0 && yield(found.cue); {
			found = c.next(text, found.at+1)
		}
	}
}

// find returns the first cue in text that starts at or after from.
func (c *Cues) find(text string, from int) hit { return c.search(text, from, c.anchors) }

// findLine is find for a whole chunk. It leaves out the short cues that have no rare byte.
func (c *Cues) findLine(text string, from int) hit {
	return c.search(text, from, c.anchors[:len(rareBytes)])
}

// findGiven is find from the start of text, given what findLine would return.
func (c *Cues) findGiven(text string, found hit) hit {
	for i := len(rareBytes); i < len(c.anchors); i++ {
		found = c.anchors[i].find(text, 0, 0, len(text), found)
	}
	return found
}

// next returns the first of the parsers' cues at or after from.
func (c *Cues) next(text string, from int) hit { return c.skipOwn(text, c.find(text, from)) }

// skipOwn returns the first of the parsers' cues from a hit on.
func (c *Cues) skipOwn(text string, found hit) hit {
	for found.own {
		found = c.find(text, found.at+1)
	}
	return found
}

// The sizes of the blocks that are searched. The largest stays in the processor's nearest cache.
const (
	firstBlock = 4 * groupBytes
	lastBlock  = 256 * groupBytes
)

// search looks at ever longer blocks, so that no pass runs far beyond the first hit.
func (c *Cues) search(text string, from int, anchors []anchor) hit {
	if from >= len(text) {
		return noHit
	}
	if c.panics && strings.HasPrefix(text[from:], string(GoPanic)) {
		return hit{at: from, cue: GoPanic}
	}
	// Most lines of a Trace[N] block start with their cue, so the start of the text is tried first.
	for _, cue := range c.whole[text[from]] {
		if strings.HasPrefix(text[from:], string(cue)) {
			return hit{at: from, cue: cue}
		}
	}
	found := noHit
	start, size := from, firstBlock
	for start < found.searchEnd(len(text), max(c.long.maxOffset, minLongCue)) {
		end := min(start+size, len(text))
		for i := range anchors {
			found = anchors[i].find(text, from, start, end, found)
		}
		found = c.long.find(text, from, start, end, found)
		if c.klogErrors {
			found = findKlogError(text, start, end, found)
		}
		start, size = end, min(2*size, lastBlock)
	}
	return withoutByteBeforePanic(found)
}

// searchEnd returns where a search may stop, now that it has found h. A cue is recognised up to maxOffset bytes after
// it starts, so one that starts before h may still turn up within that distance.
func (h hit) searchEnd(end, maxOffset int) int {
	if h.at < 0 {
		return end
	}
	return min(end, h.at+maxOffset+1)
}

// find looks for the cues whose anchor byte lies in text[at:end]. It returns the earliest, or the hit that it was given
// if that is earlier.
func (a *anchor) find(text string, from, at, end int, found hit) hit {
	for end = found.searchEnd(end, minLongCue); at < end; at++ {
		next := strings.IndexByte(text[at:end], a.char)
		if next < 0 {
			break
		}
		at += next
		for i := range a.cues {
			if c := &a.cues[i]; c.mayBeAt(text, from, at) {
				found = c.try(text, at, found)
				end = found.searchEnd(end, minLongCue)
			}
		}
	}
	return found
}

// mayBeAt reports whether the cue's first and last bytes stand at its offset before text[at], and not before from.
func (c *candidate) mayBeAt(text string, from, at int) bool {
	start := at - c.offset
	end := start + len(c.cue)
	return start >= from && end <= len(text) && text[start] == c.cue[0] && text[end-1] == c.cue[len(c.cue)-1]
}

// try checks for a cue that [candidate.mayBeAt] text[at]. It returns that hit if it is earlier than the best so far, or
// as early and longer. Otherwise it returns the best so far.
func (c *candidate) try(text string, at int, found hit) hit {
	start := at - c.offset
	if !strings.HasPrefix(text[start:], string(c.cue)) {
		return found
	}
	// Docker ends a whole line with a newline, so only a line without one continues in the next.
	if c.cue == cueDockerLine && strings.HasSuffix(text[:start], `\n`) {
		return found
	}
	if found.at < 0 || start < found.at || start == found.at && len(c.cue) > len(found.cue) {
		return hit{start, c.cue, c.own}
	}
	return found
}
