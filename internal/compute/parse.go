package compute

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"msnsweep/param"
)

// The limits of a parsed network.
const (
	MaxLayers     = 64
	MaxUnits      = 1 << 16
	MaxKernel     = 256
	MaxParameters = 50_000_000
	// MaxActivation bounds one input's values after any layer.
	MaxActivation = 1 << 22
	// MaxWindowValues bounds the values that a convolution reads for one input, counted once for each window.
	MaxWindowValues = 1 << 25
)

// Separators are the characters that part a network's layers.
const Separators = ",;\n"

var named = map[string]string{
	"paper": "conv 3x3 32, prelu, conv 3x3 64, prelu, maxpool 2, conv 3x3 128 pad 1, prelu, " +
		"conv 5x5 128, prelu, dense 512, prelu, dense 10",
	"small": "conv 5x5 10, maxpool 2, prelu, conv 5x5 20, maxpool 2, prelu, dense 50, prelu, dense 10",
}

// A syntax is how one kind of layer is written.
type syntax struct {
	// words are its spellings in letters and digits alone; the first is canonical.
	words   []string
	example string
	// sizes matches what follows the word, and names its groups as Layer.set does.
	sizes *regexp.Regexp
}

const (
	windowPattern  = `(?:(?P<height>\d+) ?[x×] ?)?(?P<kernel>\d+)`
	stridePattern  = ` stride ?=? ?(?P<stride>\d+)`
	paddingPattern = ` pad(?:ding|ded by)? ?=? ?(?P<padding>\d+)`
	// optionsPattern takes a stride and a padding in either order.
	optionsPattern = `(?:` + stridePattern + `(?:` + paddingPattern + `)?|` +
		paddingPattern + `(?:` + stridePattern + `)?)?`
)

var syntaxes = [...]syntax{
	Conv: {
		[]string{"conv", "conv1d", "conv2d", "convolution"}, `"conv 3x3 32" or "conv 3x3 32 stride 2 pad 1"`,
		regexp.MustCompile(`^` + windowPattern + ` (?P<units>\d+)` + optionsPattern + `$`),
	},
	MaxPool: {
		[]string{"maxpool", "maxpool1d", "maxpool2d", "maxpooling", "pool"}, `"maxpool 2"`,
		regexp.MustCompile(`^` + windowPattern + `$`),
	},
	Dense:   {[]string{"dense", "linear", "fc"}, `"dense 10"`, regexp.MustCompile(`^(?P<units>\d+)$`)},
	PReLU:   {[]string{"prelu"}, `"prelu"`, regexp.MustCompile(`^$`)},
	ReLU:    {[]string{"relu"}, `"relu"`, regexp.MustCompile(`^$`)},
	Tanh:    {[]string{"tanh"}, `"tanh"`, regexp.MustCompile(`^$`)},
	Sigmoid: {[]string{"sigmoid", "logistic"}, `"sigmoid"`, regexp.MustCompile(`^$`)},
}

// needless are layers that a network from PyTorch often has.
var needless = map[string]string{
	"softmax":    "the loss applies the softmax itself",
	"logsoftmax": "the loss applies the softmax itself",
	"dropout":    "there is no dropout, and weights that were trained with it need none",
}

var layerWord = regexp.MustCompile(`^[\pL_ -]*(?:[12]d)?`)

// Parse builds "paper", "small" or a list of layers such as
// "conv 3x3 32 pad 1, prelu, maxpool 2, dense 10". Commas, semicolons and line
// ends all separate layers, and letter case does not matter. On an input that is
// one row high, a window that is given as one number is one row high too.
func Parse(text string, input Shape) (*Network, error) {
	if layers, ok := named[param.Fold(text)]; ok {
		text = layers
	}
	var layers []Layer
	signal := input.Height == 1
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(Separators, r) }) {
		item = strings.Join(strings.Fields(strings.ToLower(item)), " ")
		if item == "" || item == "flatten" { // a dense layer flattens its input by itself
			continue
		}
		if len(layers) == MaxLayers {
			return nil, fmt.Errorf("the network has more than %d layers", MaxLayers)
		}
		layer, err := parseLayer(item, signal)
		if err != nil {
			return nil, fmt.Errorf("layer %d (%.40q): %w", len(layers)+1, item, err)
		}
		// A square kernel with wide padding turns a row into an image.
		signal = signal && 2*layer.PaddingHeight() < max(layer.KernelHeight()+layer.Stride-1, 1)
		layers = append(layers, layer)
	}
	net, err := New(input, layers)
	if err != nil {
		return nil, err
	}
	if err := net.check(); err != nil {
		return nil, err
	}
	return net, nil
}

