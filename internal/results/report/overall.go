package report

import (
	"cmp"
	"math"

	"msnsweep/internal/results/stats"
)

// An overall sums up the problems on which every algorithm has runs.
type overall struct {
	// problems counts those, and targeted the ones among them that are compared by cost.
	problems, targeted int
	// friedman is the p-value of equal ranks, or NaN.
	friedman   float64
	algorithms []*standing
}

// A standing is one algorithm's part of the overall.
type standing struct {
	label        string
	runs, solved int
	ert          stats.Estimate
	// speedup is over the `shared` problems that both it and the reference solved.
	speedup         stats.Estimate
	speedupInterval stats.Interval
	shared          int
	rank            float64
}

// overall is nil unless the algorithms have at least so many problems in common.
func (r *Report) overall(fewest int) *overall {
	common := r.problemsWith(func(p *problem) bool { return len(p.cells) == len(r.study.Algorithms) })
	if len(common) < fewest {
		return nil
	}
	ranks := make([][]float64, len(common))
	for i, p := range common {
		ranks[i] = stats.Ranks(p.cells, compareCells)
	}
	o := &overall{problems: len(common), algorithms: make([]*standing, len(r.study.Algorithms))}
	average, friedman := stats.Friedman(ranks)
	o.friedman = friedman
	if len(average) < 3 || len(common) < 2 {
		o.friedman = math.NaN()
	}
	inParallel(len(average), func(i int) {
		o.algorithms[i] = r.standing(common, i)
		o.algorithms[i].rank = average[i]
	})
	for _, p := range common {
		if !p.reference.byValue {
			o.targeted++
		}
	}
	return o
}

// compareCells orders a problem's cells: by ERT, after those by median best value, and then by median violation.
func compareCells(a, b *cell) int {
	key := func(c *cell) (tier int, figure float64) {
		switch {
		case c.byValue && c.median.Bound == stats.Point:
			return 0, 0
		case !c.byValue && c.solved() > 0:
			return 0, c.ert.Value
		case c.HasOptimum():
			return 1, c.distance.median
		case c.Maximize:
			return 1, -c.best.median
		}
		return 1, c.best.median
	}
	tierA, figureA := key(a)
	tierB, figureB := key(b)
	return cmp.Or(tierA-tierB, cmp.Compare(figureA, figureB),
		cmp.Compare(a.faults.medianViolation, b.faults.medianViolation))
}

func (r *Report) standing(common []*problem, column int) *standing {
	s := &standing{label: r.study.Algorithms[column], speedupInterval: stats.NoInterval}
	var erts, speedups []stats.Estimate
	var product stats.Product
	var own, base stats.Replicates
	// resampled says that every speedup so far has had its resamples.
	resampled := s.label != r.reference
	for _, p := range common {
		c := p.cells[column]
		if c.HasTarget() {
			s.runs += len(c.Runs)
			s.solved += c.solved()
		}
		if c.byValue {
			continue
		}
		erts = append(erts, c.ert)
		if c.speedup.Bound != stats.Point {
			continue
		}
		speedups = append(speedups, c.speedup)
		if !resampled {
			continue
		}
		if r.resampler.ERT(c.costs, &own) && r.resampler.ERT(p.reference.costs, &base) {
			own.Divide(&base)
			product.Times(&own)
		} else {
			resampled = false
		}
	}
	s.ert = stats.GeometricMean(erts)
	s.speedup = stats.GeometricMean(speedups)
	s.shared = len(speedups)
	if resampled && s.shared > 0 {
		s.speedupInterval = product.MeanInterval()
	}
	return s
}
