package app

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results/study"
	"msnsweep/internal/words"
)

// firstOf writes up to `most` items and says how many more there are.
func firstOf[T any](w io.Writer, items []T, most int, write func(T)) {
	for _, item := range items[:min(len(items), most)] {
		write(item)
	}
	if len(items) > most {
		fmt.Fprintf(w, "  and %d more; --json lists them all\n", len(items)-most)
	}
}

// mostActive is how many runs in flight the text shows.
const mostActive = 40

func statusText(s *campaign.Status) string {
	w := &bytes.Buffer{}
	writeCells(w, s)
	writeActive(w, s.Active, mostActive)
	if len(s.Failures) > 0 {
		fmt.Fprintln(w, "Failures:")
		firstOf(w, s.Failures, 10, func(f campaign.Failure) { writeFailure(w, f) })
		fmt.Fprintln(w)
	}
	if len(s.Tasks) > 0 {
		fmt.Fprintln(w, "Tasks with unfinished runs:")
		writeTasks(w, s.Tasks)
		fmt.Fprintln(w)
	}
	for _, damage := range s.Damaged {
		fmt.Fprintf(w, "%s; its runs count as missing.\n", damage)
	}
	for _, cause := range s.LeftOut {
		fmt.Fprintf(w, "%s.\n", cause)
	}
	if s.NoSlurm != "" && s.Done < s.Runs {
		fmt.Fprintf(w, "Slurm's view is not available (%s).\n", strings.TrimSpace(s.NoSlurm))
	}
	for _, note := range s.Notes {
		fmt.Fprintln(w, "Note: "+note)
	}
	fmt.Fprintln(w, totals(s))
	if len(s.Sweeps) > 1 {
		writeSweeps(w, s.Sweeps)
	}
	if !slices.ContainsFunc(s.Sweeps, func(sweep campaign.SweepStatus) bool { return sweep.Next != "" }) ||
		len(s.Sweeps) == 1 {
		fmt.Fprintf(w, "%s:\n  %s\n", s.Advice, s.Next)
	}
	return w.String()
}

func totals(s *campaign.Status) string {
	line := fmt.Sprintf("%s: %d of %d runs done, %d running, %d pending, %d failed, %d missing",
		study.Printable(s.Name), s.Done, s.Runs, s.Running, s.Pending, s.Failed, s.Missing)
	if s.Stuck > 0 {
		line += fmt.Sprintf("; %d of the pending will not start", s.Stuck)
	}
	if s.Checkpointed == 1 {
		line += "; 1 has a checkpoint"
	} else if s.Checkpointed > 1 {
		line += fmt.Sprintf("; %d have a checkpoint", s.Checkpointed)
	}
	return line + "."
}

func writeCells(w io.Writer, s *campaign.Status) {
	const mostCells = 100
	cells := s.Cells
	if len(cells) > mostCells {
		cells = slices.DeleteFunc(slices.Clone(cells),
			func(cell campaign.CellStatus) bool { return cell.Done == cell.Runs })
	}
	if len(cells) == 0 {
		return
	}
	sweepColumn := func(text string) string {
		if len(s.Sweeps) == 1 {
			return ""
		}
		return "\t" + study.Printable(text)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "algorithm\tproblem\tdone\trunning\tpending\tfailed\tmissing"+sweepColumn("sweep"))
	firstOf(table, cells, mostCells, func(c campaign.CellStatus) {
		fmt.Fprintf(table, "%s\t%s\t%d/%d\t%d\t%d\t%d\t%d%s\n",
			study.Printable(c.Algorithm), study.Printable(c.Problem),
			c.Done, c.Runs, c.Running, c.Pending, c.Failed, c.Missing, sweepColumn(c.Sweep))
	})
	table.Flush()
	fmt.Fprintln(w)
}

