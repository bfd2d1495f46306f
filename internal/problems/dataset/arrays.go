package dataset

import (
	"fmt"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/data"
)

// An arrayEncoding turns an example of the array x into inputs.
type arrayEncoding struct {
	// Shape is that of an example in the file.
	Shape []int `json:"shape"`
	// ChannelsLast says that the channels are its last axis, and are brought into PyTorch's order.
	ChannelsLast bool `json:"channels_last"`
	// Bytes says that the file's values are unsigned bytes.
	Bytes bool `json:"bytes"`
	// Scalings has one entry for all values, or one for each channel. Each value of a vector is a channel.
	Scalings []scaling `json:"scalings"`
}

// colours is the most channels that are known for such by their number.
const colours = 4

// layout returns the shape of an example whose axes have these sizes, and whether its channels are the last of them.
func (l *loader) layout(sizes []int) (shape compute.Shape, channelsLast bool) {
	const shortestSignal = 16
	if len(sizes) == 0 {
		return compute.Shape{Channels: 1, Height: 1, Width: 1}, false
	}
	first, last, wanted := sizes[0], sizes[len(sizes)-1], 0
	if l.shape != auto {
		wanted = shapeOf(l.shape).Channels
	}
	switch {
	case len(sizes) == 1:
		return shapeOf(data.ShapeText(sizes)), false
	case l.channels != auto:
		channelsLast = l.channels == "last"
	case wanted > 1 && (wanted == first) != (wanted == last):
		channelsLast = wanted == last
	case len(sizes) == 3:
		channelsLast = hasChannelsLast(sizes)
	case l.shape == auto && min(first, last) <= colours && max(first, last) >= shortestSignal:
		channelsLast = last < first
	default:
		return shapeOf(data.ShapeText(sizes)), false // a grey image
	}
	channels, extent := first, sizes[1:]
	if channelsLast {
		channels, extent = last, sizes[:len(sizes)-1]
	}
	if len(extent) == 1 {
		return compute.Shape{Channels: channels, Height: 1, Width: extent[0]}, channelsLast
	}
	return compute.Shape{Channels: channels, Height: extent[0], Width: extent[1]}, channelsLast
}

// hasChannelsLast takes the channels to be the axis that is unlike the other two, or the only one that is short.
func hasChannelsLast(sizes []int) bool {
	first, middle, last := sizes[0], sizes[1], sizes[2]
	if (first <= colours) != (last <= colours) {
		return last <= colours
	}
	return first == middle && middle != last
}

// read writes the values of one example, channels first. scratch is as long as values.
func (x *arrayEncoding) read(array *data.Array, row int, values, scratch []float64) {
	if !x.ChannelsLast {
		array.Read(row*len(values), values)
		return
	}
	array.Read(row*len(values), scratch)
	channels := x.Shape[len(x.Shape)-1]
	pixels := len(values) / channels
	for channel := range channels {
		for pixel := range pixels {
			values[channel*pixels+pixel] = scratch[pixel*channels+channel]
		}
	}
}

func (l *loader) fitArray() (compute.Shape, error) {
	array := l.train.x
	shape, channelsLast := l.layout(array.Shape[1:])
	x := &arrayEncoding{
		Shape: array.Shape[1:], ChannelsLast: channelsLast, Bytes: array.IsBytes(), Scalings: []scaling{{Scale: 1}},
	}
	l.encoding.X = x
	if !l.standardizes() {
		if x.Bytes && l.hasShades() {
			x.Scalings[0].Scale = 255
		}
		return shape, nil
	}
	values, scratch := make([]float64, shape.Size()), make([]float64, shape.Size())
	channels, pixels := make([]moments, shape.Channels), shape.Height*shape.Width
	for _, row := range l.trainingRows {
		x.read(array, int(row), values, scratch)
		for i, value := range values {
			if value-value != 0 {
				return shape, notFinite(row, value)
			}
			channels[i/pixels].add(value)
		}
	}
	x.Scalings = nil
	for _, m := range channels {
		s, err := m.scaling()
		if err != nil {
			return shape, err
		}
		x.Scalings = append(x.Scalings, s)
	}
	return shape, nil
}

// hasShades tells pixels from bytes that are all 0 or 1.
func (l *loader) hasShades() bool {
	size := l.train.x.Len() / l.train.rows
	return slices.ContainsFunc(l.trainingRows, func(row int32) bool {
		return slices.Max(l.train.x.Bytes[int(row)*size:][:size]) > 1
	})
}

func notFinite(row int32, value float64) error {
	return fmt.Errorf("x[%d] holds %v; fill in missing values, and keep all within float32's range", row, value)
}

func (e *encoding) encodeArray(s *source, rows []int32) ([]float32, error) {
	x, size := e.X, e.shape().Size()
	switch sizes := s.x.Shape[1:]; {
	case !slices.Equal(sizes, x.Shape) || s.x.Len() != s.rows*size:
		return nil, fmt.Errorf("%s: an example has the shape %v, want %v as in training", s.path, sizes, x.Shape)
	case s.x.IsBytes() != x.Bytes:
		return nil, fmt.Errorf("%s: x must be uint8 here and in training or in neither, or their scales would differ",
			s.path)
	}
	inputs := make([]float32, len(rows)*size)
	values, scratch := make([]float64, size), make([]float64, size)
	run := size / len(x.Scalings)
	for i, row := range rows {
		x.read(s.x, int(row), values, scratch)
		example := inputs[i*size:][:size]
		for channel, scale := range x.Scalings {
			for j := channel * run; j < (channel+1)*run; j++ {
				if example[j] = scale.apply(values[j]); !isFinite(example[j]) {
					return nil, named(s.path, notFinite(row, values[j]))
				}
			}
		}
	}
	return inputs, nil
}
