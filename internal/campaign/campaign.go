// Package campaign carries a sweep through its output folder: it runs or plans
// what is missing, does one task's share, tells the state and tidies up at the end.
package campaign

import (
	"errors"
	"fmt"
	"time"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
	"msnsweep/param"
)

// recordFormat is the version of the manifest, of plans and of heartbeats.
const recordFormat = 1

// The devices that a user can ask for.
const (
	Auto = "auto"
	CPU  = "cpu"
	CUDA = "cuda"
)

// An InputError is a fault in what the user gave. It comes before any work.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// WrongInput marks an error as an InputError.
func WrongInput(err error) error {
	if err == nil {
		return nil
	}
	return InputError{err}
}

// A Manifest is a sweep as it was asked for. A folder keeps that of its latest, and of others with work left.
type Manifest struct {
	Source sweep.Source `json:"source"`
	// Device is Auto only until the sweep has been run or planned.
	Device string `json:"device"`
	// DeviceUnasked says that Device is what the circumstances gave a command that asked for Auto.
	DeviceUnasked bool `json:"device_unasked,omitempty"`
	// Inherited says that Device is an earlier command's choice.
	Inherited bool `json:"-"`
	// SlurmFlags are the [slurm] keys given on the command line.
	SlurmFlags param.Values  `json:"slurm_flags,omitempty"`
	SaveEvery  time.Duration `json:"save_every_ns"`
	// Planned says that it was meant for Slurm.
	Planned bool `json:"planned"`
	// Started is when it was run or planned, in Unix nanoseconds.
	Started int64 `json:"started"`
	// Cells fingerprints the identities that the build of that time gave the cells.
	Cells string `json:"cells"`
	// EarlierBudgets are those of the folder's earlier sweeps, whose runs this one may continue.
	EarlierBudgets []results.Budget `json:"earlier_budgets,omitempty"`
	// OutDir is where the output folder was then, as an absolute path. Release 0.1.0 did not record it.
	OutDir string `json:"out_dir,omitempty"`

	// formerDir is the sweep file's recorded folder, if the study has been found elsewhere.
	formerDir string
}

// A Reporter receives what a campaign has to tell its user.
type Reporter struct {
	// Log takes a line of news or a warning.
	Log func(string)
	// Progress takes the state of the runs, several times a second.
	Progress func(runner.Status)
	// Version is recorded in rows.
	Version string
}

// A Campaign is a sweep and its output folder.
type Campaign struct {
	Manifest
	Reporter
	Sweep  *sweep.Sweep
	Folder results.Folder
	// GPUsPerRun is how many GPUs share the images of one run on this machine. 0 means 1.
	GPUsPerRun int
	// plannedNodes is how many nodes a task's plan has asked for, and 0 outside a task.
	plannedNodes int
	// plannedBinaries are those of a task's plan, and empty outside a task.
	plannedBinaries binaries
	// grid is the sweep's, once Device is settled.
	grid *sweep.Grid
}

// New checks a sweep. It writes nothing. An empty dir means out/ and the sweep's name.
func New(manifest Manifest, dir string, reporter Reporter) (*Campaign, error) {
	loaded, err := sweep.Load(manifest.Source, slurm.Keys)
	if err != nil {
		return nil, WrongInput(err)
	}
	manifest.Source = loaded.Source
	folder := results.Folder{Dir: dir}
	if dir == "" {
		folder = results.DefaultFolder(loaded.Name)
	}
	c := &Campaign{Manifest: manifest, Reporter: reporter, Sweep: loaded, Folder: folder}
	runner.LimitGarbage(c.gridBytes())
	return c, c.expand(manifest.Device != CPU)
}

// gridBytes is about what the grid and the sets of its runs hold.
func (c *Campaign) gridBytes() int64 {
	return 500 * int64(len(c.Sweep.Algorithms)*len(c.Sweep.Problems))
}

func (c *Campaign) expand(gpu bool) (err error) {
	c.grid, err = c.Sweep.Expand(gpu)
	return WrongInput(err)
}

// Open returns the latest sweep of a folder.
func Open(dir string, reporter Reporter) (*Campaign, error) {
	manifest, err := ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	return reopen(manifest, dir, reporter)
}

// reopen returns a sweep that was started in a folder.
func reopen(manifest Manifest, dir string, reporter Reporter) (*Campaign, error) {
	c, err := New(manifest, dir, reporter)
	if err == nil && c.grid.Fingerprint() != c.Cells {
		c.Log(dir + " was started by a build in which some of its algorithms or problems differ; " +
			"their runs stay in reports, but count as missing here. A plan's own build is in " + c.Folder.BinDir())
	}
	return c, err
}

// storedRuns sets damaged files aside and returns the runs that are done.
func (c *Campaign) storedRuns() (*results.RunSet, error) {
	if info, err := safefile.Stat(c.Folder.Dir); err == nil && !info.IsDir() {
		return nil, WrongInput(fmt.Errorf("%s is a file; the output needs a folder", c.Folder.Dir))
	}
	if err := errors.Join(c.Folder.CheckRoom(), c.checkManifestPlace()); err != nil {
		return nil, WrongInput(fmt.Errorf("%w; move it away, or choose another folder with --out", err))
	}
	return c.Folder.QuarantineDamaged(c.Log)
}

func (c *Campaign) describe(missing sweep.Selection) string {
	s := c.Sweep
	return fmt.Sprintf("%s: %s x %s x %s = %s, %d done, %d to do, in %s", s.Name,
		words.Count(len(s.Algorithms), "algorithm"), words.Count(len(s.Problems), "problem"),
		words.Count(len(s.Seeds), "seed"), words.Count(c.grid.Runs(), "run"),
		c.grid.Runs()-missing.Len(), missing.Len(), c.Folder.Dir)
}

// summarizeData tells what the first few problems have made of their files.
func (c *Campaign) summarizeData() {
	const most = 5
	told := map[string]bool{"": true}
	for _, p := range c.Sweep.Problems {
		if !told[p.Summary] && len(told) <= most {
			told[p.Summary] = true
			c.Log(p.Summary)
		}
	}
}
