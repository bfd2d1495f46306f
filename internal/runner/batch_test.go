package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/compute/computetest"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/search"
)

// scripted gives the batches of script in turn, and then the last for ever. Its pool has four fresh slots.
type scripted struct {
	asked int
	told  [][]float64
}

var script []optimizers.Batch

func (s *scripted) Ask(context.Context) (optimizers.Batch, error) {
	batch := script[min(s.asked, len(script)-1)]
	s.asked++
	return batch, nil
}

func (s *scripted) Tell(values []float64) error {
	s.told = append(s.told, slices.Clone(values))
	return nil
}

func (s *scripted) State() []any     { return []any{&s.asked} }
func (s *scripted) Survivors() []int { return []int{2} }

func init() {
	const slots = 4
	optimizers.Register(optimizers.Definition{
		Name: "scripted", Revision: 1, Params: param.Specs{param.Bool("pool", false, "")},
		Describe: func(shape optimizers.Shape) (traits optimizers.Traits, err error) {
			if shape.Params.Bool("pool") {
				traits.Pool = &search.PoolRequest{Slots: slots}
			}
			return traits, nil
		},
		New: func(setup optimizers.Setup) (optimizers.Optimizer, error) {
			if !setup.Params.Bool("pool") {
				return &scripted{}, nil
			}
			pool, err := setup.NewPool()
			for slot := 0; slot < slots && err == nil; slot++ {
				err = pool.Apply(1, []search.Op{{Kind: search.Initialise, Slot: slot}})
			}
			return &scripted{}, err
		},
	})
}

func TestAWrongBatchFailsItsRunAndNamesTheMistake(t *testing.T) {
	point := []float64{5, 5}
	for _, c := range []struct {
		pool  bool
		batch optimizers.Batch
		want  string
	}{
		{true, optimizers.Batch{Points: point, Slots: []int{0}}, "both Points and Slots"},
		{false, optimizers.Batch{}, "neither Points nor Slots"},
		{false, optimizers.Batch{Points: []float64{1, 2, 3}}, "3 numbers, want a multiple of the dimension, 2"},
		{false, optimizers.Batch{Slots: []int{0}}, "has not called NewPool"},
		{true, optimizers.Batch{Slots: []int{0, 4}}, "slot 4, and the pool has slots 0 to 3"},
		{true, optimizers.Batch{Slots: []int{-1}}, "slot -1"},
		{false, optimizers.Batch{Points: point, Sample: 8}, "no data to draw"},
		{true, optimizers.Batch{Slots: []int{0}, Sample: 8}, "no data to draw"},
		{false, optimizers.Batch{Points: point, Sample: -1}, "Sample is -1"},
		{false, optimizers.Batch{Points: point, Sample: 8, Keep: 9}, "Keep is 9"},
		{true, optimizers.Batch{Slots: []int{0, 1}, Sample: 8, Keep: 4}, "must have one candidate"},
		{false, optimizers.Batch{Points: point, Evaluations: -1}, "Evaluations is -1"},
		{false, optimizers.Batch{Points: point, Evaluations: 3, Continues: true}, "counts 3, and the step has had 4"},
		{false, optimizers.Batch{Points: point, Continues: true}, "has not ended"},
		{false, optimizers.Batch{Evaluations: 1, Continues: true}, "has not ended"},
	} {
		script = []optimizers.Batch{{Points: point}, c.batch}
		run := grid(t, "", fmt.Sprint("name = 'scripted', pool = ", c.pool), "name = 'ackley'").Run(0)
		_, err := Replay(t.Context(), run, Resources{Cores: 1}, func(Frame) {})
		got := fmt.Sprint(err)
		if !strings.Contains(got, `optimizer "scripted" gave a wrong batch in step 2`) ||
			!strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.batch, got, c.want)
		}
	}
}

const tinyNetwork = "name = 'mnist', images = 40, network = 'maxpool 7, dense 10'"

func TestSlotsOnAMiniBatchGetTheValuesOfTheirPointsAndAreNoResult(t *testing.T) {
	l := open(t, grid(t, "", "name = 'scripted', pool = true", tinyNetwork).Run(0), computetest.MNIST(t))
	point := make([]float64, l.run.Problem.Traits.Dim)
	check(t, l.evaluator.SlotPoint(2, point))
	asSlot := optimizers.Batch{Slots: []int{2}, Sample: 8, Continues: true}
	asPoint := optimizers.Batch{Points: point, Sample: 8}
	script = []optimizers.Batch{asSlot, asPoint, asSlot, asPoint}
	check(t, l.step(t.Context()))
	check(t, l.step(t.Context()))
	told := slices.Concat(l.optimizer.(*scripted).told...)
	if told[0] != told[1] || told[2] != told[3] || told[0] == told[2] {
		t.Errorf("want a value for each step, twice; got %v", told)
	}
	if len(l.trace) > 0 || l.images() != 4*8 {
		t.Errorf("%d images were counted, and the trace is %v", l.images(), l.trace)
	}
}

func TestACheckpointKeepsSurvivorsAndTheBestWhetherPointOrSlot(t *testing.T) {
	run, data := grid(t, "", "name = 'scripted', pool = true", tinyNetwork).Run(0), computetest.MNIST(t)
	awful := make([]float64, run.Problem.Traits.Dim)
	awful[len(awful)-1] = 100
	even := make([]float64, len(awful))
	script = []optimizers.Batch{{Points: awful}, {Slots: []int{0, 1}}, {Points: even}}
	path := filepath.Join(t.TempDir(), "checkpoint")
	whole := open(t, run, data)
	for step, slots := range [][]int{{2}, {2, 4}, {2}} {
		check(t, whole.step(t.Context()))
		state, err := whole.evaluator.State(whole.optimizer)
		check(t, err)
		check(t, whole.writeCheckpoint(path))
		resumed := open(t, run, data)
		check(t, resumed.readCheckpoint(path, run.ID()))
		if len(whole.trace) != step+1 || !slices.Equal(state.Slots, slots) || resumed.describe(t) != whole.describe(t) {
			t.Errorf("step %d: slots %v\n got %.200s\nwant %.200s", step+1, state.Slots, resumed.describe(t),
				whole.describe(t))
		}
	}
}
