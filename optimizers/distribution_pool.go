package optimizers

import (
	"errors"
	"math"

	"msnsweep/search"
)

// gaussianSlots is how many slots a poolDistribution takes beside its candidates.
const gaussianSlots = 5

// A poolDistribution works in float32, where the candidates are scored. Vectors cross
// from the host only when a search starts. The candidates have the first slots.
type poolDistribution struct {
	// The searcher holds one point, from which vectors are written.
	*searcher
	sampling
	pool  search.GaussianPool
	slots search.Gaussian
	// all lists the candidates' slots, and drawn those that have a direction of their own.
	all, drawn, meanOnly []int
	// draws are the operations of every step.
	draws []search.Op
}

func newPoolDistribution(s *searcher, how sampling, setup Setup) (*poolDistribution, error) {
	made, err := setup.NewPool()
	if err != nil {
		return nil, err
	}
	pool, ok := made.(search.GaussianPool)
	if !ok {
		return nil, errors.New("this problem's pool cannot hold a distribution")
	}
	n := how.population
	d := &poolDistribution{
		searcher: s, sampling: how, pool: pool, meanOnly: []int{n},
		// All weights have the same limits, either side of 0.
		slots: search.Gaussian{
			Mean: n, Deviation: n + 1, Moment1: n + 2, Moment2: n + 3, Unit: n + 4, Limit: s.space.Upper[0],
			StepPath: n + 2, CovariancePath: n + 3, // no strategy has both paths and moments
		},
	}
	for slot := range n {
		op := search.Op{Kind: search.Draw, Slot: slot, Source: d.slots.Mean, Other: d.slots.Deviation}
		switch {
		case how.mirrored && slot%2 == 1:
			op.Kind = search.Mirror
		case how.mirrored && slot == n-1:
			op.Kind = search.Copy
		default:
			d.drawn = append(d.drawn, slot)
		}
		d.all = append(d.all, slot)
		d.draws = append(d.draws, op)
	}
	return d, d.write(d.slots.Unit, s.units(how.scaled), 1)
}

// write fills a slot with a multiple of a vector.
func (d *poolDistribution) write(slot int, vector []float64, factor float64) error {
	rounded := make([]float32, len(vector))
	for j, x := range vector {
		rounded[j] = float32(factor * x)
	}
	return d.pool.Write(slot, rounded)
}

func (d *poolDistribution) restart(start string, sigma float64) error {
	placed := d.meanOnly
	if start == "best" {
		placed = d.all
	}
	for _, slot := range placed {
		d.place(d.points, start)
		if err := d.write(slot, d.points, 1); err != nil {
			return err
		}
	}
	units := d.units(d.scaled)
	if err := d.write(d.slots.Deviation, units, sigma); err != nil {
		return err
	}
	if err := d.write(d.slots.Moment1, units, 0); err != nil {
		return err
	}
	return d.write(d.slots.Moment2, units, 0)
}

func (d *poolDistribution) centreOn(candidate int) error {
	const anyStep = 0 // a copy draws no noise
	return d.pool.Apply(anyStep, []search.Op{{Kind: search.Copy, Slot: d.slots.Mean, Source: candidate}})
}

func (d *poolDistribution) sample(step int) error { return d.pool.Apply(step, d.draws) }

func (d *poolDistribution) learn(step int, update *search.Update) error {
	return d.pool.Learn(step, d.slots, d.drawn, update)
}

func (d *poolDistribution) stepPathLength() (float64, error) {
	squared, err := d.pool.SquaredNorm(d.slots.StepPath)
	return math.Sqrt(squared), err
}

func (d *poolDistribution) candidates() Batch { return Batch{Slots: d.all} }

func (d *poolDistribution) mean() Batch { return Batch{Slots: d.meanOnly} }

func (d *poolDistribution) state() []any { return nil }

func (d *poolDistribution) survivors() []int {
	if d.adam || d.paths {
		return []int{d.slots.Mean, d.slots.Deviation, d.slots.Moment1, d.slots.Moment2}
	}
	return []int{d.slots.Mean, d.slots.Deviation}
}
