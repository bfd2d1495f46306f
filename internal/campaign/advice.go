package campaign

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// advise returns what the user should do next, and the command for it.
func (s *Status) advise(program, dir string, planned bool) (advice, next string) {
	if !strings.Contains(dir, "/") || strings.HasPrefix(dir, "-") {
		dir = "./" + dir // not a preset's name, nor a flag
	}
	command := func(verb string) string { return shellescape.QuoteCommand([]string{program, verb, dir}) }
	resume := command("run")
	if planned {
		resume = command("plan") + " | sbatch"
	}
	stuck := slices.IndexFunc(s.Tasks, func(t *Task) bool { return t.Stuck() })
	ended := func(state string) bool {
		return slices.ContainsFunc(s.Tasks, func(t *Task) bool { return t.State == state })
	}
	switch {
	case s.Done == s.Runs && len(s.LeftOut) > 0:
		return "Reports leave out some files. Restore their columns, or move them away. Then", resume
	case s.Done == s.Runs && s.Duplicates+len(s.Damaged) > 0:
		return "All runs are done. To leave each on disk once, and nothing else", command("compact")
	case s.Done == s.Runs:
		return "All runs are done. For the tables", command("report")
	case stuck >= 0 && s.Running == 0:
		task := s.Tasks[stuck]
		const held = "Job %s will not start by itself (%s). Release it, or cancel it and plan with other settings"
		return fmt.Sprintf(held, task.Job, task.Reason), "scancel " + task.Job
	case s.Failed+s.Missing == 0:
		return "The rest is in hand. To look again", command("status")
	case ended("OUT_OF_MEMORY"):
		return "A task ran out of memory. Add a larger --mem to", resume
	case s.Failed > 0:
		return "Mend the cause of the failures. Then, to do what is left", resume
	case ended(Vanished) || ended("FAILED"):
		return "A task died; its log says why. Mend that. Then, to do what is left", resume
	case s.NoSlurm != "" && ended(NotStarted):
		return "Slurm does not answer here, so missing runs may still be queued. If they are not", resume
	default:
		return "To do what is left", resume
	}
}
