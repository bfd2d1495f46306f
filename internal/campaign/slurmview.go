package campaign

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"msnsweep/internal/slurm"
)

const (
	// Slurm is asked again after a pause that grows from the one to the other.
	firstQueuePause, longestQueuePause = 10 * time.Second, time.Minute
	// queueOutage is how long Slurm's last answer stands in while it gives none.
	queueOutage = 10 * time.Minute
)

// A slurmView holds Slurm's latest answers. Its controller serves the whole cluster, so they are reused for a while.
type slurmView struct {
	// since is when the first question could have been asked.
	since, askedAt time.Time
	// queues holds each cluster's last answer, and err is why some gave none when last asked.
	queues map[string]queueAnswer
	err    error
	// histories holds, by job name, how tasks ended, and logs where a job was to write. Both go with the queues.
	histories map[string][]slurm.TaskState
	logs      map[string][]string
}

type queueAnswer struct {
	tasks []slurm.TaskState
	at    time.Time
}

// refresh asks the clusters to which the plans may have been submitted, unless it has of late.
func (v *slurmView) refresh(ctx context.Context, plans []*plan) {
	pause := min(max(time.Since(v.since)/10, firstQueuePause), longestQueuePause)
	if time.Since(v.askedAt) < pause {
		return
	}
	users := map[string]bool{strconv.Itoa(os.Getuid()): true}
	clusters := map[string]bool{}
	var names []string
	for _, p := range plans {
		users[strconv.Itoa(p.User)] = true
		names = append(names, p.JobName)
		for _, cluster := range p.clusters() {
			clusters[cluster] = true
		}
	}
	earlier := v.queues
	*v = slurmView{
		since: v.since, queues: map[string]queueAnswer{},
		histories: map[string][]slurm.TaskState{}, logs: map[string][]string{},
	}
	for _, cluster := range slices.Sorted(maps.Keys(clusters)) {
		tasks, err := slurm.Queue(ctx, cluster, slices.Sorted(maps.Keys(users)), names)
		v.err = cmp.Or(v.err, err)
		if err == nil {
			v.queues[cluster] = queueAnswer{tasks, time.Now()}
		} else if time.Since(earlier[cluster].at) <= queueOutage {
			v.queues[cluster] = earlier[cluster]
		}
	}
	v.askedAt = time.Now()
}

// clusters lists those on which the plan's job may be. The user's variables may have reached sbatch and not `plan`.
func (p *plan) clusters() []string {
	clusters := strings.Split(p.Clusters, ",")
	if more := slurm.ClustersInEnvironment(); more != "" && more != p.Clusters {
		clusters = append(clusters, strings.Split(more, ",")...)
	}
	return clusters
}

// explainEndings asks Slurm about the sweeps' tasks that have ended without a word.
func (v *slurmView) explainEndings(ctx context.Context, found workers, sweeps []trackedSweep) {
	for _, p := range found.plans {
		if !slices.ContainsFunc(sweeps, func(s trackedSweep) bool { return s.Started == p.Started }) {
			continue
		}
		v.recallForgotten(ctx, p)
		for _, t := range p.tasks {
			if t.FailedToLaunch() {
				t.Ending = whyNoLaunch(v.logsOf(ctx, t))
			}
		}
	}
}

// recallForgotten asks the accounts about the tasks that the queue has forgotten before they finished.
func (v *slurmView) recallForgotten(ctx context.Context, p plannedTasks) {
	var jobs []string
	forgotten := map[int]*Task{}
	for _, t := range p.tasks {
		if !t.InQueue && !t.live() && t.Ending != "finished" {
			forgotten[t.Index] = t
			if t.Job != "" && !slices.Contains(jobs, t.Job) {
				jobs = append(jobs, t.Job)
			}
		}
	}
	history, asked := v.histories[p.JobName]
	if !asked && len(forgotten) > 0 && p.isAtHome() {
		history = slurm.History(ctx, p.Clusters, jobs, p.JobName, time.Unix(0, p.Started))
		v.histories[p.JobName] = history
	}
	// Another cluster can have a job of the same id. The name tells them apart, unless the user has chosen it.
	isNamed := slices.ContainsFunc(history, func(past slurm.TaskState) bool { return past.BelongsTo(p.JobName) })
	for _, past := range history {
		t := forgotten[past.Index]
		if t == nil || isNamed && !past.BelongsTo(p.JobName) || len(jobs) > 0 && past.Job != t.Job {
			continue
		}
		t.Job, t.State, t.Reason = past.Job, past.State, past.Reason
	}
}

// logsOf returns the logs of the first task of that job for which they were asked.
func (v *slurmView) logsOf(ctx context.Context, t *Task) []string {
	key := t.Cluster + " " + t.Job
	if _, asked := v.logs[key]; !asked && t.InQueue {
		v.logs[key] = t.Logs(ctx)
	}
	return v.logs[key]
}

// whyNoLaunch looks for the usual cause, which Slurm tells only its administrators: a log that cannot be made.
func whyNoLaunch(logs []string) string {
	const failed = "Slurm could not launch it"
	if len(logs) == 0 {
		return failed + ", as happens when the folder of its --output or --error is missing or read-only"
	}
	for _, log := range logs {
		if dir := filepath.Dir(log); !exists(dir) {
			return failed + ": the folder of its log, " + dir + ", does not exist"
		}
	}
	return failed + ", as happens when the node cannot write " + strings.Join(slices.Compact(logs), " or ")
}