func writeActive(w io.Writer, runs []campaign.RunProgress, most int) {
	if len(runs) == 0 {
		return
	}
	fmt.Fprintln(w, "Running:")
	firstOf(w, runs, most, func(run campaign.RunProgress) { fmt.Fprintln(w, "  "+describeRun(run)) })
	fmt.Fprintln(w)
}

func describeRun(run campaign.RunProgress) string {
	line := fmt.Sprintf("%s on %s, seed %d: %s", study.Printable(run.Algorithm), study.Printable(run.Problem), run.Seed,
		describeProgress(run, "best"))
	if run.Job != "" {
		line += " (job " + study.Printable(run.Job) + ")"
	}
	return line
}

// writeSweeps says how far each of a folder's sweeps is, and how to finish it.
func writeSweeps(w io.Writer, sweeps []campaign.SweepStatus) {
	fmt.Fprintf(w, "\n%s share this folder, the latest first:\n", words.Count(len(sweeps), "sweep"))
	firstOf(w, sweeps, 20, func(s campaign.SweepStatus) {
		name := strings.TrimSpace(s.File + " " + s.Flags)
		if s.Superseded {
			name += ", as it was started earlier"
		}
		fmt.Fprintf(w, "%s: %d of %s done", study.Printable(name), s.Done, words.Count(s.Runs, "run"))
		for i, count := range []int{s.Running, s.Pending, s.Failed, s.Missing} {
			if count > 0 {
				fmt.Fprintf(w, ", %d %s", count, []string{"running", "pending", "failed", "missing"}[i])
			}
		}
		fmt.Fprintln(w, ".")
		if s.Next != "" {
			fmt.Fprintf(w, "  %s:\n    %s\n", strings.ReplaceAll(s.Advice, "\n", "\n  "), s.Next)
		}
		if s.Next != "" && s.Drop != "" {
			fmt.Fprintf(w, "  To give it up instead, keeping its finished runs:\n    %s\n", s.Drop)
		}
	})
}

func writeFailure(w io.Writer, f campaign.Failure) {
	seeds := strings.Trim(fmt.Sprint(f.Seeds[:min(len(f.Seeds), 8)]), "[]")
	if len(f.Seeds) > 8 {
		seeds += fmt.Sprintf(" and %d more", len(f.Seeds)-8)
	}
	fmt.Fprintf(w, "  %s on %s, seed %s, on %s:\n", study.Printable(f.Algorithm), study.Printable(f.Problem),
		seeds, f.Host)
	for line := range strings.SplitSeq(strings.TrimSpace(f.Cause), "\n") {
		fmt.Fprintln(w, "    "+study.Printable(line))
	}
	if f.Log != "" {
		fmt.Fprintln(w, "    log: "+f.Log)
	}
}

// writeTasks gives a line to each group of a job's tasks that are in the same state.
func writeTasks(w io.Writer, tasks []*campaign.Task) {
	var lines []string
	groups := map[string][]*campaign.Task{}
	for _, t := range tasks {
		line := strings.ToLower(strings.ReplaceAll(t.State, "_", " "))
		if t.Stuck() {
			line = "stuck"
		}
		if t.Job != "" {
			line = "of " + t.DescribeJob() + ": " + line
		}
		if t.Reason != "" {
			line += " (" + t.Reason + ")"
		}
		if t.Ending != "" && !t.Running() {
			line += "; " + study.Printable(t.Ending)
		}
		if groups[line] == nil {
			lines = append(lines, line)
		}
		groups[line] = append(groups[line], t)
	}
	firstOf(w, lines, 20, func(line string) {
		first := groups[line][0]
		if n := len(groups[line]); n > 1 {
			fmt.Fprintf(w, "  task %d and %d more %s\n", first.Index, n-1, line)
		} else {
			fmt.Fprintf(w, "  task %d %s\n", first.Index, line)
		}
		if first.Log != "" {
			fmt.Fprintln(w, "    log: "+first.Log)
		}
	})
}
