// Package report turns the runs of output folders into tables and a web page.
//
// Build loads a study, applies the options and computes each cell's statistics.
// CSV and JSON list those as they are; the other formats share one set of tables.
package report

import (
	"cmp"
	"io"
	"math"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"msnsweep/internal/results"
	"msnsweep/internal/results/stats"
	"msnsweep/internal/results/study"
	"msnsweep/internal/rule"
	"msnsweep/internal/selection"
	"msnsweep/param"
)

type (
	// Planned is a cell of a folder's latest sweep.
	Planned = study.Planned
	// InputError is an option that the results cannot honour, or a folder without results.
	InputError = study.InputError
)

// Options say what a report shows. The zero value gives the default report.
type Options struct {
	// Planned are the cells of the folders' latest sweeps, in order. It may be empty.
	Planned []Planned
	// Sweep is the sweep file's text, for the HTML page.
	Sweep string
	// Published are the figures from papers that are set beside the cells which follow their protocols.
	Published []results.PublishedTable
	// Reference is the algorithm that the others are compared with; by default the first.
	Reference string
	// Cost is steps, evaluations or seconds. By default it is what the sweep names, else
	// steps where all algorithms make as many evaluations in one, else evaluations.
	Cost string
	// Filter selects the cells.
	Filter selection.Filter
	// Tolerance, if not nil, replaces the runs' own with a looser one.
	Tolerance *float64
	// Budget, if not nil, cuts the runs at that cost, which may depend on the dimension,
	// and compares their best values.
	Budget *rule.Rule
	// Targets are the gaps to the optimal value in the table of ERT by target; by default COCO's.
	Targets []float64
	// Axes name the one or two settings of the tuning plots; by default the grid's own are chosen.
	Axes []string
	// Details keeps in the text format the tables that the ranking or the published tables summarise.
	Details bool
}

// A Report holds the statistics of every cell.
type Report struct {
	options   Options
	study     *study.Study
	cost      study.Cost
	reference string
	problems  []*problem
	resampler stats.Resampler
	// curveCost is the cost of the plots and of the areas under them.
	curveCost study.Cost
	// stepsCompare says that the algorithms make as many evaluations in a step.
	stepsCompare bool
	// budgets has the value of the options' Budget in each dimension.
	budgets map[int64]float64
	// hasPlan says that the folders' latest sweeps are known.
	hasPlan bool
	// isLarge says that there are more than ManyCells.
	isLarge bool
	// charts is nil until galleries is first called.
	charts func() ([]gallery, error)
	// missingTraces is nil if every run has its trace.
	missingTraces *study.MissingTraces
	// partial labels the problems on which only some rows have an optimum or a target.
	partial []string
}

// Build reads the folders and computes the statistics.
func Build(dirs []string, options Options) (*Report, error) {
	planned := options.Planned
	hasPlan := len(planned) > 0
	options.Planned = nil // it is as large as the study
	s, err := study.LoadFor(dirs, planned, options.Tolerance)
	if err != nil {
		return nil, err
	}
	r := &Report{options: options, study: s, hasPlan: hasPlan}
	// Before the filters, like all that a verdict depends on.
	if err := r.chooseCost(); err != nil {
		return nil, err
	}
	hidden, err := r.chooseCells()
	if err != nil {
		return nil, err
	}
	r.gather()
	if err := r.setBudgets(); err != nil {
		return nil, err
	}
	if err := r.rewind(); err != nil {
		return nil, err
	}
	if err := r.checkTargets(); err != nil {
		return nil, err
	}
	if err := r.checkAxes(); err != nil {
		return nil, err
	}
	if err := r.readTraces(); err != nil {
		return nil, err
	}
	r.analyse()
	r.hide(hidden)
	return r, nil
}

