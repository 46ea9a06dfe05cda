package evidence

import (
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// examineMemory infers that a node was thrashing before it ran out of memory. Before the kernel kills, it drops the
// pages of programs and of etcd's database, so both the CPU and the disk seem slow.
func (s *Timeframe) examineMemory() {
	for _, kill := range s.FailingWith(record.NodeOutOfMemory) {
		before := interval.Interval{Start: kill.End - thrashTime, End: kill.End}
		if waits := startingIn(s.Waits, before); len(waits) > 0 {
			s.add(inferred(Thrashing, kill.Citation, interval.Interval{Start: waits[0].Start, End: kill.End}))
		}
	}
}

// examineSyncs finds the long waits for a member's own store that ended in a slow sync. They show that the disk was
// stuck well before that sync, since etcd does not log slow commits.
func (s *Timeframe) examineSyncs() {
	stuck := map[*record.Process][]*Work{}
	for _, work := range s.Work {
		// Only work that began more than Drain before a sync and was still running at its start matters, so shorter
		// work is skipped.
		if work.Length() > Drain && 2*storeWait(work) > work.Length() {
			stuck[work.Process()] = append(stuck[work.Process()], work)
		}
	}
	for _, sync := range s.Of(record.Fsync) {
		before := interval.Interval{Start: sync.Start - minute, End: sync.Start - Drain}
		for _, work := range startingIn(stuck[sync.Process()], before) {
			if work.End > sync.Start {
				s.add(inferred(StuckStore, work.Citation, work.Interval).with(storeWait(work)))
				break
			}
		}
	}
}

// judgeCompaction blames a compaction if calls were slow only while it ran, and raft was in good order. A slow disk
// makes a compaction long too, but does not begin and end with it.
func (s *Timeframe) judgeCompaction(during interval.Interval, period []*Work) {
	compactions := s.During(during, record.Compaction, record.IndexCompaction)
	if len(compactions) == 0 || len(s.During(during, record.LateHeartbeat, record.Fsync)) > 0 {
		return
	}
	_, leader := most(period, func(w *Work) int64 { return w.Leader })
	for _, compaction := range compactions {
		bounds := compaction.During.Widened(2 * slowCommit)
		isInside := during.Within(bounds) == during && during.MostlyIn(compaction.During)
		if isInside && 2*leader <= during.Length() {
			s.add(inferred(WithinCompaction, compaction.Citation, during).with(compaction.During.Length()))
			return
		}
	}
}

// pairIndexCompactions extends the fact that opens each compaction of etcd's index up to the line that ends it.
func (s *Timeframe) pairIndexCompactions() {
	opened := map[*record.Process]*Fact{}
	for _, line := range s.Of(record.IndexCompaction) {
		if begin := opened[line.Process()]; begin != nil && line.Op == record.OpEnd {
			begin.During.End = line.End
		}
		opened[line.Process()] = line
	}
}
