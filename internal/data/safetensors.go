package data

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MetadataKey is the entry of a safetensors header that is no tensor.
const MetadataKey = "__metadata__"

// A TensorEntry describes a tensor in a safetensors header.
type TensorEntry struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

var tensorElements = map[string]element{
	"F16": {kind: 'f', size: 2}, "BF16": {kind: 'B', size: 2}, "F32": {kind: 'f', size: 4}, "F64": {kind: 'f', size: 8},
}

// DecodeSafetensors reads a file of floating-point tensors, and its metadata.
func DecodeSafetensors(content []byte) (tensors map[string]*Array, metadata map[string]string, err error) {
	const lengthSize = 8
	if len(content) <= lengthSize || content[lengthSize] != '{' {
		if bytes.HasPrefix(content, []byte("PK")) || bytes.HasPrefix(content, []byte{0x80}) {
			return nil, nil, errors.New("it looks like a pickle, which is never loaded; " +
				"save the weights with safetensors.torch.save_file(model.state_dict(), path)")
		}
		return nil, nil, errors.New("it is not a safetensors file")
	}
	length, rest := unsigned(content[:lengthSize], false), content[lengthSize:]
	if length > uint64(len(rest)) {
		return nil, nil, errCutShort
	}
	var header map[string]json.RawMessage
	if err := json.Unmarshal(rest[:length], &header); err != nil {
		return nil, nil, damage(err)
	}
	tensors = map[string]*Array{}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if name == MetadataKey {
			err = json.Unmarshal(header[name], &metadata)
		} else if strings.HasSuffix(name, "num_batches_tracked") {
			err = errors.New("it is of a batch normalisation, which networks here cannot have; " +
				"fold it into the layer before, as torch.nn.utils.fusion does")
		} else {
			tensors[name], err = decodeTensor(header[name], rest[length:])
		}
		if err != nil {
			return nil, nil, fmt.Errorf("tensor %q: %w", name, err)
		}
	}
	return tensors, metadata, nil
}

func decodeTensor(description, values []byte) (*Array, error) {
	var entry TensorEntry
	if err := json.Unmarshal(description, &entry); err != nil {
		return nil, damage(err)
	}
	e, known := tensorElements[entry.Type]
	if !known {
		return nil, fmt.Errorf("its dtype is %s, and a layer's weights are F32, F16, BF16 or F64", entry.Type)
	}
	from, to := entry.Offsets[0], entry.Offsets[1]
	if from < 0 || to < from || to > len(values) {
		return nil, errCutShort
	}
	return newArray(e, entry.Shape, values[from:to])
}
