package param

import (
	"math"
	"slices"
	"strings"
	"testing"
)

var specs = Specs{
	Float("rate", 0.5, 0, 1, "").ForWeights(1),
	Int("count", 4, 1, 1000, ""),
	Bool("shift", false, ""),
	Choice("topology", []string{"global", "ring"}, ""),
}

func TestValuesBecomeCanonical(t *testing.T) {
	v, err := specs.Resolve(map[string]any{"RATE": int64(1), "count": 1e3, "Topology": " Ring"}, false)
	if err != nil || v.Float("rate") != 1 || v.Int("count") != 1000 || v.Bool("shift") || v.Text("topology") != "ring" {
		t.Errorf("got %v, %v", v, err)
	}
	if v, _ := specs.Resolve(map[string]any{"rate": math.Copysign(0, -1)}, false); math.Signbit(v.Float("rate")) {
		t.Error("-0 stayed negative")
	}
	if specs.Defaults(true).Float("rate") != 1 || specs.Defaults(false).Float("rate") != 0.5 {
		t.Error("the data-set default is not applied on data sets alone")
	}
}

func TestRefusalsNameWhatIsAllowed(t *testing.T) {
	for _, c := range []struct {
		name  string
		value any
		want  string
	}{
		{"rate", math.NaN(), "rate is NaN, want a number from 0 to 1"},
		{"rate", "0.5", `rate is "0.5"`},
		{"count", 2.5, "a whole number from 1 to 1000"},
		{"shift", int64(1), "true or false"},
		{"topology", "rign", `(nearest: "ring"); allowed: global, ring`},
		{"cuont", 1, `nearest: "count"`},
	} {
		if _, err := specs.Resolve(map[string]any{c.name: c.value}, false); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%s = %v: got %v, want %q", c.name, c.value, err, c.want)
		}
	}
}

func TestNamesSortNaturally(t *testing.T) {
	r := Registry[int]{What: "problem"}
	want := []string{"ackley", "bbob-f1", "bbob-f2", "bbob-f10", "bukin6", "msn", "msn-plus"}
	for _, name := range slices.Backward(want) {
		r.Add(name, 0)
	}
	if got := r.Names(); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
