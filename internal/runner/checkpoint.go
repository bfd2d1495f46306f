package runner

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/optimizers"
	"msnsweep/search"
)

// A checkpoint is a line with its format version, a line with the run's id, the
// state between two steps, and a CRC-32C of all that.
const (
	checkpointFormat = 1
	checkpointHeader = "msnsweep checkpoint %d\n"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (t *trial) resumable() bool {
	_, ok := t.optimizer.(optimizers.Resumable)
	return ok
}

// liveSlots are the slots of the pool that outlast a step.
func (t *trial) liveSlots() (slots []int) {
	if pooled, ok := t.optimizer.(optimizers.Pooled); ok {
		slots = append(slots, pooled.Survivors()...)
	} else if t.pool != nil {
		for slot := range t.bestSlot() {
			slots = append(slots, slot)
		}
	}
	if t.keepsBestInPool() && !math.IsInf(t.Best, 1) {
		slots = append(slots, t.bestSlot())
	}
	return slots
}

func (t *trial) writeCheckpoint(path string) error {
	return safefile.Stream(path, 0o666, func(file io.Writer) error {
		crc := crc32.New(castagnoli)
		w := io.MultiWriter(file, crc)
		fmt.Fprintf(w, checkpointHeader+"%s\n", checkpointFormat, t.run.ID())
		counts, slots, improvements := t.tally, t.liveSlots(), len(t.trace)
		counts.Images = t.images()
		fields := []any{&counts, &t.bestX, &slots, &improvements}
		if err := search.SaveState(w, append(fields, t.trace)); err != nil {
			return err
		}
		if err := search.SaveState(w, t.optimizer.(optimizers.Resumable).State()); err != nil {
			return err
		}
		var vector []float32
		for _, slot := range slots {
			vector = append(vector[:0], make([]float32, t.pool.Dim())...)
			if err := t.pool.Read(slot, vector); err != nil {
				return err
			}
			if err := search.SaveState(w, []any{&vector}); err != nil {
				return err
			}
		}
		return binary.Write(file, binary.LittleEndian, crc.Sum32())
	})
}

// readCheckpoint restores a freshly opened trial. The whole file is checked
// first, so a damaged one leaves the trial as it was.
func (t *trial) readCheckpoint(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	state, err := checkedState(file, t.run.ID())
	if err != nil {
		return err
	}
	if err := t.restore(bufio.NewReader(state)); err != nil {
		return fmt.Errorf("cannot continue from %s: %w", path, err)
	}
	return nil
}

func checkedState(file *os.File, runID string) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	want := fmt.Appendf(nil, checkpointHeader+"%s\n", checkpointFormat, runID)
	head, body := make([]byte, len(want)), info.Size()-crc32.Size
	if body < int64(len(want)) {
		return nil, safefile.Damaged(file.Name(), "cut short")
	}
	if _, err := file.ReadAt(head, 0); err != nil {
		return nil, err
	}
	var format int
	if _, err := fmt.Sscanf(string(head), checkpointHeader, &format); err == nil && format > checkpointFormat {
		return nil, &safefile.NewerError{Path: file.Name(), Format: format, Known: checkpointFormat}
	}
	crc := crc32.New(castagnoli)
	if _, err := io.CopyN(crc, file, body); err != nil {
		return nil, err
	}
	var stored uint32
	if err := binary.Read(file, binary.LittleEndian, &stored); err != nil {
		return nil, err
	}
	if stored != crc.Sum32() {
		return nil, safefile.Damaged(file.Name(), "its checksum does not match")
	}
	if !bytes.Equal(head, want) {
		return nil, safefile.Damaged(file.Name(), "it belongs to another run")
	}
	return io.NewSectionReader(file, int64(len(want)), body-int64(len(want))), nil
}

func (t *trial) restore(r io.Reader) error {
	var slots []int
	var improvements int
	if err := search.RestoreState(r, []any{&t.tally, &t.bestX, &slots, &improvements}); err != nil {
		return err
	}
	t.trace = make([]results.Improvement, improvements)
	if err := search.RestoreState(r, append([]any{t.trace}, t.optimizer.(optimizers.Resumable).State()...)); err != nil {
		return err
	}
	var vector []float32
	for _, slot := range slots {
		if err := search.RestoreState(r, []any{&vector}); err != nil {
			return err
		}
		if err := t.pool.Write(slot, vector); err != nil {
			return err
		}
	}
	return nil
}
