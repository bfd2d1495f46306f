package design

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"msnsweep/internal/results"
	"msnsweep/search"
)

// A call is what a fake simulator's function knows of an evaluation.
type call struct {
	x      []float64
	seed   uint32
	repeat bool
	alone  bool
}

func (c call) noise() float64 { return rand.New(rand.NewPCG(uint64(c.seed), 1)).NormFloat64() }

type fake struct {
	f               func(call) []float64
	calls, restarts int
	shared          bool
}

func (s *fake) Simulate(_ context.Context, t *Trials) error {
	for i, x := range t.Designs {
		s.calls++
		outputs := s.f(call{x: x, seed: t.Seeds[i], repeat: t.Repeat, alone: t.Alone})
		if outputs == nil {
			t.Faults[i] = "segmentation fault\nin solver"
			outputs = slices.Repeat([]float64{math.NaN()}, len(t.Outputs[i]))
		}
		copy(t.Outputs[i], outputs)
	}
	return nil
}

func (s *fake) Restart(context.Context) error { s.restarts++; return nil }
func (s *fake) Settle(context.Context) error  { return nil }
func (s *fake) Slow() bool                    { return false }
func (s *fake) Shared() bool                  { return s.shared }
func (s *fake) Replayed() time.Duration       { return 0 }
func (s *fake) Stderr() string                { return "mesh not found" }
func (s *fake) Close() error                  { return nil }

func line() Spec {
	return Spec{Space: search.NewSpace([]float64{-5}, []float64{5}), Optimum: math.NaN()}
}

func none() []float64 { return nil }

func evaluate(t *testing.T, p *Problem, points ...float64) []float64 {
	t.Helper()
	values := make([]float64, len(points))
	if err := p.Evaluate(t.Context(), points, values); err != nil {
		t.Fatal(err)
	}
	return values
}

func conclude(t *testing.T, p *Problem) (row results.Row, err error) {
	t.Helper()
	row.Solved, err = p.Conclude(t.Context(), math.NaN(), none)
	p.Report(&row)
	return row, err
}

// randomSearch does steps of 20 points as the runner would, and gives the row.
func randomSearch(t *testing.T, p *Problem, steps int, target float64) (row results.Row) {
	t.Helper()
	var err error
	for step := 0; step < steps && !row.Solved && err == nil; step++ {
		rng := rand.New(rand.NewPCG(p.seedBase, uint64(p.count)))
		points := make([]float64, 20)
		for i := range points {
			points[i] = 10*rng.Float64() - 5
		}
		evaluate(t, p, points...)
		if row.Solved, err = p.ConfirmHit(t.Context(), target); !row.Solved && err == nil {
			row.Solved, err = p.TestHit(t.Context(), target, none)
		}
	}
	if !row.Solved && err == nil {
		row.Solved, err = p.Conclude(t.Context(), target, none)
	}
	if err != nil {
		t.Fatal(err)
	}
	p.Report(&row)
	return row
}

func TestADesignIsPaidForOnceUnlessItIsNoisy(t *testing.T) {
	for noisy, want := range map[bool]int{false: 3, true: 7} {
		variables := search.Variables{{Name: "k", Lower: 7, Upper: 7}, {Name: "n", Lower: 0, Upper: 9, Integer: true}}
		simulator := &fake{f: func(c call) []float64 { return []float64{c.x[0] + c.x[1]} }}
		p := New(Spec{Space: variables.Space(), Variables: variables, Noisy: noisy}, simulator, 0)
		values := slices.Concat(evaluate(t, p, 1.1, 0.9, 2, 1.4), evaluate(t, p, 2.3, 0.2, -0.2))
		if !slices.Equal(values, []float64{8, 8, 9, 8, 9, 7, 7}) || simulator.calls != want {
			t.Errorf("noisy %v: got %v from %d calls, want %d calls", noisy, values, simulator.calls, want)
		}
	}
}

func TestAFullCacheForgetsItsOldest(t *testing.T) {
	c := newCache(1)
	c.limit = 3
	for x := range 8 {
		c.add(keyOf([]float64{float64(x)}), []float64{float64(x * x)})
	}
	for x := range 8 {
		outputs, found := c.find(keyOf([]float64{float64(x)}))
		if found != (x >= 5) || found && outputs[0] != float64(x*x) {
			t.Errorf("%d: got %v, %v", x, outputs, found)
		}
	}
}

