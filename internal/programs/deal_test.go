package programs

import (
	"math"
	"testing"
	"time"

	"msnsweep/internal/design"
	"msnsweep/internal/need"
	"msnsweep/problems"
)

func TestAFastFunctionEarnsItsProcesses(t *testing.T) {
	for _, c := range []struct {
		timed, count int
		startUp      time.Duration
		want         int
	}{
		{timed: 1000, count: 50, want: 1},
		{timed: 15_000, count: 50, want: 2},
		{timed: 15_000, count: 50, startUp: 5 * time.Second, want: 1},
		{timed: 1e6, count: 50, want: 4},
		{timed: 1e6, count: 10, want: 1},
	} {
		p := pace{timed: c.timed, busy: time.Duration(c.timed) * 20 * time.Microsecond, startUp: c.startUp}
		if got := p.worthProcesses(c.count); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestASplitBatchKeepsEachValueWithItsDesign(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "model.py", "def cost(x): return x[0] * (x[0] - 31) / (x[0] - 31)")
	keys := map[string]any{"command": nil, "function": "model.py:cost", "python": need.Python(t)}
	o, err := readObjective(tableOf("", keys), &Files{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	specs, _ := o.specs()
	setup := problems.Setup{Cores: 3, Params: specs.Defaults(false), WorkDir: t.TempDir()}
	opened, err := newSimulator(o, design.Spec{Space: o.space(2)}, setup)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	s := opened.(*simulator)
	s.pace.timed, s.pace.busy = 1e8, 1e8*100*time.Microsecond // whatever the load on this machine

	trials := &design.Trials{Designs: counting(50), Seeds: make([]uint32, 50), Faults: make([]string, 50)}
	for range 50 {
		trials.Outputs = append(trials.Outputs, row(0))
	}
	if err := s.Simulate(t.Context(), trials); err != nil || s.workers[2].session == nil {
		t.Fatalf("%v; the last process: %v", err, s.workers[2].session)
	}
	for i, outputs := range trials.Outputs {
		if outputs[0] != float64(i) && (i != 31 || !math.IsNaN(outputs[0])) {
			t.Errorf("design %d has %v", i, outputs)
		}
	}
}
