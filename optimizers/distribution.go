package optimizers

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/gaussian"
	"msnsweep/internal/random"
	"msnsweep/search"
)

// A distribution is an evolution strategy's Gaussian, with independent coordinates, and the
// candidates drawn from it. A strategy that is written against it runs on points in host
// memory and in a pool alike, and never sees a vector.
type distribution interface {
	// restart puts the mean where startParam says, gives the deviations so many units and forgets Adam's
	// moments and the paths. With "best" it scatters the candidates instead, and centreOn then places the mean.
	restart(start string, sigma float64) error
	centreOn(candidate int) error
	// sample draws a step's candidates, and learn updates the distribution along their directions.
	sample(step int) error
	learn(step int, update *search.Update) error
	stepPathLength() (float64, error)
	// candidates and mean are batches to be scored.
	candidates() Batch
	mean() Batch
	// state and survivors are its parts of Resumable and Pooled.
	state() []any
	survivors() []int
}

// A sampling says how a distribution is drawn from and moved. Mirrored candidates 2k and 2k+1 lie
// along direction k, and an odd last one is the mean. Otherwise each candidate has its own direction.
type sampling struct {
	population     int
	mirrored, adam bool
	// paths says that it has evolution paths, which excludes Adam.
	paths bool
	// clipped says to learn from points as the box left them, which excludes mirroring. Noise that a limit
	// has cut off would lengthen a path without end, and keep a deviation from ever collapsing.
	clipped bool
	// scaled says that a coordinate's unit is its width in the start box, and not 1.
	scaled bool
}

func (s sampling) directions() int {
	if s.mirrored {
		return s.population / 2
	}
	return s.population
}

// A pointDistribution works in float64 on the points of a searcher.
type pointDistribution struct {
	*searcher
	sampling
	gaussian.Distribution[float64]
	// replay draws the step's noise again, which saves holding it and is not bent by the box.
	replay random.Source
	// noise and sums are for one piece of the coordinates.
	noise []float64
	sums  gaussian.Sums[float64]
}

func newPointDistribution(s *searcher, how sampling) *pointDistribution {
	d := &pointDistribution{searcher: s, sampling: how}
	d.Mean, d.Deviation, d.Unit = make([]float64, s.dim), make([]float64, s.dim), s.units(how.scaled)
	if how.adam {
		d.Moment1, d.Moment2 = make([]float64, s.dim), make([]float64, s.dim)
	}
	if how.paths {
		d.StepPath, d.CovariancePath = make([]float64, s.dim), make([]float64, s.dim)
	}
	piece := min(s.dim, scratchLength)
	d.noise = make([]float64, piece)
	d.sums = gaussian.Sums[float64]{Drift: make([]float64, piece), Widening: make([]float64, piece)}
	return d
}

func (d *pointDistribution) restart(start string, sigma float64) error {
	d.place(d.Mean, start)
	floats.ScaleTo(d.Deviation, sigma, d.Unit)
	clear(d.Moment1)
	clear(d.Moment2)
	clear(d.StepPath)
	clear(d.CovariancePath)
	return nil
}

func (d *pointDistribution) centreOn(candidate int) error {
	copy(d.Mean, d.row(d.points, candidate))
	return nil
}

func (d *pointDistribution) sample(int) error {
	d.replay = *d.rng
	for from := 0; from < d.dim; from += scratchLength {
		noise := d.noise[:min(scratchLength, d.dim-from)]
		mean, deviation := d.Mean[from:], d.Deviation[from:]
		for k := range d.directions() {
			d.rng.FillNormal(noise)
			if !d.mirrored {
				point := d.row(d.points, k)[from:]
				for j, z := range noise {
					point[j] = mean[j] + deviation[j]*z
				}
				continue
			}
			plus, minus := d.row(d.points, 2*k)[from:], d.row(d.points, 2*k+1)[from:]
			for j, z := range noise {
				plus[j], minus[j] = mean[j]+deviation[j]*z, mean[j]-deviation[j]*z
			}
		}
	}
	if d.mirrored {
		copy(d.points[2*d.directions()*d.dim:], d.Mean)
	}
	d.space.Clip(d.points)
	return nil
}

func (d *pointDistribution) learn(_ int, update *search.Update) error {
	rates := gaussian.RatesOf[float64](update)
	for from := 0; from < d.dim; from += scratchLength {
		n := min(scratchLength, d.dim-from)
		sums := gaussian.Sums[float64]{Drift: d.sums.Drift[:n], Widening: d.sums.Widening[:n]}
		sums.Clear()
		for k := range d.directions() {
			sums.Add(update, k, d.direction(k, from, n))
		}
		d.Move(from, sums, &rates)
	}
	if update.Rule == search.StepPath {
		return nil
	}
	d.space.Clip(d.Mean)
	if d.adam && d.lattice != nil { // whose steps keep their length where the values are flat
		d.lattice.Confine(d.Mean)
	}
	for j := range d.Deviation {
		d.Deviation[j] = max(min(d.Deviation[j], d.width(j)), d.lattice.LeastDeviation(j, d.Mean[j]))
	}
	return nil
}

// maxDirection bounds a coordinate of a direction that was not sampled as it is.
const maxDirection = 5

// direction returns n coordinates of direction k.
func (d *pointDistribution) direction(k, from, n int) []float64 {
	z := d.noise[:n]
	if !d.clipped {
		d.replay.FillNormal(z)
		return z
	}
	mean, deviation := d.Mean[from:], d.Deviation[from:]
	for j, x := range d.row(d.points, k)[from:][:n] {
		z[j] = min(max(finiteOrZero((x-mean[j])/deviation[j]), -maxDirection), maxDirection)
	}
	return z
}

func (d *pointDistribution) stepPathLength() (float64, error) {
	return math.Sqrt(gaussian.SquaredNorm(d.StepPath)), nil
}

// candidates are not offered, because learn may go by the noise and would not see a change.
func (d *pointDistribution) candidates() Batch {
	d.lead(d.points)
	return Batch{Points: d.points}
}

func (d *pointDistribution) mean() Batch {
	copy(d.points, d.Mean)
	return Batch{Points: d.points[:d.dim]}
}

func (d *pointDistribution) state() []any {
	if d.paths {
		return []any{&d.Mean, &d.Deviation, &d.StepPath, &d.CovariancePath}
	}
	return []any{&d.Mean, &d.Deviation, &d.Moment1, &d.Moment2}
}

func (d *pointDistribution) survivors() []int { return nil }
