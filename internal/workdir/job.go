// Package workdir gives each process of a user's program a private working folder: a mirror of the sweep's
// folder, with copies of small files and links to the rest. It tells which of them the process reads, keeps
// what it writes in its run's folder, and then puts the mirror back to its first state for the next process.
package workdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"msnsweep/internal/safefile"
)

const (
	// jobsDir holds a folder for each job that is at work, or was killed.
	jobsDir = ".jobs"
	// A job touches its folder every touchPeriod. One on another host has gone if it has not for longSilence.
	touchPeriod, longSilence = 10 * time.Minute, 24 * time.Hour
)

// A Job is this process's part in a folder that holds the folders of runs. Other hosts may have theirs in it.
type Job struct {
	// Dir is a folder of the job's own, beside those of runs. It goes with Close.
	Dir string
	// work is the folder of the runs' folders, and name is Dir's.
	work, name string
	store      store
	closed     chan struct{}
	// mirrors numbers them, and kept says that a process has left files.
	mirrors atomic.Int64
	kept    atomic.Bool

	mutex sync.Mutex
	pools []*Pool
	// legacies holds, by a run's folder and a role, what earlier attempts have left, the next to be taken first.
	legacies map[[2]string][]string
}

// OpenJob also puts in order what killed jobs have left there.
func OpenJob(work string) (*Job, error) {
	host, _ := os.Hostname() // an empty name serves too
	name := fmt.Sprintf("%d_%s_%s", os.Getpid(), safefile.Unique(), host)
	// A job that closes removes the folders above its own if they are empty, perhaps just as this one makes them.
	var err error
	for range 5 {
		if err = safefile.MkdirAll(filepath.Join(work, jobsDir, name)); !errors.Is(err, os.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	if work, err = realPath(work); err != nil {
		return nil, err
	}
	j := &Job{
		Dir: filepath.Join(work, jobsDir, name), work: work, name: name, store: newStore(work),
		closed: make(chan struct{}), legacies: map[[2]string][]string{},
	}
	Salvage(work)
	go j.touchUntilClosed()
	return j, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return safefile.EvalSymlinks(path)
}

func (j *Job) touchUntilClosed() {
	for {
		select {
		case <-j.closed:
			return
		case now := <-time.After(touchPeriod):
			_ = os.Chtimes(j.Dir, now, now) // there are many more tries before it matters
		}
	}
}

// TempDir makes a folder among this host's temporary files. If the job is killed, a later one here removes it.
func (j *Job) TempDir() (string, error) { return os.MkdirTemp("", tempPrefix(j.name)) }

// tempPrefix is short, since programs make sockets in there, whose paths must be.
func tempPrefix(job string) string { return "msnsweep-" + nameFor(job)[:8] + "-" }

// Close follows the end of all the job's processes. It says whether any has left files.
func (j *Job) Close() (kept bool) {
	close(j.closed)
	for _, pool := range j.pools {
		for _, m := range pool.idle {
			m.remove()
		}
	}
	removeJob(j.work, j.name)
	return j.kept.Load()
}

// removeJob leaves nothing behind the last job but what programs wrote.
func removeJob(work, name string) {
	os.RemoveAll(filepath.Join(work, jobsDir, name))
	if os.Remove(filepath.Join(work, jobsDir)) == nil {
		newStore(work).removeCopies()
		os.Remove(work)
	}
}

// Salvage turns the mirrors of killed jobs into folders of what their processes wrote.
func Salvage(work string) {
	jobs, _ := safefile.List(filepath.Join(work, jobsDir), "") // what cannot be listed stays as it is
	gone := map[string]bool{}
	for _, job := range jobs {
		if hasGone(filepath.Join(work, jobsDir, job)) {
			gone[job] = true
		}
	}
	if len(gone) == 0 {
		return
	}
	runs, _ := safefile.List(work, "")
	for _, run := range runs {
		live, _ := safefile.List(filepath.Join(work, run), liveSuffix)
		for _, name := range live {
			if m, err := readMirror(filepath.Join(work, run, name)); err == nil && gone[m.Job] {
				m.salvage()
			}
		}
	}
	temporary, _ := safefile.List(os.TempDir(), "")
	for job := range gone {
		for _, name := range temporary {
			if strings.HasPrefix(name, tempPrefix(job)) {
				RemoveAll(filepath.Join(os.TempDir(), name))
			}
		}
		removeJob(work, job)
	}
}

func hasGone(jobDir string) bool {
	parts := strings.SplitN(filepath.Base(jobDir), "_", 3)
	pid, err := strconv.Atoi(parts[0])
	if err != nil || len(parts) < 3 {
		return false
	}
	if host, _ := os.Hostname(); host == parts[2] && syscall.Kill(pid, 0) == syscall.ESRCH {
		return true
	}
	info, err := safefile.Stat(jobDir)
	return err == nil && time.Since(info.ModTime()) > longSilence
}

// salvage takes the mirror out of other jobs' sight first, since several may have found it.
func (m *mirror) salvage() {
	live := m.root
	if m.moveTo(strings.TrimSuffix(live, liveSuffix)+".salvaged") != nil {
		return
	}
	written, _ := m.changes()
	if m.keep(written, filepath.Dir(live), slotOf(filepath.Base(live)), crashedSuffix) == nil {
		m.remove()
		os.Remove(filepath.Dir(live)) // if nothing was written
	}
}
