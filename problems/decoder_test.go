package problems

import (
	"context"
	"math"
	"slices"
	"testing"

	"msnsweep/internal/compute/cpu"
	"msnsweep/search"
)

// sumProblem adds up the coordinates in the box [-15, -5] x [-3, 3], and keeps its last batch.
type sumProblem struct{ seen []float64 }

func (*sumProblem) Space() search.Space {
	return search.NewSpace([]float64{-15, -3}, []float64{-5, 3})
}

func (*sumProblem) Optimum() (float64, bool) { return -18, true }

func (p *sumProblem) Evaluate(_ context.Context, points, values []float64) error {
	p.seen = slices.Clone(points)
	for i := range values {
		values[i] = points[2*i] + points[2*i+1]
	}
	return nil
}

func mustWork(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// decodeVectors scores the vectors, and returns their values and points and what the objective saw.
func decodeVectors(
	t *testing.T, request search.PoolRequest, seed uint64, vectors ...[]float32,
) (values, points, seen []float64) {
	t.Helper()
	problem := new(sumProblem)
	request.Slots = len(vectors)
	pool, err := NewDecoder(problem, request, cpu.New(1), seed)
	mustWork(t, err)
	defer pool.Close()
	var slots []int
	for i, vector := range vectors {
		slots = append(slots, len(vectors)-1-i)
		mustWork(t, pool.Write(slots[i], vector))
	}
	values, points = make([]float64, len(slots)), make([]float64, 2*len(slots))
	mustWork(t, pool.Score(t.Context(), slots, values))
	for i, slot := range slots {
		mustWork(t, pool.Point(slot, points[2*i:][:2]))
	}
	return values, points, problem.seen
}

// constantNetwork is a 2-1-2 network whose output is its last biases.
func constantNetwork(x, y float32) []float32 { return []float32{0, 0, 0, 0, 0, x, y} }

func TestDecoderScalesAndClipsOutputs(t *testing.T) {
	for scaled, want := range map[bool][]float64{false: {-5, -0.5, -7, 3}, true: {-7.5, -1.5, -15, 3}} {
		request := search.PoolRequest{Hidden: 1, Scaled: scaled}
		values, points, seen := decodeVectors(t, request, 0, constantNetwork(0.5, -0.5), constantNetwork(-7, 4))
		sums := []float64{want[0] + want[1], want[2] + want[3]}
		if !slices.Equal(points, want) || !slices.Equal(seen, want) || !slices.Equal(values, sums) {
			t.Errorf("scaled = %v: points %v, evaluated %v, values %v; want points %v",
				scaled, points, seen, values, want)
		}
	}
}

func TestDecoderKeepsOverflowsFromTheObjective(t *testing.T) {
	inf := float32(math.Inf(1))
	values, _, seen := decodeVectors(t, search.PoolRequest{Hidden: 1}, 0,
		constantNetwork(-inf, -inf), constantNetwork(-6, 1), constantNetwork(-6, float32(math.NaN())))
	if !math.IsNaN(values[0]) || values[1] != -5 || !math.IsNaN(values[2]) || !slices.Equal(seen, []float64{-6, 1}) {
		t.Errorf("values are %v and the objective saw %v", values, seen)
	}
}

// checkUniform wants points that fill the quarters of sumProblem's box evenly.
func checkUniform(t *testing.T, points []float64) {
	t.Helper()
	var counts [2][4]float64
	for i := 0; i < len(points); i += 2 {
		counts[0][int((points[i]+15)/2.5)]++
		counts[1][int((points[i+1]+3)/1.5)]++
	}
	want := float64(len(points)) / 8
	for _, n := range slices.Concat(counts[0][:], counts[1][:]) {
		if math.Abs(n-want) > 4*math.Sqrt(want) {
			t.Fatalf("the quarters of each axis hold %v points", counts)
		}
	}
}

func TestOriginIsUniformInTheBoxWhetherScaledOrNot(t *testing.T) {
	// relu(x + 16) - 16 passes the origin through.
	identity := []float32{1, 0, 0, 1, 16, 16, 1, 0, 0, 1, -16, -16}
	var origins []float64
	for seed := range uint64(400) {
		_, plain, _ := decodeVectors(t, search.PoolRequest{Hidden: 2}, seed, identity)
		_, scaled, _ := decodeVectors(t, search.PoolRequest{Hidden: 2, Scaled: true}, seed, identity)
		if math.Hypot(plain[0]-scaled[0], plain[1]-scaled[1]) > 1e-4 {
			t.Fatalf("seed %d: the origin is %v, but %v when scaled", seed, plain, scaled)
		}
		origins = append(origins, plain...)
	}
	checkUniform(t, origins)
}

func TestPointsWithoutANetworkStartUniformlyAndStayInTheBox(t *testing.T) {
	const n = 1000
	problem := new(sumProblem)
	pool, err := NewDecoder(problem, search.PoolRequest{Slots: n}, nil, 1)
	mustWork(t, err)
	slots, ops := make([]int, n), make([]search.Op, n)
	for i := range slots {
		slots[i], ops[i] = i, search.Op{Kind: search.Initialise, Slot: i}
	}
	mustWork(t, pool.Apply(1, ops))
	mustWork(t, pool.Score(t.Context(), slots, make([]float64, n)))
	checkUniform(t, problem.seen)

	mustWork(t, pool.Apply(2, []search.Op{{Kind: search.Perturb, Slot: 1, Fraction: 1, Radius: 1e6}}))
	vector := make([]float32, 2)
	mustWork(t, pool.Read(1, vector))
	if vector[0]*vector[0] != 1 || vector[1]*vector[1] != 1 {
		t.Errorf("a long jump ends at %v, want a corner", vector)
	}
}
