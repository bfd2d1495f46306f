package programs

import (
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"testing"

	"msnsweep/optimizers"
	"msnsweep/search"
)

// drive runs a scripted optimizer with steps of three, giving each point its first coordinate as its value.
func drive(t *testing.T, dir, script string, maxBatches int) (batches []optimizers.Batch, err error) {
	t.Helper()
	table := map[string]any{"command": commandOf("optimizer:" + script), "timeout": 20.0,
		"params": map[string]any{"sigma": 0.5, "restarts": 2.0, "mode": "<a b>"}}
	def, free, err := Optimizer("mine", table, &Files{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	params, err := def.Params.Resolve(free, false)
	if err != nil {
		t.Fatal(err)
	}
	o, err := def.New(optimizers.Setup{Space: search.NewSpace([]float64{-5, 0}, []float64{5, 0.5}), Params: params,
		Seed: 7, Population: 3, MaxSteps: 4, MaxEvaluations: 12})
	if err != nil {
		t.Fatal(err)
	}
	defer wantAllGone(t, dir)
	defer o.(io.Closer).Close()
	for range maxBatches {
		batch, err := o.Ask(t.Context())
		if err != nil {
			return batches, err
		}
		var values []float64
		for point := range slices.Chunk(batch.Points, 2) {
			values = append(values, point[0])
		}
		batch.Points = slices.Clone(batch.Points)
		batches = append(batches, batch)
		if err := o.Tell(values); err != nil {
			return batches, err
		}
	}
	return batches, nil
}

func TestAnOptimizersLinesBecomeSteps(t *testing.T) {
	dir := t.TempDir()
	got, err := drive(t, dir, "1 0|2 0; inf 0;4\t0|5e-1 0|6 0|exit", 99)
	if !errors.Is(err, optimizers.ErrFinished) {
		t.Errorf("got %v, want it to finish", err)
	}
	batch := func(continues bool, points ...float64) optimizers.Batch {
		return optimizers.Batch{Points: points, Evaluations: 3, Continues: continues}
	}
	want := []optimizers.Batch{batch(true, 1, 0), batch(false, 2, 0, math.Inf(1), 0), batch(true, 4, 0),
		batch(true, 0.5, 0), batch(false, 6, 0)}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got the batches %v, want %v", got, want)
	}
	wantRead := []string{`{"seed":7,"dim":2,"bounds":[[-5,5],[0,0.5]],"population":3,` +
		`"max_steps":4,"max_evaluations":12,` +
		`"params":{"mode":"\u003ca b\u003e","restarts":2,"sigma":0.5}}`, "1", "2 +Inf 4", "0.5", "6"}
	if read := noted(dir, "read"); !slices.Equal(read, wantRead) {
		t.Errorf("the program read %q, want %q", read, wantRead)
	}
}

func TestAnOptimizerIsStoppedInMidSearch(t *testing.T) {
	if got, err := drive(t, t.TempDir(), "1 0|2 0|3 0|4 0", 2); err != nil || len(got) != 2 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAnOptimizersFailuresAreExplained(t *testing.T) {
	for script, want := range map[string][]string{
		"1 0|crash":  {"exit status 1", "singular matrix"},
		"exit":       {"without asking"},
		"1 0 0 1|":   {`"1 0 0 1"`, "point of 2 bare numbers"},
		"1 0;2|":     {`"2"`, "point of 2 bare numbers"},
		"[1.0, 2.0]": {"spaces between", "stderr"},
	} {
		_, err := drive(t, t.TempDir(), script, 99)
		wantError(t, err, want...)
	}
}
