package app

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show what is done, what went wrong and what to do next", ArgsUsage: "DIR",
		Description: examples("The exit status is 0 only when every run of the folder's latest sweep is done.",
			"msnsweep status out/paper", "for reading",
			"msnsweep status out/paper --json", "for scripts, with nothing left out"),
		Flags: []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print JSON"}},
		Action: func(c *cli.Context) error {
			dir, err := oneArgument(c, "")
			if err != nil {
				return err
			}
			work, err := campaign.Open(dir, newDisplay(c.App.ErrWriter).reporter())
			if err != nil {
				return err
			}
			status, err := work.Status(c.Context, c.App.HelpName)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(c.App.Writer)
			if c.Bool("json") {
				encoder := json.NewEncoder(out)
				encoder.SetIndent("", "  ")
				_ = encoder.Encode(status) // Flush reports it
			} else {
				writeStatus(out, status)
			}
			if err := out.Flush(); err != nil || status.Done == status.Runs {
				return err
			}
			return errUnfinished
		},
	}
}

// firstOf writes up to `most` items and says how many more there are.
func firstOf[T any](w io.Writer, items []T, most int, write func(T)) {
	for _, item := range items[:min(len(items), most)] {
		write(item)
	}
	if len(items) > most {
		fmt.Fprintf(w, "  and %d more; --json lists them all\n", len(items)-most)
	}
}

func writeStatus(w io.Writer, s *campaign.Status) {
	const mostCells = 100
	cells := s.Cells
	if len(cells) > mostCells {
		cells = slices.DeleteFunc(slices.Clone(cells),
			func(cell campaign.CellStatus) bool { return cell.Done == cell.Runs })
	}
	if len(cells) > 0 {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "algorithm\tproblem\tdone\trunning\tpending\tfailed\tmissing")
		firstOf(table, cells, mostCells, func(c campaign.CellStatus) {
			fmt.Fprintf(table, "%s\t%s\t%d/%d\t%d\t%d\t%d\t%d\n",
				study.Printable(c.Algorithm), study.Printable(c.Problem),
				c.Done, c.Runs, c.Running, c.Pending, c.Failed, c.Missing)
		})
		table.Flush()
		fmt.Fprintln(w)
	}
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
	fmt.Fprintf(w, "%s: %d of %d runs done, %d running, %d pending, %d failed, %d missing", study.Printable(s.Name),
		s.Done, s.Runs, s.Running, s.Pending, s.Failed, s.Missing)
	if s.Checkpointed == 1 {
		fmt.Fprint(w, "; 1 has a checkpoint")
	} else if s.Checkpointed > 1 {
		fmt.Fprintf(w, "; %d have a checkpoint", s.Checkpointed)
	}
	fmt.Fprintf(w, ".\n%s:\n  %s\n", s.Advice, s.Next)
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
		if t.Job != "" {
			line = "of job " + t.Job + ": " + line
		}
		if t.Reason != "" {
			line += " (" + t.Reason + ")"
		}
		if t.Ending != "" && !t.Running() {
			line += "; " + t.Ending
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

func compactCommand() *cli.Command {
	return &cli.Command{
		Name: "compact", Usage: "merge result files and drop duplicate runs", ArgsUsage: "DIR",
		Description: examples("It is safe to kill at any moment, and to use while tasks are running.",
			"msnsweep compact out/paper", "tidy one folder"),
		Action: func(c *cli.Context) error {
			dir, err := oneArgument(c, "")
			if err != nil {
				return err
			}
			folder := results.Folder{Dir: dir}
			if _, err := os.Stat(folder.RunsDir()); err != nil {
				return refuse("%s holds no results: %w", dir, err)
			}
			display := newDisplay(c.App.ErrWriter)
			done, err := campaign.Tidy(folder, display.log)
			if err == nil {
				display.log(fmt.Sprintf("files in runs/: %d before, %d now; duplicate runs dropped: %d",
					done.Before, done.After, done.Duplicates))
			}
			return err
		},
	}
}
