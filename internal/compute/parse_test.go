package compute_test

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
)

var digit = compute.Shape{Channels: 1, Height: 28, Width: 28}

func TestNamedNetworksHaveTheirPublishedSizes(t *testing.T) {
	for name, parameters := range map[string]int{"paper": 4_702_351, "small": 21_843} {
		net, err := compute.Parse(name, digit)
		if err != nil || net.Parameters != parameters || net.String() != name {
			t.Errorf("%s: got %v, %v, want %d parameters", name, net, err, parameters)
		}
	}
}

func TestSpellingsHaveOneCanonicalForm(t *testing.T) {
	const (
		layers = "conv 3x3 32 pad 1, prelu, maxpool 2, dense 10"
		// These are nearly the layers of small, so they keep their list.
		terse     = "conv 5 10, prelu, pool 2, conv 5 20, pool 2, prelu, dense 50, prelu, dense 10, relu"
		canonical = "conv 5x5 10, prelu, maxpool 2, conv 5x5 20, maxpool 2, prelu, dense 50, prelu, dense 10, relu"
	)
	for text, want := range map[string]string{
		layers:   layers,
		" SMALL": "small",
		"Conv2d 3 X 3 32 padding=1;PReLU;Max-Pool 2x2;Flatten;Linear 10;":               layers,
		"convolution 3×3  32 padded by 1\r\np-relu\r\n\r\nmax pool2\r\nFC10":            layers,
		"conv3 32 pad 0,ReLU,dense 010":                                                 "conv 3x3 32, relu, dense 10",
		"conv 5 10, pool 2, prelu, conv 5 20, pool 2, prelu, dense 50, prelu, dense 10": "small",
		"conv 3 8 padding=1 stride=2":                                                   "conv 3x3 8 stride 2 pad 1",
		"conv 2 4 stride 1,Tanh,logistic":                                               "conv 2x2 4, tanh, sigmoid",
		terse:                                                                           canonical,
	} {
		if net, err := compute.Parse(text, digit); err != nil || net.String() != want {
			t.Errorf("%q: got %v, %v, want %s", text, net, err, want)
		}
	}
}

func TestWindowsOnASignalAreOneRowHigh(t *testing.T) {
	signal := compute.Shape{Channels: 3, Height: 1, Width: 100}
	net, err := compute.Parse("conv1d 5 8 stride 2 pad 2, maxpool 4, conv 1 2", signal)
	if err != nil {
		t.Fatal(err)
	}
	const layers = "conv 1x5 8 stride 2 pad 2, maxpool 1x4, conv 1x1 2"
	if net.String() != layers || net.Output.String() != "2x1x12" || net.Parameters != 8*16+2*9 {
		t.Errorf("got %v with %d parameters and an output of %v", net, net.Parameters, net.Output)
	}
}

func TestWrongNetworksAreRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "no weights",
		"relu, maxpool 2":                   "no weights",
		"smal":                              `nearest: "small"`,
		"small, dense 10":                   "a name stands alone",
		"dense 9, prleu":                    `layer 2 ("prleu"): unknown layer or network "prleu" (nearest: "prelu")`,
		"conv 32":                           `write it like "conv 3x3 32"`,
		"conv 3x3 32 stride 2 stride 2":     `write it like "conv 3x3 32"`,
		"dense -10":                         `write it like "dense 10"`,
		"dense-10":                          `write it like "dense 10"`,
		"dense 10 prelu":                    `write it like "dense 10"`,
		"conv 3x5 8":                        "square",
		"conv 3x3 8 pad 3":                  "padding must be from 0 to 2",
		"conv 1x5 8":                        "its 1x28x28 input is more than one row high",
		"conv 3x3 8 stride 0":               "stride must be from 1 to 256",
		"dense 0":                           "units must be from 1 to 65536",
		"dense 99999999999999999999999":     "units must be from 1 to 65536",
		"maxpool 0, dense 10":               "kernel must be from 1 to 256",
		"maxpool 7, conv 5x5 8":             `layer 2 ("conv 5x5 8"): its 5x5 window does not fit its 1x4x4 input`,
		"dense 9, conv 1x1 10":              "cannot follow a dense layer",
		"dense 8192, dense 8192":            "the limit is 50000000",
		"conv 1x1 8192":                     "the limit is 4194304",
		strings.Repeat("prelu,", 1_000_000): "more than 64 layers",
	} {
		if _, err := compute.Parse(text, digit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestStringReadsBackAsTheSameNetwork(t *testing.T) {
	for seed := range uint64(600) {
		net := computetest.Random(seed)
		if seed%2 == 0 {
			net = computetest.Varied(seed)
		}
		if again, err := compute.Parse(net.String(), net.Input); err != nil || !reflect.DeepEqual(again, net) {
			t.Errorf("%v came back as %v, %v", net, again, err)
		}
	}
}

func TestAnyTextIsRefusedOrWithinTheLimits(t *testing.T) {
	texts := rapid.StringMatching(`((conv|dense|pool|relu|.{0,3}) ?(\d{0,3}(x\d)? ?){0,2}(pad \d)?,){0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		net, err := compute.Parse(texts.Draw(t, "text"), digit)
		if err == nil && (net.Parameters < 1 || net.Parameters > compute.MaxParameters || net.Output.Size() < 1) {
			t.Errorf("accepted %v", net)
		}
	})
}
