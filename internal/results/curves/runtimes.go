package curves

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/results"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
)

const (
	// TargetsPerDecade spaces the targets of a runtime distribution.
	TargetsPerDecade = 5
	// finestTarget is COCO's last, and stands in for a tolerance of 0.
	finestTarget = 1e-8
	// restartBudgets is how many times the longest run's cost a distribution with restarts goes on for.
	restartBudgets = 100

	runtimesPerDecade = 20
)

// Runtimes say at which costs a cell's runs reached their targets. Under Units.COCO all costs are per dimension.
type Runtimes struct {
	// Targets are gaps to the optimal value, the finest first.
	Targets []float64
	// Reached is the share of (run, target) pairs reached at each cost of the study's grid.
	Reached []float64
	// First is the least cost at which a target was reached, or +Inf, and Longest the most that a run spent.
	First, Longest float64
	// Restart is the mean cost of the runs that missed the finest target, or 0 if no restart is simulated.
	Restart float64
	// ERT is that of the finest target.
	ERT stats.Estimate

	units Units
	grid  []float64
	// runs is dropped once the cell's last run is in.
	runs []runtime
}

// A runtime is what one run spent: in all, and up to each target that it reached, the easiest first.
type runtime struct {
	spent float64
	hits  []float64
}

// targetsOf a BBOB function are COCO's 51, unless its runs stopped at a looser tolerance.
func targetsOf(cell *study.Cell) []float64 {
	if cell.BBOBFunction() > 0 {
		return targets(max(cell.TargetGap(), finestTarget))
	}
	return targets(cell.TargetGap())
}

// targets are distances from the optimum: from the tolerance up to 100, or over two decades if that is more.
func targets(tolerance float64) (distances []float64) {
	if !(tolerance > 0) {
		tolerance = finestTarget
	}
	decades := max(2, 2-math.Log10(tolerance))
	for i := range int(decades*TargetsPerDecade+1e-6) + 1 {
		distances = append(distances, tolerance*math.Pow(10, float64(i)/TargetsPerDecade))
	}
	return distances
}

func (u Units) divisor(cell *study.Cell) float64 {
	if u.COCO {
		return float64(max(1, cell.Dim))
	}
	return 1
}

// grid has the costs that all of a study's distributions share, so that any can be pooled.
func (u Units) grid(s *study.Study) []float64 {
	last := 1.0
	for _, cell := range s.Cells() {
		if cell.HasOptimum() {
			last = max(last, cell.Longest(u.Cost)/u.divisor(cell))
		}
	}
	if u.COCO {
		last *= restartBudgets
	}
	grid := []float64{1}
	for grid[len(grid)-1] < last {
		grid = append(grid, math.Pow(10, float64(len(grid))/runtimesPerDecade))
	}
	return grid
}

func newRuntimes(cell *study.Cell, units Units, grid []float64) *Runtimes {
	return &Runtimes{Targets: targetsOf(cell), First: math.Inf(1), units: units, grid: grid}
}

func (r *Runtimes) add(cell *study.Cell, run *study.Run, trace []results.Improvement) {
	cost, divisor := r.units.Cost, r.units.divisor(cell)
	end := cost.Of(run)
	var hits []float64
	reach := func(gap, at float64) {
		for len(hits) < len(r.Targets) && gap <= r.Targets[len(r.Targets)-1-len(hits)] {
			hits = append(hits, at/divisor)
			r.First = min(r.First, at/divisor)
		}
	}
	for _, at := range trace {
		if cost.At(at) <= end {
			reach(cell.Badness(run, at.BestValue), cost.At(at))
		}
	}
	if run.Solved { // whatever rounding does to its gap
		reach(math.Inf(-1), end)
	}
	r.Longest = max(r.Longest, end/divisor)
	r.runs = append(r.runs, runtime{end / divisor, hits})
}

func (r *Runtimes) finish() {
	// Traces come in no particular order, and sums must not depend on it.
	slices.SortFunc(r.runs, func(a, b runtime) int {
		return cmp.Or(cmp.Compare(a.spent, b.spent), slices.Compare(a.hits, b.hits))
	})
	gains := make([]float64, len(r.grid))
	var costs stats.Costs
	for target := range r.Targets {
		costs.Solved, costs.Unsolved = costs.Solved[:0], costs.Unsolved[:0]
		for _, run := range r.runs {
			if target < len(run.hits) {
				costs.Solved = append(costs.Solved, run.hits[target])
			} else {
				costs.Unsolved = append(costs.Unsolved, run.spent)
			}
		}
		r.addGains(gains, costs)
	}
	r.ERT, r.Restart = costs.ERT(), r.restartCost(costs)
	total := 0.0
	for i, gain := range gains {
		total += gain
		gains[i] = total / float64(len(r.Targets))
	}
	r.Reached = gains
	r.runs = nil
}

// addGains adds the chance that one target is first reached between each cost of the grid and the one before.
//
// A simulated restart draws runs at random until one reaches the target, and sums their costs. So a hit
// comes after k failures with the chance q^k/n, where q is the share of the n runs that failed.
// This sums that series, with each failure at the failures' mean cost.
func (r *Runtimes) addGains(gains []float64, costs stats.Costs) {
	hits, runs := float64(len(costs.Solved)), float64(len(r.runs))
	failure := r.restartCost(costs)
	for _, hit := range costs.Solved {
		first, _ := slices.BinarySearch(r.grid, hit)
		if failure == 0 {
			gains[first] += 1 / runs
			continue
		}
		tries, before := 0.0, 0.0
		for i := first; i < len(r.grid); i++ {
			if fit := 1 + math.Floor((r.grid[i]-hit)/failure); fit > tries {
				chance := (1 - math.Pow(1-hits/runs, fit)) / hits
				gains[i] += chance - before
				tries, before = fit, chance
			}
		}
	}
}

func (r *Runtimes) restartCost(costs stats.Costs) float64 {
	if !r.units.COCO || len(costs.Unsolved) == 0 {
		return 0
	}
	return floats.Sum(costs.Unsolved) / float64(len(costs.Unsolved))
}

// Reach is the cost up to which the distribution is worth showing.
func (r *Runtimes) Reach() float64 {
	if r.Restart > 0 {
		return restartBudgets * r.Longest
	}
	return r.Longest
}

// Pool averages some runtime distributions of a study, each with the same weight, until a cost is covered.
func Pool(all []*Runtimes, last float64) (costs, reached []float64) {
	covering, _ := slices.BinarySearch(all[0].grid, last)
	costs = all[0].grid[:covering+1]
	if len(all) == 1 { // a study may have a million such
		return costs, all[0].Reached[:len(costs)]
	}
	reached = make([]float64, len(costs))
	for _, r := range all {
		floats.AddScaled(reached, 1/float64(len(all)), r.Reached[:len(costs)])
	}
	return costs, reached
}
