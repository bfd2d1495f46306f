package local

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"msnsweep/internal/random"
)

type function func(x []float64) float64

// bowl is a convex quadratic with random axes and that minimum.
func bowl(rng *random.Source, minimum []float64, condition float64) function {
	dim := len(minimum)
	axes := make([]float64, dim*dim)
	rng.FillNormal(axes)
	return func(x []float64) (sum float64) {
		offset := floats.SubTo(make([]float64, dim), x, minimum)
		for i := range dim {
			along := floats.Dot(axes[i*dim:][:dim], offset)
			sum += offset[i]*offset[i] + math.Pow(condition, float64(i+1)/float64(dim))*along*along
		}
		return sum
	}
}

func uniform(rng *random.Source, n int) []float64 {
	x := make([]float64, n)
	rng.FillUniform(x)
	return x
}

func evaluate(f function, points []float64, dim int) (values []float64) {
	for point := range slices.Chunk(points, dim) {
		values = append(values, f(point))
	}
	return values
}

func explored(rng *random.Source, f function, dim, n int) *Archive {
	archive := newArchive(dim, 2000)
	for point := range slices.Chunk(uniform(rng, n*dim), dim) {
		archive.Push(point, f(point))
	}
	return archive
}

func newTestDescent(dim int) *Descent {
	tuning := newTuning(dim)
	return newDescent(dim, &tuning, Settings{}.fitter(dim))
}

func TestArchiveForgetsItsOldestOrItsWorst(t *testing.T) {
	pushed, offered := newArchive(1, 3), newArchive(1, 3)
	for _, value := range []float64{1, 5, math.Inf(1), 2, 9, 3} {
		pushed.Push([]float64{value}, value)
		offered.Offer([]float64{value}, value)
	}
	for archive, want := range map[*Archive][]float64{pushed: {9, 3, 2}, offered: {1, 3, 2}} {
		if !slices.Equal(archive.Values, want) || !slices.Equal(archive.Points, want) {
			t.Errorf("the archive holds %v at %v, want %v", archive.Values, archive.Points, want)
		}
	}
}

func TestTrendOfAQuadraticIsItsMinimum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dim, rng := rapid.IntRange(1, 8).Draw(t, "dim"), random.New(rapid.Uint64().Draw(t, "seed"), "test")
		minimum, found := uniform(rng, dim), make([]float64, dim)
		misfit, ok := newTestDescent(dim).Trend(explored(rng, bowl(rng, minimum, 10), dim, 3*terms(dim)), found)
		if !ok || misfit > 1e-3 || !Near(found, minimum, 1e-4) {
			t.Fatalf("found %v with misfit %v, want %v", found, misfit, minimum)
		}
	})
}

func TestTrendSlidesAlongAFace(t *testing.T) {
	// The valley y = x - 0.6 leaves the square at (1, 0.4). Clipping its minimum would give (1, 0.9).
	f := func(x []float64) float64 {
		wall, floor := x[1]-x[0]+0.6, x[0]-1.5
		return 100*wall*wall + floor*floor
	}
	found := make([]float64, 2)
	_, ok := newTestDescent(2).Trend(explored(random.New(1, "test"), f, 2, 30), found)
	if !ok || !Near(found, []float64{1, 0.4}, 1e-6) {
		t.Errorf("found %v, want (1, 0.4)", found)
	}
}

func TestTrendKnowsNoiseAndFlatGround(t *testing.T) {
	rng, found := random.New(1, "test"), make([]float64, 2)
	misfit, _ := newTestDescent(2).Trend(explored(rng, func([]float64) float64 { return rng.Normal() }, 2, 200), found)
	if misfit < 0.95 {
		t.Errorf("noise has a misfit of %v, want about 1", misfit)
	}
	if _, ok := newTestDescent(2).Trend(explored(rng, func([]float64) float64 { return 7 }, 2, 200), found); ok {
		t.Error("flat ground has a trend")
	}
}

