package campaign

import (
	"errors"
	"os"
	"syscall"
	"time"

	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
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

	path string
}

func newHeartbeat(path string, period time.Duration) *heartbeat {
	host, _ := os.Hostname()
	return &heartbeat{
		Host: host, PID: os.Getpid(), Job: slurm.CurrentJob(), Period: max(period, 10*time.Second), path: path,
	}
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

func (h *heartbeat) writeIfDue() {
	if time.Since(h.Written) >= h.Period {
		_ = h.write() // a disk that fails is reported when results are saved
	}
}

// end records how the process ended.
func (h *heartbeat) end(ending string) error {
	h.Ending = ending
	return h.write()
}

func (h *heartbeat) alive() bool {
	if h == nil || h.Ending != "" || time.Since(h.Written) > 3*h.Period {
		return false
	}
	host, _ := os.Hostname()
	return host != h.Host || !errors.Is(syscall.Kill(h.PID, 0), syscall.ESRCH)
}
