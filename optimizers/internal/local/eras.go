package local

import "gonum.org/v1/gonum/floats"

const (
	// An era of exploring lasts so many points for each coordinate, and at least so many rounds.
	eraPoints, eraRounds = 300, 30
	// blendingShare is the length of the eras between, beside that.
	blendingShare = 0.5
)

// eras say where new anchors come from. Blends and the points of other searches lie in the best basins that are
// known, and would always beat explorers as seeds. So eras with those alternate with eras of explorers alone.
type eras struct {
	length    float64
	exploring bool
	spent     int
	// lent has the best seeds that came from other searches.
	lent *Archive
}

func newEras(dim, round int) eras {
	return eras{length: max(eraPoints*float64(dim), eraRounds*float64(round)), lent: newArchive(dim, maxSeeds)}
}

func (s *Search) blending() bool { return !s.eras.exploring && !s.NoBlends }

// keepTime counts the points of a proposal, and begins the next era when that is due.
func (s *Search) keepTime(points int) {
	e := &s.eras
	length := e.length
	if !e.exploring {
		length *= blendingShare
	}
	e.spent += points
	if s.First || float64(e.spent) <= length {
		return
	}
	e.spent = 0
	e.exploring = !e.exploring
	if e.exploring {
		s.seeds.Clear()
		e.lent.Clear()
	}
}

// Borrow takes note of the best of another search's points, as a value to beat and perhaps as a seed.
func (s *Search) Borrow(points, values []float64) {
	best := floats.MinIdx(values)
	s.best = min(s.best, values[best])
	if !s.eras.exploring {
		point := points[best*s.dim:][:s.dim]
		s.eras.lent.Offer(point, values[best])
		s.seeds.Offer(point, values[best])
	}
}
