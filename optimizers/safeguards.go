package optimizers

import (
	"errors"
	"math"
	"slices"

	"msnsweep/param"
)

// Networks go without: their losses are tame, and their searches start at the right scale.
var safeguardsParam = param.Bool("safeguards", true,
	"cope with failed points, penalties, a constant in the values and far too wide bounds; false is the bare method",
).ForWeights(false).AsBefore(false).Was(2, false)

// One point in insiders keeps off the limits. Clipping puts a whole population on
// a limit that is near the answer, and nothing would then be tried just inside it.
const insiders = 10

// stepInside brings coordinate j back from a limit that x has reached, by a step
// of any size from a tenth of its width down through so many decades.
func (s *searcher) stepInside(j int, x, decades float64) (inside, step float64) {
	step = s.width(j) * math.Pow(10, -1-decades*s.rng.Float64())
	return min(max(x, s.space.Lower[j]+step), s.space.Upper[j]-step), step
}

// safeguarded gives an optimizer that parameter. With it, a searcher has a watch, and a wide box a zoom.
func safeguarded(def Definition) Definition {
	build := def.New
	def.New = func(setup Setup) (Optimizer, error) { return zoomed(setup, build) }
	return withSafeguardsParam(def)
}

// withSafeguardsParam is for an optimizer that calls zoomed itself.
func withSafeguardsParam(def Definition) Definition {
	def.Params = slices.Concat(def.Params, param.Specs{safeguardsParam})
	describe := def.Describe
	def.Describe = func(shape Shape) (Traits, error) {
		traits, err := describe(shape)
		if err != nil || !hasSafeguards(shape.Params) {
			return traits, err
		}
		if shape.Weights {
			return Traits{}, errors.New("safeguards needs a function's points to watch; leave it out on data sets")
		}
		const vectors = 8 // of the watch and the zoom
		traits.Memory += 8 * vectors * int64(shape.Dim)
		return traits, nil
	}
	return def
}

func hasSafeguards(p param.Values) bool { return p[safeguardsParam.Name] == true }
