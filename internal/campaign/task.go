package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda"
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
	// endedSuffix marks a task that will not come back by itself.
	endedSuffix = ".ended"

	finished = "finished"
)

// Work does one array task's share of a plan. ctx is from runner.Signals.
func Work(ctx context.Context, planPath string, voice Voice) error {
	task, err := slurm.CurrentTask()
	if err != nil {
		return WrongInput(err)
	}
	p, err := awaitPlan(ctx, planPath)
	if err != nil {
		return err
	}
	if task.Index < 0 || task.Index >= p.Tasks {
		return WrongInput(fmt.Errorf("this is task %d, but the plan has tasks 0 to %d; was --array or SBATCH_ARRAY_INX given to sbatch?", task.Index, p.Tasks-1))
	}
	c, err := p.open(voice)
	if err != nil {
		return err
	}
	live := newAttempt(p.taskPath(task.Index, ".json"), c.SaveEvery)
	if log, _ := os.Readlink("/proc/self/fd/2"); filepath.IsAbs(log) && !strings.HasPrefix(log, "/dev/") {
		live.Log = log // the user may have chosen another than the script's
	}
	if earlier := readAttempt(live.path); earlier != nil && earlier.Job == live.Job {
		live.Stalls = earlier.Stalls
	}

	summary, err := c.doShare(ctx, p, task, live)
	if cause := context.Cause(ctx); err == nil && cause != nil && !summary.complete {
		if !errors.Is(cause, runner.ErrTimeLimit) {
			live.Ending = "stopped by a signal"
			return cmp.Or(live.write(), c.finishIfLast(p), errors.New("stopped by a signal; finished runs and checkpoints are saved"))
		}
		if err = c.requeue(task, live, summary.Advanced); err == nil {
			return nil
		}
	}
	if err == nil && summary.Failed > 0 {
		err = fmt.Errorf("%s failed", words.Count(summary.Failed, "run"))
	}
	if live.Ending = finished; err != nil {
		live.Ending = err.Error()
	}
	return cmp.Or(err, live.write(), safefile.Write(p.taskPath(task.Index, endedSuffix), nil), c.finishIfLast(p))
}

func awaitPlan(ctx context.Context, path string) (*plan, error) {
	for deadline := time.Now().Add(lateFiles); ; time.Sleep(time.Second / 2) {
		p, err := readPlan(path)
		if !errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline) || ctx.Err() != nil {
			return p, err
		}
	}
}

// open returns the plan's own campaign, which need not be its folder's latest.
func (p *plan) open(voice Voice) (*Campaign, error) {
	c, err := New(p.Manifest, filepath.Join(p.dir, "..", ".."), voice)
	if err == nil && fingerprint(c.grid, p.Runs, p.Tasks) != p.Check {
		err = fmt.Errorf("%s is damaged, or was made by another build; plan again", filepath.Join(p.dir, planFile))
	}
	return c, err
}

type shareSummary struct {
	runner.Summary
	// complete says that no run is left to try.
	complete bool
}

func (c *Campaign) doShare(ctx context.Context, p *plan, task slurm.Task, live *attempt) (shareSummary, error) {
	done, err := c.done()
	if err != nil {
		return shareSummary{}, err
	}
	failedBefore := 0
	if task.Restarts > 0 {
		if failedBefore, err = c.skipFailed(done, live.Job); err != nil {
			return shareSummary{}, err
		}
	}
	share := c.grid.Share(p.Runs, p.Tasks, task.Index)
	runs := share.Intersect(c.grid.Missing(done))
	var gpus []compute.Backend
	var noGPU error
	if waiting := c.gpuRuns(runs); waiting > 0 {
		// The other runs still go ahead. These never move to the CPU: they would be other runs.
		if gpus, err = cuda.Open(); err != nil {
			noGPU = fmt.Errorf("%s need a GPU, and %s has no usable one: %w", words.Count(waiting, "run"), live.Host, err)
			c.Say(noGPU.Error())
		}
	}
	resources, _ := c.resources(0, gpus)
	c.Say(fmt.Sprintf("task %s, attempt %d, on %s with %s and %s: %d of its %s to do", task.ID(), task.Restarts+1,
		live.Host, words.Count(resources.Cores, "core"), words.Count(len(gpus), "GPU"), runs.Len(), words.Count(share.Len(), "run")))
	summary, err := c.perform(ctx, runs, resources, live)
	complete := summary.Finished+summary.Failed == runs.Len()
	summary.Failed += failedBefore
	return shareSummary{summary, complete}, cmp.Or(err, noGPU)
}

// skipFailed adds to done the runs that earlier attempts of a job have failed, and counts
// them. Slow failures, tried first in every attempt, would keep the other runs waiting for ever.
func (c *Campaign) skipFailed(done *results.RunSet, job string) (skipped int, err error) {
	failures, err := c.Folder.Failures()
	for _, failure := range failures {
		for _, seed := range failure.Seeds {
			if failure.SlurmJob == job && failure.Time.UnixNano() >= c.Started && done.Add(failure.CellID, seed) {
				skipped++
			}
		}
	}
	return skipped, err
}

// requeue puts a warned task back into the queue, unless that would get it nowhere.
func (c *Campaign) requeue(task slurm.Task, live *attempt, advanced bool) error {
	if live.Stalls++; advanced {
		live.Stalls = 0
	}
	if live.Stalls >= maxStalls {
		return fmt.Errorf("giving up: %d attempts in a row made no progress before the time limit; plan again with a longer --time", maxStalls)
	}
	live.Ending = "requeued itself before the time limit"
	if err := live.write(); err != nil {
		return err
	}
	c.Say("the time limit is near: the work so far is saved, and the task requeues itself")
	if err := task.Requeue(context.Background()); err != nil {
		return fmt.Errorf("the time limit is near and the task cannot requeue itself (%w); its work is saved, so plan again for the rest", err)
	}
	return nil
}

// finishIfLast tidies up and writes the report once every task has ended. Two
// tasks may both find that they are last, which does no harm.
func (c *Campaign) finishIfLast(p *plan) error {
	ended, err := safefile.List(p.dir, endedSuffix)
	if err != nil || len(ended) < p.Tasks {
		return err
	}
	if err := c.finish(); err != nil {
		return err
	}
	c.Say("all tasks have ended; the report is " + filepath.Join(c.Folder.Dir, reportFiles[0].name))
	return nil
}
