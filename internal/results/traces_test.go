package results

import (
	"slices"
	"testing"
)

func TestTracesCrossRowGroupsWhole(t *testing.T) {
	var want []trace
	for seed, length := range []int{3, groupRows - 3, groupRows + 5, 2} {
		steps := make([]Improvement, length)
		for i := range steps {
			steps[i] = Improvement{Step: int64(i + 1), Evaluations: int64(7 * i), BestValue: float64(seed - i)}
		}
		want = append(want, trace{cellID: "c", seed: int64(seed), steps: steps})
	}
	folder := Folder{Dir: t.TempDir()}
	if err := folder.writeBatch("a"+parquetSuffix, Notes{}, &batch{traces: want}); err != nil {
		t.Fatal(err)
	}
	whole := 0
	_, err := folder.ScanTraces(func(_ string, seed int64, steps []Improvement) error {
		if slices.Equal(steps, want[seed].steps) {
			whole++
		}
		return nil
	})
	if err != nil || whole != len(want) {
		t.Errorf("%d of %d traces came back whole: %v", whole, len(want), err)
	}
}