func TestFeasibleBeatsInfeasibleAndLessViolationBeatsMore(t *testing.T) {
	// From the best to the worst, for a problem that is maximised.
	outputs := [][]float64{{3, 0}, {-1e9, -1}, {1e9, 1e-9}, {math.NaN(), 0.5}, {1e30, 7}, {5, math.NaN()}}
	spec := line()
	spec.Constraints, spec.Maximize = 1, true
	p := New(spec, &fake{f: func(c call) []float64 { return outputs[int(c.x[0])] }}, 0)
	values := evaluate(t, p, 5, 4, 3, 2)
	if row, _ := conclude(t, p); !math.IsInf(row.BestValue, 0) || row.Violation != 1e-9 || row.BestX[0] != 2 {
		t.Errorf("with no feasible design the row is %+v", row)
	}
	if solved, _ := p.ConfirmHit(t.Context(), 0); solved {
		t.Error("an infeasible design was a hit")
	}
	values = append(values, evaluate(t, p, 1, 0)...)
	if !slices.IsSorted(values) || len(slices.Compact(slices.Clone(values))) != len(values) {
		t.Errorf("the values %v do not rise", values)
	}
	row, _ := conclude(t, p)
	if row.BestValue != 3 || row.Violation != 0 || !slices.Equal(row.Constraints, []float64{0}) {
		t.Errorf("the row is %+v", row)
	}
}

func TestAValueThatDoesNotComeBackIsNeverStored(t *testing.T) {
	square := func(c call) float64 { return 1 + c.x[0]*c.x[0] }
	for name, c := range map[string]struct {
		inSearch  func(call) float64
		shared    bool
		wantError string
	}{
		"sound":        {inSearch: square},
		"rounding":     {inSearch: func(c call) float64 { return square(c) * (1 - 1e-13) }},
		"warm start":   {inSearch: func(c call) float64 { return square(c) * (1 - 1e-4) }},
		"out of step":  {inSearch: func(c call) float64 { return 1 + (c.x[0]-1)*(c.x[0]-1) }, wantError: "out of step"},
		"shared files": {inSearch: func(call) float64 { return 0 }, shared: true, wantError: "collides with itself"},
	} {
		simulator := &fake{shared: c.shared, f: func(asked call) []float64 {
			if asked.alone || asked.repeat && !c.shared {
				return []float64{square(asked)}
			}
			if asked.repeat {
				return []float64{asked.noise()} // other runs still write to the file
			}
			return []float64{c.inSearch(asked)}
		}}
		p := New(line(), simulator, 0)
		evaluate(t, p, 3, 2, 1)
		row, err := conclude(t, p)
		_, spoilt := errors.AsType[SpoiltError](err)
		switch {
		case c.wantError == "" && (err != nil || row.BestValue != 2 || row.Repeats != 0 || simulator.restarts == 0):
			t.Errorf("%s: got %+v, %v", name, row, err)
		case c.wantError != "" && (!spoilt || !strings.Contains(err.Error(), c.wantError)):
			t.Errorf("%s: got the error %v, want one with %q", name, err, c.wantError)
		}
	}
}

func TestNoisyRunsAreScoredWithoutLuck(t *testing.T) {
	for _, declared := range []bool{false, true} {
		var errorSum, truthSum float64
		const runs = 100
		for seed := range uint64(runs) {
			spec := line()
			spec.Noisy = declared
			f := func(c call) []float64 { return []float64{c.x[0]*c.x[0] + c.noise()} }
			row := randomSearch(t, New(spec, &fake{f: f}, seed), 25, 1e-8)
			if row.Solved || row.Repeats < minHitRepeats || math.Abs(row.StandardError*math.Sqrt(50)-1) > 0.5 {
				t.Fatalf("seed %d: got %+v", seed, row)
			}
			truth := row.BestX[0] * row.BestX[0]
			errorSum += row.BestValue - truth
			truthSum += truth
		}
		// The luckiest of 500 values is about 2.4 too low, and its point about 0.3 from the optimum.
		if bias, truth := errorSum/runs, truthSum/runs; math.Abs(bias) > 0.05 || truth > 0.1 {
			t.Errorf("declared %v: scores are off by %v, at a true value of %v", declared, bias, truth)
		}
	}
}

