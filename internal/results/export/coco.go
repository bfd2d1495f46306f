package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
	"msnsweep/internal/safefile"
	"msnsweep/internal/suite"
)

// cocoPrecision is the finest target that cocopp evaluates.
const cocoPrecision = 1e-8

const beyondCOCO = "above 40 dimensions these are the formulas of bbob with full rotations, " +
	"not the functions of bbob-largescale"

// A dataSet is what cocopp takes as one: an algorithm's runs on a function in one dimension.
type dataSet struct{ function, dim int }

// A COCO export has a folder for each algorithm, in the format bbob-new2.
type COCO struct {
	// Warnings say what was left out, and what cocopp will misread.
	Warnings []string

	study *study.Study
	sets  map[string]map[dataSet][]*study.Cell
}

// NewCOCO picks the study's BBOB problems. cocopp would take any other for one of them.
func NewCOCO(s *study.Study) (*COCO, error) {
	c := &COCO{study: s, sets: map[string]map[dataSet][]*study.Cell{}}
	others, loosest, largest := 0, 0.0, int64(0)
	for _, cell := range s.Cells() {
		function := suite.Function(cell.Problem)
		if function == 0 {
			others++
			continue
		}
		lacksOptimum := func(run study.Run) bool { return math.IsNaN(run.Optimum) }
		if cell.Dim == 0 || slices.ContainsFunc(cell.Runs, lacksOptimum) {
			return nil, study.Refuse("some rows on %s have no dim or no optimum, which cocopp needs", cell.ProblemLabel)
		}
		if err := c.add(dataSet{function, int(cell.Dim)}, cell); err != nil {
			return nil, err
		}
		loosest = max(loosest, cell.Tolerance)
		largest = max(largest, cell.Dim)
	}
	if len(c.sets) == 0 {
		return nil, study.Refuse("cocopp knows only the BBOB functions, and these results have none; " +
			"the format ioh takes any problem")
	}
	if others > 0 {
		c.Warnings = append(c.Warnings,
			fmt.Sprintf("%d cells are left out, as their problems are not BBOB functions", others))
	}
	if largest > suite.MaxCOCODim {
		c.Warnings = append(c.Warnings, beyondCOCO+", so do not set them beside COCO's archives")
	}
	if loosest > cocoPrecision {
		c.Warnings = append(c.Warnings,
			fmt.Sprintf("runs stopped at a tolerance of %v, so cocopp's figures for finer targets mean nothing; "+
				"its own tolerance is %v", loosest, cocoPrecision))
	}
	return c, nil
}

// add pools cells that differ only in their instances.
func (c *COCO) add(key dataSet, cell *study.Cell) error {
	if c.sets[cell.AlgorithmLabel] == nil {
		c.sets[cell.AlgorithmLabel] = map[dataSet][]*study.Cell{}
	}
	set := c.sets[cell.AlgorithmLabel][key]
	if len(set) > 0 && (set[0].Tolerance != cell.Tolerance || set[0].Revision != cell.Revision) {
		return study.Refuse("cocopp would pool %q and %q; select one of these problems",
			set[0].ProblemLabel, cell.ProblemLabel)
	}
	c.sets[cell.AlgorithmLabel][key] = append(set, cell)
	return nil
}

// Write fills a folder that is new or empty, since cocopp reads whatever it finds there.
// It returns the algorithms' folders.
func (c *COCO) Write(dir string) (folders []string, err error) {
	if entries, _ := safefile.ReadDir(dir); len(entries) > 0 {
		return nil, study.Refuse("%s is not empty; name a new folder", dir)
	}
	all, err := histories(c.study)
	if err != nil {
		return nil, err
	}
	var names study.FileNames
	for _, algorithm := range c.study.Algorithms {
		sets := c.sets[algorithm]
		if sets == nil {
			continue
		}
		folder := filepath.Join(dir, names.For(algorithm))
		if err := writeFiles(folder, cocoFiles(algorithm, sets, all)); err != nil {
			return nil, err
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

func writeFiles(dir string, contents map[string][]byte) error {
	for name, content := range contents {
		path := filepath.Join(dir, name)
		if err := safefile.MkdirAll(filepath.Dir(path)); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func cocoFiles(
	algorithm string, sets map[dataSet][]*study.Cell, all map[*study.Run][]results.Improvement,
) map[string][]byte {
	// cocopp cuts the line with a regular expression before Python reads it, so a quote is written as a code.
	id := strconv.QuoteToASCII(algorithm)
	id = strings.ReplaceAll(id[1:len(id)-1], "'", `\x27`)
	files := map[string][]byte{}
	for _, key := range slices.SortedFunc(maps.Keys(sets), func(a, b dataSet) int { return a.dim - b.dim }) {
		stem := fmt.Sprintf("data_f%d/bbobexp_f%[1]d_DIM%d", key.function, key.dim)
		var entries, data bytes.Buffer
		for _, cell := range sets[key] {
			for i := range cell.Runs {
				run := &cell.Runs[i]
				if history := all[run]; len(history) > 0 {
					fmt.Fprintf(&entries, ", %d:%.0f|%.1e", instance(cell, run), run.Evaluations,
						badness(cell, run, history[len(history)-1].BestValue))
					writeRun(&data, cell, run, history)
				}
			}
		}
		info := fmt.Sprintf("bbobexp_f%d.info", key.function)
		files[info] = fmt.Appendf(files[info],
			"suite = 'bbob', funcId = %d, DIM = %d, Precision = %.3e, algId = '%s', "+
				"logger = 'bbob', data_format = 'bbob-new2', settings = ''\n%% %s\n%s.dat%s\n",
			key.function, key.dim, cocoPrecision, id, comment(sets[key]), stem, &entries)
		// Every improvement is a superset of both what .dat holds, by target, and .tdat, by count.
		files[stem+".dat"] = data.Bytes()
		files[stem+".tdat"] = data.Bytes()
	}
	return files
}

// comment tells what cocopp cannot see in a data set.
func comment(cells []*study.Cell) string {
	text := "exported by msnsweep"
	if slices.ContainsFunc(cells, func(c *study.Cell) bool { return c.Rounded }) {
		text += "; evaluations are rounded up to whole steps"
	}
	if cells[0].Dim > suite.MaxCOCODim {
		text += "; " + beyondCOCO
	}
	return text
}

func instance(cell *study.Cell, run *study.Run) int64 {
	var params struct{ Instance int64 }
	_ = json.Unmarshal([]byte(cell.ProblemParams), &params) // without the parameter, its default holds
	return cmp.Or(params.Instance, run.Seed+1)
}

func writeRun(data *bytes.Buffer, cell *study.Cell, run *study.Run, history []results.Improvement) {
	fmt.Fprintf(data,
		"%% f evaluations | g evaluations | best noise-free fitness - Fopt (%.12e) + sum g_i+ | measured fitness | "+
			"best measured fitness\n", run.Optimum)
	// cocopp expects a row for the first evaluation, even if that gave no value. A rounded trace has lost it.
	if history[0].Evaluations > 1 && !cell.Rounded {
		history = slices.Insert(slices.Clone(history), 0, results.Improvement{Evaluations: 1, BestValue: math.NaN()})
	}
	for _, at := range history {
		value := at.BestValue
		if math.IsNaN(value) {
			value = noValue
		}
		fmt.Fprintf(data, "%d 0 %+.9e %+.9e %+.9[3]e\n", at.Evaluations, max(0, cell.Badness(run, value)), value)
	}
}
