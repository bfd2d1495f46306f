package compute_test

import (
	"strings"
	"testing"

	"msnsweep/internal/compute"
)

func TestExamplesThatDoNotSuitTheNetworkAreRefused(t *testing.T) {
	net, err := compute.Parse("dense 3", compute.Shape{Channels: 2, Height: 1, Width: 1})
	if err != nil {
		t.Fatal(err)
	}
	for want, examples := range map[string]compute.Examples{
		"label -1":                               {Labels: []int32{0, -1}},
		"2 targets for 2 examples and 3 outputs": {Targets: make([]float32, 2)},
		"both labels and targets":                {Labels: make([]int32, 2), Targets: make([]float32, 6)},
	} {
		examples.Inputs = make([]float32, 4)
		if _, err := examples.Count(net); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}
