package supervised

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"

	"msnsweep/internal/compute"
	"msnsweep/internal/data"
)

// NetworkKey is the name of the list of layers in the metadata of saved weights.
const NetworkKey = "network"

// WriteWeights writes the state_dict of the nn.Sequential that the file's metadata spells out.
func (p *problem) WriteWeights(w io.Writer, weights []float64) error {
	metadata := map[string]string{"format": "pt", NetworkKey: p.net.String(), "module": p.net.Sequential()}
	maps.Copy(metadata, p.metadata)
	entries := map[string]any{data.MetadataKey: metadata}
	add := func(name string, span compute.Span, shape []int) {
		entries[name] = data.TensorEntry{Type: "F32", Shape: shape, Offsets: [2]int{4 * span.Offset, 4 * span.End()}}
	}
	for index, module := range p.net.Modules() {
		l := module.Layer
		if l.Weights.Len > 0 {
			add(fmt.Sprint(index, ".weight"), l.Weights, weightShape(l))
		}
		if l.Biases.Len > 0 {
			add(fmt.Sprint(index, ".bias"), l.Biases, []int{l.Units})
		}
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	for len(header)%8 != 0 { // aligns the values for readers that map the file
		header = append(header, ' ')
	}
	for _, field := range []any{uint64(len(header)), header, p.narrow(weights)} {
		if err := binary.Write(w, binary.LittleEndian, field); err != nil {
			return err
		}
	}
	return nil
}
