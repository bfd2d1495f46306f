package sweep

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"

	"msnsweep/internal/results"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
)

// A Cell is an algorithm on a problem: the runs that differ only in seed.
type Cell struct {
	// ID is a hash of all that decides the runs' results, the seed aside.
	ID        string
	Algorithm *Algorithm
	Problem   *Problem
	Budget    results.Budget
	// GPU says that its networks are evaluated on a GPU. FP16 says that they are rounded to
	// that there, which makes its runs other than the CPU's.
	GPU, FP16 bool
	// overruled says that Budget lacks a cap of the sweep's that could have ended runs.
	overruled bool
	// Rules is that of its rows.
	Rules string
	Estimate
	step stepSize
}

// Memory estimates the bytes of host memory that a run holds where it has that many cores.
func (c *Cell) Memory(cores int) int64 {
	if c.GPU {
		cores = 1
	}
	return c.memory + int64(cores)*c.Problem.Traits.CoreMemory
}

// Effective is what a run spends in steps of the largest size, whichever cap comes first.
func (c *Cell) Effective() results.Budget { return c.Budget.Effective(c.step.most) }

// ScoresOnGPU says that a GPU scores the problem itself, and does not only decode points for it.
func (c *Cell) ScoresOnGPU() bool { return c.GPU && c.Problem.Traits.UsesBackend }

// A Run is one seed of a cell.
type Run struct {
	*Cell
	Seed int64
}

// ID names the run in files.
func (r Run) ID() string { return results.RunID(r.Cell.ID, r.Seed) }

func (r Run) String() string { return fmt.Sprintf("%v, seed %d", r.Cell, r.Seed) }

func (c *Cell) String() string { return c.AlgorithmLabel() + " on " + c.Problem.Label }

// AlgorithmLabel is the algorithm's name in tables.
func (c *Cell) AlgorithmLabel() string {
	return c.Algorithm.label(c.Algorithm.kindOf(c.Problem), c.overruled)
}

// Details are what a cell's runs are built from. A grid does not hold them, as it can have a million cells.
type Details struct {
	Params param.Values
	Traits optimizers.Traits
	// Steps and Evaluations are the budget, whichever cap comes first.
	Steps, Evaluations int
	// GPUCapable says that a run evaluates networks that a GPU could take: its problem's, or its pool's decoders.
	GPUCapable bool
	// Row is what the rows of its runs have in common.
	Row results.Cell
	// overruled is the cell's.
	overruled bool
}

func (d *Details) stepSize() stepSize {
	return stepSize{least: int64(d.Traits.MinStepEvaluations), most: int64(d.Traits.StepEvaluations)}
}

// Details resolves the cell, or says why its algorithm cannot run on its problem.
func (c *Cell) Details() (*Details, error) {
	d := &Details{}
	return d, c.describe(&resolution{}, d)
}

// A resolution is the part of the details that an algorithm's cells share, on one kind of problem.
type resolution struct {
	algorithm *Algorithm
	kind      problemKind
	params    param.Values
	// json is the part of params that identifies runs, and label the algorithm's under its own budget.
	json, label string
	// counts holds the rules that have been worked out, for any algorithm.
	counts map[ruleAt]int
}

// renew does nothing if the resolution is for that algorithm and kind of problem already.
func (r *resolution) renew(a *Algorithm, p *Problem) (err error) {
	kind := a.kindOf(p)
	if r.algorithm != a || r.kind != kind {
		*r = resolution{algorithm: a, kind: kind, params: override(a.defaults(kind), a.given), counts: r.counts}
		r.label = a.label(kind, false)
		r.json, err = canonical(a.entry.specs, r.params)
	}
	return err
}

// A problemKind says which of an algorithm's defaults apply.
type problemKind struct{ weights, design bool }

// maxPlainDim is the most coordinates at which a user's plain function is treated like a built-in one.
const maxPlainDim = 10

func (a *Algorithm) kindOf(p *Problem) problemKind {
	design := p.Params["variables"] != nil || p.Params["constraints"] != nil || p.Traits.Dim > maxPlainDim
	return problemKind{weights: p.Traits.Weights, design: design && p.Traits.Simulator && !a.firstEdition()}
}

func (a *Algorithm) defaults(on problemKind) param.Values {
	defaults := a.entry.specs.Defaults(on.weights)
	if on.design {
		maps.Copy(defaults, a.Def.ForDesigns)
	}
	return defaults
}

// firstEdition says that its runs are as they were in release 0.1.0. A stored row, which has no edition, says it all.
func (a *Algorithm) firstEdition() bool { return a.entry.edition <= 1 }

