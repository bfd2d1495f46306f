package campaign

import (
	"context"
	"fmt"
	"slices"
	"time"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
)

// A Monitor tells the state of a folder, once or again and again. It changes nothing, reads
// the results again only when their files have changed, and seldom asks Slurm.
type Monitor struct {
	folder results.Folder
	// program is how the user calls msnsweep.
	program  string
	reporter Reporter
	slurm    slurmView
	// opened holds the sweeps by the time of their start.
	opened map[int64]*Campaign
	// resultFiles are the names in runs/ from which stored and scanned were read.
	resultFiles []string
	stored      *results.RunSet
	scanned     results.ScanSummary
}

// NewMonitor returns the monitor of an output folder. program is how the user calls msnsweep.
func NewMonitor(dir, program string, reporter Reporter) *Monitor {
	return &Monitor{
		folder: results.Folder{Dir: dir}, program: program, reporter: reporter,
		slurm: slurmView{since: time.Now()}, opened: map[int64]*Campaign{},
	}
}

// A trackedSweep is one that may have work in the folder.
type trackedSweep struct {
	*Campaign
	latest, superseded bool
	// local says that a `run` command is at work on it.
	local bool
}

// Status accounts for the folder's latest sweep, and for every other that still has work in it.
func (m *Monitor) Status(ctx context.Context) (*Status, error) {
	// Asked first, so that a task which ends meanwhile has its results counted.
	found := findWorkers(ctx, m.folder, &m.slurm)
	s := newStatus()
	sweeps, err := m.sweeps(found, s)
	if err != nil {
		return nil, err
	}
	if err := m.readResults(); err != nil {
		return nil, err
	}
	failures, err := m.folder.Failures()
	if err != nil {
		return nil, err
	}
	s.Name = sweeps[0].Sweep.Name
	s.describeFiles(m.scanned)
	m.slurm.explainEndings(ctx, found, sweeps)
	for i, sweep := range sweeps {
		part := newSweepState(sweep, m.stored, failures)
		part.hold(found, sweeps)
		if err := s.add(part, sweeps[:i], m.program); err != nil {
			return nil, err
		}
	}
	s.addProgress(found, m.stored)
	s.advise(m.program, m.folder.Dir)
	return s, nil
}

// sweeps returns the latest sweep first. Those that cannot be read are noted in the status.
func (m *Monitor) sweeps(found workers, s *Status) ([]trackedSweep, error) {
	latest, err := ReadManifest(m.folder.Dir)
	if err != nil {
		return nil, err
	}
	// A run counts for the first sweep that has it, so the superseded ones go last.
	standing := []keptManifest{{Manifest: latest}}
	var superseded []keptManifest
	for _, kept := range keptManifests(m.folder) {
		if kept.Superseded {
			superseded = append(superseded, kept)
		} else {
			standing = append(standing, kept)
		}
	}
	for _, p := range found.plans {
		if slices.ContainsFunc(p.tasks, (*Task).live) {
			superseded = append(superseded, keptManifest{Manifest: p.Manifest, Superseded: true})
		}
	}
	var sweeps []trackedSweep
	seen := map[int64]bool{}
	for i, kept := range slices.Concat(standing, superseded) {
		if seen[kept.Started] {
			continue
		}
		seen[kept.Started] = true
		c, err := m.open(kept.Manifest)
		if err != nil && i == 0 {
			return nil, err
		} else if err != nil {
			s.Notes = append(s.Notes, fmt.Sprintf("the runs of %s are not counted: %v", kept.origin(), err))
			continue
		}
		worksOnIt := func(beat *heartbeat) bool { return beat.Sweep == c.Started || beat.Sweep == 0 && i == 0 }
		sweeps = append(sweeps, trackedSweep{
			Campaign: c, latest: i == 0, superseded: kept.Superseded,
			local: slices.ContainsFunc(found.local, worksOnIt),
		})
	}
	return sweeps, nil
}

func (m *Monitor) open(manifest Manifest) (*Campaign, error) {
	if c, known := m.opened[manifest.Started]; known {
		return c, nil
	}
	c, err := reopen(manifest, m.folder.Dir, m.reporter)
	if err == nil {
		m.opened[manifest.Started] = c
	}
	return c, err
}

// readResults relies on result files never being changed: the same names hold the same runs.
func (m *Monitor) readResults() error {
	files, err := safefile.List(m.folder.RunsDir(), "")
	if err != nil || m.stored != nil && slices.Equal(files, m.resultFiles) {
		return err
	}
	stored, scanned, err := m.folder.Done()
	if err != nil {
		return err
	}
	m.resultFiles, m.stored, m.scanned = files, stored, scanned
	return nil
}
