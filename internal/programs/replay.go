package programs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"msnsweep/internal/safefile"
	"msnsweep/optimizers"
)

const (
	// maxUnsaved batches without a journal show that a run is fast. Its replays cost little and are not checked.
	maxUnsaved = 4096
	// entrySize is that of a digest of all that came before a batch, and one of the batch.
	entrySize = 16
	// longestSaveDelay bounds the time between looks for the journal.
	longestSaveDelay = 10 * time.Second
)

// A replayCheck notices an outside optimizer that asks for other points than it did in an earlier attempt at
// the run. The journal is of no use to it, so it would begin anew after every requeue. Batches are compared
// only after the same points and values: an evaluation that is done again may give another value.
type replayCheck struct {
	// dir is the run's journal, which the objective makes if it is slow. suffix names the budget.
	dir, suffix string
	// earlier holds the digests of other attempts' batches, by the history that they followed.
	earlier map[uint64]uint64
	// history is a digest of the points and values so far, and batches counts the former.
	history uint64
	batches int
	off     bool

	// mutex guards the rest.
	mutex   sync.Mutex
	unsaved []byte
	file    *os.File
	// timer is nil unless a save is planned.
	timer *time.Timer
}

func newReplayCheck(setup optimizers.Setup) (*replayCheck, error) {
	c := &replayCheck{
		dir: setup.Journal, suffix: fmt.Sprintf(".batches-%d-%d", setup.MaxSteps, setup.MaxEvaluations),
		earlier: map[uint64]uint64{}, history: 1, off: setup.Journal == "",
	}
	err := readJournalFiles(c.dir, c.suffix, func(data []byte) {
		for entry := range slices.Chunk(data[:len(data)/entrySize*entrySize], entrySize) {
			// A node's crash can leave zeros, which no history is.
			c.earlier[binary.LittleEndian.Uint64(entry)] = binary.LittleEndian.Uint64(entry[8:])
		}
	})
	return c, err
}

// asked takes each batch of points as the program gave it, and fails if the replay has diverged.
func (c *replayCheck) asked(points []float64) error {
	if c.off {
		return nil
	}
	before := c.history
	c.history = xxh3.HashSeed(bytesOf(points), before)
	c.batches++
	expected, known := c.earlier[before]
	switch {
	case !known:
		c.note(before, c.history)
	case expected != c.history:
		return errors.Join(fmt.Errorf("cannot be resumed: its replay diverges in batch %d, where it asks for other "+
			"points than before. Draw all its randomness from the seed that it is given. Until then, "+
			"run it again with the time to finish in one go", c.batches), c.forget())
	}
	return nil
}

// told takes the values that the program gets.
func (c *replayCheck) told(values []float64) {
	if !c.off {
		c.history = xxh3.HashSeed(bytesOf(values), c.history)
	}
}

func (c *replayCheck) note(history, batch uint64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.unsaved = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.unsaved, history), batch)
	c.off = c.file == nil && len(c.unsaved) >= maxUnsaved*entrySize
	if c.timer == nil {
		c.planSave(tick)
	}
}

// planSave keeps trying while there is no journal: the first evaluation may take hours.
func (c *replayCheck) planSave(delay time.Duration) {
	c.timer = time.AfterFunc(delay, func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.timer = nil
		c.save()
		if len(c.unsaved) > 0 {
			c.planSave(min(delay+tick, longestSaveDelay))
		}
	})
}

// save does not report a failure: without the digests a divergence only goes unnamed.
func (c *replayCheck) save() {
	if c.file == nil && len(c.unsaved) > 0 {
		c.file, _ = createJournalFile(c.dir, c.suffix)
	}
	if c.file != nil {
		_, _ = c.file.Write(c.unsaved)
		c.unsaved = c.unsaved[:0]
	}
}

// forget removes the digests, so that the next attempt is a first one.
func (c *replayCheck) forget() error {
	c.close()
	entries, err := safefile.ReadDir(c.dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == c.suffix {
			err = errors.Join(err, os.Remove(filepath.Join(c.dir, entry.Name())))
		}
	}
	return err
}

// close may be called again.
func (c *replayCheck) close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.save()
	if c.file != nil {
		_ = c.file.Close()
	}
	c.file, c.unsaved, c.off = nil, nil, true
}
