package bbob2009

import (
	"fmt"
	"math"
	"testing"
)

func TestEveryFunctionHasFiguresThatGrowWithPrecision(t *testing.T) {
	unreached := 0
	for function := 1; function <= 24; function++ {
		for _, dim := range []int64{2, 3, 5, 10, 20, 40} {
			previous := 1.0
			for _, target := range Targets {
				ert := ERT(fmt.Sprint("bbob-f", function), dim, target)
				if ert < previous {
					t.Errorf("f%d in %d-D takes %v to %v, after %v", function, dim, ert, target, previous)
				}
				if math.IsNaN(ert) {
					unreached++
				}
				previous = ert
			}
		}
	}
	if unreached != 5 || ERT("bbob-f1", 2, 1) != 6 {
		t.Errorf("%d figures are absent, and f1 takes %v", unreached, ERT("bbob-f1", 2, 1))
	}
}

func TestOtherProblemsHaveNone(t *testing.T) {
	for _, ert := range []float64{ERT("sphere", 2, 1), ERT("bbob-f1", 80, 1), ERT("bbob-f1", 2, 0.5)} {
		if !math.IsNaN(ert) {
			t.Errorf("got %v", ert)
		}
	}
}
