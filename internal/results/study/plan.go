package study

import (
	"math"
	"slices"

	"msnsweep/internal/results"
)

// Planned is a cell of a folder's latest sweep. Its labels win over the rows', which may be older.
type Planned struct {
	CellID, AlgorithmLabel, ProblemLabel string
	Budget                               results.Budget
	// Rules is as in its rows. IsAlias says that a rule has led another algorithm of the sweep to an earlier cell.
	Rules   string
	IsAlias bool
	// Seeds are those that the sweep asks for, and Failed those that ever ended in an error.
	Seeds, Failed []int64
}

// A Lack counts the planned runs that no folder holds. No run is both Missing and Failed.
type Lack struct{ Missing, Failed int }

// Absent is a planned cell that has no run at all.
type Absent struct {
	AlgorithmLabel, ProblemLabel string
	Lack
}

// IsPlanned says that the cell is in a folder's latest sweep.
func (c *Cell) IsPlanned() bool { return c.planned != math.MaxInt }

// A plan is all that the folders' sweeps ask of one cell.
type plan struct {
	Planned
	first int
}

func plansOf(planned []Planned) map[string]*plan {
	plans := make(map[string]*plan, len(planned))
	for i, p := range planned {
		if earlier := plans[p.CellID]; earlier == nil {
			plans[p.CellID] = &plan{p, i}
		} else {
			earlier.Seeds, earlier.Failed = union(earlier.Seeds, p.Seeds), union(earlier.Failed, p.Failed)
		}
	}
	return plans
}

func union(a, b []int64) []int64 {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}

func (s *Study) takePlan(planned []Planned, plans map[string]*plan, byID index) {
	for i := range planned {
		p, cells := plans[planned[i].CellID], byID[planned[i].CellID]
		switch {
		case p.first != i:
		case cells == nil:
			s.Absent = append(s.Absent, Absent{Printable(p.AlgorithmLabel), Printable(p.ProblemLabel), p.lack(nil)})
		default:
			cells[0].Lack = p.lack(cells)
			for _, cell := range cells {
				cell.planned, cell.AlgorithmLabel, cell.ProblemLabel = i, p.AlgorithmLabel, p.ProblemLabel
				cell.Rules = p.Rules
			}
		}
	}
}

// lack counts the seeds that none of the cells has.
func (p *plan) lack(cells []*Cell) (lack Lack) {
	failed := union(p.Failed, nil)
	for i, seed := range p.Seeds {
		// In a finished sweep the runs are just its seeds, which spares the search.
		has := func(c *Cell) bool { return i < len(c.Runs) && c.Runs[i].Seed == seed || c.Find(seed) != nil }
		if slices.ContainsFunc(cells, has) {
			continue
		}
		if _, found := slices.BinarySearch(failed, seed); found {
			lack.Failed++
		} else {
			lack.Missing++
		}
	}
	return lack
}
