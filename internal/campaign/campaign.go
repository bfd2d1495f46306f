// Package campaign carries a sweep through its output folder: it runs or plans
// what is missing, does one task's share, tells the state and tidies up at the end.
package campaign

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
	"msnsweep/param"
)

// recordFormat is the version of the manifest, of plans and of attempts.
const recordFormat = 1

const manifestFile = "sweep.json"

// The devices that a user can ask for.
const (
	Auto = "auto"
	CPU  = "cpu"
	CUDA = "cuda"
)

// An InputError is the user's to mend. It comes before any work.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// WrongInput marks an error as the user's to mend.
func WrongInput(err error) error {
	if err == nil {
		return nil
	}
	return InputError{err}
}

// A Manifest is a sweep as it was asked for. A folder keeps that of its latest.
type Manifest struct {
	Source sweep.Source `json:"source"`
	// Device is Auto only until the sweep has been run or planned.
	Device string `json:"device"`
	// Inherited says that Device is an earlier command's choice.
	Inherited bool `json:"-"`
	// SlurmFlags are the [slurm] keys given on the command line.
	SlurmFlags param.Values  `json:"slurm_flags,omitempty"`
	SaveEvery  time.Duration `json:"save_every_ns"`
	// Planned says that it was meant for Slurm.
	Planned bool `json:"planned"`
	// Started is in Unix nanoseconds.
	Started int64 `json:"started"`
	// Cells fingerprints the identities that the build of that time gave the cells.
	Cells string `json:"cells"`
}

// A Voice is how a campaign speaks to its user.
type Voice struct {
	// Say takes a line of news or a warning.
	Say      func(string)
	Progress func(runner.Status)
	// Version is recorded in rows.
	Version string
}

// A Campaign is a sweep and its output folder.
type Campaign struct {
	Manifest
	Voice
	Sweep  *sweep.Sweep
	Folder results.Folder
	// grid is the sweep's, once Device is settled.
	grid *sweep.Grid
}

// New checks a sweep. It writes nothing. An empty dir means out/ and the sweep's name.
func New(manifest Manifest, dir string, voice Voice) (*Campaign, error) {
	loaded, err := sweep.Load(manifest.Source, slurm.Keys)
	if err != nil {
		return nil, WrongInput(err)
	}
	manifest.Source = loaded.Source
	if dir == "" {
		dir = filepath.Join("out", folderName(loaded.Name))
	}
	c := &Campaign{Manifest: manifest, Voice: voice, Sweep: loaded, Folder: results.Folder{Dir: dir}}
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

// settle fixes the device. Until then the grid supposes a GPU, unless the CPU was asked for.
func (c *Campaign) settle(device string) error {
	if c.Device = device; device == CPU && usesGPU(c.grid.Cells) {
		return c.expand(false)
	}
	return nil
}

func usesGPU(cells []sweep.Cell) bool {
	for i := range cells {
		if cells[i].GPU {
			return true
		}
	}
	return false
}

func (c *Campaign) gpuRuns(runs sweep.Selection) (total int) {
	for cell, count := range c.grid.Counts(runs) {
		if cell.GPU {
			total += count
		}
	}
	return total
}

// folderName keeps a sweep's name from leading out of out/.
func folderName(name string) string {
	if strings.Trim(name, ".") == "" {
		return "_" + name
	}
	return strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, name)
}

// ReadManifest returns the latest sweep of a folder.
func ReadManifest(dir string) (manifest Manifest, err error) {
	err = safefile.ReadJSON(filepath.Join(dir, manifestFile), recordFormat, &manifest)
	if errors.Is(err, fs.ErrNotExist) {
		err = WrongInput(fmt.Errorf("%s is not the output folder of a sweep: %w", dir, err))
	}
	return manifest, err
}

// HasManifest says whether a sweep was run or planned in a folder.
func HasManifest(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestFile))
	return err == nil
}

// Open returns the latest sweep of a folder.
func Open(dir string, voice Voice) (*Campaign, error) {
	manifest, err := ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	c, err := New(manifest, dir, voice)
	if err == nil && c.grid.Fingerprint() != c.Cells {
		c.Say(dir + " was started by a build in which some of its algorithms or problems differ; " +
			"their runs stay in reports, but count as missing here. A plan's own build is in " + filepath.Join(dir, binDir))
	}
	return c, err
}

// done sets damaged files aside and returns the runs that are stored.
func (c *Campaign) done() (*results.RunSet, error) {
	if info, err := os.Stat(c.Folder.Dir); err == nil && !info.IsDir() {
		return nil, WrongInput(fmt.Errorf("%s is a file; the output needs a folder", c.Folder.Dir))
	}
	return c.Folder.Mend(c.Say)
}

// begin makes this the folder's latest sweep.
func (c *Campaign) begin() error {
	path := filepath.Join(c.Folder.Dir, manifestFile)
	if _, err := ReadManifest(c.Folder.Dir); safefile.IsDamaged(err) {
		kept, moveErr := c.Folder.SetAside(path)
		if moveErr != nil {
			return moveErr
		}
		c.Say(fmt.Sprintf("%v; it is now %s", err, kept))
	} else if _, newer := errors.AsType[*safefile.NewerError](err); newer {
		return err
	}
	c.Started, c.Cells = time.Now().UnixNano(), c.grid.Fingerprint()
	return safefile.WriteJSON(path, recordFormat, c.Manifest)
}

func (c *Campaign) describe(missing sweep.Selection) string {
	s := c.Sweep
	return fmt.Sprintf("%s: %s x %s x %s = %s, %d done, %d to do, in %s", s.Name,
		words.Count(len(s.Algorithms), "algorithm"), words.Count(len(s.Problems), "problem"), words.Count(len(s.Seeds), "seed"),
		words.Count(c.grid.Runs(), "run"), c.grid.Runs()-missing.Len(), missing.Len(), c.Folder.Dir)
}
