package report

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"msnsweep/internal/results/curves"
	"msnsweep/internal/results/plots"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/suite"
	"msnsweep/internal/words"
)

const pooledName = "ecdf-pooled-all"

// dimensions parts the problems by dimension, however few each has.
func dimensions(problems []*problem) (groups []group) {
	withDim := map[int64][]*problem{}
	for _, p := range problems {
		withDim[p.cells[0].Dim] = append(withDim[p.cells[0].Dim], p)
	}
	for _, dim := range slices.Sorted(maps.Keys(withDim)) {
		groups = append(groups, group{dim, withDim[dim]})
	}
	return groups
}

// poolable are the problems with an optimum on which all algorithms have runs.
func (p *chartMaker) poolable() []*problem {
	return p.problemsWith(func(problem *problem) bool {
		return problem.cells[0].HasOptimum() && len(problem.cells) == len(p.study.Algorithms)
	})
}

// poolTitle counts problems, and names their dimensions.
func poolTitle(problems []*problem) string {
	title, groups := words.Count(len(problems), "problem"), dimensions(problems)
	first, last := groups[0].dim, groups[len(groups)-1].dim
	switch first {
	case 0:
		return title
	case last:
		return fmt.Sprintf("%s in %d-D", title, first)
	}
	return fmt.Sprintf("%s in %d-D to %d-D", title, first, last)
}

func (p *chartMaker) distributionMeans() string {
	means := fmt.Sprintf("The share of (run, target) pairs reached within a cost; higher is better. "+
		"The targets are gaps to the optimal value, %d to a decade, from the tolerance up to 100 "+
		"(or over two decades, if that is more).", curves.TargetsPerDecade)
	if p.units.COCO {
		means += " A cross is at the median budget. " +
			"Beyond a budget, failed runs are restarted in simulation, as in COCO."
	}
	return means
}

func (p *chartMaker) pooledDistribution() gallery {
	g := gallery{
		title: "Runtime distribution across problems", place: besideRanking,
		caption: p.distributionMeans() + " Each problem has the same weight.",
	}
	problems := p.poolable()
	switch {
	case len(problems) < 2:
	case p.pages == 1:
		g.charts = named(pooledName, p.distributions(poolTitle(problems), problems))
	default:
		g.charts = p.distributionOfLeaders(problems)
	}
	return g
}

// distributionOfLeaders has the reference, and as many of the best others as one chart can show.
func (p *chartMaker) distributionOfLeaders(problems []*problem) []drawing {
	chart, all := p.pool(poolTitle(problems), problems)
	places := map[string]int{p.reference: -1}
	for place, s := range p.overallOf(problems, 1).algorithms {
		if s.label != p.reference {
			places[s.label] = place
		}
	}
	slices.SortFunc(all, func(a, b plots.Series) int { return places[a.Label] - places[b.Label] })
	chart.Series = all[:min(len(all), plots.MaxSeries)]
	for i := range chart.Series {
		chart.Series[i].Style = i
	}
	if len(all) == 0 {
		return nil
	}
	chart.Title += fmt.Sprintf(": the reference and the best %d of %d others", len(chart.Series)-1, len(places)-1)
	return named("ecdf-pooled-best", []plots.Chart{chart})
}

// distributionOfAll has the algorithms that one chart has no room for.
func (p *chartMaker) distributionOfAll() gallery {
	g := gallery{title: "Runtimes of all algorithms", caption: p.distributionMeans()}
	if problems := p.poolable(); len(problems) > 1 && p.pages > 1 {
		g.charts = named(pooledName, p.distributions(poolTitle(problems), problems))
	}
	return g
}

func (p *chartMaker) distributionsByDimension() gallery {
	g := gallery{title: "Runtimes by dimension", caption: p.distributionMeans()}
	if p.pages == 1 {
		g.place = beforeTables
	}
	groups := dimensions(p.poolable())
	for _, same := range groups {
		if len(groups) > 1 && len(same.problems) > 1 && same.dim > 0 {
			charts := p.distributions(poolTitle(same.problems), same.problems)
			g.charts = append(g.charts, named(fmt.Sprintf("ecdf-pooled-%dd", same.dim), charts)...)
		}
	}
	return g
}

