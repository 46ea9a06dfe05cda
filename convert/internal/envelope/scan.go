package envelope

import (
	"fmt"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/paste"
)

// MaxWrappers is the limit on strings and objects nested around a record.
const MaxWrappers = 24

// A Scanner passes the records of chunks to a [Reader]. It is not safe for concurrent use.
type Scanner struct {
	cues   *Cues
	reader Reader
	// skimmer is the reader, if that skims.
	skimmer Skimmer

	// marked is the line that was last picked for its cue, and that cue, so that it need not be searched for again.
	marked struct {
		line string
		hit
	}
	fileStarts []int // the line at which each of the chunk's files starts
	message    Message
	objects    [MaxWrappers + 1]Object // objects has one reusable object for each depth of wrapping.
	prefixes   map[string]*Source
	// keys caches [Scanner.describingKey].
	keys map[string]string
	// described is the source that a JSON wrapper named last.
	described *Source
	scratch   []byte
	pieces    []piece
	taken     int // counts the objects that were records
	// dockerNewlines is set when the chunk's Docker lines end in \n, so that one without it continues in the next.
	dockerNewlines bool
	// everyLine has every line scanned. It is set when Docker's JSON was reformatted, so that no cue finds split lines.
	everyLine bool
	// lastString is the JSON string that was scanned last. Log stores often repeat it in another member.
	lastString struct {
		text, member string
		depth        int
	}
	// last is how the last text message was wrapped, for the lines that continue it.
	last lastText
}

type lastText struct {
	member  string
	column  int
	cell    cell
	runtime bool
	before  string
}

// wrapping is what the wrappers around a text have shown so far of its position, writer and time.
type wrapping struct {
	line    int
	depth   int
	source  *Source // source is never nil. It is never changed, since wrappings share it.
	stamp   logtime.Stamp
	clock   logtime.Stamp
	klog    bool
	cut     bool   // cut is set if a wrapper is cut, and so may not name its source.
	runtime bool   // runtime is set if the text came in a CRI line.
	member  string // member is the key of the innermost JSON string.
	column  int    // column is the text's index in the innermost array.
	cell    cell   // cell is the innermost quoted cell around the text.
}

// bare returns the wrapping of a line of the log itself.
func bare(line int) wrapping { return wrapping{line: line, source: &noSource} }

var noSource Source

// NewScanner returns a scanner that looks for cues.
func NewScanner(cues *Cues, reader Reader) *Scanner {
	skimmer, _ := reader.(Skimmer)
	return &Scanner{
		cues: cues, reader: reader, skimmer: skimmer,
		prefixes: map[string]*Source{}, keys: map[string]string{}, described: &noSource,
	}
}

// Scan reads one chunk, independently of any earlier chunk.
func (s *Scanner) Scan(chunk Chunk) {
	s.last = lastText{}
	s.Rescan(chunk)
}

// Rescan reads the last chunk again. It now knows how the text is wrapped, and so can
// pass on the lines with no cue that come before the first record.
func (s *Scanner) Rescan(chunk Chunk) {
	text := chunk.Text()
	s.fileStarts = chunk.fileStarts
	// Most chunks of a big log hold no record. A paste is scanned anyway, since wrapping may have broken every cue.
	if len(text) > paste.MaxBytes || chunk.asWritten {
		s.everyLine = false
		skimmed, lines := s.skim(text)
		text, chunk.Line = text[skimmed:], chunk.Line+lines
		if s.cues.findLine(text, 0).at < 0 {
			return
		}
	}
	s.message = Message{}
	if len(text) == len(chunk.data) && !chunk.asWritten { // if a line could be skimmed, no paste broke the layout
		text = paste.RestoreLayout(text)
	}
	s.dockerNewlines, s.everyLine = dockerStyle(text)
	done := 0 // text[:done] has been scanned.
	if chunk.Line == 1 {
		done = s.headlessPiece(text)
	}
	line, counted := chunk.Line, 0 // text[counted] is on this line
	afterRecord := false
	for done < len(text) {
		lineStart, found := s.nextLine(text, done, afterRecord)
		if lineStart < 0 {
			break
		}
		skimmed, lines := s.skim(text[lineStart:])
		if skimmed > 0 {
			line += strings.Count(text[counted:lineStart], "\n") + lines
			counted, done, afterRecord = lineStart+skimmed, lineStart+skimmed, false
			continue
		}
		firstEnd := lineEnd(text, lineStart)
		s.marked.line, s.marked.hit = text[lineStart:firstEnd], found
		start, end := reflowedJSON(text, done, lineStart, firstEnd)
		if counted < start {
			line += strings.Count(text[counted:start], "\n")
		}
		takenBefore := s.taken
		scalar, n := yamlScalar(text[start:])
		if n > 0 {
			end = lineEnd(text, start+n)
			s.lines(scalar, bare(line))
		} else {
			s.line(text[start:end], bare(line))
		}
		afterRecord = s.taken > takenBefore
		counted, done = start, end+1
		if start == lineStart && end == firstEnd { // one line, so there are no newlines to count
			counted, line = done, line+1
		}
	}
	s.flushPieces()
	clear(s.prefixes)
	clear(s.keys)
	s.lastString.text, s.marked.line, s.described = "", "", &noSource
}

// nextLine returns the start of the next line to scan at or after from, or -1. If it searched for that line, it also
// returns the cue that it found there.
func (s *Scanner) nextLine(text string, from int, afterRecord bool) (start int, inLine hit) {
	// A record is often followed by another, and parsing that is quicker than searching it first.
	if afterRecord && strings.HasPrefix(text[from:], `{"level":`) || s.wantsAny() {
		return from, noHit
	}
	found := s.cues.findLine(text, from)
	if found.at < 0 {
		return -1, noHit
	}
	start = from
	// A search forwards is quicker than one backwards, so it first checks that there is a newline.
	if strings.IndexByte(text[from:found.at], '\n') >= 0 {
		start += strings.LastIndexByte(text[from:found.at], '\n') + 1
	}
	found.at -= start
	return start, found
}

// firstCue returns the first cue in text.
func (s *Scanner) firstCue(text string) hit {
	found := s.marked.hit
	found.at -= len(s.marked.line) - len(text)
	if s.marked.at < 0 || found.at < 0 || !strings.HasSuffix(s.marked.line, text) {
		return s.cues.find(text, 0)
	}
	return s.cues.findGiven(text, found)
}

// wantsAny reports whether text with no cue matters now, as the rest of a line or of a record.
func (s *Scanner) wantsAny() bool { return len(s.pieces) > 0 || s.everyLine || s.reader.Wanting() }

func lineEnd(text string, from int) int {
	length := strings.IndexByte(text[from:], '\n')
	if length < 0 {
		return len(text)
	}
	return from + length
}

// descend counts one more wrapper around w. Past MaxWrappers it refuses the line and reports false.
func (s *Scanner) descend(w *wrapping) bool {
	w.depth++
	if w.depth > MaxWrappers {
		s.reader.Refused(w.line, fmt.Sprintf("text is wrapped more than %d times", MaxWrappers))
		return false
	}
	return true
}

// lines scans text that was taken out of a wrapper.
func (s *Scanner) lines(text string, w wrapping) {
	if !s.descend(&w) {
		return
	}
	for line := range strings.Lines(text) {
		s.line(strings.TrimSuffix(line, "\n"), w)
	}
}
