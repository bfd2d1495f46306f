package campaign

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
)

const (
	// maxActive bounds a heartbeat's size.
	maxActive = 512
	// Progress is written a second apart at first, and later this far apart. The tasks of an array
	// can be thousands, on a file system that the whole cluster shares.
	localProgressPause, taskProgressPause = 5 * time.Second, 30 * time.Second
)

// A heartbeat is the record that a working process keeps of itself. It only informs
// `status` and the choice to requeue: result files decide what is done.
type heartbeat struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Job and LogPath are the Slurm job's id and log, if there is one.
	Job     string `json:"job,omitempty"`
	LogPath string `json:"log,omitempty"`
	// Written is the time of the last write. A live process writes every Period.
	Written time.Time     `json:"beat"`
	Period  time.Duration `json:"period_ns"`
	// Ending says how the process ended, and is empty until then.
	Ending string `json:"ending,omitempty"`
	// Stalls counts the attempts in a row that met the time limit without any gain.
	Stalls int `json:"stalls,omitempty"`
	// Sweep is when the sweep that it works on was started, and Folder the absolute output folder that it works in.
	Sweep  int64  `json:"sweep,omitempty"`
	Folder string `json:"folder,omitempty"`
	// Active holds its runs in flight, up to maxActive.
	Active []RunProgress `json:"active,omitempty"`

	path string
	// began is when the process started, and looked when it last compared Active with its runs.
	began, looked time.Time
}

func newHeartbeat(path string, period time.Duration) *heartbeat {
	host, _ := os.Hostname()
	return &heartbeat{
		Host: host, PID: os.Getpid(), Job: slurm.CurrentJob(), Period: max(period, 10*time.Second), path: path,
		began: time.Now(),
	}
}

// liveHeartbeats are those of the `run` commands that are at work in a folder.
func liveHeartbeats(folder results.Folder) (live []*heartbeat) {
	paths, _ := folder.HeartbeatPaths()
	for _, path := range paths {
		if beat := readHeartbeat(path); beat.alive() && !beat.isCopyIn(folder) {
			live = append(live, beat)
		}
	}
	return live
}

// isCopyIn says that the heartbeat came along when the folder was copied: its process works in the original.
func (h *heartbeat) isCopyIn(folder results.Folder) bool {
	return exists(h.Folder) && !sameFile(h.Folder, folder.Dir)
}

// readHeartbeat returns nil if there is no sound record.
func readHeartbeat(path string) *heartbeat {
	h := &heartbeat{path: path}
	if safefile.ReadJSON(path, recordFormat, h) != nil {
		return nil
	}
	return h
}

func (h *heartbeat) write() error {
	h.Written = time.Now().UTC()
	return safefile.WriteJSON(h.path, recordFormat, h)
}

// update writes the heartbeat if it is due, or if the runs have moved on and it has not been written of late.
func (h *heartbeat) update(activities []runner.Activity) {
	longest := localProgressPause
	if h.Job != "" {
		longest = taskProgressPause
	}
	isDue := time.Since(h.Written) >= h.Period
	pause := min(max(time.Since(h.began)/10, time.Second), longest)
	if !isDue && (time.Since(h.Written) < pause || time.Since(h.looked) < time.Second) {
		return
	}
	h.looked = time.Now()
	var active []RunProgress
	for _, activity := range activities[:min(len(activities), maxActive)] {
		active = append(active, ProgressOf(activity))
	}
	samePlace := func(a, b RunProgress) bool { return a.Place() == b.Place() }
	if isDue || !slices.EqualFunc(active, h.Active, samePlace) {
		h.Active = active
		_ = h.write() // a disk that fails is reported when results are saved
	}
}

// end records how the process ended.
func (h *heartbeat) end(ending string) error {
	h.Ending = ending
	h.Active = nil
	return h.write()
}

func (h *heartbeat) alive() bool {
	if h == nil || h.Ending != "" || time.Since(h.Written) > 3*h.Period {
		return false
	}
	host, _ := os.Hostname()
	return host != h.Host || !errors.Is(syscall.Kill(h.PID, 0), syscall.ESRCH)
}
