package results

import (
	"os"
	"slices"
	"testing"
)

func TestScanResultsHoldsNoRowBackThatItsBatchHasTheTraceOf(t *testing.T) {
	folder, cell := Folder{Dir: t.TempDir()}, &Cell{CellID: "0123456789abcdef"}
	for seed, name := range []string{"a", "b", "c", "d"} {
		result := Result{Row: Row{Cell: cell, Seed: int64(seed)}, Trace: []Improvement{{Step: int64(seed)}}}
		if err := folder.Write(name, Notes{}, []Result{result}); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Rename(folder.path(tracesDir, "a.parquet"), folder.path(tracesDir, "moved.parquet")); err != nil {
		t.Fatal(err)
	}
	var order []int64
	err := folder.ScanResults(func(_ string, seed int64) bool { return seed != 2 }, func(result Result) error {
		if len(result.Trace) != 1 || result.Trace[0].Step != result.Seed {
			t.Errorf("seed %d has the trace %v", result.Seed, result.Trace)
		}
		order = append(order, result.Seed)
		return nil
	})
	if want := []int64{1, 3, 0}; err != nil || !slices.Equal(order, want) {
		t.Errorf("got the seeds %v and %v, want %v", order, err, want)
	}
}
