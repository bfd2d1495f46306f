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

// A collector stores the workers' outcomes.
type collector struct {
	*crew
	status   Status
	writer   *results.Writer
	failures *results.FailureLog
	// spent are the checkpoints and journals to remove once their rows are stored.
	spent       []string
	failedSaves int
	// gaveUp is the error that stopped the job.
	gaveUp error
}

// collect runs until the workers have ended. It calls stop if results cannot be stored.
func (s *crew) collect(ctx context.Context, stop func()) (Summary, error) {
	c := &collector{crew: s, status: Status{Total: s.Runs.Len()}, writer: s.Folder.NewWriter(s.Notes), failures: s.Folder.NewFailureLog()}
	pulses, saves := time.NewTicker(pulsePeriod), time.NewTicker(s.SaveEvery)
	defer pulses.Stop()
	defer saves.Stop()
	signalled := ctx.Done()
	for {
		due := false
		select {
		case out, open := <-s.outcomes:
			if !open {
				return c.end()
			}
			c.take(out)
			due = c.writer.Full() && ctx.Err() == nil
		case <-pulses.C:
			s.pulse.Add(1)
			s.show(c.status)
		case <-saves.C:
			due = true
		case <-signalled:
			// Finished runs go first: checkpoints may take longer than Slurm waits.
			due, signalled = true, nil
		}
		if !due {
			continue
		}
		if err := c.save(); err != nil {
			s.warn(fmt.Sprintf("%v; %d finished runs wait in memory", err, c.writer.Pending()))
			if c.failedSaves++; c.failedSaves >= maxFailedSaves || c.writer.Full() {
				c.gaveUp = err
				stop()
			}
		}
	}
}

func (c *collector) take(out outcome) {
	switch {
	case errors.Is(out.err, errStopped):
	case out.err != nil:
		c.status.Failed++
		cause, _, _ := strings.Cut(out.err.Error(), "\ngoroutine ") // a panic's stack is for the log
		failure := results.Failure{
			CellID: out.run.Cell.ID, Seeds: []int64{out.run.Seed}, Cause: cause,
			Host: c.Origin.Host, SlurmJob: c.Origin.SlurmJob, Log: c.Origin.Log, Time: time.Now().UTC(),
		}
		if c.failures.Add(failure) {
			c.warn(fmt.Sprintf("%v failed: %v", out.run, out.err))
		}
	default:
		c.status.Finished++
		out.result.Host, out.result.SlurmJob, out.result.Version = c.Origin.Host, c.Origin.SlurmJob, c.Origin.Version
		c.writer.Add(out.result)
		if out.left {
			c.spent = append(c.spent, restPath(c.Folder, out.run))
		}
	}
}

func (c *collector) save() error {
	if err := c.writer.Flush(); err != nil {
		return err
	}
	for _, rest := range c.spent {
		os.Remove(rest + checkpointSuffix)
		os.RemoveAll(rest + journalSuffix)
	}
	c.spent, c.failedSaves = nil, 0
	return c.failures.Flush()
}

func (c *collector) end() (Summary, error) {
	err := c.save()
	if lost := c.writer.Pending(); lost > 0 {
		c.status.Finished -= lost
		err = fmt.Errorf("%w; %d finished runs were not stored and count as missing", err, lost)
	} else if c.gaveUp != nil && c.status.Finished+c.status.Failed < c.status.Total {
		err = fmt.Errorf("stopped early, with the finished runs stored at last: %w", c.gaveUp)
	}
	c.show(c.status)
	return Summary{c.status, c.status.Finished+c.status.Failed > 0 || c.advanced.Load()}, err
}
