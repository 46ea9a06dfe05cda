package join

import (
	"cmp"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/spill"
)

// A SpilledForest is a forest that was moved to a temporary file, to free its memory.
type SpilledForest struct {
	table      record.SpilledTable
	nodes      spill.Slice[node]
	candidates spill.Slice[spilledCandidate]
	roots      int
}

type spilledCandidate struct {
	of, call record.ID
	under    int16
}

// Spill copies the forest into a file.
func (f *Forest) Spill(file *spill.File) SpilledForest {
	var candidates []spilledCandidate
	for of, own := range f.candidates {
		for _, candidate := range own {
			candidates = append(candidates, spilledCandidate{of.ID, candidate.Call.ID, candidate.Under})
		}
	}
	return SpilledForest{
		table:      f.Table.Spill(file),
		nodes:      spill.Put(file, f.nodes),
		candidates: spill.Put(file, candidates),
		roots:      len(f.Roots),
	}
}

// Free lets the file use the forest's space again.
func (s *SpilledForest) Free() {
	s.table.Free()
	s.nodes.Free()
	s.candidates.Free()
}

// Load returns a copy of the forest.
func (s *SpilledForest) Load() (*Forest, error) {
	table, tableErr := s.table.Load()
	nodes, nodesErr := s.nodes.Get()
	candidates, candidatesErr := s.candidates.Get()
	if err := cmp.Or(tableErr, nodesErr, candidatesErr); err != nil {
		return nil, err
	}
	f := &Forest{Table: table, nodes: nodes, candidates: map[*record.Record][]Candidate{}}
	f.Roots = make([]*record.Record, s.roots)
	for _, r := range f.Records {
		if f.IsClaimed(r) {
			f.Roots[f.RootIndex(r)] = r
		}
	}
	for _, c := range candidates {
		of := f.Records[c.of]
		f.candidates[of] = append(f.candidates[of], Candidate{Call: f.Records[c.call], Under: c.under})
	}
	return f, nil
}
