package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"msnsweep/internal/results"
)

// maxFailedSaves in a row end a job: work that cannot be stored is wasted.
const maxFailedSaves = 5

// A collector stores what the workers complete.
type collector struct {
	job      *activeJob
	status   Status
	writer   *results.Writer
	failures *results.FailureLog
	// obsolete are the paths of the checkpoints and journals that go once the pending rows are stored.
	obsolete []string
	// failedSaves counts the latest saves that failed in a row, and fatal is the error that then stopped the job.
	failedSaves int
	fatal       error
}

// collect runs until the workers have ended. It calls stop if results cannot be stored.
func collect(ctx context.Context, job *activeJob, workers *workerPool, stop func()) (Summary, error) {
	c := &collector{
		job: job, status: Status{Total: job.Runs.Len()},
		writer: job.Folder.NewWriter(job.Notes), failures: job.Folder.NewFailureLog(),
	}
	ticks, saves := time.NewTicker(tickPeriod), time.NewTicker(job.SaveEvery)
	defer ticks.Stop()
	defer saves.Stop()
	signalled := ctx.Done()
	for {
		select {
		case done, open := <-workers.completions:
			if !open {
				return c.end()
			}
			c.take(done)
			if c.writer.Full() && ctx.Err() == nil {
				c.saveOrStop(stop)
			}
		case <-ticks.C:
			job.ticks.Add(1)
			status := c.status
			status.Active = workers.activities()
			job.report(status)
		case <-saves.C:
			c.saveOrStop(stop)
		case <-signalled:
			// Finished runs go first: checkpoints may take longer than Slurm waits.
			signalled = nil
			c.saveOrStop(stop)
		}
	}
}

func (c *collector) take(done completion) {
	origin := c.job.Origin
	switch {
	case errors.Is(done.err, errStopped):
	case done.err != nil:
		c.status.Failed++
		cause, _, _ := strings.Cut(done.err.Error(), "\ngoroutine ") // a panic's stack is for the log
		isNew := c.failures.Add(results.Failure{
			CellID: done.run.Cell.ID, Seeds: []int64{done.run.Seed}, Cause: cause,
			Host: origin.Host, SlurmJob: origin.SlurmJob, Log: origin.Log, Time: time.Now().UTC(),
		})
		if isNew {
			c.job.warn(fmt.Sprintf("%v failed: %v", done.run, done.err))
		}
	default:
		c.status.Finished++
		done.result.Host, done.result.SlurmJob, done.result.Version = origin.Host, origin.SlurmJob, origin.Version
		c.writer.Add(done.result)
		c.obsolete = append(c.obsolete, done.obsolete...)
	}
}

// saveOrStop stops the job once results have piled up that cannot be stored.
func (c *collector) saveOrStop(stop func()) {
	err := c.save()
	if err == nil {
		return
	}
	c.job.warn(fmt.Sprintf("%v; %d finished runs wait in memory", err, c.writer.Pending()))
	c.failedSaves++
	if c.failedSaves >= maxFailedSaves || c.writer.Full() {
		c.fatal = err
		stop()
	}
}

func (c *collector) save() error {
	if err := c.writer.Flush(); err != nil {
		return err
	}
	c.failedSaves = 0
	for _, path := range c.obsolete {
		os.RemoveAll(path)
	}
	c.obsolete = nil
	return c.failures.Flush()
}

func (c *collector) end() (Summary, error) {
	err := c.save()
	if lost := c.writer.Pending(); lost > 0 {
		c.status.Finished -= lost
		err = fmt.Errorf("%w; %d finished runs were not stored and count as missing", err, lost)
	} else if c.fatal != nil && c.status.Finished+c.status.Failed < c.status.Total {
		err = fmt.Errorf("stopped early, with the finished runs stored at last: %w", c.fatal)
	}
	c.job.report(c.status)
	advanced := c.status.Finished+c.status.Failed > 0 || c.job.advanced.Load()
	return Summary{Status: c.status, Advanced: advanced}, err
}
