package sweep

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"

	"msnsweep/internal/results"
)

// A Grid is a sweep's cells for one kind of device. Its runs are numbered cell
// by cell and never listed.
type Grid struct {
	*Sweep
	// Cells are in the sweep's order, algorithm by algorithm.
	Cells []Cell
	// Aliases are the cells in which an algorithm's rule comes to the settings of an earlier algorithm.
	// They are not run again.
	Aliases []Cell
}

// Expand pairs every algorithm with every problem, and refuses an impossible
// pair. With gpu, the cells that evaluate networks do so on a GPU.
func (s *Sweep) Expand(gpu bool) (*Grid, error) {
	g := &Grid{Sweep: s, Cells: make([]Cell, 0, len(s.Algorithms)*len(s.Problems))}
	numbers := make(map[uint64]int32, cap(g.Cells))
	var shared resolution
	for _, a := range s.Algorithms {
		for _, p := range s.Problems {
			cell, err := newCell(a, p, gpu, &shared)
			if err != nil {
				return nil, err
			}
			id, _ := strconv.ParseUint(cell.ID, 16, 64) // half the size of the text
			// Axes can overlap, as when two lists both hold the default. Such a cell runs once.
			n, twice := numbers[id]
			if !twice {
				numbers[id] = int32(len(g.Cells))
				g.Cells = append(g.Cells, cell)
				continue
			}
			if earlier := &g.Cells[n]; earlier.Algorithm != a && earlier.Rules != cell.Rules {
				g.Aliases = append(g.Aliases, cell)
				continue
			}
			first, second := g.Cells[n].Algorithm.entry.label, a.entry.label
			if first != "" && second != "" && first != second {
				return nil, a.entry.errorAt("label",
					fmt.Errorf("%q has the same settings as %q; drop one, or change what should differ", second, first))
			}
		}
	}
	return g, nil
}

// CheckFiles makes sure that the data and programs which the runs will read are sound.
func (g *Grid) CheckFiles(runs Selection) error {
	checked := map[*Problem]bool{}
	for cell := range g.Counts(runs) {
		if p := cell.Problem; p.Def.CheckFiles != nil && !checked[p] {
			checked[p] = true
			if err := p.Def.CheckFiles(p.Params, g.Source.DataDir); err != nil {
				return err
			}
		}
	}
	return nil
}

// Identity is the name and the parameters that the problem's rows have.
func (p *Problem) Identity() [2]string { return [2]string{p.Def.Name, p.paramsJSON} }

// Fingerprint is a hash of the cells' identities, in order.
func (g *Grid) Fingerprint() string {
	hash := sha256.New()
	for i := range g.Cells {
		hash.Write([]byte(g.Cells[i].ID))
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Runs counts the grid's runs.
func (g *Grid) Runs() int { return len(g.Cells) * len(g.Seeds) }

// Notes are what result files record of the sweep.
func (g *Grid) Notes(started int64) results.Notes {
	const most = 200
	notes := results.Notes{Name: g.Name, Cost: g.Cost, Started: started}
	var last *Algorithm
	for i := 0; i < len(g.Cells) && len(notes.Algorithms) < most; i++ {
		if cell := &g.Cells[i]; cell.Algorithm != last {
			last = cell.Algorithm
			notes.Algorithms = append(notes.Algorithms, cell.AlgorithmLabel())
		}
	}
	for _, p := range g.Problems[:min(most, len(g.Problems))] {
		notes.Problems = append(notes.Problems, p.Label)
	}
	return notes
}

// A Selection is some of a grid's runs, a bit for each.
type Selection []byte

// None returns an empty selection of the grid's runs.
func (g *Grid) None() Selection { return make(Selection, (g.Runs()+7)/8) }

// Has says whether run number n is selected.
func (s Selection) Has(n int) bool { return s[n/8]&(1<<(n%8)) != 0 }

// Add selects run number n.
func (s Selection) Add(n int) { s[n/8] |= 1 << (n % 8) }

// Len counts the selected runs.
func (s Selection) Len() (count int) {
	for _, b := range s {
		count += bits.OnesCount8(b)
	}
	return count
}

// countBetween counts the selected runs from number first up to, and without, end.
func (s Selection) countBetween(first, end int) int {
	return s[first/8:end/8].Len() + s.countInByte(end) - s.countInByte(first)
}

// countInByte counts the selected runs that come before number n in its byte.
func (s Selection) countInByte(n int) int {
	if n%8 == 0 {
		return 0
	}
	return bits.OnesCount8(s[n/8] & (1<<(n%8) - 1))
}

// Intersect returns the runs that are in both selections.
func (s Selection) Intersect(other Selection) Selection {
	both := slices.Clone(s)
	for i := range both {
		both[i] &= other[i]
	}
	return both
}

// Run returns run number n.
func (g *Grid) Run(n int) Run { return Run{&g.Cells[n/len(g.Seeds)], g.Seeds[n%len(g.Seeds)]} }

// Missing selects the runs that are not done.
func (g *Grid) Missing(done *results.RunSet) Selection {
	missing := g.None()
	for n := range g.Runs() {
		if run := g.Run(n); !done.Has(run.Cell.ID, run.Seed) {
			missing.Add(n)
		}
	}
	return missing
}

// Counts yields each cell that has selected runs, and how many.
func (g *Grid) Counts(runs Selection) iter.Seq2[*Cell, int] {
	return func(yield func(*Cell, int) bool) {
		for c := range g.Cells {
			count := runs.countBetween(c*len(g.Seeds), (c+1)*len(g.Seeds))
			if count > 0 && !yield(&g.Cells[c], count) {
				return
			}
		}
	}
}

// Longest yields the numbers of the selected runs, the costliest first, so that
// whoever shares them out ends with small pieces.
func (g *Grid) Longest(runs Selection) iter.Seq[int] {
	order := make([]int32, len(g.Cells))
	for c := range order {
		order[c] = int32(c)
	}
	slices.SortFunc(order, func(a, b int32) int {
		return cmp.Or(cmp.Compare(g.Cells[b].Seconds, g.Cells[a].Seconds), cmp.Compare(a, b))
	})
	return func(yield func(int) bool) {
		for _, c := range order {
			for n := int(c) * len(g.Seeds); n < int(c+1)*len(g.Seeds); n++ {
				if runs.Has(n) && !yield(n) {
					return
				}
			}
		}
	}
}

// Numbering returns the inverse of Run.
func (g *Grid) Numbering() func(cellID string, seed int64) (n int, ok bool) {
	cells := make(map[string]int, len(g.Cells))
	for c := range g.Cells {
		cells[g.Cells[c].ID] = c
	}
	return func(cellID string, seed int64) (int, bool) {
		c, hasCell := cells[cellID]
		s, hasSeed := slices.BinarySearch(g.Seeds, seed)
		return c*len(g.Seeds) + s, hasCell && hasSeed
	}
}