// chooseCells settles the reference and the problems. These keep their whole rows until the analysis
// is done, and it returns the cells that are then to be hidden.
func (r *Report) chooseCells() (hidden map[*study.Cell]bool, err error) {
	if r.options.Reference != "" {
		if r.reference, err = r.study.Algorithm(r.options.Reference); err != nil {
			return nil, study.Refuse("reference: %w", err)
		}
	}
	rows := map[*study.Problem][]*study.Cell{}
	for _, p := range r.study.Problems {
		rows[p] = slices.Clone(p.Cells)
	}
	if err := r.study.Select(r.options.Filter, r.reference); err != nil {
		return nil, err
	}
	r.reference = cmp.Or(r.reference, r.study.Algorithms[0])
	if !slices.Contains(r.study.Algorithms, r.reference) {
		return nil, study.Refuse("the reference %q has finished no run on these problems", r.reference)
	}
	hidden = map[*study.Cell]bool{}
	for _, p := range r.study.Problems {
		shown := p.Cells
		p.Cells = rows[p]
		for _, c := range p.Cells {
			if len(shown) > 0 && shown[0] == c {
				shown = shown[1:]
			} else {
				hidden[c] = true
			}
		}
	}
	return hidden, nil
}

func (r *Report) hide(hidden map[*study.Cell]bool) {
	if len(hidden) == 0 {
		return
	}
	for i, p := range r.problems {
		given := r.study.Problems[i]
		given.Cells = slices.DeleteFunc(given.Cells, func(c *study.Cell) bool { return hidden[c] })
		p.cells = slices.DeleteFunc(slices.Clone(p.row), func(c *cell) bool { return hidden[c.Cell] })
	}
}

func (r *Report) chooseCost() (err error) {
	r.stepsCompare = r.study.StepsCompare()
	named := cmp.Or(r.options.Cost, string(r.study.Cost))
	switch {
	case named != "":
		r.cost, err = study.ParseCost(named)
	case r.options.Budget != nil && !r.options.Budget.IsConstant() && r.study.HasBBOB():
		r.cost = study.Evaluations // as "100*dim" is meant in the field
	case r.stepsCompare:
		r.cost = study.Steps
	default:
		r.cost = study.Evaluations
	}
	r.curveCost = r.cost
	// Traces hold no seconds, and BBOB's figures are to stand beside COCO's.
	if r.cost == study.Seconds || named == "" && r.options.Budget == nil && r.study.HasBBOB() {
		r.curveCost = study.Evaluations
	}
	r.study.MarkRounded(r.cost)
	return err
}

// rewind ends the runs earlier, from their traces, where the options ask for that.
func (r *Report) rewind() error {
	tolerance, budget := r.options.Tolerance, r.options.Budget
	if r.cost == study.Seconds && (tolerance != nil || budget != nil) {
		return study.Refuse("traces hold no times, " +
			"so another tolerance or a budget needs a cost in steps or evaluations")
	}
	if r.cost == study.Seconds {
		if err := r.checkSeconds(); err != nil {
			return err
		}
	}
	r.forgetWherePartial(func(run *study.Run) *float64 { return &run.Optimum })
	if tolerance != nil {
		if err := r.study.Loosen(*tolerance); err != nil {
			return err
		}
	}
	// Only now: another tolerance gives targets to runs that had none.
	r.forgetWherePartial(func(run *study.Run) *float64 { return &run.Target })
	if budget != nil {
		return r.study.Cut(r.cost, r.budgetOf)
	}
	return nil
}

// budgetOf is the cost at which a cell's runs were cut, or NaN.
func (r *Report) budgetOf(c *study.Cell) float64 {
	if r.options.Budget == nil {
		return math.NaN()
	}
	return r.budgets[c.Dim]
}

// Formats are those that Write knows.
var Formats = []string{"text", "markdown", "csv", "json", "latex", "html"}

// CheckFormat refuses a format that Write does not know.
func CheckFormat(format string) error {
	if !slices.Contains(Formats, param.Fold(format)) {
		return &InputError{Err: param.Unknown("format", format, Formats)}
	}
	return nil
}

// Write writes the report in one of the Formats.
func (r *Report) Write(w io.Writer, format string) error {
	switch param.Fold(format) {
	case "text":
		return r.writeText(w, "msnsweep report "+shellescape.QuoteCommand(r.study.Dirs))
	case "markdown":
		return r.document(false).WriteMarkdown(w)
	case "latex":
		return r.document(false).WriteLaTeX(w)
	case "csv":
		return r.writeCSV(w)
	case "json":
		return r.writeJSON(w)
	case "html":
		return r.writeHTML(w)
	}
	return CheckFormat(format)
}

// Unread names the files whose runs the report lacks, because they are damaged or not ours.
func (r *Report) Unread() []error { return r.study.Unread }