func TestANoisyRunIsSolvedByItsScore(t *testing.T) {
	for seed := range uint64(20) {
		f := func(c call) []float64 { return []float64{c.x[0]*c.x[0] + c.noise()} }
		p := New(line(), &fake{f: f}, seed)
		row := randomSearch(t, p, 200, 2)
		if !row.Solved || row.BestX[0]*row.BestX[0] > 2 || row.BestValue > 2 || p.count > 1000 {
			t.Errorf("seed %d: got %+v after %d evaluations", seed, row, p.count)
		}
	}
}

func TestNoiseThatSeldomShowsIsFoundByItsSeed(t *testing.T) {
	f := func(c call) []float64 {
		if c.noise() > 2.8 {
			return []float64{-100}
		}
		return []float64{c.x[0] * c.x[0]}
	}
	p := New(line(), &fake{f: f, shared: true}, 1)
	if row := randomSearch(t, p, 100, math.NaN()); !p.Noisy() || row.BestValue < -5 {
		t.Errorf("got %+v", row)
	}
}

func TestFailedDesignsAreNamedAndCountedOnce(t *testing.T) {
	variables := search.Variables{{Name: "alloy", Upper: 1, Choices: []any{"steel", "7075"}}}
	f := func(c call) []float64 { return [][]float64{{4}, nil}[int(c.x[0])] }
	p := New(Spec{Space: variables.Space(), Variables: variables}, &fake{f: f}, 0)
	evaluate(t, p, 1, 0, 1)
	evaluate(t, p, 1)
	row, err := conclude(t, p)
	if err != nil || row.BestValue != 4 || row.FailedPoints != 1 ||
		!strings.Contains(row.Note, "(alloy=7075)") || !strings.Contains(row.Note, "in solver") {
		t.Errorf("got %+v, %v", row, err)
	}
}

func TestARunWithNoValueKeepsItsStderr(t *testing.T) {
	p := New(line(), &fake{f: func(call) []float64 { return []float64{math.Inf(-1)} }}, 0)
	row := randomSearch(t, p, 2, 0)
	if row.Solved || row.BestX != nil || !strings.Contains(row.Note, "mesh not found") {
		t.Errorf("got %+v", row)
	}
}

func TestARestoredProblemGoesOnExactly(t *testing.T) {
	f := func(c call) []float64 { return []float64{c.x[0]*c.x[0] + c.noise(), 1 - c.x[0]} }
	spec := line()
	spec.Constraints = 1
	for stopAt := range 30 {
		whole, resumed := New(spec, &fake{f: f}, 3), New(spec, &fake{f: f}, 3)
		for step := range stopAt {
			evaluate(t, whole, 1+float64(step)/50, 0.5, 2)
			_, _ = whole.ConfirmHit(t.Context(), 0)
			_, _ = whole.TestHit(t.Context(), 0, none)
		}
		var saved bytes.Buffer
		if err := errors.Join(whole.Save(&saved), resumed.Restore(&saved)); err != nil || saved.Len() > 0 {
			t.Fatal(err, saved.Len())
		}
		want, got := randomSearch(t, whole, 10, 0), randomSearch(t, resumed, 10, 0)
		if got.BestValue != want.BestValue || !slices.Equal(got.BestX, want.BestX) || got.Repeats != want.Repeats {
			t.Fatalf("after %d steps: got %+v, want %+v", stopAt, got, want)
		}
	}
}

func TestTheShortlistHoldsTheBestDistinctDesignsInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		noisy := rng.IntN(2) == 0
		s := shortlist{limit: 1 + rng.IntN(5)}
		lowest := math.Inf(1)
		for range 40 {
			x := float64(rng.IntN(12))
			value := math.Mod(7*x, 5)
			if noisy {
				value += float64(rng.IntN(3))
			}
			s.offer(Evaluation{Design: []float64{x}, Outputs: []float64{value}}, Rank{Value: value}, noisy)
			lowest = min(lowest, value)
		}
		seen := map[float64]bool{}
		for _, entry := range s.entries {
			seen[entry.Design[0]] = true
		}
		sorted := slices.IsSortedFunc(s.entries, func(a, b listed) int { return a.rank.Compare(b.rank) })
		if !sorted || len(seen) != s.limit || len(s.entries) != s.limit || s.rank().Value != lowest {
			t.Fatalf("got %+v, with a lowest value of %v", s.entries, lowest)
		}
	}
}

