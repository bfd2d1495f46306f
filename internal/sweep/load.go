package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/programs"
	"msnsweep/internal/results"
	"msnsweep/param"
)

// The limits on a sweep.
const (
	MaxRuns       = 20_000_000
	MaxCells      = 1_000_000
	MaxVariants   = 100_000 // of algorithms, and of problems
	MaxPopulation = 100_000
	MaxFileBytes  = 8 << 20
)

// Tolerance stands at the top of a sweep or in a [[problem]].
var Tolerance = param.Spec{
	Name: "tolerance", Help: "how near the optimum's value solves a run", Default: 0.06, Allowed: toleranceAllowed,
	Parse: func(value any) (any, error) {
		x, ok := param.Number(value)
		switch {
		case ok && math.IsInf(x, -1):
			return x, nil
		case ok && x >= 0 && !math.IsInf(x, 1):
			return math.Abs(x), nil
		}
		return nil, fmt.Errorf("tolerance is %s, want %s", param.Format(value), toleranceAllowed)
	},
}

const toleranceAllowed = "a number from 0 up, or -inf to spend the whole budget"

var (
	costSpec = param.Choice("cost", []string{"steps", "evaluations", "seconds"}, "")
	logSpec  = param.Bool("log_evaluations", false, "")
	topKeys  = slices.Concat([]string{"name", "seeds"}, Budget.Names(),
		[]string{"tolerance", "cost", "log_evaluations", "algorithm", "problem", "slurm", "published"})
)

// A Sweep is a checked sweep file.
type Sweep struct {
	Source Source
	Name   string
	// Cost is what its reports count, or empty to leave that to them.
	Cost string
	// LogEvaluations keeps every evaluation, and not only those of slow objectives.
	LogEvaluations bool
	Seeds          []int64
	Algorithms     []*Algorithm
	Problems       []*Problem
	// Cluster holds the keys given in the [slurm] table.
	Cluster param.Values
	// Published holds the [[published]] tables. It is nil only if the file does not have that key.
	Published []results.PublishedTable
}

// A loader carries what the tables of one file share.
type loader struct {
	Source
	top   table
	files *programs.Files
}

// Load checks a source. clusterKeys are the keys that its [slurm] table may have.
func Load(source Source, clusterKeys param.Specs) (*Sweep, error) {
	if source.Edition > param.Edition {
		return nil, fmt.Errorf("%s was started with the defaults of a newer msnsweep (edition %d, and this one has %d)",
			source.File, source.Edition, param.Edition)
	}
	top, err := parseDocument(source.File, source.Text)
	if err != nil {
		return nil, err
	}
	if err := top.allowOnly(topKeys); err != nil {
		return nil, err
	}
	source.FromData, source.Inspections = filled(source.FromData), filled(source.Inspections)
	files := source.files()
	l := loader{source, top, files}
	s := &Sweep{Source: source}

	if s.Name, err = top.text("name"); err != nil {
		return nil, err
	}
	base := filepath.Base(source.File)
	s.Name = cmp.Or(s.Name, strings.TrimSuffix(base, filepath.Ext(base)), base)
	if value, given := top.values["cost"]; given {
		if value, err = costSpec.Parse(value); err != nil {
			return nil, top.errorAt("cost", err)
		}
		s.Cost = value.(string)
	}
	if value, given := top.values["log_evaluations"]; given {
		if value, err = logSpec.Parse(value); err != nil {
			return nil, top.errorAt("log_evaluations", err)
		}
		s.LogEvaluations = value.(bool)
	}
	if s.Seeds, err = l.seeds(); err != nil {
		return nil, err
	}
	if s.Algorithms, err = l.algorithms(); err != nil {
		return nil, err
	}
	if s.Problems, err = l.problems(); err != nil {
		return nil, err
	}
	if s.Published, err = ownTables(top); err != nil {
		return nil, err
	}
	if s.Cluster, err = clusterSettings(top, clusterKeys); err != nil {
		return nil, err
	}
	if cells := len(s.Algorithms) * len(s.Problems); cells > MaxCells || cells*len(s.Seeds) > MaxRuns {
		return nil, fmt.Errorf("%s: %d algorithms x %d problems x %d seeds "+
			"is over the limit of %d cells and %d runs; split the sweep",
			source.File, len(s.Algorithms), len(s.Problems), len(s.Seeds), MaxCells, MaxRuns)
	}
	return s, nil
}

// filled returns a copy that can be added to.
func filled[T any](m map[string]T) map[string]T { return maps.Collect(maps.All(m)) }

func flagName(key string) string { return "--" + strings.ReplaceAll(key, "_", "-") }

func flagError(key string, err error) error { return fmt.Errorf("%s: %w", flagName(key), err) }

func (l loader) seeds() ([]int64, error) {
	value, given := l.top.values["seeds"]
	if !given {
		value = seedCount.Default
	}
	seeds, err := parseSeeds(value)
	if err != nil {
		return nil, l.top.errorAt("seeds", err)
	}
	if text, given := l.Flags["seeds"]; given {
		if seeds, err = parseSeeds(text); err != nil {
			return nil, flagError("seeds", err)
		}
	}
	return seeds, nil
}

// shared finds a setting that an entry takes from the command line, its own
// table or the top of the file, in that order. It returns none if all are silent.
func (l loader) shared(spec param.Spec, entry table) (found []axis, err error) {
	for i, t := range []table{l.top, entry} {
		if value, given := t.values[spec.Name]; given {
			a, err := parseAxis(spec, value)
			if err != nil {
				return nil, t.errorAt(spec.Name, err)
			}
			a.quiet = i == 0 && len(a.values) == 1
			found = []axis{a}
		}
	}
	if text, given := l.Flags[spec.Name]; given {
		var value any = text
		if number, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
			value = number
		}
		a, err := parseAxis(spec, value)
		if err != nil {
			return nil, flagError(spec.Name, err)
		}
		a.quiet = true
		found = []axis{a}
	}
	return found, nil
}

func clusterSettings(top table, keys param.Specs) (param.Values, error) {
	tables, err := top.tables("slurm")
	switch {
	case err != nil || len(tables) == 0:
		return nil, err
	case len(tables) > 1:
		return nil, tables[1].errorAt("", errors.New("there can be only one [slurm] table"))
	}
	return tables[0].settings(keys)
}

// LoadSite reads a user's file of site defaults, which holds a [slurm] table. It may be absent.
func LoadSite(path string, keys param.Specs) (param.Values, error) {
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	top, err := parseDocument(path, text)
	if err != nil {
		return nil, err
	}
	if err := top.allowOnly([]string{"slurm"}); err != nil {
		return nil, fmt.Errorf("%w (the keys go under a line [slurm])", err)
	}
	return clusterSettings(top, keys)
}
