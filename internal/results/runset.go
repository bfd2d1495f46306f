package results

// A RunSet is a set of runs. Consecutive seeds cost a bit each. The zero value is empty.
type RunSet struct {
	blocks map[seedBlock]*uint64
	// last is the block of the latest Add, which the next one is likely to share.
	last     seedBlock
	lastBits *uint64
}

// A seedBlock is 64 consecutive seeds of a cell.
type seedBlock struct {
	cellID string
	block  int64
}

// Add puts a run into the set and says whether it was new.
func (s *RunSet) Add(cellID string, seed int64) bool {
	if key := (seedBlock{cellID, seed >> 6}); key != s.last || s.lastBits == nil {
		if s.blocks == nil {
			s.blocks = map[seedBlock]*uint64{}
		}
		s.last = key
		s.lastBits = s.blocks[key]
		if s.lastBits == nil {
			s.lastBits = new(uint64)
			s.blocks[key] = s.lastBits
		}
	}
	before := *s.lastBits
	bit := uint64(1) << (seed & 63)
	*s.lastBits |= bit
	return before&bit == 0
}

// Has says whether a run is in the set.
func (s *RunSet) Has(cellID string, seed int64) bool {
	bits := s.blocks[seedBlock{cellID, seed >> 6}]
	return bits != nil && *bits&(1<<(seed&63)) != 0
}

// CellIDs returns the cells that have a run in the set.
func (s *RunSet) CellIDs() map[string]bool {
	ids := map[string]bool{}
	for block := range s.blocks {
		ids[block.cellID] = true
	}
	return ids
}