// descend runs one anchor from the best of a explored.
func descend(rng *random.Source, f function, dim, rounds int) *Anchor {
	archive, a, d := explored(rng, f, dim, 50), newAnchor(dim), newTestDescent(dim)
	best := floats.MinIdx(archive.Values)
	a.Reset(archive.Point(best), archive.Values[best])
	points := make([]float64, 20*dim)
	for ; rounds > 0 && !a.Finished(); rounds-- {
		d.Probe(&a, archive, rng, points)
		values := evaluate(f, points, dim)
		for i, value := range values {
			archive.Push(points[i*dim:][:dim], value)
		}
		d.Learn(&a, points, values)
	}
	return &a
}

func TestAnchorLearnsTheShapeOfANarrowValley(t *testing.T) {
	for seed := range uint64(5) {
		rng := random.New(seed, "test")
		minimum := uniform(rng, 4)
		narrow := bowl(rng, minimum, 1e7)
		// The power keeps any one model from being exact.
		a := descend(rng, func(x []float64) float64 { return math.Pow(narrow(x), 0.8) }, 4, 60)
		if !Near(a.Point, minimum, 1e-7) {
			t.Errorf("seed %d: ended at %v, want %v", seed, a.Point, minimum)
		}
	}
}

func TestAnchorContractsOntoACuspAndFinishes(t *testing.T) {
	cusp := func(x []float64) float64 { return math.Sqrt(math.Hypot(x[0]-0.3, x[1]-0.8)) }
	if a := descend(random.New(1, "test"), cusp, 2, 40); !a.Finished() || a.Value > 1e-6 {
		t.Errorf("ended at %v; finished: %v", a.Value, a.Finished())
	}
}

func newTestSearch(seed uint64) *Search {
	return NewSearch(2, 50, Settings{Anchors: 16, Probes: 7, MinDistance: 0.1}, random.New(seed, "test"))
}

func (s *Search) round(f function) []float64 {
	points := make([]float64, 50*s.dim)
	s.Propose(points)
	s.Learn(points, evaluate(f, points, s.dim))
	return points
}

func TestSearchFindsEachOfSeveralEqualBasinsOnce(t *testing.T) {
	waves := func(x []float64) float64 { return 3 + math.Cos(4*math.Pi*x[0]) + math.Cos(4*math.Pi*x[1]) }
	s := newTestSearch(1)
	for range 40 {
		s.round(waves)
	}
	for _, minimum := range [][]float64{{0.25, 0.25}, {0.25, 0.75}, {0.75, 0.25}, {0.75, 0.75}} {
		visits := 0
		for i := range s.optima.Len() {
			if Near(s.optima.Point(i), minimum, 0.02) {
				visits++
			}
		}
		if visits != 1 {
			t.Errorf("%d anchors ended at %v, want 1", visits, minimum)
		}
	}
}

func TestRecruitsAreTheBestThatLieApart(t *testing.T) {
	s := newTestSearch(1)
	s.optima.Offer([]float64{0.9, 0.9}, 0)
	for value, point := range [][]float64{{0.1, 0.1}, {0.15, 0.1}, {0.9, 0.85}, {0.5, 0.5}, {0.1, 0.9}, {0.9, 0.1}} {
		s.Observe(point, []float64{float64(value + 1)})
	}
	s.recruit(3)
	var got []float64
	for _, a := range s.anchors[:s.live] {
		got = append(got, a.Value)
	}
	if want := []float64{1, 4, 5}; !slices.Equal(got, want) {
		t.Errorf("the anchors are seeds %v, want %v", got, want)
	}
}

