package programs

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// A launch is what one process is started with.
type launch struct {
	seed uint64
	dim  int
	// params are the user's own.
	params json.RawMessage
	// arguments follow the command's, and memory is descriptor 3. Only our launcher has them.
	arguments []string
	memory    *os.File
	// workDir is where the run keeps what its programs write, and role is "objective" or "optimizer".
	workDir, role string
	// maxLine bounds the memory that the process can make us hold.
	maxLine int
}

func (c *command) start(l launch) (*process, error) {
	folder, err := c.openFolder(l.workDir, l.role)
	if err != nil {
		return nil, err
	}
	pipes, stdin, stdout, err := newDuplex()
	if err != nil {
		folder.close(true)
		return nil, err
	}
	defer stdin.Close()
	defer stdout.Close()
	cmd := exec.Command(folder.argv[0], slices.Concat(folder.argv[1:], l.arguments)...)
	p := &process{duplex: pipes, command: c, folder: folder, cmd: cmd, exited: make(chan struct{}), maxLine: l.maxLine}
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = folder.dir, stdin, stdout, &p.stderr
	// A process is given one core. The last value wins, so the user's own setting stands.
	cmd.Env = append([]string{"OMP_NUM_THREADS=1"}, cmd.Environ()...)
	cmd.Env = append(cmd.Env, fmt.Sprint("MSNSWEEP_SEED=", l.seed), fmt.Sprint("MSNSWEEP_DIM=", l.dim))
	if l.memory == nil {
		cmd.Env = append(cmd.Env, "MSNSWEEP_PARAMS="+string(l.params))
	} else {
		// Sets of strings then keep their order from one process to the next.
		cmd.Env = append([]string{"PYTHONHASHSEED=0"}, cmd.Env...)
		cmd.ExtraFiles = []*os.File{l.memory}
	}
	cmd.Env = append(cmd.Env, folder.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = 4 * tick // the program's own children may keep stderr open
	if err := cmd.Start(); err != nil {
		closeAll(p.input, p.output)
		folder.close(true)
		return nil, fmt.Errorf("cannot start %s: %w", c.identity, err)
	}
	p.release, err = tieToRunner(cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // the outcome is read from ProcessState
		close(p.exited)
	}()
	if err != nil {
		p.stop(true)
		return nil, fmt.Errorf("cannot watch over %s: %w", c.identity, err)
	}
	return p, nil
}
