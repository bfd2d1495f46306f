package programs

import (
	"bytes"
	"context"
	"embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"
)

const (
	// largestInline is the most bytes that go through the pipe where shared memory could take them.
	largestInline = 32 << 10
	// loadingTime is what imports may take even under a shorter timeout, which is meant for one call.
	loadingTime = 30 * time.Second
)

//go:embed launcher/*.py
var launcherFiles embed.FS

//go:embed launcher/bootstrap.py
var bootstrap string

// A launcher is a Python process that calls a user's function. It reads blocks of
// numbers, and prints lines: outputs as a command does, or reports that start with "!".
type launcher struct {
	*process
	memory *sharedMemory
	// ready says that it has loaded the function, and shares that it has the memory too.
	ready, shares bool
}

// startLauncher also queues the launcher's code and its greeting, which has the details for its role.
func (p *program) startLauncher(l launch, details any) (*launcher, error) {
	memory, err := newSharedMemory()
	if err != nil {
		return nil, err
	}
	l.arguments, l.memory = []string{"-u", "-c", bootstrap}, memory.file
	process, err := p.start(l)
	if err != nil {
		memory.close()
		return nil, err
	}
	started := &launcher{process: process, memory: memory}
	process.unsent, err = openingLines(l.role, map[string]any{
		"function": p.function.seenFrom(process.folder), "seed": l.seed, "dim": l.dim, "params": l.params,
		"shared_inode": memory.inode, "ledger_size": ledgerSize, "largest_inline": largestInline, "details": details,
	})
	if err != nil {
		started.stop(true)
		return nil, err
	}
	return started, nil
}

func openingLines(role string, greeting map[string]any) ([]byte, error) {
	var modules [][2]string
	for _, part := range []string{"channel", "random", "loader", role} {
		name := "msnsweep_" + part
		source, err := fs.ReadFile(launcherFiles, "launcher/"+name+".py")
		if err != nil {
			return nil, err
		}
		modules = append(modules, [2]string{name, string(source)})
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	if err := encoder.Encode(modules); err != nil {
		return nil, err
	}
	err := encoder.Encode(greeting)
	return text.Bytes(), err
}

// awaitReady skips what a wrapper around the interpreter prints, until the function is loaded.
func (l *launcher) awaitReady(ctx context.Context) error {
	for !l.ready {
		l.timeout = max(l.command.timeout, loadingTime)
		line, err := l.readLine(ctx)
		l.timeout = 0
		if err != nil {
			return err
		}
		if channel, ok := bytes.CutPrefix(line, []byte("!ready ")); ok {
			l.ready, l.shares = true, string(channel) == `"shared"`
		} else if bytes.HasPrefix(line, []byte("!failed ")) {
			return reportedError(line)
		}
	}
	return nil
}

// reportedError reads a line that says "!raised" or "!failed".
func reportedError(line []byte) error {
	kind, quoted, _ := bytes.Cut(line, []byte(" "))
	var message string
	switch err := json.Unmarshal(quoted, &message); {
	case err == nil && string(kind) == "!raised":
		return raisedError{errors.New(message)}
	case err == nil && string(kind) == "!failed":
		return finalError{errors.New(message)}
	}
	return fmt.Errorf("its launcher printed %.200q", line)
}

// queueBlock adds the vectors to what is unsent, as one block. The last shared block must have been answered.
func (l *launcher) queueBlock(mayShare bool, vectors ...[]float64) error {
	size := 0
	for _, vector := range vectors {
		size += 8 * len(vector)
	}
	l.unsent = binary.LittleEndian.AppendUint64(l.unsent, uint64(size))
	if !mayShare || !l.shares || size <= largestInline {
		l.unsent = append(slices.Grow(l.unsent, 1+size), 0)
		for _, vector := range vectors {
			l.unsent = append(l.unsent, bytesOf(vector)...)
		}
		return nil
	}
	l.unsent = append(l.unsent, 1)
	room, err := l.memory.room(size)
	if err != nil {
		return finalError{fmt.Errorf("cannot share %d bytes with it: %w", size, err)}
	}
	for _, vector := range vectors {
		room = room[copy(room, bytesOf(vector)):]
	}
	return nil
}

// stop ends the process, as process.stop does, and frees the memory. It may be called again.
func (l *launcher) stop(busy bool) {
	if l.memory != nil {
		l.process.stop(busy)
		l.memory.close()
		l.memory = nil
	}
}
