package optimizers

import (
	"bytes"
	"context"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/compute/computetest"
	"msnsweep/search"
)

// A rippledSlope is a case of testdata/descend.py. Its gradients span ten orders of magnitude, down past epsilon.
type rippledSlope struct {
	Name   string
	Params map[string]any
	Start  []float32
	Steps  int
	guess  []float64
}

func newRippledSlope(name string, params map[string]any, dim, steps int) rippledSlope {
	start := make([]float32, dim)
	for i := range start {
		start[i] = float32(math.Cos(float64(i)))
	}
	params["check_every"] = 1
	return rippledSlope{Name: name, Params: params, Start: start, Steps: steps}
}

func (r rippledSlope) Initial() []float32 { return slices.Clone(r.Start) }

func (rippledSlope) Compute(_ context.Context, update int, weights, gradient []float32) error {
	for i, weight := range weights {
		gradient[i] = float32(math.Pow10(-i%10) * (float64(weight) + math.Sin(float64(i+update))))
	}
	return nil
}

func (r rippledSlope) optimizer(t *testing.T) Optimizer {
	def, err := Registry.Find(r.Name)
	if err != nil {
		t.Fatal(err)
	}
	params, err := def.Params.Resolve(r.Params, true)
	if err != nil {
		t.Fatal(err)
	}
	limit := func(x float64) []float64 { return slices.Repeat([]float64{x}, len(r.Start)) }
	space := search.NewSpace(limit(-10), limit(10))
	space.Guess = r.guess
	optimizer, err := def.New(Setup{
		Space: space, Params: params, MaxSteps: r.Steps, MaxEvaluations: r.Steps,
		Weights: true, Examples: 100, NewGradient: func(int) (search.Gradient, error) { return r, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	return optimizer
}

// walk returns the weights after each of so many steps.
func walk(t *testing.T, optimizer Optimizer, steps int) (path [][]float64) {
	for range steps {
		batch, err := optimizer.Ask(t.Context())
		if err != nil || optimizer.Tell([]float64{0}) != nil {
			t.Fatal(err)
		}
		path = append(path, slices.Clone(batch.Points))
	}
	return path
}

func TestAdamAndSGDTakePyTorchsSteps(t *testing.T) {
	const dim, steps = 21, 60
	cases := []rippledSlope{newRippledSlope("sgd", map[string]any{}, dim, steps)}
	for _, params := range []map[string]any{
		{},
		{"lr": 0.05, "beta1": 0.5, "beta2": 0.9, "epsilon": 1e-4},
		{"lr": 0.05, "beta1": 0.0, "beta2": 0.99, "epsilon": 1e-12},
		{"lr": 0.05, "weight_decay": 0.3},
		{"lr": 0.05, "decay": 0.01},
		{"lr": 0.05, "decay": 0.1, "schedule": "linear"},
		{"lr": 0.05, "decay": 0.1, "schedule": "cosine", "weight_decay": 0.3},
	} {
		cases = append(cases, newRippledSlope("adam", params, dim, steps))
	}
	var torch [][][]float64
	computetest.Torch(t, "testdata/descend.py", cases, &torch)
	for i, c := range cases {
		for step, weights := range walk(t, c.optimizer(t), steps) {
			near := func(a, b float64) bool { return math.Abs(a-b) < 5e-6 }
			if !slices.EqualFunc(weights, torch[i][step], near) {
				t.Errorf("%s %v, step %d: got %v, want %v", c.Name, c.Params, step+1, weights, torch[i][step])
				break
			}
		}
	}
}

func TestAdamMeasuresOnceAnEpochAndAtTheEnd(t *testing.T) {
	c := newRippledSlope("adam", map[string]any{"batch": 30}, 3, 9)
	delete(c.Params, "check_every")
	var measured []int
	for step, point := range walk(t, c.optimizer(t), c.Steps) {
		if len(point) > 0 {
			measured = append(measured, step+1)
		}
	}
	if want := []int{4, 8, 9}; !slices.Equal(measured, want) {
		t.Errorf("the steps %v were measured, want %v", measured, want)
	}
}

func TestTheLastUpdateIsMeasuredWhenAStartTakesAnEvaluation(t *testing.T) {
	c := newRippledSlope("adam", map[string]any{"batch": 1}, 3, 9)
	delete(c.Params, "check_every")
	c.guess = make([]float64, 3)
	if path := walk(t, c.optimizer(t), c.Steps-1); len(path[len(path)-1]) == 0 {
		t.Error("the last update that the cap on evaluations allows is not measured")
	}
}

func TestABatchOfZeroTakesAllExamples(t *testing.T) {
	for _, name := range []string{"adam", "sgd"} {
		def, err := Registry.Find(name)
		if err != nil {
			t.Fatal(err)
		}
		params, err := def.Params.Resolve(map[string]any{"batch": 0, "check_every": 0}, true)
		if err != nil {
			t.Fatal(err)
		}
		traits, err := def.Describe(Shape{Params: params, Dim: 2, Gradients: true, Examples: 70_000})
		if err != nil || traits.Sample != 70_000 || traits.CheckEvery != 1 {
			t.Errorf("%s: got %+v, %v", name, traits, err)
		}
	}
}

func TestAdamResumesExactly(t *testing.T) {
	c := newRippledSlope("adam", map[string]any{"decay": 0.1, "weight_decay": 0.1}, 11, 9)
	first, second := c.optimizer(t), c.optimizer(t)
	walk(t, first, 3)
	var state bytes.Buffer
	if err := search.SaveState(&state, first.(Resumable).State()); err != nil {
		t.Fatal(err)
	}
	if err := search.RestoreState(&state, second.(Resumable).State()); err != nil {
		t.Fatal(err)
	}
	if got, want := walk(t, second, 6)[5], walk(t, first, 6)[5]; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSharedUpdatesAreThoseOfOneCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, name := range []string{"sgd", "adam"} {
		c := newRippledSlope(name, map[string]any{}, 300_007, 2)
		runtime.GOMAXPROCS(1)
		want := walk(t, c.optimizer(t), 2)[1]
		runtime.GOMAXPROCS(3)
		if !slices.Equal(walk(t, c.optimizer(t), 2)[1], want) {
			t.Errorf("%s: three cores gave other weights", name)
		}
	}
}

func TestAdamRefusesWhatCannotWork(t *testing.T) {
	def, err := Registry.Find("adam")
	if err != nil {
		t.Fatal(err)
	}
	for phrase, given := range map[string]map[string]any{
		"adam needs gradients":  {},
		"lr times weight_decay": {"lr": 0.1, "weight_decay": 10},
	} {
		params, err := def.Params.Resolve(given, true)
		if err != nil {
			t.Fatal(err)
		}
		_, err = def.Describe(Shape{Params: params, Dim: 2, Gradients: len(given) > 0})
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
}