func parseLayer(item string, signal bool) (Layer, error) {
	head := layerWord.FindString(item)
	word := strings.NewReplacer(" ", "", "-", "", "_", "").Replace(head)
	kind := slices.IndexFunc(syntaxes[:], func(s syntax) bool { return slices.Contains(s.words, word) })
	if _, isName := named[item]; isName {
		return Layer{}, errors.New("a name stands alone, and cannot be one of several layers")
	}
	if reason, isNeedless := needless[word]; isNeedless {
		return Layer{}, fmt.Errorf("leave it out: %s", reason)
	}
	if strings.HasSuffix(word, "1d") && kind >= 0 && !signal {
		return Layer{}, errors.New("it takes a signal, whose shape is [channels, 1, length], and its input is an image")
	}
	if kind < 0 {
		return Layer{}, param.Unknown("layer or network", word, knownWords())
	}
	form := syntaxes[kind]
	sizes := form.sizes.FindStringSubmatch(strings.TrimSpace(item[len(head):]))
	if sizes == nil || strings.HasSuffix(head, "-") {
		return Layer{}, fmt.Errorf("write it like %s", form.example)
	}
	layer, height := Layer{Kind: Kind(kind), Signal: signal}, -1
	if layer.Kind == Conv {
		layer.Stride = 1
	}
	for i, name := range form.sizes.SubexpNames() {
		if name == "" || sizes[i] == "" {
			continue
		}
		size, _ := strconv.Atoi(sizes[i]) // too many digits give the largest int, which set refuses
		if name == "height" {
			height = size
		} else if err := layer.set(name, size); err != nil {
			return Layer{}, err
		}
	}
	switch {
	case height == layer.Kernel, height < 0 && layer.Kernel <= 1:
		layer.Signal = false
	case height == 1:
		layer.Signal = true
	case height >= 0:
		return Layer{}, errors.New("the window must be square, or one row high on an input that is")
	}
	return layer, nil
}

func knownWords() []string {
	var words []string
	for _, form := range syntaxes {
		words = append(words, form.words[0])
	}
	return append(words, "paper", "small")
}

func (l *Layer) set(name string, size int) error {
	field, lowest, highest := &l.Units, 1, MaxUnits
	switch name {
	case "stride":
		field, highest = &l.Stride, MaxKernel
	case "kernel":
		field, highest = &l.Kernel, MaxKernel
	case "padding":
		field, lowest, highest = &l.Padding, 0, l.Kernel-1
	}
	if size < lowest || size > highest {
		return fmt.Errorf("its %s must be from %d to %d", name, lowest, highest)
	}
	*field = size
	return nil
}

func (n *Network) check() error {
	flat := false
	for i, layer := range n.Layers {
		if flat && layer.Kernel > 0 {
			return fmt.Errorf("layer %d (%q) needs an image, and so cannot follow a dense layer", i+1, layer)
		}
		flat = flat || layer.Kind == Dense
		if layer.Out.Size() > MaxActivation {
			return fmt.Errorf("layer %d (%q) makes %d values of its %v input; the limit is %d",
				i+1, layer, layer.Out.Size(), layer.In, MaxActivation)
		}
		if layer.WindowValues() > MaxWindowValues {
			return fmt.Errorf("layer %d (%q) reads %d values in the windows of its %v input; the limit is %d",
				i+1, layer, layer.WindowValues(), layer.In, MaxWindowValues)
		}
		if layer.Biases.End() > MaxParameters {
			return fmt.Errorf("layer %d (%q) on its %v input brings the network to %d parameters; the limit is %d",
				i+1, layer, layer.In, layer.Biases.End(), MaxParameters)
		}
	}
	return nil
}

// WindowValues counts what a convolution or dense layer reads of one input, once
// for each output position. It is 0 for other layers.
func (l Layer) WindowValues() int {
	if l.Kind != Conv && l.Kind != Dense {
		return 0
	}
	return l.Weights.Len / l.Units * l.Out.Height * l.Out.Width
}

// String writes the layer as Parse reads it.
func (l Layer) String() string {
	text := syntaxes[l.Kind].words[0]
	switch l.Kind {
	case Conv:
		text += fmt.Sprintf(" %dx%d %d", l.KernelHeight(), l.Kernel, l.Units)
		if l.Stride > 1 {
			text += fmt.Sprintf(" stride %d", l.Stride)
		}
		if l.Padding > 0 {
			text += fmt.Sprintf(" pad %d", l.Padding)
		}
	case MaxPool:
		if l.Signal {
			return text + fmt.Sprintf(" 1x%d", l.Kernel)
		}
		text += fmt.Sprintf(" %d", l.Kernel)
	case Dense:
		text += fmt.Sprintf(" %d", l.Units)
	}
	return text
}

// String is the same for every spelling of a network: its name if it has one, or else its layers.
func (n *Network) String() string {
	items := make([]string, len(n.Layers))
	for i, layer := range n.Layers {
		items[i] = layer.String()
	}
	text := strings.Join(items, ", ")
	for name, layers := range named {
		if text == layers {
			return name
		}
	}
	return text
}

// IsWhole tells the text of a whole network, a name or several layers, from that of one layer.
func IsWhole(text string) bool {
	_, isName := named[param.Fold(text)]
	return isName || strings.ContainsAny(strings.TrimSpace(text), Separators)
}
