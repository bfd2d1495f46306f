package programs

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// A record is a point's key, its value, and a checksum of the two.
const (
	keySize    = 16
	bodySize   = keySize + 8
	recordSize = bodySize + crc32.Size
)

// A pointKey finds a value by its point, so it does not matter from which step a run
// resumes, nor in what order processes answered.
type pointKey [keySize]byte

// A journal keeps a run's evaluations for its later attempts. Each attempt appends to
// a file of its own, since two may be alive at once. With no folder it keeps nothing.
type journal struct {
	dir string
	// earlier holds other attempts' values in order: a noisy program has several for a point.
	earlier map[pointKey][]float64
	// resumed says that there were some when it was opened.
	resumed   bool
	unwritten []byte
	file      *os.File
}

func openJournal(dir string) (*journal, error) {
	j := &journal{dir: dir, earlier: map[pointKey][]float64{}}
	if dir == "" {
		return j, nil
	}
	// Another copy of the run may finish and remove the folder at any moment.
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		var data []byte
		if data, err = os.ReadFile(filepath.Join(dir, entry.Name())); err != nil {
			break
		}
		j.load(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	j.resumed = len(j.earlier) > 0
	return j, nil
}

// load skips records that were cut short or damaged: they are evaluated again.
func (j *journal) load(data []byte) {
	for record := range slices.Chunk(data, recordSize) {
		if len(record) < recordSize {
			break
		}
		if crc32.ChecksumIEEE(record[:bodySize]) == binary.LittleEndian.Uint32(record[bodySize:]) {
			key := pointKey(record)
			j.earlier[key] = append(j.earlier[key], math.Float64frombits(binary.LittleEndian.Uint64(record[keySize:])))
		}
	}
}

func keyOf(point []float64) pointKey {
	data, _ := binary.Append(nil, binary.LittleEndian, point) // cannot fail on []float64
	sum := sha256.Sum256(data)
	return pointKey(sum[:])
}

// replay hands out each earlier value once.
func (j *journal) replay(point []float64) (float64, bool) {
	if len(j.earlier) == 0 {
		return 0, false
	}
	key := keyOf(point)
	values := j.earlier[key]
	if len(values) == 0 {
		return 0, false
	}
	j.earlier[key] = values[1:]
	if len(values) == 1 {
		delete(j.earlier, key)
	}
	return values[0], true
}

// add keeps an evaluation for the next write.
func (j *journal) add(point []float64, value float64) {
	if j.dir == "" {
		return
	}
	key := keyOf(point)
	body := binary.LittleEndian.AppendUint64(key[:], math.Float64bits(value))
	j.unwritten = binary.LittleEndian.AppendUint32(append(j.unwritten, body...), crc32.ChecksumIEEE(body))
}

// write puts what was added beyond the reach of kill -9, and with sync of a node's crash.
func (j *journal) write(sync bool) (err error) {
	if len(j.unwritten) == 0 {
		return nil
	}
	if j.file == nil {
		if err = os.MkdirAll(j.dir, 0o777); err == nil {
			j.file, err = os.Create(filepath.Join(j.dir, rand.Text()))
		}
	}
	if err == nil {
		_, err = j.file.Write(j.unwritten)
		j.unwritten = j.unwritten[:0]
	}
	if err == nil && sync {
		err = j.file.Sync()
	}
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	return nil
}

// close can also discard the journal, so that no later attempt replays it.
func (j *journal) close(discard bool) error {
	if j.file != nil {
		_ = j.file.Close() // a lost record costs an evaluation, which is no reason to fail the run
		j.file = nil
	}
	if discard {
		return os.RemoveAll(j.dir)
	}
	return nil
}
