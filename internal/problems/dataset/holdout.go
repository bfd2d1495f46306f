package dataset

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
)

func allRows(count int) []int32 {
	rows := make([]int32, count)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// holdOut parts rows at random, and keeps their order. Each class gives its share, to within one
// example, and keeps at least one for training. Without labels all rows are one class.
//
// No run's seed has a say. So all runs are judged on the same rows, and none
// that starts from another's weights is judged on rows that those have learnt.
func holdOut(rows int, labels []int32, share float64, split int) (training, validation []int32) {
	if labels == nil {
		labels = make([]int32, rows)
	}
	var left []int
	for _, label := range labels {
		for int(label) >= len(left) {
			left = append(left, 0)
		}
		left[label]++
	}
	// What a class cannot give, by rounding or for its size, passes to the next.
	wanted := make([]int, len(left))
	total := max(1, math.Round(share*float64(rows)))
	seen, given := 0, 0
	for class, size := range left {
		seen += size
		due := int(math.Round(total*float64(seen)/float64(rows))) - given
		wanted[class] = max(0, min(due, size-1, int(share*float64(size))+1))
		given += wanted[class]
	}
	rng := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, "holdout", split))))
	for row, class := range labels {
		if rng.IntN(left[class]) < wanted[class] {
			wanted[class]--
			validation = append(validation, int32(row))
		} else {
			training = append(training, int32(row))
		}
		left[class]--
	}
	return training, validation
}

// These keys of the metadata of saved weights say which rows of which file they were trained and judged on.
const trainDigestKey, trainingRowsKey, validationRowsKey = "train_content", "training_rows", "validation_rows"

// checkUnseen refuses held-out rows that the weights with this metadata were trained on.
func (s *set) checkUnseen(metadata map[string]string) error {
	if metadata[trainDigestKey] != s.digests["train"] {
		return nil
	}
	learnt, err := base64.StdEncoding.DecodeString(metadata[trainingRowsKey])
	if err != nil {
		return fmt.Errorf("start: its metadata %q is damaged: %w", trainingRowsKey, err)
	}
	heldOut, _ := base64.StdEncoding.DecodeString(s.heldOut) // rowMask wrote it
	seen := 0
	for i := range min(len(learnt), len(heldOut)) {
		seen += bits.OnesCount8(learnt[i] & heldOut[i])
	}
	if seen > 0 {
		return fmt.Errorf("the weights of start were trained on %d of the %d rows that are held out; "+
			"give the holdout and split of their run, or name validation data", seen, s.validationCount)
	}
	return nil
}

// rowMask has a bit for each row of a file, packed as numpy.packbits does, in base64.
func rowMask(rows []int32, fileRows int) string {
	mask := make([]byte, (fileRows+7)/8)
	for _, row := range rows {
		mask[row/8] |= 0x80 >> (row % 8)
	}
	return base64.StdEncoding.EncodeToString(mask)
}
