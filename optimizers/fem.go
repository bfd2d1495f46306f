package optimizers

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/param"
)

func init() {
	registerBuiltIn(safeguarded(Definition{
		Name: "fem", Help: "fitness expectation maximization", Revision: 1,
		Params: param.Specs{
			param.Int("window", 50, 2, 100_000,
				"a point is ranked among this many of the latest, and at least its whole step"),
			param.Float("elite", 0.5, 0, 1, "share of the window that is learnt from"),
			param.Float("forget", 0, 0, 0.999,
				"weight of the window's best point against all before it; 0 suits it to the dimension"),
			param.Float("inflation", 1.2, 0, 10,
				"factor on a point's share of the covariance, against early convergence"),
			param.Float("sigma", 0.2, 1e-12, 1e6, "first standard deviation"),
			startParam, scaledParam, restartsParam,
		},
		Describe: func(shape Shape) (Traits, error) {
			n := float64(shape.Dim)
			traits := linearTraits(shape, shape.Population+2*shape.Dim+3, 15+n/4)
			traits.StepSeconds += n * n * n * 0.05e-9
			traits.StepSeconds += float64(shape.Population*max(shape.Population, shape.Params.Int("window"))) * 0.5e-9
			return traits, needCovariance(shape)
		},
		New: newFEM,
	}))
}

// fem is fitness expectation maximization (Wierstra, Schaul, Peters and Schmidhuber,
// 2008): a Gaussian that forgets its past in favour of each point that ranks well.
// A step draws its points from one Gaussian, then learns from them in turn.
type fem struct {
	searcher
	elite                    int
	forget, inflation, sigma float64
	start                    string
	unit                     []float64

	mean, covariance []float64 // the lower triangle of a square matrix
	window           []float64 // a ring of the latest values
	seen             int

	factor, vector []float64
}

func newFEM(setup Setup) (Optimizer, error) {
	p := setup.Params
	f := &fem{
		searcher: newSearcher(setup, "fem"),
		forget:   p.Float("forget"), inflation: p.Float("inflation"), sigma: p.Float("sigma"), start: p.Text("start"),
		window: make([]float64, max(p.Int("window"), setup.Population)),
	}
	if f.forget == 0 {
		// A covariance with more entries needs a longer memory, and so does a larger step.
		f.forget = 0.3 / float64(max(f.dim, 2)) * min(1, 50/float64(f.size))
	}
	f.elite = max(2, int(math.Round(p.Float("elite")*float64(len(f.window)))))
	f.unit = f.units(p.Bool("scaled"))
	f.mean, f.vector = make([]float64, f.dim), make([]float64, f.dim)
	f.covariance, f.factor = make([]float64, f.dim*f.dim), make([]float64, f.dim*f.dim)
	return f, nil
}

func (f *fem) Ask(context.Context) (Batch, error) {
	if f.age == 0 {
		f.place(f.mean, f.start)
		f.seen = 0
		clear(f.covariance)
		for j, unit := range f.unit {
			f.covariance[j*f.dim+j] = f.sigma * unit * f.sigma * unit
		}
	}
	if f.scouting(f.start) {
		return f.offer(f.points), nil
	}
	for j, x := range f.mean {
		least := f.lattice.LeastDeviation(j, x)
		f.covariance[j*f.dim+j] = max(f.covariance[j*f.dim+j], least*least)
	}
	f.factorise()
	f.rng.FillNormal(f.points)
	for i := range f.size {
		point := f.row(f.points, i)
		for j := f.dim - 1; j >= 0; j-- {
			point[j] = f.mean[j] + floats.Dot(f.row(f.factor, j)[:j+1], point[:j+1])
		}
		if f.watch != nil && (f.seen+i)%snapEvery == 0 {
			f.snap(point)
		}
	}
	f.space.Clip(f.points)
	return f.offer(f.points), nil
}

// One point in snapEvery goes onto the limits that lie within snapReach deviations of the mean.
const snapEvery, snapReach = 50, 3

// snap tries a corner or an edge. The Gaussian shrinks faster than it moves, and would stop short of one.
func (f *fem) snap(point []float64) {
	for j, x := range f.mean {
		limit := f.space.Lower[j]
		if f.space.Upper[j]-x < x-limit {
			limit = f.space.Upper[j]
		}
		if math.Abs(x-limit) < snapReach*math.Sqrt(f.covariance[j*f.dim+j]) {
			point[j] = limit
		}
	}
}

// factorise finds the covariance's Cholesky factor. A direction that has lost all its variance is left out.
func (f *fem) factorise() {
	for i := range f.dim {
		row, covariance := f.row(f.factor, i), f.row(f.covariance, i)
		for j := range i {
			row[j] = 0
			if earlier := f.row(f.factor, j); earlier[j] > 0 {
				row[j] = (covariance[j] - floats.Dot(row[:j], earlier[:j])) / earlier[j]
			}
		}
		row[i] = 0
		if rest := covariance[i] - floats.Dot(row[:i], row[:i]); rest > 1e-14*covariance[i] {
			row[i] = math.Sqrt(rest)
		}
	}
}

func (f *fem) Tell(values []float64) error {
	values = f.review(f.points, values)
	for _, value := range values {
		f.window[f.seen%len(f.window)] = value
		f.seen++
	}
	if f.scouting(f.start) {
		copy(f.mean, f.row(f.points, lowest(values)))
	} else {
		for i, value := range values {
			if weight := f.weight(value); weight > 0 {
				f.learn(f.row(f.points, i), weight)
			}
		}
	}
	f.observe(f.points, values)
	f.endStep()
	return nil
}

// weight falls linearly from forget for the window's best value to 0 for the last of the elite.
func (f *fem) weight(value float64) float64 {
	if f.seen < len(f.window) {
		return 0
	}
	worse := 0
	for _, other := range f.window {
		if other > value {
			worse++
		}
	}
	return f.forget * float64(worse-(len(f.window)-f.elite)) / float64(f.elite-1)
}

func (f *fem) learn(point []float64, weight float64) {
	offset := f.vector
	for j, x := range point {
		f.mean[j] += weight * (x - f.mean[j])
		offset[j] = x - f.mean[j]
	}
	for i := range f.dim {
		row, gain := f.row(f.covariance, i)[:i+1], f.inflation*weight*offset[i]
		for j, old := range row {
			row[j] = (1-weight)*old + gain*offset[j]
		}
	}
}

func (f *fem) Recommend(point []float64) bool { return f.centre(point, f.mean) }

func (f *fem) State() []any { return f.state(&f.mean, &f.covariance, &f.window, &f.seen) }
