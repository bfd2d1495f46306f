package campaign

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/param"
)

// A plan is a frozen share-out of runs. Its directory also holds its tasks' heartbeats.
type plan struct {
	Manifest
	// JobName and User are how its jobs are found in the queue.
	JobName string `json:"job_name"`
	User    int    `json:"user"`
	Tasks   int    `json:"tasks"`
	// GPUsPerRun is the setting of that name, or 0.
	GPUsPerRun int `json:"gpus_per_run,omitempty"`
	// Nodes is how many each task asks for, or 0 for one.
	Nodes int `json:"nodes,omitempty"`
	// Clusters are those that its job may go to, as --clusters takes them. It is empty for the local one.
	Clusters string `json:"clusters,omitempty"`
	binaries
	// Runs are those that were missing, and Check fingerprints what their numbers mean.
	Runs  sweep.Selection `json:"runs"`
	Check string          `json:"check"`

	dir results.PlanDir
}

func readPlan(path string) (*plan, error) {
	p := &plan{dir: results.PlanDirOf(path)}
	if err := safefile.ReadJSON(path, recordFormat, p); err != nil {
		return p, err
	}
	p.relocate(p.dir.Folder().Dir)
	return p, nil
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
	if err := c.keepEdition(); err != nil {
		return "", err
	}
	settings, err := slurm.Merge(site, c.Sweep.Cluster, c.SlurmFlags)
	if err != nil {
		return "", WrongInput(err)
	}
	if err := slurm.CheckLogDir(dir); err != nil {
		return "", WrongInput(err)
	}
	builds, err := c.namedBuilds(settings.Binary)
	if err != nil {
		return "", err
	}
	done, err := c.storedRuns()
	if err != nil {
		return "", err
	}
	open := &slurm.JobRequest{
		Settings: settings, Cluster: slurm.QueryCluster(ctx, settings), Folder: results.Folder{Dir: dir},
	}
	if err := c.planDevice(ctx, open, done); err != nil {
		return "", err
	}
	missing := c.grid.Missing(done)
	if err := c.grid.CheckFiles(missing); err != nil {
		return "", WrongInput(err)
	}
	// A job that is refused must not replace the folder's latest sweep, nor leave its flags there.
	request, fitted := open, missing.Len()
	if fitted > 0 {
		if request, err = c.fit(ctx, open, done); err != nil {
			return "", err
		}
		if err := request.CheckArchitectures(ctx, builds); err != nil {
			return "", WrongInput(err)
		}
	}
	c.Planned = true
	if missing, _, err = c.begin(done, missing); err != nil {
		return "", err
	}
	if missing.Len() == 0 {
		c.Log("nothing is missing, so there is nothing to submit (sbatch will say that the script is empty)")
		if len(c.grid.Cells) > manyCells {
			return "", c.tidy()
		}
		return "", c.finish() // the last task may have been killed before it could
	}

	if missing.Len() < fitted { // runs under an earlier budget have answered some
		if request, err = c.fit(ctx, open, done); err != nil {
			return "", err
		}
	}
	request.WaitFor(c.overlappingJobs(ctx, missing, request.Clusters()))
	array, err := c.freeze(results.Folder{Dir: dir}, missing, request, builds)
	if err != nil {
		return "", err
	}
	for _, line := range request.Notes {
		c.Log(line)
	}
	return array.Script(), nil
}

// fit returns a request for the missing runs that Slurm will take, and that can leave its logs.
func (c *Campaign) fit(ctx context.Context, open *slurm.JobRequest, done *results.RunSet) (*slurm.JobRequest, error) {
	request, err := open.Fit(ctx, c.workload(c.grid, done))
	if err != nil {
		return nil, WrongInput(err)
	}
	return request, WrongInput(request.MakeLogDirs())
}

// workload is the runs of a grid that are not done.
func (c *Campaign) workload(grid *sweep.Grid, done *results.RunSet) slurm.Workload {
	return slurm.Workload{Grid: grid, Runs: grid.Missing(done), TaskMemory: c.taskMemory}
}

// taskMemory is the bytes that a task needs if its runs hold runBytes. Any task may be the one to write the report.
func (c *Campaign) taskMemory(runBytes int64, gpu bool) int64 {
	memory := runner.MemoryFor(runBytes)
	memory += int64(reportRunBytes*c.grid.Runs() + reportCellBytes*len(c.grid.Cells))
	memory += int64(reportLabelBytes * (len(c.grid.Algorithms) + len(c.grid.Problems)))
	if gpu {
		memory += runner.DriverMemory
	}
	return memory
}

var notInJobName = regexp.MustCompile(`[^\pL\pN_.+-]+`)

// freeze stores the plan and the binary in a folder given by its absolute path, and returns the array that runs them.
func (c *Campaign) freeze(
	folder results.Folder, runs sweep.Selection, request *slurm.JobRequest, builds slurm.Builds,
) (slurm.Array, error) {
	copies, err := copyBinaries(folder, builds)
	if err != nil {
		return slurm.Array{}, err
	}
	// Without its folder a task fails and leaves no log.
	if err := safefile.MkdirAll(folder.LogsDir()); err != nil {
		return slurm.Array{}, err
	}
	dir := folder.NewPlanDir()
	// The name is how `status` finds tasks that have not started: plan never learns the job's id.
	name := fmt.Sprintf("%.40s.%s", notInJobName.ReplaceAllString(c.Sweep.Name, "_"), dir[len(dir)-6:])
	array := request.Array(name, dir)
	array.Command = []string{copies.Program, "work", dir.PlanPath()}
	array.Builds = copies.Builds
	return array, safefile.WriteJSON(dir.PlanPath(), recordFormat, plan{
		Manifest: c.Manifest, JobName: name, User: os.Getuid(), binaries: copies,
		Tasks: array.Tasks, GPUsPerRun: request.GPUsPerRun, Nodes: request.Nodes, Clusters: request.Clusters(),
		Runs: runs, Check: fingerprint(c.grid, runs, array.Tasks),
	})
}
