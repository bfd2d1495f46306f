package optimizers

import (
	"math"

	"msnsweep/internal/random"
)

// maxBIPOPSteps is the largest generation in populations: that of the paper's ninth restart.
const maxBIPOPSteps = 512

// bipop plans the restarts of Hansen (2009), "Benchmarking a BI-population CMA-ES on the BBOB-2009
// function testbed". After the first search there are two regimes: generations that double,
// and smaller ones with shorter first steps. Whichever has spent less goes next.
type bipop struct {
	// small is the generation of a search of the second regime, and otherwise 0. narrowing multiplies its first sigma.
	small     int
	narrowing float64
	// These count evaluations: of this search, and of the earlier ones in each regime. The first search is in neither.
	spent, allLarge, allSmall int
}

// exhausted says that the search has reached the paper's MaxIter or, if small, half the cost of the large ones.
func (b *bipop) exhausted(dim, generation int) bool {
	n, lambda := float64(dim), float64(generation)
	return float64(b.spent) >= lambda*(100+50*(n+3)*(n+3)/math.Sqrt(lambda)) || b.small > 0 && 2*b.spent >= b.allLarge
}

// next ends a search, and says whether a large one follows. The last large generation was so many populations.
func (b *bipop) next(population, steps int, rng *random.Source) (large bool) {
	switch {
	case b.small > 0:
		b.allSmall += b.spent
	case steps > 1:
		b.allLarge += b.spent
	}
	b.spent, b.small, b.narrowing = 0, 0, 1
	if b.allSmall >= b.allLarge {
		return true
	}
	u := rng.Float64()
	b.small = int(float64(population) * math.Pow(float64(steps)/2, u*u))
	b.narrowing = math.Pow(0.01, rng.Float64())
	return false
}

func (b *bipop) state() []any {
	return []any{&b.small, &b.narrowing, &b.spent, &b.allLarge, &b.allSmall}
}
