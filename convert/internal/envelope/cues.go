package envelope

import "strings"

// A Cue is a substring of five bytes or more that marks a line as worth parsing.
type Cue string

// The cues that the scanner acts on itself.
const (
	cueStderrPiece  Cue = " stderr P "
	cueStdoutPiece  Cue = " stdout P "
	cueDockerLine   Cue = `","stream":"std`
	cueTaggedPiece  Cue = `logtag":"P"`
	cueJournalPiece Cue = "CONTAINER_PARTIAL_MESSAGE"
	cueSection      Cue = " <==\n"
	cueSectionCRLF  Cue = " <==\r"
	cueDumpSection  Cue = " logs for container "
	cueColoured     Cue = "race\x1b[" // grep --color breaks the word that it found from its bracket
)

var ownCues = []Cue{
	cueStderrPiece, cueStdoutPiece, cueDockerLine, cueTaggedPiece, cueJournalPiece,
	cueSection, cueSectionCRLF, cueDumpSection, cueColoured,
}

const (
	gramLen   = 4
	stride    = 3
	windowLen = gramLen + stride - 1
	tableBits = 16
)

// Cues finds any of a set of substrings in one pass.
//
// Most bytes of a big log hold no record, so this search sets the speed. It hashes
// four bytes at every third position. Each cue has a window of six bytes, and
// wherever the cue lies, one of that window's three four-byte grams is among those hashed.
type Cues struct {
	bucket [1 << tableBits]uint8 // 1 + the index into grams, or 0
	grams  [][]gram
}

type gram struct {
	cue    Cue
	offset int // of the gram in the cue; -1 when it starts one byte before
	own    bool
}

// NewCues prepares the search for the cues of all parsers.
func NewCues(cues ...Cue) *Cues {
	c := new(Cues)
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
		// The window takes in the byte before the cue, whatever it is.
		c.grams = append(c.grams, []gram{{cue, -1, own}})
		for before := byte(' '); before <= '~'; before++ {
			if slot := &c.bucket[hash(string(before)+string(cue))]; *slot == 0 {
				*slot = uint8(len(c.grams))
			} else {
				c.grams[*slot-1] = append(c.grams[*slot-1], gram{cue, -1, own})
			}
		}
	}
	first := rarestWindow(string(cue))
	for offset := first; offset < first+stride && offset+gramLen <= len(cue); offset++ {
		slot := &c.bucket[hash(string(cue[offset:]))]
		if *slot == 0 {
			c.grams = append(c.grams, nil)
			*slot = uint8(len(c.grams))
		}
		c.grams[*slot-1] = append(c.grams[*slot-1], gram{cue, offset, own})
	}
	if len(c.grams) > 255 {
		panic("envelope: too many cues")
	}
}

// rarestWindow guesses which part of a cue is least often met elsewhere: one that
// spans words, or has capitals and signs.
func rarestWindow(cue string) int {
	best, bestScore := 0, -1
	for at := 0; at+windowLen <= len(cue); at++ {
		score := 0
		for i, c := range []byte(cue[at : at+windowLen]) {
			if (c < 'a' || c > 'z') && !strings.ContainsRune(`":,`, rune(c)) {
				score += min(i+1, windowLen-i) // the middle is in all three grams
			}
		}
		if score > bestScore {
			best, bestScore = at, score
		}
	}
	return best
}

func hash(s string) uint16 {
	_ = s[3]
	word := uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
	return uint16(word * 0x9E3779B1 >> (32 - tableBits))
}

// A hit is where a cue was found. at is -1 when there is none.
type hit struct {
	at  int
	cue Cue
	own bool
}

// find returns the first cue in text that starts at or after from.
func (c *Cues) find(text string, from int) hit {
	const unrolled = 8 * stride
	for at := from; at+gramLen <= len(text); {
		for at+unrolled+gramLen <= len(text) {
			s := text[at : at+unrolled+gramLen]
			if c.bucket[hash(s)]|c.bucket[hash(s[3:])]|c.bucket[hash(s[6:])]|c.bucket[hash(s[9:])]|
				c.bucket[hash(s[12:])]|c.bucket[hash(s[15:])]|c.bucket[hash(s[18:])]|c.bucket[hash(s[21:])] != 0 {
				break
			}
			at += unrolled
		}
		for end := min(at+unrolled, len(text)-gramLen+1); at < end; at += stride {
			if bucket := c.bucket[hash(text[at:])]; bucket != 0 {
				if found := c.confirm(bucket, text, from, at); found.at >= 0 {
					return found
				}
			}
		}
	}
	return hit{at: -1}
}

func (c *Cues) confirm(bucket uint8, text string, from, at int) hit {
	for _, g := range c.grams[bucket-1] {
		start := at - g.offset
		if start < from || !strings.HasPrefix(text[start:], string(g.cue)) {
			continue
		}
		// Of Docker's lines, only one that lacks its newline is a piece.
		if g.cue != cueDockerLine || !strings.HasSuffix(text[:start], `\n`) {
			return hit{start, g.cue, g.own}
		}
	}
	return hit{at: -1}
}

// next returns the first of the parsers' cues at or after from.
func (c *Cues) next(text string, from int) hit {
	found := c.find(text, from)
	for found.own {
		found = c.find(text, found.at+1)
	}
	return found
}
