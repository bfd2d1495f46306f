package campaign

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/param"
)

const (
	plansDir = "plans"
	logsDir  = "logs"
	binDir   = "bin"
	planFile = "plan.json"
)

// A plan is a frozen share-out of runs. It lives in plans/ID/ with its tasks' records.
type plan struct {
	Manifest
	// JobName and User are how its jobs are found in the queue.
	JobName string `json:"job_name"`
	User    int    `json:"user"`
	Tasks   int    `json:"tasks"`
	// Runs are those that were missing, and Check fingerprints what their numbers mean.
	Runs  sweep.Selection `json:"runs"`
	Check string          `json:"check"`

	dir string
}

func (p *plan) taskPath(task int, suffix string) string {
	return filepath.Join(p.dir, fmt.Sprintf("task-%d%s", task, suffix))
}

func readPlan(path string) (*plan, error) {
	p := &plan{dir: filepath.Dir(path)}
	return p, safefile.ReadJSON(path, recordFormat, p)
}

// fingerprint covers the runs and their share-out, so that no task works from a plan that has changed.
func fingerprint(grid *sweep.Grid, runs sweep.Selection, tasks int) string {
	hash := sha256.New()
	fmt.Fprintln(hash, grid.Fingerprint(), len(grid.Seeds), tasks)
	hash.Write(runs)
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// Plan freezes the missing runs in the folder and returns their batch script,
// which is empty if there are none. site holds the user's defaults.
func (c *Campaign) Plan(ctx context.Context, site param.Values) (script string, err error) {
	dir, err := filepath.Abs(c.Folder.Dir)
	if err != nil {
		return "", err
	}
	settings, err := slurm.Merge(site, c.Sweep.Cluster, c.SlurmFlags)
	if err := cmp.Or(err, slurm.CheckLogDir(dir)); err != nil {
		return "", WrongInput(err)
	}
	done, err := c.done()
	if err != nil {
		return "", err
	}
	order := order{Settings: settings, cluster: askCluster(ctx)}
	device, err := order.placeGPU(c.Device, c.gpuRuns(c.grid.Missing(done)) > 0, usesGPU(c.grid.Cells))
	if err := cmp.Or(WrongInput(err), c.settle(device)); err != nil {
		return "", err
	}
	missing := c.grid.Missing(done)
	if err := c.grid.CheckFiles(missing); err != nil {
		return "", WrongInput(err)
	}
	c.Planned = true
	if err := c.begin(); err != nil {
		return "", err
	}
	c.Say(c.describe(missing))
	if missing.Len() == 0 {
		c.Say("nothing is missing, so there is nothing to submit (sbatch will say that the script is empty)")
		if len(c.grid.Cells) > manyCells {
			return "", c.tidy()
		}
		return "", c.finish() // the last task may have been killed before it could
	}

	_, inSweep := c.Sweep.Cluster["gres"]
	_, inFlags := c.SlurmFlags["gres"]
	order.size(c.grid, missing, !inSweep && !inFlags)
	array := slurm.Array{Settings: order.Settings, LogDir: filepath.Join(dir, logsDir)}
	jobs := c.jobsAtWork(ctx, missing)
	if _, ownDependency := order.ExtraOption("--dependency", "-d"); len(jobs) > 0 && ownDependency {
		order.note("job %s already has some of these runs in hand; unless your --dependency waits for it, they may be done twice", strings.Join(jobs, ", "))
	} else if array.After = jobs; len(jobs) > 0 {
		order.note("job %s already has some of these runs in hand; this array waits for it and skips what it has done (scancel it to start sooner)", strings.Join(jobs, ", "))
	}
	if err := c.freeze(dir, missing, &array); err != nil {
		return "", err
	}
	for _, line := range order.notes {
		c.Say(line)
	}
	return array.Script(), nil
}

var notInJobName = regexp.MustCompile(`[^\pL\pN_.+-]+`)

// freeze stores the plan and the binary, and points the array at them.
func (c *Campaign) freeze(dir string, missing sweep.Selection, array *slurm.Array) error {
	program, err := copyProgram(filepath.Join(dir, binDir))
	if err != nil {
		return err
	}
	// Without its folder a task fails and leaves no log.
	if err := os.MkdirAll(array.LogDir, 0o777); err != nil {
		return err
	}
	id := safefile.Unique()
	// The name is how `status` finds tasks that have not started: plan never learns the job's id.
	array.Name = fmt.Sprintf("%.40s.%s", notInJobName.ReplaceAllString(c.Sweep.Name, "_"), id[len(id)-6:])
	path := filepath.Join(dir, plansDir, id, planFile)
	array.MarkDir, array.Command = filepath.Dir(path), []string{program, "work", path}
	return safefile.WriteJSON(path, recordFormat, plan{
		Manifest: c.Manifest, JobName: array.Name, User: os.Getuid(), Tasks: array.Tasks, Runs: missing, Check: fingerprint(c.grid, missing, array.Tasks),
	})
}

// copyProgram keeps one copy of each build, so that rebuilding cannot disturb queued tasks.
func copyProgram(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	source, err := os.Open(self)
	if err != nil {
		return "", err
	}
	defer source.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, source)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, fmt.Sprintf("msnsweep-%x", hash.Sum(nil)[:6]))
	if info, err := os.Stat(path); err == nil && info.Size() == size && info.Mode()&0o100 != 0 {
		return path, nil
	}
	return path, safefile.Stream(path, 0o777, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(source, 0, size))
		return err
	})
}

// jobsAtWork finds the arrays that have some of the same runs in hand, and tells
// of a `run` that has. Doing those twice would be harmless, but a waste of time.
func (c *Campaign) jobsAtWork(ctx context.Context, missing sweep.Selection) (jobs []string) {
	who := c.survey(ctx)
	if who.local > 0 {
		c.Say("another `run` is at work in this folder; that is safe, but some runs may be done twice")
	}
	for _, task := range who.tasks {
		if !task.InQueue || task.Stuck() || !task.Running() && !task.Pending() || slices.Contains(jobs, task.Job) {
			continue
		}
		if slices.ContainsFunc(task.runs, func(n int32) bool { return missing.Has(int(n)) }) {
			jobs = append(jobs, task.Job)
		}
	}
	return jobs
}
