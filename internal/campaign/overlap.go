package campaign

import (
	"context"
	"fmt"
	"slices"

	"msnsweep/internal/results"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
)

// overlap returns the live tasks of the folder, and one of each job that will come to some of the missing runs.
// It tells of a `run` that is at work, and of stuck jobs. Doing runs twice would be harmless, but a waste of time.
func (c *Campaign) overlap(ctx context.Context, missing sweep.Selection) (tasks, oneOfEach []*Task) {
	found := findWorkers(ctx, c.Folder, &slurmView{})
	if len(found.local) > 0 {
		c.Log("another `run` is at work in this folder; that is safe, but some runs may be done twice")
	}
	tasks = slices.DeleteFunc(c.tasksOf(found), func(t *Task) bool { return !t.InQueue || !t.live() })
	isMissing := func(n int32) bool { return missing.Has(int(n)) }
	seen := map[string]bool{}
	for _, t := range tasks {
		kind := fmt.Sprint(t.DescribeJob(), t.Stuck())
		if seen[kind] || !slices.ContainsFunc(slices.Concat(t.runs, t.relatedRuns), isMissing) {
			continue
		}
		seen[kind] = true
		if t.Stuck() {
			c.Log(fmt.Sprintf("%s is stuck (%s), so its runs are taken over; to remove it: %s",
				t.DescribeJob(), t.Reason, cancelCommand(t, tasks)))
		} else {
			oneOfEach = append(oneOfEach, t)
		}
	}
	return tasks, oneOfEach
}

// overlappingJobs returns the ids of the jobs, or of their tasks that are not stuck, that a new job for those
// clusters should wait for.
func (c *Campaign) overlappingJobs(ctx context.Context, missing sweep.Selection, clusters string) (ids []string) {
	tasks, oneOfEach := c.overlap(ctx, missing)
	for _, t := range oneOfEach {
		if slurm.SameCluster(ctx, t.Cluster, clusters) {
			ids = append(ids, idsWithin(t, tasks, func(t *Task) bool { return !t.Stuck() })...)
			continue
		}
		c.Log(t.DescribeJob() + " already has some of these runs in hand, and Slurm cannot wait for a job on " +
			"another cluster; that is safe, but the runs of its tasks that have started may be done twice")
	}
	return ids
}

// skipTakenOver adds to done the runs of a task's share that a later plan is doing, or is queued to do without
// waiting for other jobs. That is so when this job was stuck at the time, and has been released since.
// Only the earlier plan gives way, so two can never leave a run to each other.
func (c *Campaign) skipTakenOver(ctx context.Context, share sweep.Selection, done *results.RunSet) {
	later := slices.DeleteFunc(readPlans(c.Folder), func(p *plan) bool { return p.Started <= c.Started })
	skipped := 0
	for _, t := range c.tasksOf(findTasks(ctx, c.Folder, later, &slurmView{})) {
		if t.Stuck() || t.Dependency != "" {
			continue
		}
		for _, n := range t.runs {
			if run := c.grid.Run(int(n)); share.Has(int(n)) && done.Add(run.Cell.ID, run.Seed) {
				skipped++
			}
		}
	}
	if skipped > 0 {
		c.Log(fmt.Sprintf("a later plan has taken over %s of this task", words.Count(skipped, "run")))
	}
}
