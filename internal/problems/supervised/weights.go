package supervised

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"

	"msnsweep/internal/compute"
)

// A tensor is an entry of a safetensors header.
type tensor struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

// WriteWeights writes the state_dict of the nn.Sequential that the file's metadata spells out.
func (p *problem) WriteWeights(w io.Writer, weights []float64) error {
	metadata := map[string]string{"format": "pt", "network": p.net.String(), "module": p.net.Sequential()}
	maps.Copy(metadata, p.metadata)
	entries := map[string]any{"__metadata__": metadata}
	add := func(name string, span compute.Span, shape ...int) {
		entries[name] = tensor{"F32", shape, [2]int{4 * span.Offset, 4 * span.End()}}
	}
	for index, module := range p.net.Modules() {
		l, weight := module.Layer, fmt.Sprint(index, ".weight")
		switch {
		case l.Weights.Len == 0:
			continue
		case l.Kind == compute.PReLU:
			add(weight, l.Weights, 1)
			continue
		case l.Kind == compute.Conv:
			add(weight, l.Weights, l.Units, l.In.Channels, l.KernelHeight(), l.Kernel)
		default:
			add(weight, l.Weights, l.Units, l.In.Size())
		}
		add(fmt.Sprint(index, ".bias"), l.Biases, l.Units)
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
