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
	MaxUnits      = 8192
	MaxKernel     = 28
	MaxParameters = 50_000_000
	// MaxActivation bounds one input's values after any layer, and the values
	// that a convolution reads for it, counted once for each window.
	MaxActivation = 1 << 22
)

const separators = ",;\n"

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

const windowPattern = `(?P<kernel>\d+)(?: ?[x×] ?(?P<width>\d+))?`

var syntaxes = [...]syntax{
	Conv: {
		[]string{"conv", "conv2d", "convolution"}, `"conv 3x3 32" or "conv 3x3 32 pad 1"`,
		regexp.MustCompile(`^` + windowPattern + ` (?P<units>\d+)(?: pad(?:ding|ded by)? ?=? ?(?P<padding>\d+))?$`),
	},
	MaxPool: {
		[]string{"maxpool", "maxpool2d", "maxpooling", "pool"}, `"maxpool 2"`,
		regexp.MustCompile(`^` + windowPattern + `$`),
	},
	Dense: {[]string{"dense", "linear", "fc"}, `"dense 10"`, regexp.MustCompile(`^(?P<units>\d+)$`)},
	PReLU: {[]string{"prelu"}, `"prelu"`, regexp.MustCompile(`^$`)},
	ReLU:  {[]string{"relu"}, `"relu"`, regexp.MustCompile(`^$`)},
}

var layerWord = regexp.MustCompile(`^[\pL_ -]*(?:2d)?`)

// Parse builds "paper", "small" or a list of layers such as
// "conv 3x3 32 pad 1, prelu, maxpool 2, dense 10". Commas, semicolons and line
// ends all separate layers, and letter case does not matter.
func Parse(text string, input Shape) (*Network, error) {
	if layers, ok := named[param.Fold(text)]; ok {
		text = layers
	}
	var layers []Layer
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		item = strings.Join(strings.Fields(strings.ToLower(item)), " ")
		if item == "" || item == "flatten" { // a dense layer flattens its input by itself
			continue
		}
		if len(layers) == MaxLayers {
			return nil, fmt.Errorf("the network has more than %d layers", MaxLayers)
		}
		layer, err := parseLayer(item)
		if err != nil {
			return nil, fmt.Errorf("layer %d (%.40q): %w", len(layers)+1, item, err)
		}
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

func parseLayer(item string) (Layer, error) {
	head := layerWord.FindString(item)
	word := strings.NewReplacer(" ", "", "-", "", "_", "").Replace(head)
	kind := slices.IndexFunc(syntaxes[:], func(s syntax) bool { return slices.Contains(s.words, word) })
	if _, isName := named[item]; isName {
		return Layer{}, errors.New("a name stands alone, and cannot be one of several layers")
	}
	if kind < 0 {
		return Layer{}, param.Unknown("layer or network", word, knownWords())
	}
	form := syntaxes[kind]
	sizes := form.sizes.FindStringSubmatch(strings.TrimSpace(item[len(head):]))
	if sizes == nil || strings.HasSuffix(head, "-") {
		return Layer{}, fmt.Errorf("write it like %s", form.example)
	}
	layer := Layer{Kind: Kind(kind)}
	for i, name := range form.sizes.SubexpNames() {
		if name == "" || sizes[i] == "" {
			continue
		}
		size, _ := strconv.Atoi(sizes[i]) // too many digits give the largest int, which set refuses
		if err := layer.set(name, size); err != nil {
			return Layer{}, err
		}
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
	case "width":
		if size != l.Kernel {
			return errors.New("the window must be square")
		}
		return nil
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
	if n.Parameters > MaxParameters {
		return fmt.Errorf("the network has %d parameters; the limit is %d", n.Parameters, MaxParameters)
	}
	flat := false
	for i, layer := range n.Layers {
		if flat && layer.Kernel > 0 {
			return fmt.Errorf("layer %d (%q) needs an image, and so cannot follow a dense layer", i+1, layer)
		}
		flat = flat || layer.Kind == Dense
		if values := max(layer.Out.Size(), layer.WindowValues()); values > MaxActivation {
			return fmt.Errorf("layer %d (%q) works on %d values for each input; the limit is %d",
				i+1, layer, values, MaxActivation)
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
		text += fmt.Sprintf(" %dx%d %d", l.Kernel, l.Kernel, l.Units)
		if l.Padding > 0 {
			text += fmt.Sprintf(" pad %d", l.Padding)
		}
	case MaxPool:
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
	return isName || strings.ContainsAny(strings.TrimSpace(text), separators)
}
