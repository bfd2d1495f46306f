package campaign

import (
	"context"
	"slices"
	"time"

	"msnsweep/internal/slurm"
)

const (
	// Slurm is asked again after a pause that grows from the one to the other.
	firstQueuePause, longestQueuePause = 10 * time.Second, time.Minute
	// queueOutage is how long Slurm's last answer stands in while it gives none.
	queueOutage = 10 * time.Minute
)

// A slurmView holds Slurm's latest answers. Its controller serves the whole cluster, so they are reused for a while.
type slurmView struct {
	// since is when the first question could have been asked.
	since             time.Time
	askedAt, answerAt time.Time
	queue             []slurm.TaskState
	err               error
	// history holds how tasks ended. It is nil until the accounts have been asked since the queue was.
	history map[string]string
}

func (v *slurmView) tasks(ctx context.Context, users []string) ([]slurm.TaskState, error) {
	pause := min(max(time.Since(v.since)/10, firstQueuePause), longestQueuePause)
	if time.Since(v.askedAt) < pause {
		return v.queue, v.err
	}
	queue, err := slurm.Queue(ctx, users)
	v.askedAt, v.err, v.history = time.Now(), err, nil
	if err == nil {
		v.queue, v.answerAt = queue, v.askedAt
	} else if time.Since(v.answerAt) > queueOutage {
		v.queue = nil
	}
	return v.queue, v.err
}

// explainEndings asks the accounts about the sweeps' tasks that the queue has forgotten before they finished.
func (v *slurmView) explainEndings(ctx context.Context, found workers, sweeps []trackedSweep) {
	var forgotten []*Task
	var jobs []string
	for _, p := range found.plans {
		if !slices.ContainsFunc(sweeps, func(s trackedSweep) bool { return s.Started == p.Started }) {
			continue
		}
		for _, t := range p.tasks {
			if !t.InQueue && !t.live() && t.Job != "" && t.Ending != "finished" {
				forgotten = append(forgotten, t)
				jobs = append(jobs, t.Job)
			}
		}
	}
	if len(jobs) > 0 && v.history == nil {
		slices.Sort(jobs)
		v.history = slurm.History(ctx, slices.Compact(jobs))
	}
	for _, t := range forgotten {
		if state, known := v.history[slurm.Task{ArrayJob: t.Job, Index: t.Index}.ID()]; known {
			t.State = state
		}
	}
}
