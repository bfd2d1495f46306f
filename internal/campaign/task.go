package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"msnsweep/internal/compute"
	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
	"msnsweep/internal/words"
)

const (
	// lateFiles is how long a shared file system may take to show a new file.
	lateFiles = time.Minute
	// maxStalls attempts in a row without a gain end a task's requeues.
	maxStalls = 2
)

// Work does one array task's share of a plan. ctx is from runner.Signals.
func Work(ctx context.Context, planPath string, reporter Reporter) error {
	task, err := slurm.CurrentTask()
	if err != nil {
		return WrongInput(err)
	}
	slurm.StayOnThisCluster()
	p, err := awaitPlan(ctx, planPath)
	if err != nil {
		return err
	}
	if task.Index < 0 || task.Index >= p.Tasks {
		return WrongInput(fmt.Errorf("this is task %d, but the plan has tasks 0 to %d; "+
			"was --array or SBATCH_ARRAY_INX given to sbatch?", task.Index, p.Tasks-1))
	}
	c, err := p.open(reporter)
	if err != nil {
		return err
	}
	c.plannedNodes = max(p.Nodes, 1)
	c.plannedBinaries = p.binaries
	beat := newTaskHeartbeat(p.dir.HeartbeatPath(task.Index), c.SaveEvery)
	summary, err := c.doShare(ctx, p, task, beat)
	if cause := context.Cause(ctx); err == nil && cause != nil && !summary.complete {
		if !errors.Is(cause, runner.ErrTimeLimit) {
			return c.stopTask(p, beat)
		}
		err = c.requeue(task, beat, summary.Advanced)
		if err == nil {
			return nil
		}
	}
	if err == nil && summary.Failed > 0 {
		err = fmt.Errorf("%s failed", words.Count(summary.Failed, "run"))
	}
	return c.endTask(p, task, beat, err)
}

// newTaskHeartbeat carries on from the heartbeat of the task's earlier attempt, if there was one.
func newTaskHeartbeat(path string, period time.Duration) *heartbeat {
	beat := newHeartbeat(path, period)
	stderr, _ := os.Readlink("/proc/self/fd/2")
	beat.LogPath = logFile(stderr) // the user may have chosen another than the script's
	if earlier := readHeartbeat(path); earlier != nil && earlier.Job == beat.Job {
		beat.Stalls = earlier.Stalls
	}
	return beat
}

// stopTask ends a task that was cancelled or preempted. Slurm may start it again, so it leaves no end mark.
func (c *Campaign) stopTask(p *plan, beat *heartbeat) error {
	beatErr := beat.end("stopped by a signal")
	finishErr := c.finishIfLast(p)
	return cmp.Or(beatErr, finishErr, errors.New("stopped by a signal; finished runs and checkpoints are saved"))
}

// endTask ends a task for good, after a failure or none. It takes every step, and returns the first error.
func (c *Campaign) endTask(p *plan, task slurm.Task, beat *heartbeat, failure error) error {
	ending := "finished"
	if failure != nil {
		ending = failure.Error()
	}
	beatErr := beat.end(ending)
	markErr := safefile.Write(p.dir.EndMarkPath(task.Index), nil)
	finishErr := c.finishIfLast(p)
	return cmp.Or(failure, beatErr, markErr, finishErr)
}

func awaitPlan(ctx context.Context, path string) (*plan, error) {
	deadline := time.Now().Add(lateFiles)
	for {
		p, err := readPlan(path)
		if !errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline) || ctx.Err() != nil {
			return p, err
		}
		time.Sleep(time.Second / 2)
	}
}

// open returns the plan's own campaign, which need not be its folder's latest.
func (p *plan) open(reporter Reporter) (*Campaign, error) {
	c, err := New(p.Manifest, p.dir.Folder().Dir, reporter)
	if err == nil && fingerprint(c.grid, p.Runs, p.Tasks) != p.Check {
		err = fmt.Errorf("%s is damaged, or was made by another build; plan again", p.dir.PlanPath())
	}
	return c, err
}

