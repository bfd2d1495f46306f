package campaign

import (
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"msnsweep/internal/slurm"
)

// advise says what the user must do about a sweep, if anything.
func (s *SweepStatus) advise(sweep *sweepState, program string) {
	s.resume = sweep.startCommand(program, asArgument(sweep.Folder.Dir))
	if kept := sweep.Folder.KeptManifestPath(sweep.Started); !sweep.latest && !sweep.superseded {
		s.resume = sweep.startCommand(program, asArgument(kept))
		s.Drop = shellescape.QuoteCommand([]string{"rm", asArgument(kept)})
	}
	tasks := sweep.busyTasks()
	if t := sweep.lastStuckTask(); t != nil {
		s.Advice, s.Next = adviseOnStuck(t, sweep.tasks, s.resume)
	} else if s.Failed+s.Missing > 0 && slices.ContainsFunc(tasks, (*Task).failedInSetup) {
		s.Advice, s.Next = sweep.adviseOnSetup(program, s.resume)
	} else if s.Failed+s.Missing > 0 {
		s.Advice = s.whyResume(tasks, sweep.noSlurm != nil)
		s.Next = s.resume
	}
}

func (t *Task) failedInSetup() bool {
	return t.failedToStart && !strings.HasPrefix(t.Ending, slurm.CannotStart)
}

// adviseOnSetup gives a command that takes up a mended `setup`. resume keeps the folder's own sweep and flags.
func (s *sweepState) adviseOnSetup(program, resume string) (advice, next string) {
	const died, then = "A task died in its setup. Mend that line of `setup`", ". Then, to do what is left"
	_, inFlags := s.SlurmFlags["setup"]
	_, inSweep := s.Sweep.Cluster["setup"]
	_, hasFile := s.sweepTextIn(s.Source.Dir)
	switch {
	case inFlags || inSweep && !hasFile:
		return died + ", and give all its lines as --setup to", resume
	case inSweep:
		return died + " in " + s.origin() + then, s.commandFor(program, asArgument(s.origin()), s.Folder.Dir)
	}
	return died + " in site.toml" + then, resume
}

func (s *SweepStatus) whyResume(tasks []*Task, noSlurm bool) string {
	ended := func(state string) bool {
		return slices.ContainsFunc(tasks, func(t *Task) bool { return t.State == state })
	}
	unstarted := slices.IndexFunc(tasks, func(t *Task) bool { return t.failedToStart })
	switch {
	case unstarted >= 0:
		return mendStart(tasks[unstarted].Ending) + ". Then, to do what is left"
	case slices.ContainsFunc(tasks, func(t *Task) bool { return t.FailedToLaunch() }):
		return "Slurm could not launch a task. Make its log's folder, or choose another log. Then, to do what is left"
	case ended("OUT_OF_MEMORY"):
		return "A task ran out of memory. Add a larger --mem to"
	case ended("DEADLINE"):
		return "A task could not end by its deadline. Add a shorter --time, or a later --deadline in --extra, to"
	case s.Failed > 0:
		return "Mend the cause of the failures. Then, to do what is left"
	case slices.ContainsFunc(tasks, func(t *Task) bool { return t.State == "FAILED" && !t.began }):
		return "A task failed and left no trace here. See that its node shares this folder. Then, to do what is left"
	case ended(Vanished) || ended("FAILED"):
		return "A task died; its log says why. Mend that. Then, to do what is left"
	case noSlurm && ended(NotStarted):
		return "Slurm does not answer here, so missing runs may still be queued. If they are not"
	default:
		return "To do what is left"
	}
}

// mendStart says what to change, given the batch script's reason for a binary that did not start.
func mendStart(reason string) string {
	switch {
	case strings.Contains(reason, "GLIBC"):
		return "A node's C library is too old for the binary. Build it again with CGO_ENABLED=0"
	case strings.Contains(reason, "Permission denied"):
		return "A node found no folder that allows execution. Export one as TMPDIR in `setup`"
	}
	return "The binary does not start on a node. Name a build for that node with --binary, or exclude it"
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
