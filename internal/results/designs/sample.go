package designs

import (
	"cmp"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
	"msnsweep/search"
)

const (
	// MaxVariables is how many of a problem's searched variables a sample keeps: the first ones.
	MaxVariables = 24
	// A sample has so many of the best designs, and so many drawn evenly from all.
	bestPoints, evenPoints = 100, 700
)

// A Point is a design that was tried.
type Point struct {
	// X has a value for each of the sample's variables.
	X        []float64
	Value    float64
	Feasible bool
	// lot is a random number that depends only on which evaluation this is, and badness orders by value.
	lot     uint64
	badness float64
}

// A Sample is some of the designs that were tried on a problem. Its size does not grow with their number.
type Sample struct {
	Problem *study.Problem
	// Variables are the searched ones that it keeps, and Omitted counts the others.
	// A plain coordinate has no name, and NaN for its range.
	Variables search.Variables
	Omitted   int
	// Places are those variables' places in a design.
	Places []int
	// Logged says that the points are from the evaluation log. Otherwise they are the runs' best designs.
	Logged bool
	// Total counts the designs with a value that it is drawn from.
	Total int

	width      int
	best, even shortlist
}

// A shortlist keeps the points that come first in an order.
type shortlist struct {
	size    int
	compare func(a, b Point) int
	points  []Point
	// last is the last point that the latest trim kept, if it has dropped any.
	last *Point
}

func (l *shortlist) admits(p Point) bool { return l.last == nil || l.compare(p, *l.last) < 0 }

func (l *shortlist) add(p Point) {
	l.points = append(l.points, p)
	if len(l.points) >= 2*l.size {
		l.trim()
	}
}

func (l *shortlist) trim() {
	slices.SortFunc(l.points, l.compare)
	l.points = slices.CompactFunc(l.points, sameEvaluation)
	if len(l.points) > l.size {
		l.points = l.points[:l.size]
		l.last = new(l.points[l.size-1])
	}
}

func sameEvaluation(a, b Point) bool { return a.lot == b.lot }

func byLot(a, b Point) int { return cmp.Compare(a.lot, b.lot) }

func byBadness(a, b Point) int { return cmp.Or(cmp.Compare(a.badness, b.badness), byLot(a, b)) }

func newSample(p *study.Problem) *Sample {
	s := &Sample{
		Problem: p,
		best:    shortlist{size: bestPoints, compare: byBadness}, even: shortlist{size: evenPoints, compare: byLot},
	}
	variables := p.Cells[0].Variables()
	s.width = cmp.Or(len(variables), int(p.Cells[0].Dim))
	for place := range s.width {
		v := search.Variable{Lower: math.NaN(), Upper: math.NaN()}
		if variables != nil {
			v = variables[place]
		}
		switch {
		case v.Fixed():
		case len(s.Places) == MaxVariables:
			s.Omitted++
		default:
			s.Variables, s.Places = append(s.Variables, v), append(s.Places, place)
		}
	}
	return s
}

// offer takes a design that has a value. The same designs give the same sample, in whatever order they come.
func (s *Sample) offer(cellID string, seed int64, e *results.Evaluation) {
	if math.IsNaN(e.Value) || len(e.X) != s.width {
		return
	}
	s.Total++
	id := fnv.New64a()
	id.Write([]byte(cellID))
	p := Point{Value: e.Value, Feasible: e.Feasible(), badness: e.Value}
	p.lot = rand.NewPCG(id.Sum64()+uint64(seed), uint64(e.Number)).Uint64()
	if s.Problem.Cells[0].Maximize {
		p.badness = -e.Value
	}
	isBest, isDrawn := p.Feasible && s.best.admits(p), s.even.admits(p)
	if !isBest && !isDrawn {
		return
	}
	for _, place := range s.Places {
		p.X = append(p.X, e.X[place])
	}
	if isBest {
		s.best.add(p)
	}
	if isDrawn {
		s.even.add(p)
	}
}

// Points returns the sample's designs.
func (s *Sample) Points() []Point {
	s.best.trim()
	s.even.trim()
	points := slices.Concat(s.best.points, s.even.points)
	slices.SortFunc(points, byLot)
	return slices.CompactFunc(points, sameEvaluation)
}

// Samples draws from the evaluation log for each of the problems. For a design
// problem without any logged, it draws from the runs' best designs. It leaves out the others.
func Samples(s *study.Study, problems []*study.Problem) (samples []*Sample, unread []error, err error) {
	ofCell := map[*study.Cell]*Sample{}
	for _, p := range problems {
		samples = append(samples, newSample(p))
		for _, cell := range p.Cells {
			ofCell[cell] = samples[len(samples)-1]
		}
	}
	unread, err = s.Evaluations(func(cell *study.Cell, seed int64, e *results.Evaluation) {
		if sample := ofCell[cell]; sample != nil {
			sample.offer(cell.CellID, seed, e)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	for _, sample := range samples {
		sample.Logged = sample.Total > 0
	}
	needsRows := func(sample *Sample) bool { return sample != nil && !sample.Logged && IsDesignProblem(sample.Problem) }
	if slices.ContainsFunc(samples, needsRows) {
		err = s.Rows(func(cell *study.Cell, row *results.Row) {
			if sample := ofCell[cell]; needsRows(sample) {
				sample.offer(cell.CellID, row.Seed, &results.Evaluation{Value: row.BestValue, X: row.BestX})
			}
		})
	}
	return slices.DeleteFunc(samples, func(sample *Sample) bool { return sample.Total == 0 }), unread, err
}