type shareSummary struct {
	runner.Summary
	// complete says that no run is left to try.
	complete bool
}

func (c *Campaign) doShare(ctx context.Context, p *plan, task slurm.Task, beat *heartbeat) (shareSummary, error) {
	done, err := c.storedRuns()
	if err != nil {
		return shareSummary{}, err
	}
	failedBefore := 0
	if task.Restarts > 0 {
		if failedBefore, err = c.skipFailed(done, beat.Job); err != nil {
			return shareSummary{}, err
		}
	}
	share := c.grid.Share(p.Runs, p.Tasks, task.Index)
	c.skipTakenOver(ctx, share, done)
	if err := c.confirmPlannedCode(ctx, share.Intersect(c.grid.Missing(done))); err != nil {
		return shareSummary{}, err
	}
	// An array that this one waited for may have made some of its runs under a smaller budget.
	extended, err := c.extend(share.Intersect(c.grid.Missing(done)), done)
	if err != nil {
		return shareSummary{}, err
	}
	runs := share.Intersect(c.grid.Missing(done))
	var gpus []compute.Backend
	var cards int
	var noGPU error
	if waiting := c.gpuRuns(runs); waiting > 0 {
		// The other runs still go ahead. These stay missing, so that the fault is seen.
		if gpus, cards, err = c.openTaskGPUs(p.GPUsPerRun); err != nil {
			noGPU = fmt.Errorf("%s need a GPU, and %s has no usable one: %w",
				words.Count(waiting, "run"), beat.Host, err)
			c.Log(noGPU.Error())
		}
	}
	resources, _ := c.resources(0, gpus)
	c.Log(fmt.Sprintf("task %s, attempt %d, on %s with %s and %s: %d of its %s to do",
		task.ID(), task.Restarts+1, beat.Host, words.Count(resources.Cores, "core"), words.Count(cards, "GPU"),
		runs.Len(), words.Count(share.Len(), "run")))
	summary, err := c.execute(ctx, runs, extended, resources, beat)
	complete := summary.Finished+summary.Failed == runs.Len()
	summary.Failed += failedBefore
	return shareSummary{summary, complete}, cmp.Or(err, noGPU)
}

// skipFailed adds to done the runs that earlier attempts of a job have failed, and counts
// them. Slow failures, tried first in every attempt, would keep the other runs waiting for ever.
func (c *Campaign) skipFailed(done *results.RunSet, job string) (skipped int, err error) {
	failures, err := c.Folder.Failures()
	for _, failure := range failures {
		if failure.SlurmJob != job || failure.Time.UnixNano() < c.Started {
			continue
		}
		for _, seed := range failure.Seeds {
			if !done.Has(failure.CellID, seed) {
				done.Add(failure.CellID, seed)
				skipped++
			}
		}
	}
	return skipped, err
}

// requeue puts a warned task back into the queue, unless that would get it nowhere.
func (c *Campaign) requeue(task slurm.Task, beat *heartbeat, advanced bool) error {
	if advanced {
		beat.Stalls = 0
	} else {
		beat.Stalls++
	}
	if beat.Stalls >= maxStalls {
		return fmt.Errorf("giving up: %d attempts in a row made no progress before the time limit; "+
			"plan again with a longer --time", maxStalls)
	}
	if err := beat.end("requeued itself before the time limit"); err != nil {
		return err
	}
	c.Log("the time limit is near: the work so far is saved, and the task requeues itself")
	if err := task.Requeue(context.Background()); err != nil {
		return fmt.Errorf("the time limit is near and the task cannot requeue itself (%w); "+
			"its work is saved, so plan again for the rest", err)
	}
	return nil
}

// finishIfLast tidies up and writes the report once every task has ended. Two
// tasks may both find that they are last, which does no harm.
func (c *Campaign) finishIfLast(p *plan) error {
	ended, err := p.dir.EndedTasks()
	if err != nil || ended < p.Tasks {
		return err
	}
	if err := c.finish(); err != nil {
		return err
	}
	c.Log("all tasks have ended; the report is " + c.Folder.ReportPath("text"))
	return nil
}