func TestASolversToleranceOnAConstraintCostsNeitherTheRunNorItsResult(t *testing.T) {
	spec := line()
	spec.Constraints = 1
	heldUp := false
	p := New(spec, &fake{f: func(c call) []float64 {
		heldUp = heldUp || c.alone
		stress := 250 / c.x[0]
		if c.repeat {
			stress *= 1 + 2e-5
		}
		return []float64{math.Floor(c.x[0] * 1e3), stress - 250}
	}}, 0)
	evaluate(t, p, 0.5, 3, 1, 1.00001, 1.00004, 1.0002)
	row, err := conclude(t, p)
	if err != nil || row.Violation != 0 || row.BestX[0] != 1.00004 || heldUp {
		t.Errorf("got %+v, %v; other objectives were held up: %v", row, err, heldUp)
	}
}

func TestAnOutageAtTheEndOfARunSpoilsNothing(t *testing.T) {
	noValue := func(float64) []float64 { return []float64{math.NaN()} }
	for name, c := range map[string]struct {
		noisy     bool
		repeat    func(x float64) []float64
		wantError string
		spoilt    bool
	}{
		"no licence":        {repeat: noValue, wantError: "any more"},
		"noisy, no licence": {noisy: true, repeat: noValue, wantError: "any more"},
		"timeout":           {repeat: func(float64) []float64 { return nil }, wantError: "segmentation fault"},
		"an old output file": {
			repeat:    func(x float64) []float64 { return []float64{math.Sqrt(x - 2)} },
			wantError: "old output", spoilt: true,
		},
	} {
		spec := line()
		spec.Noisy = c.noisy
		p := New(spec, &fake{f: func(asked call) []float64 {
			if asked.repeat {
				return c.repeat(asked.x[0])
			}
			return asked.x
		}}, 0)
		evaluate(t, p, 3, 2, 1)
		_, err := conclude(t, p)
		_, spoilt := errors.AsType[SpoiltError](err)
		if err == nil || !strings.Contains(err.Error(), c.wantError) || spoilt != c.spoilt {
			t.Errorf("%s: got %v; spoilt is %v", name, err, spoilt)
		}
	}
}

func TestAFailureThatPassesIsNoNoise(t *testing.T) {
	for seed := range uint64(50) {
		p := New(line(), &fake{f: func(c call) []float64 {
			if c.noise() > 0.8 {
				return []float64{math.NaN()}
			}
			return []float64{c.x[0] * c.x[0]}
		}}, seed)
		if row := randomSearch(t, p, 50, 0.1); !row.Solved || p.Noisy() || row.BestValue != row.BestX[0]*row.BestX[0] {
			t.Errorf("seed %d: got %+v", seed, row)
		}
	}
}

func TestAnObjectiveThatDriftsIsNotTakenForANoisyOne(t *testing.T) {
	calls := 0.0
	p := New(line(), &fake{f: func(c call) []float64 { calls++; return []float64{c.x[0] - calls/100} }}, 0)
	for step := range 200 {
		evaluate(t, p, float64(step)/100)
	}
	if _, err := conclude(t, p); err == nil || !strings.Contains(err.Error(), "how often it has been called") {
		t.Errorf("got %v", err)
	}
}

func TestNoiseOfFewValuesIsNotTakenForNone(t *testing.T) {
	success := func(c call) []float64 { return []float64{-math.Floor(min(1, max(0, c.noise())))} } // one in six
	for seed := range uint64(200) {
		row := randomSearch(t, New(line(), &fake{f: success}, seed), 3, math.NaN())
		if row.Repeats == 0 || row.StandardError == 0 && row.Repeats < minHitRepeats {
			t.Fatalf("seed %d: got %+v", seed, row)
		}
	}
}
