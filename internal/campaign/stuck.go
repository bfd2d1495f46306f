package campaign

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// isHeldUpBy says that some of the sweep's runs wait for that task alone, and that it will not start by itself.
func (s *sweepState) isHeldUpBy(t *Task) bool {
	return t.Stuck() && slices.ContainsFunc(t.runs, func(n int32) bool { return s.runs[n] == stuck })
}

// lastStuckTask returns a task of the latest plan that holds the sweep up, or nil.
func (s *sweepState) lastStuckTask() (last *Task) {
	for _, t := range s.tasks {
		if s.isHeldUpBy(t) && (last == nil || t.plan.Started > last.plan.Started) {
			last = t
		}
	}
	return last
}

// adviseOnStuck says what to change for a stuck task, which is one of tasks. resume is the command that plans again.
func adviseOnStuck(t *Task, tasks []*Task, resume string) (advice, next string) {
	cause, change, _ := strings.Cut(t.Remedy, ". ")
	advice = fmt.Sprintf("Slurm will not start %s by itself (%s): %s.\n", t.DescribeJob(), t.Reason, cause)
	blocker := slices.IndexFunc(tasks, func(other *Task) bool {
		return other.Stuck() && other.Job == t.Blocker && other.Cluster == t.Cluster
	})
	if blocker >= 0 {
		return advice + "To let it start", cancelCommand(tasks[blocker], tasks)
	}
	advice += change + ".\nA new plan does not wait for it. Its flags override [slurm]: " +
		strings.TrimSuffix(resume, intoSbatch) + " FLAGS" + intoSbatch + "\n"
	return advice + "To cancel what is stuck", cancelCommand(t, tasks)
}

// needlessJobs tells of the sweep's stuck jobs whose runs are done, or are in the hands of others.
func (s *sweepState) needlessJobs() (notes []string) {
	if s.lastStuckTask() != nil {
		return nil
	}
	told := map[string]bool{}
	for _, t := range s.tasks {
		if job := t.DescribeJob(); t.Stuck() && t.plan.Started == s.Started && !told[job] {
			told[job] = true
			notes = append(notes, fmt.Sprintf("%s is stuck (%s) and no longer needed; to remove it: %s",
				job, t.Reason, cancelCommand(t, s.tasks)))
		}
	}
	return notes
}

// cancelCommand cancels the stuck tasks of t's job, and spares its others.
func cancelCommand(t *Task, tasks []*Task) string {
	command := []string{"scancel"}
	if t.Cluster != "" {
		command = append(command, "--clusters="+t.Cluster)
	}
	return shellescape.QuoteCommand(append(command, idsWithin(t, tasks, (*Task).Stuck)...))
}

// idsWithin names the chosen among the live tasks of t's job: by the job's id if that is all of them.
func idsWithin(t *Task, tasks []*Task, chosen func(*Task) bool) (ids []string) {
	isWhole := true
	for _, other := range tasks {
		if other.Job != t.Job || other.Cluster != t.Cluster || !other.live() {
			continue
		}
		if chosen(other) {
			ids = append(ids, other.ID())
		} else {
			isWhole = false
		}
	}
	if isWhole {
		return []string{t.Job}
	}
	return ids
}
