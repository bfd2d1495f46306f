package search

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestClipKeepsWhatIsInsideAndMendsTheRest(t *testing.T) {
	points := []float64{0.5, 20, math.NaN(), math.Inf(-1), math.Inf(1), 15}
	Box{Lower: []float64{0, 10}, Upper: []float64{1, 16}}.Clip(points)
	if want := []float64{0.5, 16, 0, 10, 1, 15}; !slices.Equal(points, want) {
		t.Errorf("got %v, want %v", points, want)
	}
}

func TestStateReplacesEveryFieldAndNoticesACut(t *testing.T) {
	type state struct {
		n     int
		x     float64
		on    bool
		xs    []float64
		order []int
		rng   rand.PCG
	}
	fields := func(s *state) []any { return []any{&s.n, &s.x, &s.on, &s.xs, &s.order, &s.rng} }
	saved := state{n: -3, xs: []float64{math.Inf(1), 2}, order: []int{3, 1, 2}, rng: *rand.NewPCG(1, 2)}
	var file bytes.Buffer
	if err := SaveState(&file, fields(&saved)); err != nil {
		t.Fatal(err)
	}
	room := make([]float64, 5)
	restored := state{x: 7, on: true, xs: room}
	if err := RestoreState(bytes.NewReader(file.Bytes()), fields(&restored)); err != nil ||
		!reflect.DeepEqual(restored, saved) || room[1] != 2 {
		t.Errorf("got %+v, %v; want %+v in place", restored, err, saved)
	}
	for n := range file.Len() {
		if RestoreState(bytes.NewReader(file.Bytes()[:n]), fields(&state{})) == nil {
			t.Errorf("a state cut at byte %d was restored", n)
		}
	}
}
