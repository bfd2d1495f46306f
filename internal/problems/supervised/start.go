package supervised

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"msnsweep/internal/compute"
	"msnsweep/internal/data"
	"msnsweep/param"
)

// StartSpecs are the parameters of a search around given weights.
var StartSpecs = param.Specs{
	param.Path("start", "a safetensors file of weights to search around"),
	param.Float("spread", 0, 0, 10,
		"how far from start a search begins, as a share of the range of fresh weights; 0 measures what suits it").
		AsBefore(0),
}

// A Start is a file of weights.
type Start struct {
	Digest   string
	Metadata map[string]string
	path     string
	tensors  map[string]*data.Array
}

// ReadStart reads the file that the parameters name, or returns nil if they name none.
func ReadStart(params param.Values) (*Start, error) {
	s := &Start{path: params.Text("start")}
	if s.path == "" {
		if params.Float("spread") != 0 {
			return nil, errors.New("spread applies around start, and there is none")
		}
		return nil, nil
	}
	content, err := data.ReadFile(s.path)
	if err == nil {
		s.tensors, s.Metadata, err = data.DecodeSafetensors(content)
	}
	if err != nil {
		return nil, s.fault(err)
	}
	s.Digest = data.Digest(content)
	return s, nil
}

func (s *Start) fault(err error) error { return fmt.Errorf("start: %s: %w", s.path, err) }

// Changed is the error of a run whose file is not the one that its identity has.
func Changed(path string) error {
	return fmt.Errorf("%s has changed since the sweep was started; put it back, "+
		"or run or plan the sweep again, which makes new runs of the file as it is now", path)
}

// A module is the tensors that PyTorch saves for one layer.
type module struct {
	name         string
	weight, bias *data.Array
}

func (m module) tensor(part string) string { return strings.TrimPrefix(m.name+"."+part, ".") }

func (m module) String() string {
	return fmt.Sprintf("%q of shape %s", m.tensor("weight"), data.ShapeText(m.weight.Shape))
}

// weightShape is that of a layer's weights in PyTorch.
func weightShape(l compute.Layer) []int {
	switch l.Kind {
	case compute.Conv:
		return []int{l.Units, l.In.Channels, l.KernelHeight(), l.Kernel}
	case compute.Dense:
		return []int{l.Units, l.In.Size()}
	}
	return []int{1}
}

func (m module) fits(l compute.Layer) bool {
	conv1d := l.Signal && slices.Equal(m.weight.Shape, []int{l.Units, l.In.Channels, l.Kernel})
	return conv1d || slices.Equal(m.weight.Shape, weightShape(l))
}

// modules groups the tensors, in the natural order of their names.
func (s *Start) modules() (modules []module, err error) {
	for _, name := range slices.SortedFunc(maps.Keys(s.tensors), param.CompareNatural) {
		dot := strings.LastIndex(name, ".")
		m := module{name: name[:max(dot, 0)]}
		m.weight, m.bias = s.tensors[m.tensor("weight")], s.tensors[m.tensor("bias")]
		switch part := name[dot+1:]; {
		case part == "weight":
			modules = append(modules, m)
		case part != "bias" || m.weight == nil:
			return nil, fmt.Errorf("tensor %q is not the weight or bias of a convolution, dense layer or PReLU", name)
		}
	}
	return modules, nil
}

var (
	numbers    = regexp.MustCompile(`\d+`)
	sequential = regexp.MustCompile(`(^|\.)\d+$`)
)

// areNumbered says that modules' names differ only in their numbers, which are then taken to give their order.
func areNumbered(modules []module) bool {
	stem := func(m module) string { return numbers.ReplaceAllString(m.name, "0") }
	return !slices.ContainsFunc(modules, func(m module) bool { return stem(m) != stem(modules[0]) })
}

// Weights returns the file's weights as the network's vector. A module without a bias has one of 0.
func (s *Start) Weights(net *compute.Network) ([]float32, error) {
	left, err := s.modules()
	if err != nil {
		return nil, s.fault(err)
	}
	inOrder := len(left) > 0 && areNumbered(left) && sequential.MatchString(left[0].name)
	vector := make([]float32, net.Parameters)
	for i, layer := range net.Layers {
		if layer.Weights.Len == 0 {
			continue
		}
		place, err := choose(left, layer, inOrder)
		if err == nil {
			err = left[place].copyTo(vector, layer)
		}
		if err != nil {
			return nil, s.fault(fmt.Errorf("layer %d (%q) of %q: %w", i+1, layer, net, err))
		}
		left = slices.Delete(left, place, place+1)
	}
	if len(left) > 0 {
		return nil, s.fault(fmt.Errorf("tensor %v is left over after the last layer of %q", left[0], net))
	}
	return vector, nil
}

// choose finds a layer's module among those that no earlier layer has taken: the next in an nn.Sequential,
// and else the one of its shape.
func choose(left []module, layer compute.Layer, inOrder bool) (int, error) {
	want := data.ShapeText(weightShape(layer))
	fitting := slices.DeleteFunc(slices.Clone(left), func(m module) bool { return !m.fits(layer) })
	switch {
	case len(left) == 0:
		return 0, fmt.Errorf("it needs weights of shape %s, and the file has no more tensors", want)
	case inOrder && !left[0].fits(layer):
		return 0, fmt.Errorf("it needs weights of shape %s, and its tensor is %v", want, left[0])
	case len(fitting) == 0:
		return 0, fmt.Errorf("it needs weights of shape %s, and the tensors left are %v",
			want, left[:min(len(left), 8)])
	case !areNumbered(fitting):
		return 0, fmt.Errorf("the tensors %v all fit it, and their names do not tell their order; "+
			"number them, or save an nn.Sequential", fitting[:min(len(fitting), 8)])
	}
	return slices.Index(left, fitting[0]), nil
}

func (m module) copyTo(vector []float32, layer compute.Layer) error {
	if err := copyTensor(layer.Weights.Of(vector), m.weight, m.tensor("weight")); err != nil || m.bias == nil {
		return err
	}
	if m.bias.Len() != layer.Biases.Len {
		return fmt.Errorf("it has %d biases, and tensor %q has %d", layer.Biases.Len, m.tensor("bias"), m.bias.Len())
	}
	return copyTensor(layer.Biases.Of(vector), m.bias, m.tensor("bias"))
}

func copyTensor(weights []float32, tensor *data.Array, name string) error {
	values := make([]float64, len(weights))
	tensor.Read(0, values)
	for i, value := range values {
		if !(math.Abs(value) <= weightLimit) {
			return fmt.Errorf("tensor %q holds %g, want numbers from -%d to %[3]d", name, value, weightLimit)
		}
		weights[i] = float32(value)
	}
	return nil
}
