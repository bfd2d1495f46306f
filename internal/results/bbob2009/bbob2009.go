// Package bbob2009 holds the yardstick of COCO's tables and plots: for each BBOB function, dimension and
// target, the least ERT of any algorithm that was entered in the workshop of 2009. No one algorithm reaches them all.
package bbob2009

import (
	_ "embed"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// Name labels the figures.
	Name = "best 2009"
	// Credit goes wherever they are shown.
	Credit = "The figures of " + Name + " are the least ERT of any algorithm entered in BBOB 2009, " +
		"from the COCO team's cocopp (BSD 3-clause licence)."
)

// Targets are the gaps to the optimal value for which there are figures, in the order of the file's columns.
var Targets = []float64{100, 10, 1, 0.1, 0.01, 1e-3, 1e-5, 1e-7, 1e-8}

//go:embed ert.csv
var file string

type function struct {
	name string
	dim  int64
}

// rows has each function's fields, one for each of the Targets.
var rows = sync.OnceValue(func() map[function][]string {
	all := map[function][]string{}
	for line := range strings.Lines(file) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Split(strings.TrimSpace(line), ",")
		dim, _ := strconv.ParseInt(fields[1], 10, 64) // a test reads every row
		all[function{"bbob-f" + fields[0], dim}] = fields[2:]
	}
	return all
})

// ERT is in evaluations, for a problem's name such as "bbob-f7". It is NaN where there is no figure.
func ERT(problem string, dim int64, target float64) float64 {
	row, column := rows()[function{problem, dim}], slices.Index(Targets, target)
	if row == nil || column < 0 {
		return math.NaN()
	}
	ert, err := strconv.ParseFloat(row[column], 64)
	if err != nil { // no algorithm reached it
		return math.NaN()
	}
	return ert
}
