package optimizers

import "math"

// registerBuiltIn adds an optimizer of this package. All of them search within the box, and rely on its clipping.
func registerBuiltIn(def Definition) {
	def.AlwaysClipped = true
	def.Population = conventions[def.Name]
	Register(def)
}

// conventions has the populations that go with the algorithms. The others keep the sweep's default.
var conventions = map[string]func(Shape) int{
	"cmaes":     logarithmic,
	"sep-cmaes": logarithmic,
	"snes":      logarithmic,
	"pgpe":      logarithmicPairs,
	"openes":    logarithmicPairs,
	"es":        fixed(100),
	"ga":        fixed(100),
	"pso":       fixed(40),
	"de":        perCoordinate(10),
	"lshade":    perCoordinate(18),
	"sa":        func(shape Shape) int { return max(perCoordinate(1)(shape), shape.Params.Int("chains")) },
	"surrogate": func(shape Shape) int { return max(2*shape.Dim+1, shape.Params.Int("batch")) },
}

// logarithmic is Hansen's rule for CMA-ES.
func logarithmic(shape Shape) int { return 4 + int(3*math.Log(float64(shape.Dim))) }

// logarithmicPairs rounds that up to whole mirrored pairs.
func logarithmicPairs(shape Shape) int { return (logarithmic(shape) + 1) / 2 * 2 }

func fixed(population int) func(Shape) int { return func(Shape) int { return population } }

// perCoordinate stops growing at 100 coordinates, as such rules were not made for networks.
func perCoordinate(members int) func(Shape) int {
	return func(shape Shape) int { return members * min(shape.Dim, 100) }
}
