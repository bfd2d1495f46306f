package programs

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"msnsweep/internal/inputs"
	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/internal/workdir"
)

// A site is what the processes of one program have in common, in one output folder.
type site struct {
	job  *workdir.Job
	pool *workdir.Pool
	// source is the sweep's folder, free of symbolic links.
	source string
	// history is nil for processes that are no run's.
	history *inputs.History
}

type siteKey struct {
	work, source, program, version string
	isRun                          bool
}

// sites are those that are open in this process. jobs are by the folder that holds the runs' folders.
var sites = struct {
	sync.Mutex
	jobs map[string]*workdir.Job
	all  map[siteKey]func() (*site, error)
}{jobs: map[string]*workdir.Job{}, all: map[siteKey]func() (*site, error){}}

func siteOf(c *command, workDir string) (*site, error) {
	workDir, err := filepath.Abs(workDir)
	if err != nil {
		return nil, err
	}
	output, isRun := results.FolderOfWork(workDir)
	key := siteKey{filepath.Dir(workDir), c.dir, c.program(), c.version(), isRun}
	sites.Lock()
	open := sites.all[key]
	if open == nil {
		open = sync.OnceValues(func() (*site, error) { return newSite(c, key, output) })
		sites.all[key] = open
	}
	sites.Unlock()
	s, err := open()
	if err != nil {
		sites.Lock()
		defer sites.Unlock()
		delete(sites.all, key) // the file may be put back, or room be made
	}
	return s, err
}

func newSite(c *command, key siteKey, output results.Folder) (s *site, err error) {
	s = &site{}
	if s.source, err = safefile.EvalSymlinks(c.dir); err != nil {
		return nil, err
	}
	if key.isRun {
		if s.history, err = inputs.ReadHistory(output.VersionsDir(), key.program, c.dir, c.files.Ignored); err != nil {
			return nil, err
		}
		// An evaluation of changed code would be refused, but only after its hour.
		if err := s.history.Verify(key.version); err != nil {
			return nil, err
		}
	}
	sites.Lock()
	defer sites.Unlock()
	if s.job = sites.jobs[key.work]; s.job == nil {
		if s.job, err = workdir.OpenJob(key.work); err != nil {
			return nil, err
		}
		if err := inputs.InstallHook(s.hookDir()); err != nil {
			s.job.Close()
			return nil, err
		}
		sites.jobs[key.work] = s.job
	}
	s.pool = s.job.NewPool(c.dir, slices.AppendSeq(slices.Clone(c.argv), maps.Keys(c.digests)))
	return s, nil
}

func (s *site) hookDir() string { return filepath.Join(s.job.Dir, "python") }

// CloseFolders removes what the processes of an output folder's runs had in common, once all have ended.
// It says whether any has left files in the folder's WorkDir.
func CloseFolders(output results.Folder) (kept bool) {
	sites.Lock()
	defer sites.Unlock()
	work, _ := filepath.Abs(output.WorkDir()) // if it fails, so has siteOf
	maps.DeleteFunc(sites.all, func(key siteKey, _ func() (*site, error)) bool { return key.work == work })
	job := sites.jobs[work]
	delete(sites.jobs, work)
	return job != nil && job.Close()
}