func TestOnlyAnchorsThatMayCatchUpGoOn(t *testing.T) {
	s := newTestSearch(1)
	s.best = 1
	for i, spread := range []float64{0.01, 0.01, 5} {
		s.admit([]float64{0.4 * float64(i), 0}, float64(i+1))
		s.anchors[i].Spread = spread
	}
	s.retire()
	if s.live != 2 || s.anchors[1].Value != 3 || !slices.Equal(s.optima.Values, []float64{2}) {
		t.Errorf("%d anchors go on and %v have ended, want only the second ended", s.live, s.optima.Values)
	}
}

func TestBlendsCombineAnchors(t *testing.T) {
	s := newTestSearch(1)
	s.admit([]float64{0.2, 0.3}, 1)
	s.optima.Offer([]float64{0.5, 0.5}, 2)
	s.chooseParents()
	blends := newArchive(2, 100)
	for point := range slices.Chunk(make([]float64, 200), 2) {
		s.blend(point)
		blends.Push(point, 0)
	}
	for _, want := range [][]float64{{0.2, 0.5}, {0.5, 0.3}, {0.8, 0.7}} {
		if !blends.Beats(want, 1, 1e-12) {
			t.Errorf("no blend is at %v", want)
		}
	}
}

// firstProbe is the minimum of the first model around the best of n points.
func firstProbe(rng *random.Source, d *Descent, f function, n int) []float64 {
	archive, a := explored(rng, f, d.dim, n), newAnchor(d.dim)
	best := floats.MinIdx(archive.Values)
	a.Reset(archive.Point(best), archive.Values[best])
	a.radius, d.shapeRate = 100, 0
	points := make([]float64, 10*d.dim)
	d.Probe(&a, archive, rng, points)
	return points[:d.dim]
}

func TestHardlyMorePointsThanCoordinatesFindARoundBowl(t *testing.T) {
	for _, dim := range []int{2, 7, 30} {
		rng := random.New(1, "test")
		minimum := uniform(rng, dim)
		round := func(x []float64) float64 { return math.Pow(floats.Distance(x, minimum, 2), 2) }
		if found := firstProbe(rng, newTestDescent(dim), round, dim+4); !Near(found, minimum, 1e-3*float64(dim)) {
			t.Errorf("dim %d: found %v, want %v", dim, found, minimum)
		}
	}
}

func TestWarpsRoundOffACone(t *testing.T) {
	var misses [2]float64
	for seed := range uint64(20) {
		for i, settings := range []Settings{{}, {NoWarps: true}} {
			rng, d := random.New(seed, "test"), newTestDescent(3)
			d.fitter = settings.fitter(3)
			minimum := uniform(rng, 3)
			cone := func(x []float64) float64 { return floats.Distance(x, minimum, 2) }
			misses[i] += cone(firstProbe(rng, d, cone, 15))
		}
	}
	if misses[0] > misses[1]/2 {
		t.Errorf("the tip is missed by %v with warps and %v without", misses[0]/20, misses[1]/20)
	}
}

func TestAPenaltyDoesNotBendTheModel(t *testing.T) {
	minimum := []float64{0.4, 0.5, 0.3}
	fenced := func(x []float64) float64 {
		if x[0] > 0.8 {
			return math.MaxFloat64
		}
		return math.Pow(floats.Distance(x, minimum, 2), 2)
	}
	if found := firstProbe(random.New(1, "test"), newTestDescent(3), fenced, 18); !Near(found, minimum, 1e-3) {
		t.Errorf("found %v, want %v", found, minimum)
	}
}

func TestABorrowedSeedIsNotTheAnchorsOwnWork(t *testing.T) {
	pit := []float64{0.3, 0.6}
	f := func(x []float64) float64 { return min(1+x[0], 1e6*math.Pow(floats.Distance(x, pit, 2), 2)) }
	s := newTestSearch(1)
	s.round(f)
	s.Borrow(pit, []float64{0})
	s.round(f)
	if s.anchors[0].Value != 0 || s.Own() < 1 {
		t.Errorf("the best anchor has %v, and the anchors' own best is %v", s.anchors[0].Value, s.Own())
	}
}
