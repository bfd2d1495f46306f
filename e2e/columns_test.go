package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/need"
)

// rewriteScript rewrites a folder's runs or traces as a user would. It prints the columns that they had.
const rewriteScript = `import glob, sys, duckdb, pyarrow.parquet as pq
folder, change = sys.argv[1:]
for path in glob.glob(folder + "/*.parquet"):
    table = pq.read_table(path)
    if change == "pyarrow":
        pq.write_table(table.append_column("note", [["x"] * len(table)]), path)
    elif change == "duckdb":
        duckdb.sql(f"copy (select *, 1 as mark from (from \"table\")) to '{path}' (format parquet)")
    else:
        pq.write_table(table.drop_columns(change.split(",")), path)
print(*table.column_names)
`

// withResults returns a user who has a folder `whole`, and the command that rewrites files.
func withResults(t *testing.T) (u *user, rewrite string) {
	u = newUser(t, nil)
	u.write("rewrite.py", rewriteScript)
	u.write("s.toml", `seeds = 2
max_steps = 40
algorithm = [{ name = "de", label = "mine" }, { name = "pso" }]
problem = [{ name = "ackley" }, { name = "rastrigin" }]`)
	u.expect(0, "msnsweep run s.toml --out whole")
	return u, need.Python(t, "pyarrow", "duckdb") + " rewrite.py "
}

func TestNoAbsentColumnChangesAFigure(t *testing.T) {
	t.Parallel()
	u, rewrite := withResults(t)
	u.expect(0, "cp -r whole longer")
	wantShort := u.expect(0, "msnsweep report whole --details")
	u.expect(0, "msnsweep run longer --max-steps 80")
	wantLong := u.expect(0, "msnsweep report longer --details")
	// These are null on built-in problems, and go together.
	const ofDesigns = "violation,repeats,standard_error,failed_points,clipped_points,diagnostics,constraints"
	dispensable := strings.Fields("run_id max_evaluations images validation_accuracy validation_loss seconds " +
		"best_x device host slurm_job version rules " + ofDesigns)
	columns := strings.Fields(u.expect(0, "cp -r whole all && "+rewrite+"all/runs run_id"))
	columns = slices.DeleteFunc(columns, func(column string) bool {
		return slices.Contains(strings.Split(ofDesigns, ","), column)
	})
	for _, column := range append(columns, ofDesigns) {
		if column == "cell_id" || column == "seed" {
			continue // that is no result file
		}
		u.expect(0, "rm -rf f && cp -r whole f && "+rewrite+"f/runs "+column)
		if column == "optimum" || column == "target" {
			// The figures that need it are missing, until a larger budget's rows have it again.
			u.expect(0, "msnsweep report f --details", "8 runs of 2 algorithms on 2 problems")
			u.expect(0, "msnsweep run f --max-steps 80")
			if long := u.expect(0, "msnsweep report f --details"); long != wantLong {
				t.Errorf("without %s the report is\n%s", column, long)
			}
			continue
		}
		if column == "exact_evaluations" {
			u.expect(0, "msnsweep report f --cost evaluations", "Evaluations are rounded")
			continue
		}
		if slices.Contains(dispensable, column) {
			short := u.expect(0, "msnsweep report f --details")
			u.expect(0, "msnsweep run f --max-steps 80")
			if long := u.expect(0, "msnsweep report f --details"); short != wantShort || long != wantLong {
				t.Errorf("without %s the reports are\n%s\n%s", column, short, long)
			}
			continue
		}
		named := ".parquet lacks the column " + column
		u.expect(1, "msnsweep report f", named)
		u.expect(0, "msnsweep run f --max-steps 80", named)
		got := u.expect(1, "msnsweep report f --details", named)
		tables, _, _ := strings.Cut(wantLong, "Notes")
		if !strings.HasPrefix(got, tables) {
			t.Errorf("without %s the report is\n%s\nwant\n%s", column, got, wantLong)
		}
	}
}

func TestEveryCommandSaysWhatToDoAboutAFileThatIsLeftOut(t *testing.T) {
	t.Parallel()
	u, rewrite := withResults(t)
	u.expect(0, "cp -r whole f && "+rewrite+"f/runs problem")
	says := []string{"f/runs/", "lacks the column problem", "restore the column, or move the file away"}
	u.expect(1, "msnsweep report f", says...)
	u.expect(1, "msnsweep run f", says...)
	if status := u.expect(0, "msnsweep status f", says...); strings.Contains(status, "All runs are done") {
		t.Errorf("the status is\n%s", status)
	}
	u.expect(0, "mv f/runs/*.parquet . && msnsweep run f", "0 done, 8 to do")
	u.expectSameRuns("f", "whole")

	u.expect(0, rewrite+"f/traces best_value")
	u.expect(0, "msnsweep status f", "f/traces/", "lacks the column best_value", "its namesake in runs/")
}

func TestRewrittenFilesAreMergedOrTheReasonIsGiven(t *testing.T) {
	t.Parallel()
	u, rewrite := withResults(t)
	u.expect(0, "cp -r whole more && msnsweep run more --seeds 3")
	for i, change := range []string{"runs pyarrow", "runs duckdb", "runs host", "traces pyarrow", "runs steps"} {
		dir := fmt.Sprint("f", i)
		u.expect(0, "cp -r whole "+dir+" && "+rewrite+dir+"/"+change)
		u.expect(0, "msnsweep run "+dir+" --seeds 3")
		if change == "runs steps" {
			u.expect(0, "msnsweep compact "+dir, "not merged: ", "lacks the column steps", "2 before, 2 now")
			continue
		}
		u.expect(0, "msnsweep compact "+dir, "1 now")
		u.expectSameRuns(dir, "more")
	}
}
