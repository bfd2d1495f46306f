package programs

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"msnsweep/internal/design"
)

// A designKey finds a record by its design, so it does not matter from which step a run
// resumes, nor in what order processes answered.
type designKey [2]uint64

func keyOf(design []float64) designKey {
	sum := xxh3.Hash128(bytesOf(design))
	return designKey{sum.Hi, sum.Lo}
}

// A record is one evaluation in a journal. In a file it is a line: a checksum, and its JSON.
type record struct {
	Key  designKey `json:"key"`
	Seed uint32    `json:"seed"`
	// Purpose is empty for an evaluation of the search.
	Purpose string `json:"purpose,omitempty"`
	// Outputs are the numbers' bits, since JSON has no NaN.
	Outputs []uint64 `json:"outputs"`
	Fault   string   `json:"fault,omitempty"`
	// Wall is its share of its batch's wall time.
	Wall time.Duration `json:"wall"`
}

func purposeOf(trials *design.Trials) string {
	if trials.Repeat {
		return "repeat"
	}
	return ""
}

func newRecord(trials *design.Trials, i int, wall time.Duration) *record {
	r := &record{
		Key: keyOf(trials.Designs[i]), Seed: trials.Seeds[i], Purpose: purposeOf(trials),
		Fault: trials.Faults[i], Wall: wall,
	}
	for _, output := range trials.Outputs[i] {
		r.Outputs = append(r.Outputs, math.Float64bits(output))
	}
	return r
}

func (r *record) hasValue() bool { return isFinite(math.Float64frombits(r.Outputs[0])) }

// answer gives trial i what was recorded. The number of outputs is part of a run's identity.
func (r *record) answer(trials *design.Trials, i int) {
	trials.Faults[i] = r.Fault
	for k, bits := range r.Outputs {
		trials.Outputs[i][k] = math.Float64frombits(bits)
	}
}

func checksumOf(body []byte) []byte { return fmt.Appendf(nil, "%08x", crc32.ChecksumIEEE(body)) }

func encodeRecords(records []*record) (data []byte) {
	for _, r := range records {
		body, _ := json.Marshal(r) // cannot fail on these fields
		data = fmt.Appendf(data, "%s %s\n", checksumOf(body), body)
	}
	return data
}

// decodeRecords skips records that were cut short or damaged: they are evaluated again.
func decodeRecords(data []byte) (records []*record) {
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		checksum, body, _ := bytes.Cut(line, []byte(" "))
		r := &record{}
		if bytes.Equal(checksum, checksumOf(body)) && json.Unmarshal(body, r) == nil {
			records = append(records, r)
		}
	}
	return records
}

// A record of version 1 is a point's key, its value, and a checksum of the two. That version's
// reader takes every file for such records, and finds none with a sound checksum in ours.
const (
	version1KeySize  = 16
	version1BodySize = version1KeySize + 8
	version1Size     = version1BodySize + crc32.Size
)

func version1Key(point []float64) designKey {
	sum := sha256.Sum256(bytesOf(point))
	return keyFrom(sum[:])
}

func keyFrom(data []byte) designKey {
	return designKey{binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])}
}

func decodeVersion1(data []byte) (records []*record) {
	for chunk := range slices.Chunk(data, version1Size) {
		if len(chunk) < version1Size {
			break
		}
		if crc32.ChecksumIEEE(chunk[:version1BodySize]) == binary.LittleEndian.Uint32(chunk[version1BodySize:]) {
			value := binary.LittleEndian.Uint64(chunk[version1KeySize:])
			records = append(records, &record{Key: keyFrom(chunk), Outputs: []uint64{value}})
		}
	}
	return records
}
