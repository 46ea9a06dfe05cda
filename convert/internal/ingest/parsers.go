package ingest

import (
	"slices"
	"sync"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/parse/audit"
	"github.com/retrospan/retrospan/convert/internal/parse/errorlog"
	"github.com/retrospan/retrospan/convert/internal/parse/etcdlog"
	"github.com/retrospan/retrospan/convert/internal/parse/journal"
	"github.com/retrospan/retrospan/convert/internal/parse/kine"
	"github.com/retrospan/retrospan/convert/internal/parse/klog"
	"github.com/retrospan/retrospan/convert/internal/parse/kubetrace"
	"github.com/retrospan/retrospan/convert/internal/parse/requestlog"
)

// A parserSet has a parser for each sort of log. It is an [envelope.Reader], but for sections and refusals.
type parserSet struct {
	errorLines errorlog.Parser
	etcd       etcdlog.Parser
	audit      audit.Parser
	kine       kine.Parser
	blocks     *kubetrace.Parser
	requests   requestlog.Parser
	klog       klog.Parser
	journal    journal.Parser
	// all has the parsers in the order in which they are offered a message.
	all []parse.Parser
	// askedBy has the indexes of the parsers that asked for messages with lastCue.
	lastCue envelope.Cue
	askedBy []int
}

func newParserSet(out *parse.Output) *parserSet {
	s := &parserSet{blocks: kubetrace.New(out)}
	s.all = []parse.Parser{
		&s.errorLines, &s.etcd, &s.audit, &s.kine, s.blocks, &s.requests, &s.klog, &s.journal,
		versionParser{out}, remnantParser{out},
	}
	return s
}

// reset starts each parser afresh, since a chunk is read without its neighbours. The parsers stay where they are in
// memory, because a bundle may have a chunk for each of thousands of small files.
func (s *parserSet) reset(out *parse.Output) {
	s.errorLines, s.etcd, s.audit, s.kine = *errorlog.New(out), *etcdlog.New(out), *audit.New(out), *kine.New(out)
	s.requests, s.klog, s.journal = *requestlog.New(out), *klog.New(out), *journal.New(out)
	s.blocks.Reset()
}

// A cueIndex finds the cues of all parsers, and knows which parsers asked for each.
type cueIndex struct {
	*envelope.Cues
	askedBy map[envelope.Cue][]int
}

var allCues = sync.OnceValue(func() cueIndex {
	index := cueIndex{askedBy: map[envelope.Cue][]int{}}
	var cues []envelope.Cue
	for i, parser := range newParserSet(nil).all {
		for _, cue := range parser.Cues() {
			if index.askedBy[cue] == nil {
				cues = append(cues, cue)
			}
			if !slices.Contains(index.askedBy[cue], i) {
				index.askedBy[cue] = append(index.askedBy[cue], i)
			}
		}
	}
	index.Cues = envelope.NewCues(cues...)
	return index
})

func (s *parserSet) Object(m *envelope.Message) bool {
	for _, parser := range s.all {
		if parser.Object(m) {
			return true
		}
	}
	return false
}

func (s *parserSet) Text(m *envelope.Message) int {
	if m.Cue != s.lastCue {
		s.lastCue, s.askedBy = m.Cue, allCues().askedBy[m.Cue]
	}
	for _, i := range s.askedBy {
		n := s.all[i].Text(m)
		if n > 0 {
			return n
		}
	}
	return 0
}

func (s *parserSet) Skim(text string) (n, lines int) { return s.requests.Skim(text) }

func (s *parserSet) Wanting() bool { return s.blocks.Wanting() || s.errorLines.Wanting() }

func (s *parserSet) More(m *envelope.Message) {
	s.errorLines.More(m)
	if s.blocks.Wanting() {
		s.blocks.More(m)
	}
}
