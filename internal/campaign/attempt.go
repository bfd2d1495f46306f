package campaign

import (
	"errors"
	"os"
	"syscall"
	"time"

	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
)

// localDir holds a record for each `run` in progress.
const localDir = "running"

// An attempt is what a working process says of itself. It only informs `status`
// and the choice to requeue: result files decide what is done.
type attempt struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	Job  string `json:"job,omitempty"`
	Log  string `json:"log,omitempty"`
	// Beat is when it was last written, which a live process does every Period.
	Beat   time.Time     `json:"beat"`
	Period time.Duration `json:"period_ns"`
	// Ending says how it ended, and is empty until then.
	Ending string `json:"ending,omitempty"`
	// Stalls counts the attempts in a row that met the time limit without any gain.
	Stalls int `json:"stalls,omitempty"`

	path string
}

func newAttempt(path string, period time.Duration) *attempt {
	host, _ := os.Hostname()
	return &attempt{Host: host, PID: os.Getpid(), Job: slurm.CurrentJob(), Period: max(period, 10*time.Second), path: path}
}

// readAttempt returns nil if there is no sound record.
func readAttempt(path string) *attempt {
	a := &attempt{path: path}
	if safefile.ReadJSON(path, recordFormat, a) != nil {
		return nil
	}
	return a
}

func (a *attempt) write() error {
	a.Beat = time.Now().UTC()
	return safefile.WriteJSON(a.path, recordFormat, a)
}

func (a *attempt) beat() {
	if time.Since(a.Beat) >= a.Period {
		_ = a.write() // a disk that fails is reported when results are saved
	}
}

func (a *attempt) alive() bool {
	if a == nil || a.Ending != "" || time.Since(a.Beat) > 3*a.Period {
		return false
	}
	host, _ := os.Hostname()
	return host != a.Host || !errors.Is(syscall.Kill(a.PID, 0), syscall.ESRCH)
}
