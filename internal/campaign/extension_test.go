package campaign

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/sweep"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
	"msnsweep/search"
)

// A countedBowl counts its evaluations. As it writes weights, its capped runs keep a checkpoint however cheap they are.
type countedBowl struct{}

var bowlEvaluations atomic.Int64

func (countedBowl) Space() search.Space      { return search.NewSpace([]float64{-1, -1}, []float64{2, 2}) }
func (countedBowl) Optimum() (float64, bool) { return 0, true }

func (countedBowl) Evaluate(_ context.Context, points, values []float64) error {
	bowlEvaluations.Add(int64(len(values)))
	for i := range values {
		values[i] = math.Abs(points[2*i]) + math.Abs(points[2*i+1])
	}
	return nil
}

func (countedBowl) WriteWeights(w io.Writer, weights []float64) error {
	_, err := fmt.Fprint(w, weights)
	return err
}

func init() {
	problems.Register(problems.Definition{
		Name: "counted-bowl", Revision: 1,
		Describe: describeBowl,
		New:      func(problems.Setup) (problems.Problem, error) { return countedBowl{}, nil },
	})
	optimizers.Register(optimizers.Definition{
		Name: "strider", Revision: 1,
		New: func(setup optimizers.Setup) (optimizers.Optimizer, error) { return &strider{setup: setup}, nil },
	})
}

// A strider is a user's optimizer that goes by its budget, and has no Describe to say anything of it.
type strider struct {
	setup optimizers.Setup
	steps int
}

func (s *strider) Ask(context.Context) (optimizers.Batch, error) {
	s.steps++
	x := 1 - float64(s.steps)/float64(s.setup.MaxSteps)
	return optimizers.Batch{Points: slices.Repeat([]float64{x, x}, s.setup.Population)}, nil
}

func (*strider) Tell([]float64) error { return nil }
func (s *strider) State() []any       { return []any{&s.steps} }

func describeBowl(param.Values) (problems.Traits, error) { return problems.Traits{Dim: 2}, nil }

// A bowlRun is what a sweep of one run on the bowl gave, and the evaluations that it paid for.
type bowlRun struct {
	row      results.Row
	stored   string
	paid     int64
	planning bool
}

func runOnBowl(t rapid.TB, dir, text string) (run bowlRun) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	manifest := Manifest{Source: sweep.Source{File: "bowl", Text: text}, Device: CPU, SaveEvery: time.Minute}
	c, err := New(manifest, dir, Reporter{Log: func(string) {}, Progress: func(runner.Status) {}})
	must(err)
	before := bowlEvaluations.Load()
	_, err = c.Run(context.Background(), 1)
	must(err)
	run.paid = bowlEvaluations.Load() - before
	details, err := c.grid.Cells[0].Details()
	must(err)
	run.planning = !details.Traits.IgnoresBudget

	id := c.grid.Cells[0].ID
	_, err = c.Folder.ScanRuns(results.Everything, func(row *results.Row) error {
		if row.CellID == id {
			run.row = *row
			run.stored = fmt.Sprint(*row.Cell, row.Solved, row.Steps, row.Evaluations, row.BestValue)
		}
		return nil
	})
	must(err)
	_, err = c.Folder.ScanTraces(func(cellID string, _ int64, trace []results.Improvement) error {
		if cellID == id {
			run.stored += fmt.Sprint(trace)
		}
		return nil
	})
	must(err)
	weights, _ := os.ReadFile(c.Folder.WeightsPath(c.grid.Run(0).ID())) // there are none without a value
	run.stored += string(weights)
	return run
}

func TestAnOptimizerThatSaysNothingOfItsBudgetStartsAgain(t *testing.T) {
	const rest = "seeds = 1\npopulation = 1\nalgorithm = [{name = 'strider'}]\nproblem = [{name = 'counted-bowl'}]"
	for _, tolerance := range []string{"tolerance = 0\n", "tolerance = -inf\n"} {
		dir := t.TempDir()
		runOnBowl(t, dir, "max_steps = 4\n"+tolerance+rest)
		longer := "max_steps = 8\n" + tolerance + rest
		if got, want := runOnBowl(t, dir, longer), runOnBowl(t, t.TempDir(), longer); got.stored != want.stored {
			t.Errorf("%s got %s\nwant %s", tolerance, got.stored, want.stored)
		}
	}
}

func TestOneCellHasOneRowHoweverItsCapsAreWritten(t *testing.T) {
	const rest = "max_evaluations = 9\nseeds = 1\nalgorithm = [{name = 'de'}]\nproblem = [{name = 'counted-bowl'}]"
	got, want := runOnBowl(t, t.TempDir(), "max_steps = 9\n"+rest), runOnBowl(t, t.TempDir(), rest)
	if got.stored != want.stored {
		t.Errorf("got %s\nwant %s", got.stored, want.stored)
	}
}

// seedRapid makes a property test draw the same cases every time, unless -rapid.seed asks for others.
func seedRapid(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("15425096124205763017"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnySeriesOfBudgetsGivesTheRunsOfFreshFolders(t *testing.T) {
	seedRapid(t)
	const population = 8
	algorithms := []string{"'sa', schedule = 'rising'", "'pgpe', decay = 0.5", "'de', strategy = 'inspyred'"}
	for _, name := range optimizers.Registry.Names() {
		if name != "sgd" && name != "adam" {
			algorithms = append(algorithms, "'"+name+"'")
		}
	}
	caps := rapid.Custom(func(t *rapid.T) string {
		steps := fmt.Sprintln("max_steps =", rapid.IntRange(1, 12).Draw(t, "steps"))
		evaluations := fmt.Sprintln("max_evaluations =", rapid.IntRange(1, 12*population).Draw(t, "evaluations"))
		return rapid.SampledFrom([]string{steps, evaluations, steps + evaluations}).Draw(t, "caps")
	})
	rapid.Check(t, func(r *rapid.T) {
		rest := fmt.Sprintf("seeds = [%d]\npopulation = %d\ntolerance = %v\n"+
			"algorithm = [{name = %s}]\nproblem = [{name = 'counted-bowl'}]",
			rapid.IntRange(0, 99).Draw(r, "seed"), population,
			rapid.SampledFrom([]float64{0, 0.1, 0.5}).Draw(r, "tolerance"), rapid.SampledFrom(algorithms).Draw(r,
				"algorithm"))
		dir := t.TempDir()
		var longest, longestFresh bowlRun
		for _, budget := range rapid.SliceOfN(caps, 2, 3).Draw(r, "budgets") {
			got, want := runOnBowl(r, dir, budget+rest), runOnBowl(r, t.TempDir(), budget+rest)
			if got.stored != want.stored || got.stored == "" {
				r.Fatalf("under %q:\n got %s\nwant %s", budget, got.stored, want.stored)
			}
			if got.row.Evaluations < longest.row.Evaluations {
				continue
			}
			// A step that the earlier cap cut is done again.
			extra := want.paid - longestFresh.paid + longest.row.Evaluations%population
			if !got.planning && got.paid > extra {
				r.Fatalf("under %q it paid for %d evaluations, want %d", budget, got.paid, extra)
			}
			longest, longestFresh = got, want
		}
	})
}
