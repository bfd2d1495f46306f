package campaign

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
)

// recordedTasks describes a plan's tasks by their files alone. logs are the sorted paths of the folder's logs.
func recordedTasks(folder results.Folder, p *plan, logs []string) []*Task {
	has, _ := p.dir.Paths()
	jobs, _ := p.dir.Jobs()
	tasks := make([]*Task, p.Tasks)
	for i := range tasks {
		t := &Task{TaskState: slurm.TaskState{Index: i, State: NotStarted}, plan: p}
		tasks[i] = t
		var beat *heartbeat
		if path := p.dir.HeartbeatPath(i); has[path] {
			beat = readHeartbeat(path)
		}
		for _, job := range jobs {
			t.Job = job
			log := folder.LogPath(job, strconv.Itoa(i))
			if _, exists := slices.BinarySearch(logs, log); exists {
				t.State, t.Log, t.began = Vanished, log, true
			} else if mark := p.dir.JobMarkPath(job, i); has[mark] {
				t.State, t.Log, t.began = Vanished, logFile(readLine(mark)), true
			}
		}
		if path := p.dir.StartFailurePath(i); has[path] && !beat.alive() {
			t.State, t.Ending, t.failedToStart = Ended, readLine(path), true
		} else if beat != nil {
			t.applyHeartbeat(beat, folder)
		}
	}
	return tasks
}

// readLine returns the text of a file that the batch script has written, or nothing.
func readLine(path string) string {
	data, _ := safefile.ReadFile(path)
	return strings.TrimSuffix(string(data), "\n")
}

// logFile returns what a process's standard error leads to, unless that is no file to look into.
func logFile(target string) string {
	if !filepath.IsAbs(target) || strings.HasPrefix(target, "/dev/") && !strings.HasPrefix(target, "/dev/shm/") {
		return ""
	}
	return target
}

func (t *Task) applyHeartbeat(beat *heartbeat, folder results.Folder) {
	t.began = true
	t.Job, _, _ = strings.Cut(beat.Job, "_")
	t.Log = cmp.Or(beat.LogPath, t.Log)
	t.Ending = beat.Ending
	switch {
	case beat.alive() && beat.isCopyIn(folder):
		t.State = Ended
		t.Ending = "it works in " + beat.Folder
	case beat.alive():
		t.State = "RUNNING"
		t.beat = beat
	case beat.Ending != "":
		t.State = Ended
	default:
		t.State = Vanished
	}
}
