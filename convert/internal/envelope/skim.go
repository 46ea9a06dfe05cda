package envelope

import "github.com/retrospan/retrospan/convert/internal/logtime"

// A Skimmer is a [Reader] that can take the commonest lines of a big log, those of klog's level I, by itself.
// That is much quicker than having each unwrapped.
type Skimmer interface {
	// Skim takes any whole lines that text starts with, and returns their length and their number.
	// It must leave every line that may hold a record or a part of one.
	Skim(text string) (n, lines int)
}

// skim offers the reader the lines that text starts with.
func (s *Scanner) skim(text string) (n, lines int) {
	if s.skimmer == nil || !mayBeSkimmed(text) || s.wantsAny() {
		return 0, 0
	}
	return s.skimmer.Skim(text)
}

// mayBeSkimmed reports whether text starts as a line of klog's level I does, with or without a stamp before it.
func mayBeSkimmed(text string) bool {
	return text != "" && (text[0] == 'I' || logtime.IsDigit(text[0]))
}
