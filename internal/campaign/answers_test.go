package campaign

import (
	"math"
	"os"
	"testing"

	"msnsweep/internal/results"
)

// rewrite stores a folder's rows anew after an edit, in a file that has no partner in traces/.
func rewrite(t *testing.T, dir string, edit func(*results.Row)) {
	t.Helper()
	var edited []results.Result
	folder, scratch := results.Folder{Dir: dir}, results.Folder{Dir: t.TempDir()}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := folder.ScanRuns(results.Everything, func(row *results.Row) error {
		edit(row)
		edited = append(edited, results.Result{Row: *row})
		return nil
	})
	must(err)
	must(scratch.Write("edited", results.Notes{}, edited))
	must(os.RemoveAll(folder.RunsDir()))
	must(os.Rename(scratch.RunsDir(), folder.RunsDir()))
}

func TestACopiedRowLacksNothing(t *testing.T) {
	const rest = "seeds = 1\ntolerance = 0.5\nalgorithm = [{name = 'de'}]\nproblem = [{name = 'counted-bowl'}]"
	want := runOnBowl(t, t.TempDir(), "max_steps = 40\n"+rest)
	for name, c := range map[string]struct {
		edit   func(*results.Row)
		remove string
		copied bool
	}{
		"target":  {edit: func(r *results.Row) { r.Target = math.NaN() }, copied: true},
		"optimum": {edit: func(r *results.Row) { r.Optimum, r.Target = math.NaN(), math.NaN() }, copied: true},
		"labels":  {edit: func(r *results.Row) { r.AlgorithmLabel, r.Dim = "", 0 }, copied: true},
		"seconds": {edit: func(r *results.Row) { r.Seconds = math.NaN() }},
		"point":   {edit: func(*results.Row) {}, remove: "/weights"},
		"trace":   {edit: func(*results.Row) {}, remove: "/traces"},
	} {
		dir := t.TempDir()
		runOnBowl(t, dir, "max_steps = 20\n"+rest)
		rewrite(t, dir, c.edit)
		if c.remove != "" {
			os.RemoveAll(dir + c.remove)
		}
		got := runOnBowl(t, dir, "max_steps = 40\n"+rest)
		if got.stored != want.stored || got.row.Optimum != 0 || got.row.Target != 0.5 || math.IsNaN(got.row.Seconds) {
			t.Errorf("without its %s:\n got %s, %+v\nwant %s", name, got.stored, got.row, want.stored)
		}
		if copied := got.paid == 0; copied != c.copied {
			t.Errorf("without its %s, the row was copied: %v", name, copied)
		}
	}
}
