package results

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"msnsweep/internal/safefile"
	"msnsweep/param"
)

// The names in an output folder. Users' folders hold them, so none may change.
const (
	runsDir        = "runs"
	tracesDir      = "traces"
	evaluationsDir = "evaluations"
	failuresDir    = "failures"
	damagedDir     = "damaged"
	checkpointsDir = "checkpoints"
	cappedDir      = "capped"
	weightsDir     = "weights"
	runningDir     = "running"
	plansDir       = "plans"
	logsDir        = "logs"
	binDir         = "bin"
	workDir        = "work"

	manifestFile = "sweep.json"
	planFile     = "plan.json"
	reportStem   = "report"

	parquetSuffix    = ".parquet"
	jsonSuffix       = ".json"
	checkpointSuffix = ".checkpoint"
	journalSuffix    = ".journal"
	bestSuffix       = ".best"
	weightsSuffix    = ".safetensors"
	logSuffix        = ".log"
	endMarkSuffix    = ".ended"
	// JobMarkSuffix follows the task's id in the name of the file that a batch script leaves in its PlanDir.
	JobMarkSuffix = ".job"
	// StartFailureSuffix ends the name of StartFailurePath, which a batch script writes too.
	StartFailureSuffix = ".setup"
)

// RunID names a run.
func RunID(cellID string, seed int64) string { return cellID + "-" + strconv.FormatInt(seed, 10) }

// ParseRunID is the inverse of RunID.
func ParseRunID(id string) (cellID string, seed int64, ok bool) {
	cellID, digits, _ := strings.Cut(id, "-")
	seed, err := strconv.ParseInt(digits, 10, 64)
	return cellID, seed, err == nil
}

// DefaultFolder is out/ and the sweep's name, changed so that it cannot lead elsewhere.
func DefaultFolder(sweepName string) Folder {
	if strings.Trim(sweepName, ".") == "" {
		sweepName = "_" + sweepName
	}
	name := strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, sweepName)
	return Folder{Dir: filepath.Join("out", name)}
}

func (f Folder) path(dir, file string) string { return filepath.Join(f.Dir, dir, file) }

// paths lists the files in one of the folder's directories that end in suffix.
func (f Folder) paths(dir, suffix string) ([]string, error) {
	names, err := safefile.List(f.path(dir, ""), suffix)
	for i, name := range names {
		names[i] = f.path(dir, name)
	}
	return names, err
}

// damagedPath is a place, of no other file, for a damaged one. Its name says where that was.
func (f Folder) damagedPath(path string) string {
	dir := filepath.Base(filepath.Dir(path))
	return f.path(damagedDir, safefile.Unique()+"-"+dir+"-"+filepath.Base(path))
}

// ManifestPath is the file that holds the folder's latest sweep.
func (f Folder) ManifestPath() string { return f.path("", manifestFile) }

// RunsDir holds the rows of finished runs.
func (f Folder) RunsDir() string { return f.path(runsDir, "") }

// ReportPath is the file for the report in a format: "text", "csv" or "html".
func (f Folder) ReportPath(format string) string {
	if format == "text" {
		format = "txt"
	}
	return f.path("", reportStem+"."+format)
}

// CheckpointsDir holds the checkpoints and journals.
func (f Folder) CheckpointsDir() string { return f.path(checkpointsDir, "") }

// CheckpointPath is the file that holds a run's state between two steps.
func (f Folder) CheckpointPath(runID string) string { return f.statePath(runID, checkpointSuffix) }

// JournalPath is the directory in which a run's objective records what it has evaluated.
func (f Folder) JournalPath(runID string) string { return f.statePath(runID, journalSuffix) }

// BestSoFarPath is the file that holds the best that an unfinished run has found.
func (f Folder) BestSoFarPath(runID string) string { return f.statePath(runID, bestSuffix) }

// statePath is asked for every run, however cheap, so it does without filepath.Join's cleaning.
func (f Folder) statePath(runID, suffix string) string {
	return f.Dir + "/" + checkpointsDir + "/" + runID + suffix
}

// CappedDir holds the checkpoints and journals of finished runs, from which a larger budget continues.
func (f Folder) CappedDir() string { return f.path(cappedDir, "") }

// CappedCheckpointPath is the file that holds a finished run's state after its last whole step.
func (f Folder) CappedCheckpointPath(runID string) string {
	return f.path(cappedDir, runID+checkpointSuffix)
}

// CappedJournalPath is the directory that holds a finished run's journal.
func (f Folder) CappedJournalPath(runID string) string { return f.path(cappedDir, runID+journalSuffix) }

// A SavedState is a checkpoint or a journal on disk.
type SavedState struct {
	Path   string
	CellID string
	Seed   int64
}

// IsJournal tells a journal from a checkpoint.
func (s SavedState) IsJournal() bool { return strings.HasSuffix(s.Path, journalSuffix) }

// SavedStates lists the checkpoints and journals of unfinished runs. A run can have both.
func (f Folder) SavedStates() ([]SavedState, error) { return f.states(checkpointsDir) }

// CappedStates lists those of finished runs.
func (f Folder) CappedStates() ([]SavedState, error) { return f.states(cappedDir) }

