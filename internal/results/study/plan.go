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
	// IsListing says that nothing is asked of the cell: it is listed with the whole file of which the sweep is a part.
	IsListing bool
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

// plans has the planned cells by id.
type plans struct {
	planned []Planned
	ids     idIndex
}

func plansOf(planned []Planned) *plans {
	all := &plans{planned, idIndex{idAt: func(place int) string { return planned[place].CellID }}}
	all.ids.extend(len(planned))
	return all
}

// find returns nil for a cell that no sweep asks for.
func (all *plans) find(cellID string) (found *plan) {
	for i := range all.ids.places(cellID) {
		switch p := all.planned[i]; {
		case p.IsListing:
		case found == nil:
			found = &plan{p, i}
		default:
			found.Seeds, found.Failed = union(found.Seeds, p.Seeds), union(found.Failed, p.Failed)
		}
	}
	return found
}

func union(a, b []int64) []int64 {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}

func (s *Study) takePlan(plans *plans, byID *index) {
	for i := range plans.planned {
		if plans.planned[i].IsListing {
			continue
		}
		p := plans.find(plans.planned[i].CellID)
		cells := slices.Collect(byID.withID(p.CellID))
		switch {
		case p.first != i:
		case cells == nil:
			s.Absent = append(s.Absent, Absent{Printable(p.AlgorithmLabel), Printable(p.ProblemLabel), p.lack(nil)})
		default:
			cells[0].Lack = p.lack(cells)
			for _, cell := range cells {
				s.place(cell, &p.Planned, i)
			}
		}
	}
}

// place gives a cell the labels of a planned one, and its number among those.
func (s *Study) place(cell *Cell, p *Planned, number int) {
	cell.planned = number
	s.editAlgorithm(cell, func(a *algorithmSettings) { a.AlgorithmLabel, a.Rules = p.AlgorithmLabel, p.Rules })
	s.editProblem(cell, func(settings *problemSettings) { settings.ProblemLabel = p.ProblemLabel })
}

// joinParts makes a sweep that was run in parts read as if it had been run whole, whichever part came last.
// It returns the test of the planned cells that count. An algorithm that no part has selected stays out.
func (s *Study) joinParts(cells []*Cell, plans *plans) (counts func(*Planned) bool) {
	isEarlierPart := func(c *Cell) bool {
		return !c.IsPlanned() && len(slices.Collect(plans.ids.places(c.CellID))) > 0
	}
	if !slices.ContainsFunc(cells, isEarlierPart) {
		return func(p *Planned) bool { return !p.IsListing }
	}
	selected := map[string]bool{}
	for _, cell := range cells {
		selected[cell.AlgorithmLabel] = true
	}
	for i := range plans.planned {
		if p := &plans.planned[i]; !p.IsListing {
			selected[p.AlgorithmLabel] = true
		}
	}
	counts = func(p *Planned) bool { return selected[p.AlgorithmLabel] }
	for _, cell := range cells {
		places := slices.Sorted(plans.ids.places(cell.CellID))
		i := slices.IndexFunc(places, func(i int) bool { return counts(&plans.planned[i]) })
		if i >= 0 && !cell.standsIn {
			s.place(cell, &plans.planned[places[i]], places[i])
		}
	}
	return counts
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
