package slurm

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

// A Task is what Slurm tells an array task about itself.
type Task struct {
	ArrayJob string
	Index    int
	// Restarts counts the requeues so far.
	Restarts int
}

// envInt is the whole number in an environment variable, or 0.
func envInt(variable string) int {
	n, _ := strconv.Atoi(os.Getenv(variable))
	return n
}

// CurrentTask reads the environment of an array task.
func CurrentTask() (Task, error) {
	index, err := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_ID"))
	if err != nil {
		return Task{}, errors.New("SLURM_ARRAY_TASK_ID is not set: `work` is called by the script that `plan` prints")
	}
	return Task{ArrayJob: os.Getenv("SLURM_ARRAY_JOB_ID"), Index: index, Restarts: envInt("SLURM_RESTART_COUNT")}, nil
}

// StayOnThisCluster keeps the variable that chose among clusters from the srun commands of this job and its programs.
func StayOnThisCluster() { os.Unsetenv(clustersVariable) }

// ID names the task alone. SLURM_JOB_ID does not: the last task shares it with the whole array.
func (t Task) ID() string { return t.ArrayJob + "_" + strconv.Itoa(t.Index) }

// Requeue puts the task back into the queue. The process should then exit.
func (t Task) Requeue(ctx context.Context) error {
	// TERM follows at once and would reach scontrol too, which would look like a refusal.
	signal.Ignore(syscall.SIGTERM)
	_, err := query(ctx, "scontrol", "requeue", t.ID())
	return err
}

// CurrentJob is the id of the job that this process runs in, if any.
func CurrentJob() string {
	if task, err := CurrentTask(); err == nil && task.ArrayJob != "" {
		return task.ID()
	}
	return os.Getenv("SLURM_JOB_ID")
}

// Allocation returns the cores and bytes that Slurm gave this job, each 0 if it
// does not say. Without CPU binding the process would see the whole node.
func Allocation() (cores int, memory int64) {
	cores = cmp.Or(envInt("SLURM_CPUS_ON_NODE"), envInt("SLURM_CPUS_PER_TASK"))
	megabytes := cmp.Or(envInt("SLURM_MEM_PER_NODE"), cores*envInt("SLURM_MEM_PER_CPU"))
	return cores, int64(megabytes) << 20
}
