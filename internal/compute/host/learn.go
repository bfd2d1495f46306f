package host

import (
	"msnsweep/internal/compute"
	"msnsweep/internal/gaussian"
	"msnsweep/search"
)

// Learn updates a distribution, as search.GaussianPool describes.
func (v *Vectors) Learn(step int, g search.Gaussian, drawn []int, update *search.Update) error {
	if err := v.CheckLearning(g, drawn, update); err != nil {
		return err
	}
	l := learning{
		update: update, rates: gaussian.RatesOf[float32](update), limit: float32(g.Limit),
		Distribution: gaussian.Distribution[float32]{
			Mean: v.Slot(g.Mean), Deviation: v.Slot(g.Deviation),
			StepPath: v.Slot(g.StepPath), CovariancePath: v.Slot(g.CovariancePath),
		},
	}
	if update.AdamStep > 0 {
		l.Moment1, l.Moment2, l.Unit = v.Slot(g.Moment1), v.Slot(g.Moment2), v.Slot(g.Unit)
	}
	for _, slot := range drawn {
		l.directions = append(l.directions, compute.NewNoise(v.seed, step, slot, 1, v.Weights).Gaussian)
	}
	v.spread(1, func(s *scratch, c, _ int) {
		end := min((c+1)*chunk, v.Weights)
		for first := c * chunk; first < end; first += block {
			l.move(s, first, min(block, end-first))
		}
	})
	return nil
}

// SquaredNorm sums the squares of a slot's values.
func (v *Vectors) SquaredNorm(slot int) (float64, error) {
	if err := v.CheckSlots(slot); err != nil {
		return 0, err
	}
	return gaussian.SquaredNorm(v.Slot(slot)), nil
}

// A learning is one call of Learn.
type learning struct {
	gaussian.Distribution[float32]
	update     *search.Update
	directions []compute.Stream
	rates      gaussian.Rates[float32]
	limit      float32
}

// move updates n coordinates from first on.
func (l *learning) move(s *scratch, first, n int) {
	var drift, widening [block]float32
	sums := gaussian.Sums[float32]{Drift: drift[:n], Widening: widening[:n]}
	for k, direction := range l.directions {
		meanWeight, deviationWeight := float32(l.update.MeanWeights[k]), float32(l.update.DeviationWeights[k])
		if meanWeight == 0 && deviationWeight == 0 {
			continue
		}
		z := s.consecutiveNormals(first, n, direction)
		done := fastAddDirection(sums.Drift, sums.Widening, z, meanWeight, deviationWeight)
		gaussian.Sums[float32]{Drift: drift[done:], Widening: widening[done:]}.Add(l.update, k, z[done:])
	}
	l.Move(first, sums, &l.rates)
	for j := first; j < first+n; j++ {
		l.Mean[j] = min(max(l.Mean[j], -l.limit), l.limit)
		l.Deviation[j] = min(l.Deviation[j], 2*l.limit)
	}
}