func (p *chartMaker) distributionsByGroup() gallery {
	g := gallery{title: "Runtimes by function group", caption: p.distributionMeans()}
	groups := dimensions(p.poolable())
	for _, kind := range suite.Groups {
		for _, same := range groups {
			members := slices.DeleteFunc(slices.Clone(same.problems), func(problem *problem) bool {
				return suite.GroupOf(problem.cells[0].BBOBFunction()) != kind
			})
			if len(members) < 2 {
				continue
			}
			title := fmt.Sprintf("f%d-f%d, %s, %d-D", kind.First, kind.Last, kind.Title, same.dim)
			if len(members) != kind.Last-kind.First+1 {
				title = kind.Title + ": " + poolTitle(members)
			}
			name := fmt.Sprintf("ecdf-group-%s-%dd", kind.Name, same.dim)
			g.charts = append(g.charts, named(name, p.distributions(title, members))...)
		}
	}
	return g
}

func (p *chartMaker) distributionsByProblem() gallery {
	g := gallery{name: "ecdf", title: "Runtimes by problem", caption: p.distributionMeans()}
	for i, problem := range p.problems {
		g.charts = append(g.charts, drawings(p.distributions(chartTitle(problem.cells[0].Cell), p.problems[i:i+1]))...)
	}
	return g
}

// runtimesOf is nil for a cell without an optimum or without traces.
func (p *chartMaker) runtimesOf(c *cell) *curves.Runtimes {
	if curve := p.curves[c.Cell]; curve != nil {
		return curve.Runtimes
	}
	return nil
}

func (p *chartMaker) distributions(title string, problems []*problem) []plots.Chart {
	return p.spread(p.pool(title, problems))
}

// pool takes problems that have the same algorithms, and gives a series for each.
func (p *chartMaker) pool(title string, problems []*problem) (plots.Chart, []plots.Series) {
	chart := plots.Chart{
		Title: title,
		X:     plots.Axis{Label: string(p.units.Cost), Log: true, Min: math.Inf(1), Max: 1},
		Y:     plots.Axis{Label: "share of targets reached", Max: 1},
	}
	pools, targetCounts := make([][]*curves.Runtimes, len(problems[0].cells)), map[int]bool{}
	for _, problem := range problems {
		for i, c := range problem.cells {
			if runtimes := p.runtimesOf(c); runtimes != nil {
				pools[i] = append(pools[i], runtimes)
				targetCounts[len(runtimes.Targets)] = true
				chart.X.Min = min(chart.X.Min, runtimes.First)
				chart.X.Max = max(chart.X.Max, runtimes.Reach())
			}
		}
	}
	if counts := slices.Collect(maps.Keys(targetCounts)); len(counts) == 1 {
		chart.Y.Label = fmt.Sprintf("share of %d targets reached", counts[0])
	}
	if p.units.COCO {
		chart.X.Label += " / dimension"
	}
	if p.units.COCO || chart.X.Min >= chart.X.Max {
		chart.X.Min = 1
	}
	var all []plots.Series
	for i, pool := range pools {
		if len(pool) == len(problems) {
			series := plots.Series{Label: problems[0].cells[i].AlgorithmLabel, Budget: restartsFrom(pool)}
			series.X, series.Y = curves.Pool(pool, chart.X.Max)
			all = append(all, series)
		}
	}
	return chart, all
}

// restartsFrom is the median cost at which restarts begin, or 0 if there are none.
func restartsFrom(pool []*curves.Runtimes) float64 {
	var budgets []float64
	for _, runtimes := range pool {
		if runtimes.Restart > 0 {
			budgets = append(budgets, runtimes.Restart)
		}
	}
	if budgets == nil {
		return 0
	}
	slices.Sort(budgets)
	return stats.Quantile(budgets, 0.5)
}
