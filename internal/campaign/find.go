package campaign

import (
	"fmt"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/sweep"
)

// FindCell rebuilds a stored cell so that its runs can be replayed. A row names
// built-in parts in full; a user's program is known only to a folder's latest sweep.
func FindCell(dirs []string, row *results.Cell) (*sweep.Cell, error) {
	cell, err := sweep.CellOf(row)
	if err == nil {
		return cell, nil
	}
	for _, dir := range dirs {
		if !HasManifest(dir) {
			continue
		}
		c, err := Open(dir, Reporter{Log: func(string) {}})
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(c.grid.Cells, func(cell sweep.Cell) bool { return cell.ID == row.CellID })
		if i >= 0 {
			return &c.grid.Cells[i], nil
		}
	}
	return nil, fmt.Errorf("it is not in a folder's latest sweep, and: %w", err)
}
