package envelope

import (
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/paste"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// maxOpenStreams bounds the lines that wait for their last piece at one time.
const maxOpenStreams = 256

// A piece is the start of a line that a container runtime split.
type piece struct {
	stream string
	text   []byte
	first  wrapping
}

// dockerLineEnd matches the end of a whole Docker line, however it is spaced or escaped.
var dockerLineEnd = regexp.MustCompile(`\\n\\*"+\s*,(?:\s|\\+[nt])*\\*"+$`)

// dockerStyle reports whether text has Docker lines that end in a newline, and whether
// a formatter or another wrapper has reformatted them.
func dockerStyle(text string) (newlines, reformatted bool) {
	head := text[:min(len(text), 64<<10)]
	if !strings.Contains(head, `\n`) {
		return len(text) < 64<<10 && oneDockerLine(text), false
	}
	plain := strings.Index(head, `\n","stream"`)
	if plain > 0 {
		return true, head[plain-1] == '\\'
	}
	for range 256 {
		at := strings.Index(head, `"stream`)
		if at < 0 {
			break
		}
		near := head[max(0, at-48) : at+1]
		if strings.Contains(near, `\n`) && dockerLineEnd.MatchString(near) {
			return true, true
		}
		head = head[at+1:]
	}
	return len(text) < 64<<10 && oneDockerLine(text), false
}

// oneDockerLine reports whether text is the pieces of one line that is cut before its end.
// They share their stamp.
func oneDockerLine(text string) bool {
	const label = `","time":"`
	if !strings.Contains(text, `{"log":"`) { // the quickest test
		return false
	}
	_, rest, _ := strings.Cut(text, label)
	stamp, rest, _ := strings.Cut(rest, `"}`)
	return strings.Contains(rest, `{"log":"`) && strings.Count(rest, label+stamp) >= strings.Count(rest, `Z"}`)
}

// splitRuntimeLine reads the CRI format, "STAMP stderr F text", after any prefix.
// head runs to the end of the stream's name, and is empty for any other line.
func splitRuntimeLine(line string) (head, stream, text string, partial bool) {
	start := line[:min(len(line), maxPrefix)]
	if quote := strings.IndexByte(start, '"'); quote >= 0 {
		start = start[:quote]
	}
	at := substring.IndexBy(start, " std", len(" st"))
	if at < 1 || !logtime.IsDigit(start[at-1]) && start[at-1] != 'Z' || strings.IndexByte(start[:at], '\'') >= 0 {
		return "", "", "", false
	}
	stream, text, _ = substring.CutByte(line[at+1:], ' ')
	tag, text, _ := substring.CutByte(text, ' ')
	if stream != "stderr" && stream != "stdout" || tag != "F" && tag != "P" {
		return "", "", "", false
	}
	return line[:at+1+len(stream)], stream, text, tag == "P"
}

// runtimeLine scans a line if it is in the CRI format.
func (s *Scanner) runtimeLine(line string, w wrapping) bool {
	head, stream, text, partial := splitRuntimeLine(line)
	if head == "" {
		return false
	}
	w.runtime = true
	s.rejoin(stream, text, partial, s.prefix(head, w))
	return true
}

// headlessPiece treats a file's first line as the start of a split line, if its CRI prefix is cut off and the next line
// starts in mid-record. It returns how many bytes of text it used.
func (s *Scanner) headlessPiece(text string) int {
	line, rest, _ := strings.Cut(text, "\n")
	first := strings.TrimSuffix(line, "\r")
	own, _, _, _ := splitRuntimeLine(first)
	head, stream, next, _ := splitRuntimeLine(rest[:lineEnd(rest, 0)])
	if own != "" || head == "" || mayEndRecord(first) || paste.StartsLine(next) {
		return 0
	}
	w := bare(1)
	w.runtime = true
	s.pieces = append(s.pieces, piece{stream, []byte(first), w})
	return len(line) + 1
}

// mayEndRecord reports whether a line could be whole. A step of the form "[1s] [1s] name" can end in any text.
func mayEndRecord(line string) bool {
	isBracketedStep := strings.Contains(line, "s] [") && !strings.Contains(line, `\n`)
	return strings.HasSuffix(line, " END") || strings.HasSuffix(line, "}") || isBracketedStep
}

// pieceOf says whether a member holds a runtime's line, and whether more of it follows.
func (s *Scanner) pieceOf(o *Object, member Member) (stream string, partial, isLine bool) {
	if member.Key != "log" && member.Key != "message" && member.Key != "MESSAGE" || !member.Value.IsString() {
		return "", false, false
	}
	stream = string(o.Get("stream"))
	switch {
	case o.Cut && o.Get("time") == "" && len(s.pieces) > 0 && member.Key == "log" && !s.pieces[0].first.runtime:
		// The line was cut before it names its stream, so it is taken to continue the first line that waits for a
		// piece.
		return s.pieces[0].stream, true, true
	case o.Get("logtag") != "":
		return stream, o.Get("logtag") == `"P"`, true
	case o.Get("CONTAINER_ID") != "":
		return stream, o.Get(string(cueJournalPiece)) == `"true"`, true
	case member.Key == "log" && stream != "" && s.dockerNewlines:
		return stream, !endsInNewline(member.Value), true
	}
	return "", false, false
}

// endsInNewline reports whether a string ends in a newline, and not in a backslash and an n.
func endsInNewline(v Value) bool {
	text, ok := strings.CutSuffix(string(v), `n"`)
	return ok && (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}

// rejoin collects the pieces of a line that a container runtime split, separately for each stream of each source. It
// scans the whole line when the last piece arrives.
func (s *Scanner) rejoin(stream, text string, partial bool, w wrapping) {
	at := slices.IndexFunc(s.pieces, func(p piece) bool {
		return p.stream == stream && p.first.depth == w.depth && *p.first.source == *w.source
	})
	if at < 0 && w.cut {
		at = slices.IndexFunc(s.pieces, func(p piece) bool { return p.stream == stream && p.first.stamp == w.stamp })
	}
	if at < 0 && len(s.pieces) > 0 && w.line == 2 && s.pieces[0].lostPrefix(stream, w) {
		at, s.pieces[0].first.source = 0, w.source
	}
	switch {
	case at >= 0 && partial:
		s.pieces[at].text = append(s.pieces[at].text, text...)
	case at >= 0:
		whole := s.pieces[at]
		s.pieces = slices.Delete(s.pieces, at, at+1)
		s.lines(string(whole.text)+text, whole.first)
	case partial && len(s.pieces) < maxOpenStreams:
		s.pieces = append(s.pieces, piece{stream, []byte(text), w})
	case text == "":
		s.lines("\n", w)
	default:
		s.lines(text, w)
	}
}

// flushPieces scans the lines whose last piece never came.
func (s *Scanner) flushPieces() {
	for len(s.pieces) > 0 {
		cut := s.pieces[0]
		s.pieces = slices.Delete(s.pieces, 0, 1)
		s.lines(string(cut.text), cut.first)
	}
}

// lostPrefix reports whether p, a file's first line, belongs to the same stream as the next line,
// and seems to have another source only because the start of its prefix is cut off.
func (p piece) lostPrefix(stream string, next wrapping) bool {
	if p.stream != stream || p.first.depth != next.depth {
		return false
	}
	return p.first.stamp.Quality != logtime.Instant || p.first.stamp == next.stamp ||
		strings.HasSuffix(next.source.Label, p.first.source.Label)
}
