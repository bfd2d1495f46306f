package sweep

import (
	"fmt"
	"testing"
)

func TestMemoryCountsATraceOfEveryStepUpToABound(t *testing.T) {
	memory := func(steps int64) int64 {
		text := fmt.Sprintf("max_steps = %d\nalgorithm = [{name = 'pgpe'}]\nproblem = [{name = 'rosenbrock'}]", steps)
		loaded, err := Load(Source{File: "s.toml", Text: text}, nil)
		if err != nil {
			t.Fatal(err)
		}
		grid, err := loaded.Expand(false)
		if err != nil {
			t.Fatal(err)
		}
		return grid.Cells[0].Memory(1)
	}
	const twoCopies = 2 * 32 // of an entry, while the trace grows
	short, long, endless := memory(1000), memory(5_000_000), memory(1_000_000_000)
	if short > 1<<20 || long < 5_000_000*twoCopies || endless > 2<<30 {
		t.Errorf("runs of a thousand, five million and a billion steps need %d, %d and %d bytes", short, long, endless)
	}
}
