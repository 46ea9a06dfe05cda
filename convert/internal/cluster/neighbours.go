package cluster

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	// zapLine starts any line of zap's, whose time shows the zone of the process.
	zapLine = `{"level":"`
	// logrusLine is in the lines that k3s and RKE2 write themselves, whose times show the zone too.
	logrusLine = `=info msg=`
	// startedLine is in the blocks of Kubernetes 1.8 to 1.18, whose start shows the zone of the events beside them.
	startedLine = "(started: 2"
	// maxNeighbours is how many of a writer's lines with a time zone are kept from one chunk.
	maxNeighbours = 16
)

var neighbourCues = sync.OnceValue(func() *envelope.Cues {
	return envelope.NewCues(`"level":"info"`, `"level":"warn"`, `"level":"error"`, logrusLine,
		envelope.Inside(startedLine))
})

// SeeZones finds the time zone of klog's lines, which print none. It scans the chunk again for neighbouring lines that
// do, such as those of the etcd inside k3s or of an apiserver's etcd client. hasBlocks says that the chunk has lines of
// apiserver trace blocks.
func (s *Summary) SeeZones(chunk envelope.Chunk, records []*record.Record, hasBlocks bool) {
	hasEvents := slices.ContainsFunc(records, isLocalEvent)
	if !hasBlocks && !hasEvents {
		return
	}
	text := chunk.Text()
	withBlocks := hasEvents && strings.Contains(text, startedLine)
	withLogrus := strings.Contains(text[:min(len(text), sniffBytes)], logrusLine)
	if !withBlocks && !withLogrus && !strings.Contains(text, zapLine) {
		return
	}
	last := s.marker
	s.marker = nil
	envelope.NewScanner(neighbourCues(), neighbours{s, withBlocks}).Scan(chunk)
	s.marker = last
}

func isLocalEvent(r *record.Record) bool { return r.Kind == record.Event && r.Is(record.LocalTime) }

// neighbours is the [envelope.Reader] with which [Summary.SeeZones] collects the lines that state a time zone.
type neighbours struct {
	*Summary
	withBlocks bool
}

func (n neighbours) Object(m *envelope.Message) bool {
	stamp, _ := logtime.Prefix(m.Object.Get("ts").Text())
	if stamp.Quality != logtime.Instant || m.Object.Get("level") == "" {
		return false
	}
	n.keep(m, stamp)
	return true
}

func (n neighbours) Text(m *envelope.Message) int {
	if m.Cue == envelope.Inside(startedLine) {
		n.seeBlock(m)
		return 0
	}
	_, text, _ := strings.Cut(m.Before, `time="`)
	stamp, _ := logtime.Prefix(text)
	if m.Cue == logrusLine && stamp.Quality == logtime.Instant {
		n.keep(m, stamp)
	}
	return 0
}

func (n neighbours) seeBlock(m *envelope.Message) {
	_, text, _ := strings.Cut(m.Text, strings.TrimSuffix(startedLine, "2"))
	stamp, _ := logtime.Prefix(text)
	if n.withBlocks && m.Klog && stamp.Quality == logtime.Instant {
		n.keep(m, stamp)
		n.writerOf(m).ownZone = true
	}
}

func (n neighbours) writerOf(m *envelope.Message) *chunkWriter {
	return n.chunkWriterOf(chunkWriterKey{file: m.File, format: parse.OtherLog, marker: n.marker, wrapper: m.Source})
}

func (n neighbours) keep(m *envelope.Message, stamp logtime.Stamp) {
	w := n.writerOf(m)
	if len(w.neighbours) >= maxNeighbours {
		return
	}
	stated := int64(stamp.Offset) * record.Second
	w.neighbours = append(w.neighbours, zoneOffset{stamp.Nanos + stated, stated})
	if m.Klog || m.Clock.Quality == logtime.None || m.Clock.Quality == logtime.Instant {
		return
	}
	// The journal prints its prefix in its reader's zone, which need not be that of the line.
	apart := time.Duration(logtime.Near(m.Clock.Nanos, stamp.Nanos) - stamp.Nanos)
	offset, fits := logtime.Zone(apart, record.ZoneSlack)
	if fits {
		w.prefixZones = append(w.prefixZones, zoneOffset{stamp.Nanos + int64(offset), int64(offset)})
	}
}

// Skim takes no lines, since the chunk's first scan has counted them already.
func (neighbours) Skim(string) (n, lines int) { return 0, 0 }

func (neighbours) Wanting() bool          { return false }
func (neighbours) More(*envelope.Message) {}
func (neighbours) Refused(int, string)    {}
