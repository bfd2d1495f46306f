package campaign

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"msnsweep/internal/outputs"
	"msnsweep/internal/results"
	"msnsweep/internal/results/report"
	"msnsweep/internal/runner"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
)

// reportFiles are what the last task leaves in the folder. A page of a larger
// sweep could outgrow the task's memory, and is left to `report`.
var reportFiles = []struct {
	format string
	// maxRuns is the largest sweep that gets the file, or 0 for any.
	maxRuns int
}{{"text", 0}, {"csv", 0}, {"html", 20_000}}

// A report takes this much memory for each run, each cell, and each algorithm or problem of the sweep.
const reportRunBytes, reportCellBytes, reportLabelBytes = 200, 400, 1500

// Above manyCells a report needs more memory than the runs did, so `run` prints no tables and `plan` writes none.
const manyCells = report.ManyCells

// Tidy leaves each run on disk once, in few files, and removes what finished runs left behind.
func Tidy(folder results.Folder, log func(string)) (results.Compaction, error) {
	compaction, err := folder.Compact(log)
	if err != nil {
		return compaction, err
	}
	return compaction, runner.RemoveLeftovers(folder)
}

func (c *Campaign) tidy() error {
	if _, err := Tidy(c.Folder, c.Log); err != nil {
		return err
	}
	return c.forgetFinished()
}

// finish is the end of a sweep on Slurm.
func (c *Campaign) finish() error {
	if err := c.tidy(); err != nil {
		return err
	}
	return c.writeReports()
}

// ReportOptions tells a report what the latest sweeps of its folders planned.
// Reports do without that, so a sweep that cannot be read only earns a warning.
func ReportOptions(dirs []string, log func(string)) (options report.Options) {
	for _, dir := range dirs {
		if !HasManifest(dir) {
			continue
		}
		c, err := Open(dir, Reporter{Log: log})
		var failures []results.Failure
		if err == nil {
			failures, err = c.Folder.Failures()
		}
		if err != nil {
			log("the report cannot tell which runs are missing: " + err.Error())
			continue
		}
		failed := map[string][]int64{}
		for _, failure := range failures {
			failed[failure.CellID] = append(failed[failure.CellID], failure.Seeds...)
		}
		options.Published = joinTables(options.Published, c.Sweep.Published)
		options.Sweep = cmp.Or(options.Sweep, c.Source.Text)
		if len(dirs) == 1 { // of several folders, the report takes a cost only if their files agree
			options.Cost = c.Sweep.Cost
		}
		if whole := c.wholeGrid(); whole != nil {
			options.Planned = appendPlanned(options.Planned, whole, func(p *report.Planned) { p.IsListing = true })
		}
		options.Planned = appendPlanned(options.Planned, c.grid, func(p *report.Planned) {
			p.Seeds, p.Failed = c.grid.Seeds, failed[p.CellID]
		})
	}
	if options.Published == nil {
		options.Published = sweep.PresetTables()
	}
	return options
}

// appendPlanned adds a grid's cells and aliases, each as complete leaves it.
func appendPlanned(planned []report.Planned, grid *sweep.Grid, complete func(*report.Planned)) []report.Planned {
	planned = slices.Grow(planned, len(grid.Cells)+len(grid.Aliases))
	add := func(cell *sweep.Cell, isAlias bool) {
		planned = append(planned, report.Planned{
			CellID: cell.ID, AlgorithmLabel: cell.AlgorithmLabel(), ProblemLabel: cell.Problem.Label,
			Budget: cell.Budget, Rules: cell.Rules, IsAlias: isAlias,
		})
		complete(&planned[len(planned)-1])
	}
	for i := range grid.Cells {
		add(&grid.Cells[i], false)
	}
	for i := range grid.Aliases {
		add(&grid.Aliases[i], true)
	}
	return planned
}

// wholeGrid is the grid of the sweep's file, of which flags have selected a part. It is nil without such
// flags, and where the rest cannot be loaded: a selection is the way round a table whose files are missing.
func (c *Campaign) wholeGrid() *sweep.Grid {
	source := c.Source
	source.Flags = maps.Clone(source.Flags)
	for _, flag := range []string{"algorithms", "problems", "dims", "functions"} {
		delete(source.Flags, flag)
	}
	if len(source.Flags) == len(c.Source.Flags) {
		return nil
	}
	whole, err := sweep.Load(source, slurm.Keys)
	if err != nil {
		return nil
	}
	grid, err := whole.Expand(c.Device != CPU)
	if err != nil {
		return nil
	}
	return grid
}

// joinTables adds the tables that are not there yet. The result is nil only if both are.
func joinTables(tables, more []results.PublishedTable) []results.PublishedTable {
	if tables == nil {
		return more
	}
	for _, table := range more {
		if !slices.ContainsFunc(tables, func(t results.PublishedTable) bool { return reflect.DeepEqual(t, table) }) {
			tables = append(tables, table)
		}
	}
	return tables
}

// WriteTables prints the folder's report as text, or a large grid's summary and the program's command for the rest.
func (c *Campaign) WriteTables(w io.Writer, program string) error {
	command := shellescape.QuoteCommand([]string{program, "report", c.Folder.Dir})
	if cells := len(c.grid.Cells); cells > manyCells {
		_, err := fmt.Fprintf(w, "For a row on each of the %d cells:\n  %s --format csv\n", cells, command)
		return err
	}
	built, err := c.buildReport()
	if err != nil {
		return err
	}
	return built.WriteGlance(w, command)
}

// WriteBestSoFar prints the best designs of a sweep that was interrupted.
func (c *Campaign) WriteBestSoFar(w io.Writer) error {
	const quickToRead = 20_000
	if len(c.programs()) == 0 && c.grid.Runs() > quickToRead {
		return nil // a benchmark has none, and its user is waiting for the prompt
	}
	dirs := []string{c.Folder.Dir}
	return report.WriteBestSoFar(w, dirs, ReportOptions(dirs, c.Log))
}

func (c *Campaign) buildReport() (*report.Report, error) {
	dirs := []string{c.Folder.Dir}
	runner.KeepHeapTight()
	return report.Build(dirs, ReportOptions(dirs, c.Log))
}

// hasReports says that a task has left its reports in the folder.
func (c *Campaign) hasReports() bool {
	for _, file := range reportFiles {
		if path := c.Folder.ReportPath(file.format); exists(path) && outputs.Check(path) == nil {
			return true
		}
	}
	return false
}

func (c *Campaign) writeReports() error {
	built, err := c.buildReport()
	if err != nil {
		return err
	}
	for _, file := range reportFiles {
		path := c.Folder.ReportPath(file.format)
		if err := outputs.Check(path); err != nil {
			c.Log(fmt.Sprintf("%v; `msnsweep report` writes the report elsewhere", err))
			continue
		}
		if file.maxRuns > 0 && c.grid.Runs() > file.maxRuns {
			err = safefile.Remove(path)
		} else {
			err = safefile.Stream(path, 0o666, func(w io.Writer) error { return built.Write(w, file.format) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
