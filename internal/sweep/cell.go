package sweep

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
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
	// GPU says that its networks are evaluated on a GPU, in FP16.
	GPU bool
	// Seconds estimates a run that spends its whole budget, on one core or one GPU.
	Seconds float64
	memory  int64
}

// Memory estimates the bytes of host memory that a run holds where it has that many cores.
func (c *Cell) Memory(cores int) int64 {
	if c.GPU {
		cores = 1
	}
	return c.memory + int64(cores)*c.Problem.Traits.CoreMemory
}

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
func (c *Cell) AlgorithmLabel() string { return c.Algorithm.Label(c.Problem.Traits.Weights) }

// Details are what a cell's runs are built from. A grid does not hold them, as it can have a million cells.
type Details struct {
	Params param.Values
	Traits optimizers.Traits
	// Steps and Evaluations are the budget, whichever cap comes first.
	Steps, Evaluations int
	// UsesBackend says that a run evaluates networks on a back end, which could be a GPU.
	UsesBackend bool
	Row         results.Cell
}

// Details resolves the cell, or says why its algorithm cannot run on its problem.
func (c *Cell) Details() (*Details, error) {
	d := &Details{}
	return d, c.describe(&resolution{}, d)
}

// A resolution is the part of the details that an algorithm's cells share.
type resolution struct {
	algorithm   *Algorithm
	weights     bool
	params      param.Values
	json, label string
}

// describe fills in d. It renews r unless that is for the same algorithm and kind of problem.
func (c *Cell) describe(r *resolution, d *Details) (err error) {
	a, p := c.Algorithm, c.Problem
	if weights := p.Traits.Weights; r.algorithm != a || r.weights != weights {
		*r = resolution{algorithm: a, weights: weights, params: a.Params(weights), label: a.Label(weights)}
		if r.json, err = canonical(r.params); err != nil {
			return err
		}
	}
	d.Params = r.params
	if a.Def.Describe != nil {
		shape := optimizers.Shape{
			Params: d.Params, Dim: p.Traits.Dim, Population: a.Population,
			Weights: p.Traits.Weights, MiniBatches: p.Traits.Images > 0, Gradients: p.Traits.Gradients,
		}
		if d.Traits, err = a.Def.Describe(shape); err != nil {
			return err
		}
	}
	d.Traits.StepEvaluations = cmp.Or(d.Traits.StepEvaluations, a.Population)
	perStep := d.Traits.StepEvaluations
	d.Steps, d.Evaluations = a.MaxSteps, int(min(float64(a.MaxSteps)*float64(perStep), 1e18))
	if a.MaxEvaluations > 0 && a.MaxEvaluations < d.Evaluations {
		d.Steps, d.Evaluations = (a.MaxEvaluations+perStep-1)/perStep, a.MaxEvaluations
	}
	decodes := d.Traits.Pool != nil && d.Traits.Pool.Hidden > 0
	d.UsesBackend = decodes || p.Traits.UsesBackend && !d.Traits.Gradients

	precision := "fp64"
	if c.GPU && d.UsesBackend {
		precision = "fp16"
	} else if p.Traits.UsesBackend || d.Traits.Pool != nil {
		precision = "fp32"
	}
	d.Row = results.Cell{
		Revision:  fmt.Sprintf("%d.%d", cmp.Or(d.Traits.Revision, a.Def.Revision), p.Def.Revision),
		Algorithm: a.Def.Name, AlgorithmLabel: r.label, AlgorithmParams: r.json,
		Problem: p.Def.Name, ProblemLabel: p.Label, ProblemParams: p.paramsJSON, Dim: int64(p.Traits.Dim),
		Population: int64(a.Population), MaxSteps: int64(a.MaxSteps), MaxEvaluations: int64(a.MaxEvaluations),
		Tolerance: p.Tolerance, Maximize: p.Traits.Maximize, Precision: precision,
	}
	d.Row.CellID = identify(&d.Row)
	return nil
}

// identify hashes a cell's identity. Stored results depend on this exact text.
func identify(c *results.Cell) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s %q %s %s %d %d %d %v %s",
		c.Algorithm, c.AlgorithmParams, c.Problem, c.ProblemParams, c.Revision,
		c.Population, c.MaxSteps, c.MaxEvaluations, c.Tolerance, c.Precision))
	return hex.EncodeToString(sum[:8])
}

func newCell(a *Algorithm, p *Problem, gpu bool, r *resolution) (Cell, error) {
	c := Cell{Algorithm: a, Problem: p, GPU: gpu}
	var d Details
	if err := c.describe(r, &d); err != nil {
		return c, a.entry.errorAt("", fmt.Errorf("cannot run on %s: %w", p.Label, err))
	}
	c.ID, c.GPU = d.Row.CellID, gpu && d.UsesBackend
	c.Seconds, c.memory = estimate(&c, &d)
	return c, nil
}

// CellOf rebuilds a cell of built-in parts from a stored row.
func CellOf(row *results.Cell) (*Cell, error) {
	algorithm, algorithmErr := optimizers.Registry.Find(row.Algorithm)
	problem, problemErr := problems.Registry.Find(row.Problem)
	if err := cmp.Or(algorithmErr, problemErr); err != nil {
		return nil, err
	}
	algorithmParams, algorithmErr := storedParams(algorithm.Params, row.AlgorithmParams)
	problemParams, problemErr := storedParams(problem.Params, row.ProblemParams)
	if err := cmp.Or(algorithmErr, problemErr); err != nil {
		return nil, err
	}
	problemParams["tolerance"] = row.Tolerance
	if math.IsNaN(row.Tolerance) {
		problemParams["tolerance"] = math.Inf(-1) // stored as null, like a problem's own target
	}
	p, err := newProblem(problem, problemParams)
	if err != nil {
		return nil, err
	}
	p.Label = row.ProblemLabel
	a := &Algorithm{algorithm, int(row.Population), int(row.MaxSteps), int(row.MaxEvaluations), &entry{label: row.AlgorithmLabel}, nil, algorithmParams}
	cell, err := newCell(a, p, row.Precision == "fp16", &resolution{})
	if err == nil && cell.ID != row.CellID {
		err = fmt.Errorf("%v was run at revision %s, which this msnsweep cannot repeat", &cell, row.Revision)
	}
	return &cell, err
}

func storedParams(specs param.Specs, text string) (param.Values, error) {
	var stored map[string]any
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return nil, err
	}
	return specs.Resolve(stored, false)
}
