package export

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
)

// gridGrowth is the least ratio between two counts of a grid, the ends of runs aside.
const gridGrowth = 1.05

// IOH writes the one long table that IOHanalyzer reads as a custom CSV file. Its
// column `value` is always to be minimised, and is the distance from the optimum where that is known.
func IOH(w io.Writer, s *study.Study) error {
	all, err := histories(s)
	if err != nil {
		return err
	}
	out := csv.NewWriter(w)
	header := []string{"evaluations", "value", "function", "algorithm", "dimension", "run", "best_value"}
	if slices.ContainsFunc(s.Cells(), func(c *study.Cell) bool { return c.Rounded }) {
		header = append(header, "evaluation_counts")
	}
	// Error has the first failure of any Write.
	_ = out.Write(header)
	for _, cell := range s.Cells() {
		writeIOHCell(out, len(header), cell, all)
	}
	out.Flush()
	return out.Error()
}

func writeIOHCell(out *csv.Writer, columns int, cell *study.Cell, all map[*study.Run][]results.Improvement) {
	function := table.SpreadsheetText(functionOf(cell))
	algorithm := table.SpreadsheetText(cell.AlgorithmLabel)
	dim := ""
	if cell.Dim > 0 {
		dim = strconv.FormatInt(cell.Dim, 10)
	}
	grid := commonGrid(cell, all)
	for i := range cell.Runs {
		run := &cell.Runs[i]
		for _, count := range grid {
			best := study.BestAt(all[run], study.Evaluations, float64(count))
			_ = out.Write([]string{
				strconv.FormatInt(count, 10), number(badness(cell, run, best)),
				function, algorithm, dim, strconv.FormatInt(run.Seed, 10), number(best), cell.Counts(),
			}[:columns])
		}
	}
}

func number(x float64) string {
	if math.IsNaN(x) {
		return ""
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

// functionOf leaves out the dimension, which has its own column: IOHanalyzer
// follows a function across dimensions by its name.
func functionOf(cell *study.Cell) string {
	label := strings.Replace(cell.ProblemLabel+" ", fmt.Sprintf(" dim=%d ", cell.Dim), " ", 1)
	return strings.TrimSuffix(label, " ")
}

// commonGrid returns the counts at which all of a cell's runs are logged, also after their ends: IOHanalyzer
// misreads a run with gaps, and takes one that stops short for a success.
// It has every run's end, which keeps the ERT at the target exact.
func commonGrid(cell *study.Cell, all map[*study.Run][]results.Improvement) (grid []int64) {
	isEnd := map[int64]bool{}
	for i := range cell.Runs {
		history := all[&cell.Runs[i]]
		for j, at := range history {
			isEnd[at.Evaluations] = isEnd[at.Evaluations] || j == len(history)-1
		}
	}
	for _, count := range slices.Sorted(maps.Keys(isEnd)) {
		if len(grid) == 0 || isEnd[count] || float64(count) >= gridGrowth*float64(grid[len(grid)-1]) {
			grid = append(grid, count)
		}
	}
	return grid
}
