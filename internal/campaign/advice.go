package campaign

import (
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"
)

// advise says what the user must do about a sweep, if anything.
func (s *SweepStatus) advise(sweep *sweepState, program string) {
	s.resume = sweep.startCommand(program, asArgument(sweep.Folder.Dir))
	if kept := sweep.Folder.KeptManifestPath(sweep.Started); !sweep.latest && !sweep.superseded {
		s.resume = sweep.startCommand(program, asArgument(kept))
		s.Drop = shellescape.QuoteCommand([]string{"rm", asArgument(kept)})
	}
	tasks := sweep.busyTasks()
	if stuck := slices.IndexFunc(tasks, func(t *Task) bool { return t.Stuck() }); stuck >= 0 && s.Running == 0 {
		const held = "Job %s will not start by itself (%s). Release it, or cancel it and plan with other settings"
		s.Advice = fmt.Sprintf(held, tasks[stuck].Job, tasks[stuck].Reason)
		s.Next = "scancel " + tasks[stuck].Job
	} else if s.Failed+s.Missing > 0 {
		s.Advice = s.whyResume(tasks, sweep.noSlurm != nil)
		s.Next = s.resume
	}
}

func (s *SweepStatus) whyResume(tasks []*Task, noSlurm bool) string {
	ended := func(state string) bool {
		return slices.ContainsFunc(tasks, func(t *Task) bool { return t.State == state })
	}
	switch {
	case ended("OUT_OF_MEMORY"):
		return "A task ran out of memory. Add a larger --mem to"
	case s.Failed > 0:
		return "Mend the cause of the failures. Then, to do what is left"
	case ended(Vanished) || ended("FAILED"):
		return "A task died; its log says why. Mend that. Then, to do what is left"
	case noSlurm && ended(NotStarted):
		return "Slurm does not answer here, so missing runs may still be queued. If they are not"
	default:
		return "To do what is left"
	}
}

// advise says what the user should do next in the folder, and gives the command for it.
func (s *Status) advise(program, dir string) {
	command := func(verb string) string { return shellescape.QuoteCommand([]string{program, verb, asArgument(dir)}) }
	needy := slices.IndexFunc(s.Sweeps, func(sweep SweepStatus) bool { return sweep.Next != "" })
	switch {
	case needy >= 0:
		s.Advice, s.Next = s.Sweeps[needy].Advice, s.Sweeps[needy].Next
	case s.Done < s.Runs:
		s.Advice, s.Next = "The rest is in hand. To follow it", command("status")+" --watch"
	case len(s.LeftOut) > 0:
		s.Advice = "Reports leave out some files. Restore their columns, or move them away. Then"
		s.Next = s.Sweeps[0].resume
	case s.Duplicates+len(s.Damaged) > 0:
		s.Advice, s.Next = "All runs are done. To leave each on disk once, and nothing else", command("compact")
	default:
		s.Advice, s.Next = "All runs are done. For the tables", command("report")
	}
}
