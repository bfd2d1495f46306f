package runner

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"msnsweep/internal/evaluator"
	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
	"msnsweep/optimizers"
	"msnsweep/search"
)

// A checkpoint is a line with its format version, a line with the run's id, the
// state between two steps, and a CRC-32C of all that.
const (
	// roundedFormat is laid out like the present one, but its trace has only the ends of steps.
	roundedFormat    = 1
	checkpointFormat = 2
	checkpointHeader = "msnsweep checkpoint %d\n"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (l *loop) resumable() bool {
	_, ok := l.optimizer.(optimizers.Resumable)
	return ok
}

func (l *loop) writeCheckpoint(path string) error {
	return safefile.Stream(path, 0o666, func(file io.Writer) error {
		crc := crc32.New(castagnoli)
		w := io.MultiWriter(file, crc)
		format := checkpointFormat
		if l.Rounded {
			format = roundedFormat
		}
		if _, err := fmt.Fprintf(w, checkpointHeader+"%s\n", format, l.run.ID()); err != nil {
			return err
		}
		if err := l.saveState(w); err != nil {
			return err
		}
		return binary.Write(file, binary.LittleEndian, crc.Sum32())
	})
}

// errBeyondBudget refuses a checkpoint that has spent more than the run may.
var errBeyondBudget = errors.New("it lies beyond the budget")

// readCheckpoint restores a freshly opened loop from the checkpoint of the run with that id, which may have
// had another budget. A file that is damaged or beyond the budget leaves the loop as it was.
func (l *loop) readCheckpoint(path, runID string) error {
	file, err := safefile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	state, format, err := checkedState(file, runID)
	if err != nil {
		return err
	}
	if err := l.restoreState(bufio.NewReader(state)); err != nil {
		return fmt.Errorf("cannot continue from %s: %w", path, err)
	}
	l.Rounded = format == roundedFormat
	return nil
}

// checkedState returns the part of a sound checkpoint that follows its two lines, and its format.
func checkedState(file *safefile.File, runID string) (io.Reader, int, error) {
	want := fmt.Appendf(nil, checkpointHeader+"%s\n", checkpointFormat, runID)
	head, body := make([]byte, len(want)), file.Info().Size()-crc32.Size
	if body < int64(len(want)) {
		return nil, 0, safefile.Damaged(file.Name(), "cut short")
	}
	if _, err := file.ReadAt(head, 0); err != nil {
		return nil, 0, err
	}
	var format int
	if _, err := fmt.Sscanf(string(head), checkpointHeader, &format); err == nil && format > checkpointFormat {
		return nil, 0, &safefile.NewerError{Path: file.Name(), Format: format, Known: checkpointFormat}
	}
	crc := crc32.New(castagnoli)
	if _, err := io.CopyN(crc, file, body); err != nil {
		return nil, 0, err
	}
	var stored uint32
	if err := binary.Read(file, binary.LittleEndian, &stored); err != nil {
		return nil, 0, err
	}
	if stored != crc.Sum32() {
		return nil, 0, safefile.Damaged(file.Name(), "its checksum does not match")
	}
	if !bytes.Equal(head, fmt.Appendf(nil, checkpointHeader+"%s\n", format, runID)) {
		return nil, 0, safefile.Damaged(file.Name(), "it belongs to another run")
	}
	return io.NewSectionReader(file, int64(len(want)), body-int64(len(want))), format, nil
}

// leadingFields open the state. The trace, the optimizer's fields, the pool's vectors and either a
// design's state or the validations follow.
func leadingFields(p *progress, kept *evaluator.State, improvements *int) []any {
	return []any{
		&p.Steps, &p.Evaluations, &p.Images, &p.Seconds, &kept.BestValue, &p.Ended, &p.Solved,
		&kept.BestPoint, &kept.Slots, improvements,
	}
}

// Reached tells what the run of a checkpoint had spent. It reads only the start of the file, and checks nothing.
func Reached(path string) (steps, evaluations int64, err error) {
	file, err := safefile.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	r := bufio.NewReader(file)
	for range 2 {
		if _, err := r.ReadSlice('\n'); err != nil {
			return 0, 0, err
		}
	}
	if err := search.RestoreState(r, []any{&steps, &evaluations}); err != nil {
		return 0, 0, err
	}
	return steps, evaluations, nil
}

func (l *loop) saveState(w io.Writer) error {
	kept, err := l.evaluator.State(l.optimizer)
	if err != nil {
		return err
	}
	reached, improvements := l.progress, len(l.trace)
	reached.Images = l.images()
	if err := search.SaveState(w, leadingFields(&reached, &kept, &improvements)); err != nil {
		return err
	}
	if err := saveTrace(w, l.trace); err != nil {
		return err
	}
	if err := search.SaveState(w, l.optimizer.(optimizers.Resumable).State()); err != nil {
		return err
	}
	if err := l.evaluator.SaveVectors(w, kept); err != nil {
		return err
	}
	if l.design == nil {
		return l.saveValidations(w)
	}
	return l.design.Save(w)
}

// A savedImprovement is an entry of the trace in a checkpoint.
type savedImprovement struct {
	Step, Evaluations int64
	BestValue         float64
}

// traceChunk is how many of them are converted at a time.
const traceChunk = 4096

func saveTrace(w io.Writer, trace []results.Improvement) error {
	for entries := range slices.Chunk(trace, traceChunk) {
		saved := make([]savedImprovement, len(entries))
		for i, entry := range entries {
			saved[i] = savedImprovement{entry.Step, entry.Evaluations, entry.BestValue}
		}
		if err := search.SaveState(w, []any{saved}); err != nil {
			return err
		}
	}
	return nil
}

func restoreTrace(r io.Reader, trace []results.Improvement) error {
	for entries := range slices.Chunk(trace, traceChunk) {
		saved := make([]savedImprovement, len(entries))
		if err := search.RestoreState(r, []any{saved}); err != nil {
			return err
		}
		for i, s := range saved {
			entries[i] = results.Improvement{Step: s.Step, Evaluations: s.Evaluations, BestValue: s.BestValue}
		}
	}
	return nil
}

func (l *loop) restoreState(r *bufio.Reader) error {
	var reached progress
	var kept evaluator.State
	var improvements int
	if err := search.RestoreState(r, leadingFields(&reached, &kept, &improvements)); err != nil {
		return err
	}
	if !l.run.Budget.Allows(reached.Steps, reached.Evaluations) {
		return errBeyondBudget
	}
	l.progress = reached
	l.trace = make([]results.Improvement, improvements)
	if err := restoreTrace(r, l.trace); err != nil {
		return err
	}
	if err := search.RestoreState(r, l.optimizer.(optimizers.Resumable).State()); err != nil {
		return err
	}
	if err := l.evaluator.Restore(r, kept); err != nil {
		return err
	}
	if l.design == nil {
		return l.restoreValidations(r)
	}
	if _, err := r.Peek(1); err == io.EOF { // 0.1.0 ended here
		l.design.Adopt(l.Evaluations, kept.BestPoint, l.evaluator.Signed(kept.BestValue))
		return nil
	}
	return l.design.Restore(r)
}
