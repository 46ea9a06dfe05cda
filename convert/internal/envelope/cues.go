package envelope

import (
	"slices"
	"strings"
)

// A Cue is a substring that marks a line as worth parsing. One of under ten bytes
// does that only if it holds "[" or "<". Other short cues are found within the lines
// that some other cue has marked.
type Cue string

// The cues that the scanner acts on itself.
const (
	cueStderrPiece  Cue = " stderr P "
	cueStdoutPiece  Cue = " stdout P "
	cueDockerLine   Cue = `","stream":"std`
	cueTaggedPiece  Cue = `logtag":"P"`
	cueJournalPiece Cue = "CONTAINER_PARTIAL_MESSAGE"
	cueJournalBytes Cue = `"MESSAGE":[`
	cueSection      Cue = " <==\n"
	cueSectionCRLF  Cue = " <==\r"
	cueDumpSection  Cue = " logs for container "
	cueColoured     Cue = "race\x1b[" // grep --color breaks the word that it found from its bracket
)

var ownCues = []Cue{
	cueStderrPiece, cueStdoutPiece, cueDockerLine, cueTaggedPiece, cueJournalPiece, cueJournalBytes,
	cueSection, cueSectionCRLF, cueDumpSection, cueColoured,
}

const (
	gramLen   = 4
	stride    = 7
	windowLen = gramLen + stride - 1
	tableBits = 16
	// rareBytes are few enough in logs to be searched for one by one.
	rareBytes = "[<"
)

// Cues finds any of a set of substrings.
//
// Most bytes of a big log hold no record, so this search sets the speed. It hashes four
// bytes at every seventh position: a long cue has a window of ten bytes, and wherever the
// cue lies, one of that window's seven grams is among those hashed. A short cue is found
// by one of its bytes, which the processor's vector instructions do quickly.
type Cues struct {
	bucket [1 << tableBits]uint8 // an index into grams, or 0
	grams  [256][]gram
	// anchors has the short cues, those with rare bytes first.
	anchors []anchor
	rare    int
	buckets int
}

// A gram is a part of a cue, at an offset.
type gram struct {
	word   uint32
	offset int
	cue    Cue
	own    bool
}

type anchor struct {
	char byte
	cues []gram
}

// NewCues prepares the search for the cues of all parsers.
func NewCues(cues ...Cue) *Cues {
	c := &Cues{rare: len(rareBytes)}
	for _, char := range []byte(rareBytes) {
		c.anchors = append(c.anchors, anchor{char: char})
	}
	for _, cue := range cues {
		c.add(cue, false)
	}
	for _, cue := range ownCues {
		c.add(cue, true)
	}
	return c
}

func (c *Cues) add(cue Cue, own bool) {
	if len(cue) < windowLen {
		offset := strings.IndexAny(string(cue), rareBytes)
		if offset < 0 {
			offset = max(0, strings.IndexFunc(string(cue), func(r rune) bool { return r < 'a' && r != ' ' }))
		}
		at := slices.IndexFunc(c.anchors, func(a anchor) bool { return a.char == cue[offset] })
		if at < 0 {
			at, c.anchors = len(c.anchors), append(c.anchors, anchor{char: cue[offset]})
		}
		c.anchors[at].cues = append(c.anchors[at].cues, gram{offset: offset, cue: cue, own: own})
		return
	}
	first := rarestWindow(string(cue))
	for offset := first; offset < first+stride; offset++ {
		g := gram{word(string(cue[offset:])), offset, cue, own}
		bucket := &c.bucket[hash(g.word)]
		if *bucket == 0 {
			*bucket, c.buckets = uint8(c.buckets%255+1), c.buckets+1
		}
		c.grams[*bucket] = append(c.grams[*bucket], g)
	}
}

// rarestWindow guesses which part of a cue is least often met elsewhere: one that
// spans words, or has capitals and signs.
func rarestWindow(cue string) int {
	best, bestScore := 0, -1
	for at := 0; at+windowLen <= len(cue); at++ {
		score := 0
		for offset := at; offset < at+stride; offset++ {
			if strings.Trim(cue[offset:offset+gramLen], `abcdefghijklmnopqrstuvwxyz":,`) != "" {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = at, score
		}
	}
	return best
}

func word(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func hash(word uint32) uint16 { return uint16(word * 0x9E3779B1 >> (32 - tableBits)) }

// A hit is where a cue was found. at is -1 when there is none.
type hit struct {
	at  int
	cue Cue
	own bool
}

// find returns the first cue in text that starts at or after from.
func (c *Cues) find(text string, from int) hit { return c.search(text, from, c.anchors) }

// findLine is find for a whole chunk. It leaves out the short cues that have no rare byte.
func (c *Cues) findLine(text string, from int) hit { return c.search(text, from, c.anchors[:c.rare]) }

// search looks at ever longer blocks, so that no pass runs far beyond the first hit.
func (c *Cues) search(text string, from int, anchors []anchor) hit {
	for start, size := from, 32*stride; start < len(text); start, size = start+size, min(2*size, 2048*stride) {
		end := min(start+size, len(text))
		found := c.findLong(text, from, start, end)
		for i := range anchors {
			if found.at >= 0 {
				end = min(found.at+windowLen, len(text))
			}
			if short := anchors[i].find(text, from, start, end); short.at >= 0 && (found.at < 0 || short.at < found.at) {
				found = short
			}
		}
		if found.at >= 0 {
			return found
		}
	}
	return hit{at: -1}
}

func (a *anchor) find(text string, from, at, end int) hit {
	for ; at < end; at++ {
		next := strings.IndexByte(text[at:end], a.char)
		if next < 0 {
			break
		}
		at += next
		for i := range a.cues {
			if g := &a.cues[i]; g.matches(text, from, at) {
				return hit{at - g.offset, g.cue, g.own}
			}
		}
	}
	return hit{at: -1}
}

func (c *Cues) findLong(text string, from, at, end int) hit {
	const unrolled = 4 * stride
	end = min(end, len(text)-gramLen+1)
	for table := &c.bucket; at < end; {
		for ; at+unrolled <= end; at += unrolled {
			s := text[at : at+unrolled]
			if table[hash(word(s))]|table[hash(word(s[stride:]))]|table[hash(word(s[2*stride:]))]|table[hash(word(s[3*stride:]))] != 0 {
				break
			}
		}
		for stop := min(at+unrolled, end); at < stop; at += stride {
			w := word(text[at:])
			grams := c.grams[table[hash(w)]]
			for i := range grams {
				if g := &grams[i]; g.word == w && g.matches(text, from, at) {
					return hit{at - g.offset, g.cue, g.own}
				}
			}
		}
	}
	return hit{at: -1}
}

// matches reports whether the gram's cue is in text, given that the gram is at text[at].
func (g *gram) matches(text string, from, at int) bool {
	start := at - g.offset
	if start < from || text[start] != g.cue[0] || !strings.HasPrefix(text[start:], string(g.cue)) {
		return false
	}
	// Of Docker's lines, only one that lacks its newline is a piece.
	return g.cue != cueDockerLine || !strings.HasSuffix(text[:start], `\n`)
}

// next returns the first of the parsers' cues at or after from.
func (c *Cues) next(text string, from int) hit {
	found := c.find(text, from)
	for found.own {
		found = c.find(text, found.at+1)
	}
	return found
}
