package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"msnsweep/internal/results/plots"
	"msnsweep/internal/results/stats"
)

// mostRanked is the most algorithms in a critical-difference diagram.
const mostRanked = 30

const ranksMean = "Each algorithm's mean rank over the problems, as in the ranking; 1 is the best. " +
	"A bar joins algorithms that Nemenyi's test cannot tell apart, as their mean ranks are within the " +
	"critical difference (CD). That is no proof that they are equal."

func (p *chartMaker) ranks() gallery {
	return gallery{
		title: "Critical difference", caption: ranksMean, place: besideRanking,
		charts: p.rankDiagram("all", p.problems),
	}
}

func (p *chartMaker) ranksByDimension() gallery {
	g := gallery{title: "Ranks by dimension", caption: ranksMean, place: beforeTables}
	for _, same := range byDimension(p.problems) {
		if same.dim > 0 {
			g.charts = append(g.charts, p.rankDiagram(fmt.Sprintf("%dd", same.dim), same.problems)...)
		}
	}
	return g
}

// rankDiagram gives none where Friedman's test does not apply.
func (p *chartMaker) rankDiagram(name string, problems []*problem) []drawing {
	o := p.overallOf(problems, 2)
	if o == nil || math.IsNaN(o.friedman) {
		return nil
	}
	diagram := plots.Ranks{
		Title: poolTitle(o.common), Worst: len(o.algorithms), Critical: o.critical, Differ: o.friedman <= stats.Alpha,
		Note: fmt.Sprintf("Friedman's test: p = %s. Bars: Nemenyi's test at %v.", figure(o.friedman, 2), stats.Alpha),
	}
	if !diagram.Differ {
		diagram.Note = fmt.Sprintf("Friedman's test finds no difference: p = %s.", figure(o.friedman, 2))
	}
	slices.SortStableFunc(o.algorithms, func(a, b *standing) int { return cmp.Compare(a.rank, b.rank) })
	for _, s := range o.algorithms[:min(len(o.algorithms), mostRanked)] {
		diagram.Labels = append(diagram.Labels, s.label)
		diagram.Means = append(diagram.Means, s.rank)
	}
	if len(o.algorithms) > mostRanked {
		diagram.Title += fmt.Sprintf(": the best %d of %d algorithms", mostRanked, len(o.algorithms))
		diagram.Worst = max(2, int(math.Ceil(slices.Max(diagram.Means))))
	}
	return []drawing{{title: diagram.Title, chart: diagram, name: "critical-difference-" + name}}
}