// describe fills in d, and renews r.
func (c *Cell) describe(r *resolution, d *Details) (err error) {
	a, p := c.Algorithm, c.Problem
	if err := r.renew(a, p); err != nil {
		return err
	}
	d.Params = r.params
	given, err := r.sizesOn(p)
	if err != nil {
		return err
	}
	if a.Def.Describe != nil {
		shape := optimizers.Shape{
			Params: d.Params, Dim: p.Traits.Dim, Population: given.population,
			Weights: p.Traits.Weights, MiniBatches: p.Traits.Images > 0, Gradients: p.Traits.Gradients,
			Examples:  p.Traits.Images,
			Simulator: p.Traits.Simulator,
		}
		if d.Traits, err = a.Def.Describe(shape); err != nil {
			return err
		}
	}
	d.Traits.StepEvaluations = cmp.Or(d.Traits.StepEvaluations, given.population)
	budget := a.budgetFor(given.budget, d.stepSize())
	d.overruled = budget != given.budget.Plain()
	effective := budget.Effective(int64(d.Traits.StepEvaluations))
	d.Steps, d.Evaluations = int(effective.Steps), int(effective.Evaluations)
	decodes := d.Traits.Pool != nil && d.Traits.Pool.Hidden > 0
	// A GPU would only wait for a user's simulator. The first edition used one, and its FP16 is in identities.
	decodes = decodes && (!p.Traits.Simulator || a.firstEdition())
	d.GPUCapable = decodes || p.Traits.UsesBackend && !d.Traits.Gradients

	d.Row = results.Cell{
		Revision:  fmt.Sprintf("%d.%d", a.Def.Revision, p.Def.Revision),
		Algorithm: a.Def.Name, AlgorithmLabel: r.label, AlgorithmParams: r.json,
		Problem: p.Def.Name, ProblemLabel: p.Label, ProblemParams: p.paramsJSON, Dim: int64(p.Traits.Dim),
		Population: int64(given.population), MaxSteps: budget.Steps, MaxEvaluations: budget.Evaluations,
		Rules: given.rules, Tolerance: p.Tolerance, Maximize: p.Traits.Maximize, Precision: c.precision(d),
	}
	if d.overruled {
		d.Row.AlgorithmLabel = a.label(r.kind, true)
	}
	if !a.clipped && d.mayLeaveBox(p) {
		d.Row.Revision += results.UnclippedMark
	}
	d.Row.CellID = d.Row.IDUnder(budget)
	return nil
}

// mayLeaveBox says that points could be evaluated outside the box. A pool makes none there.
func (d *Details) mayLeaveBox(p *Problem) bool { return p.Traits.Unbounded && d.Traits.Pool == nil }

func (c *Cell) precision(d *Details) string {
	switch {
	// The folders of the first edition hold decoders' runs in FP16 too, and go on so.
	case c.GPU && d.GPUCapable && (c.Problem.Traits.UsesBackend || c.Algorithm.firstEdition()):
		return "fp16"
	case c.Problem.Traits.UsesBackend || d.Traits.Pool != nil:
		return "fp32"
	}
	return "fp64"
}

func newCell(a *Algorithm, p *Problem, gpu bool, r *resolution) (Cell, error) {
	c := Cell{Algorithm: a, Problem: p, GPU: gpu}
	var d Details
	if err := c.describe(r, &d); err != nil {
		return c, a.entry.errorAt("", fmt.Errorf("cannot run on %s: %w", p.Label, err))
	}
	c.ID, c.Budget, c.step = d.Row.CellID, d.Row.Budget(), d.stepSize()
	c.overruled, c.Rules = d.overruled, d.Row.Rules
	c.GPU, c.FP16 = gpu && d.GPUCapable, d.Row.Precision == "fp16"
	c.Estimate = estimate(&c, &d)
	return c, nil
}

// CellOf rebuilds a cell of built-in parts from a stored row.
func CellOf(row *results.Cell) (*Cell, error) {
	a, err := algorithmOf(row)
	if err != nil {
		return nil, err
	}
	p, err := problemOf(row)
	if err != nil {
		return nil, err
	}
	cell, err := newCell(a, p, row.Precision == "fp16", &resolution{})
	if err == nil && cell.ID != row.CellID {
		err = fmt.Errorf("%v was run at revision %s, which this msnsweep cannot repeat", &cell, row.Revision)
	}
	return &cell, err
}

func algorithmOf(row *results.Cell) (*Algorithm, error) {
	def, err := optimizers.Registry.Find(row.Algorithm)
	if err != nil {
		return nil, err
	}
	params, err := storedParams(def.Params, row.AlgorithmParams)
	return &Algorithm{
		Def: def, clipped: !row.Unclipped(),
		settings: [...]setting{
			{value: int(row.Population)}, {value: int(row.MaxSteps)}, {value: int(row.MaxEvaluations)},
		},
		entry: &entry{label: row.AlgorithmLabel, specs: def.Params}, given: params,
	}, err
}

func problemOf(row *results.Cell) (*Problem, error) {
	def, err := problems.Registry.Find(row.Problem)
	if err != nil {
		return nil, err
	}
	params, err := storedParams(def.Params, row.ProblemParams)
	if err != nil {
		return nil, err
	}
	params["tolerance"] = row.Tolerance
	if math.IsNaN(row.Tolerance) {
		params["tolerance"] = math.Inf(-1) // stored as null, like a problem's own target
	}
	p, err := loader{}.newProblem(def, def.Params, params)
	if err != nil {
		return nil, err
	}
	p.Label = row.ProblemLabel
	return p, nil
}

func storedParams(specs param.Specs, text string) (param.Values, error) {
	var stored map[string]any
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return nil, err
	}
	return specs.Restore(stored)
}