func (f Folder) states(dir string) ([]SavedState, error) {
	paths, err := f.paths(dir, "")
	var states []SavedState
	for _, path := range paths {
		suffix := filepath.Ext(path)
		cellID, seed, ok := ParseRunID(strings.TrimSuffix(filepath.Base(path), suffix))
		if ok && (suffix == checkpointSuffix || suffix == journalSuffix) {
			states = append(states, SavedState{Path: path, CellID: cellID, Seed: seed})
		}
	}
	return states, err
}

// WorkPath is the directory for the files that a run's programs write. Like statePath it is asked for every run.
func (f Folder) WorkPath(runID string) string { return f.Dir + "/" + workDir + "/" + runID }

// segmentPath is the file for one stretch of a run's evaluations. They are counted from 0.
func (f Folder) segmentPath(runID string, index int) string {
	return f.path(evaluationsDir, fmt.Sprintf("%s_%04d%s", runID, index, parquetSuffix))
}

// WeightsPath is the file for a run's best weights.
func (f Folder) WeightsPath(runID string) string { return f.path(weightsDir, runID+weightsSuffix) }

// NewHeartbeatPath is a file, of no other process, for the heartbeat of a local run.
func (f Folder) NewHeartbeatPath() string { return f.path(runningDir, safefile.Unique()+jsonSuffix) }

// HeartbeatPaths lists the heartbeats of local runs, live or not.
func (f Folder) HeartbeatPaths() ([]string, error) { return f.paths(runningDir, jsonSuffix) }

// BinDir holds the copies of msnsweep that plans run.
func (f Folder) BinDir() string { return f.path(binDir, "") }

// ProgramPath is the copy of the build whose content has that hash.
func (f Folder) ProgramPath(hash []byte) string {
	return f.path(binDir, fmt.Sprintf("msnsweep-%.6x", hash))
}

// LogsDir holds the logs of array tasks.
func (f Folder) LogsDir() string { return f.path(logsDir, "") }

// LogPath is the log of one array task.
func (f Folder) LogPath(arrayJob, task string) string {
	return f.path(logsDir, arrayJob+"_"+task+logSuffix)
}

// LogPaths lists the logs, sorted.
func (f Folder) LogPaths() ([]string, error) { return f.paths(logsDir, logSuffix) }

// A PlanDir is the directory of one plan: the plan itself, and what its jobs and tasks record.
type PlanDir string

// NewPlanDir returns a directory that no other plan has. It does not make it.
func (f Folder) NewPlanDir() PlanDir { return PlanDir(f.path(plansDir, safefile.Unique())) }

// PlanPaths lists the places of the folder's plans, the oldest first. Some may not be written yet.
func (f Folder) PlanPaths() ([]string, error) {
	paths, err := f.paths(plansDir, "")
	for i, dir := range paths {
		paths[i] = PlanDir(dir).PlanPath()
	}
	return paths, err
}

// PlanDirOf is the inverse of PlanPath.
func PlanDirOf(planPath string) PlanDir { return PlanDir(filepath.Dir(planPath)) }

// Folder is the output folder that the plan belongs to.
func (d PlanDir) Folder() Folder { return Folder{Dir: filepath.Join(string(d), "..", "..")} }

// PlanPath is the file that holds the plan.
func (d PlanDir) PlanPath() string { return filepath.Join(string(d), planFile) }

func (d PlanDir) taskPath(task int, suffix string) string {
	return filepath.Join(string(d), "task-"+strconv.Itoa(task)+suffix)
}

// HeartbeatPath is the file for a task's heartbeat.
func (d PlanDir) HeartbeatPath(task int) string { return d.taskPath(task, jsonSuffix) }

// StartFailurePath is the file in which the batch script says why a task's latest attempt did not get to its runs.
func (d PlanDir) StartFailurePath(task int) string { return d.taskPath(task, StartFailureSuffix) }

// JobMarkPath is the file that holds the path of a task's log, once the batch script has begun.
func (d PlanDir) JobMarkPath(arrayJob string, task int) string {
	return filepath.Join(string(d), arrayJob+"_"+strconv.Itoa(task)+JobMarkSuffix)
}

// Paths returns the set of its files. One listing spares a shared file system a question for every task.
func (d PlanDir) Paths() (map[string]bool, error) {
	names, err := safefile.List(string(d), "")
	paths := map[string]bool{}
	for _, name := range names {
		paths[filepath.Join(string(d), name)] = true
	}
	return paths, err
}

// EndMarkPath is the empty file which says that a task will not come back by itself.
func (d PlanDir) EndMarkPath(task int) string { return d.taskPath(task, endMarkSuffix) }

// EndedTasks counts the end marks.
func (d PlanDir) EndedTasks() (int, error) {
	marks, err := safefile.List(string(d), endMarkSuffix)
	return len(marks), err
}

// Jobs lists the ids of the plan's array jobs that have started, the latest last.
func (d PlanDir) Jobs() ([]string, error) {
	jobs, err := safefile.List(string(d), JobMarkSuffix)
	for i, mark := range jobs {
		jobs[i], _, _ = strings.Cut(strings.TrimSuffix(mark, JobMarkSuffix), "_") // those of 0.1.0 name no task
	}
	slices.SortFunc(jobs, param.CompareNatural)
	return slices.Compact(jobs), err
}
