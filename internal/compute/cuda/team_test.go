package cuda

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
	"msnsweep/search"
)

// openCards returns that many stand-ins. Under -gpu it opens the first card so many times.
func openCards(t *testing.T, n int) (cards []compute.Backend) {
	for range n {
		cards = append(cards, openGPU(t))
	}
	return cards
}

func randomNumbers(rng *rand.Rand, n, below int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = rng.Int32N(int32(below))
	}
	return numbers
}

func TestASelectionScoresAsItsExamplesShownAlone(t *testing.T) {
	net, rng := computetest.Random(4), rand.New(rand.NewPCG(1, 1))
	all, vectors := computetest.Examples(net, 90, 1), randomVectors(net, 2)
	for _, b := range []compute.Backend{openGPU(t), cpu.New(2)} {
		pool := newPool(t, b, net, all, vectors...)
		whole := score(t, pool, net, 90, 0, 1)
		for _, size := range []int{1, 70, 70, 130} {
			numbers, gathered := randomNumbers(rng, size, 90), compute.Examples{}
			gathered.Gather(all, numbers, net.Input.Size())
			check(t, pool.Select(numbers))
			want := score(t, newPool(t, b, net, gathered, vectors...), net, size, 0, 1)
			if !reflect.DeepEqual(score(t, pool, net, size, 0, 1), want) {
				t.Errorf("%s: a selection of %d scores otherwise", b.Device(), size)
			}
		}
		wantError(t, pool.Select([]int32{90}), "example 90")
		wantError(t, pool.Select([]int32{}), "no example")
		check(t, pool.Select(nil))
		if !reflect.DeepEqual(score(t, pool, net, 90, 0, 1), whole) {
			t.Errorf("%s: the whole set scores otherwise after a selection", b.Device())
		}
	}
}

// history takes a pool through everything that it can do, and returns all its results.
func history(t *testing.T, b compute.Backend, net *compute.Network, examples int) (said []any) {
	const slots = 8
	rng := rand.New(rand.NewPCG(5, 6))
	pool := newPool(t, b, net, computetest.Examples(net, examples, 1), randomVectors(net, slots)...)
	for step, size := range []int{examples, 5, 2*lossRun + 1} {
		if step > 0 {
			check(t, pool.Select(randomNumbers(rng, size, examples)))
		}
		ops := randomOps(rng, slots, step)
		for i := range ops {
			ops[i].Radius /= 10
		}
		check(t, pool.Apply(step, ops))
		check(t, pool.Learn(step, search.Gaussian{Mean: 6, Deviation: 7, Limit: 1}, count(3), randomUpdate(rng, 3, 0)))
		distances := make([]float64, slots)
		check(t, pool.Distances(1, count(slots), distances))
		said = append(said, score(t, pool, net, size, 6, 0, 3), distances, read(t, pool, 6))
	}
	return said
}

func TestATeamGivesTheBitsOfOneCard(t *testing.T) {
	net := must(compute.Parse("conv 2x2 3, conv 3x3 20, prelu, dense 32, relu, dense 4",
		compute.Shape{Channels: 1, Height: 5, Width: 4}))(t)
	examples := 300
	if fullSize() {
		net, examples = must(compute.Parse("small", digits))(t), 2000
	}
	want := history(t, openGPU(t), net, examples)
	for _, size := range []int{2, 3, 4} {
		team := must(Teams(openCards(t, size), size))(t)[0]
		if !reflect.DeepEqual(history(t, team, net, examples), want) {
			t.Errorf("%d cards give other results than one", size)
		}
	}
}

func TestSharesAreEvenAndCoverEverything(t *testing.T) {
	for n := range 40 {
		for parts := 1; parts < 6; parts++ {
			next, sizes := 0, []int{}
			for i := range parts {
				from, to := share(i, parts, n, 4)
				if from != next || to < from || to%4 != 0 && to != n {
					t.Fatalf("part %d of %d of %d things is %d to %d", i, parts, n, from, to)
				}
				next, sizes = to, append(sizes, ceilDiv(to-from, 4))
			}
			if next != n || slices.Max(sizes)-slices.Min(sizes) > 1 {
				t.Fatalf("%d things are cut into units of %v", n, sizes)
			}
		}
	}
}

func TestOnlyCardsOfOneKindFormATeam(t *testing.T) {
	var cards []compute.Backend
	for _, capability := range []int{90, 80, 90, 80, 80} {
		cards = append(cards, openStandIn(t, fmt.Sprint("STANDIN_CAPABILITY=", capability)))
	}
	if teams := must(Teams(cards, 2))(t); len(teams) != 2 || teams[0].Device() != "2 x CUDA stand-in 0 (not a GPU)" {
		t.Errorf("got %d teams, the first named %q", len(teams), teams[0].Device())
	}
	_, err := Teams(cards, 4)
	wantError(t, err, "4 GPUs of one kind, but no more than 3")
}

func TestATeamPanicsInItsCallersGoroutine(t *testing.T) {
	net := computetest.Random(4)
	team := must(Teams(openCards(t, 2), 2))(t)[0]
	pool := newPool(t, team, net, computetest.Examples(net, 1, 1), randomVectors(net, 2)...)
	defer func() {
		if recover() == nil {
			t.Error("two distances went into the room for one")
		}
	}()
	_ = pool.Distances(0, []int{0, 1}, make([]float64, 1))
}
