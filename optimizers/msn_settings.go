package optimizers

import (
	"fmt"
	"math"

	"msnsweep/param"
	"msnsweep/search"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "msn", Help: "Multiple Search Neuroevolution: evolves a network around several distant anchors",
		Revision: 1, Params: msnParams, ForDesigns: msnForDesigns, Describe: describeMSN, New: newMSN,
	}, nil)))
}

var msnParams = param.Specs{
	param.Float("lr", 0.22, 0, 1e6, "scale of the search radius (equation 1)").
		ForWeights(4.5).WasForWeights(1, 2),
	param.Float("lambda", 11, 0, 1e6, "how steeply the radius grows as integrity falls (equation 1)").
		ForWeights(0.9).WasForWeights(1, 0.75),
	param.Float("alpha", 0.25, 0, 1, "limit of the share of weights that change (equation 2)").
		ForWeights(0.3).WasForWeights(1, 0.55),
	param.Float("beta", 0.3, 0, 1e6, "loss of integrity at which half that limit is reached (equation 2)").
		ForWeights(0.002),
	param.Float("min_distance", 0.25, 0, 1e12,
		"least Canberra distance between anchors; below 1, a share of the number of weights").ForWeights(0.003),
	param.Float("min_entropy", 0.01, 0, 1, "relative improvement that keeps integrity; 0.01 is 1%").
		ForWeights(0.0012).WasForWeights(1, 0.01),
	param.Float("step", 0.45, 0, 1, "integrity lost in a step without that improvement").
		ForWeights(0.06).WasForWeights(1, 0.04),
	param.Int("patience", 2, 0, 1e9, "such steps in a row before backtracking; 0 never backtracks").
		ForWeights(5).WasForWeights(1, 15),
	param.Float("expansion", 0.45, 0, 100, "growth of lr and alpha in a step with too few anchors; 0.04 is 4%").
		ForWeights(0.04),
	param.Float("max_expansion", 4, 1, 1e9, "largest factor by which expansion multiplies them").ForWeights(2),
	param.Float("integrity", 1, 0, 1, "integrity at the start and after backtracking").ForWeights(1),
	param.Int("anchors", 0, 0, 1e6, "number of anchors; 0 takes 4, or fewer in a population under 17"),
	param.Int("probes", 0, 0, 1e6, "probes of each anchor; 0 shares out 64% of the population, which is 8 each of 50"),
	param.Bool("blends", true, "fill the open slots with blends; if false, with more probes"),
	param.Bool("keep_anchors", true, "anchors compete with their probes; if false, they last one step").
		ForWeights(false),
	param.Bool("elite", true, "keep the best sample so far, for backtracking"),
	param.Int("hidden", 128, 0, 1<<20,
		"on functions, hidden units of the network that gives the point; 0 searches the point itself"),
	param.Bool("scaled", true, "on functions, map that network's input and output between the box and [-1, 1]; "+
		"on data sets, measure lr in deviations of the fresh weights"),
	param.Bool("adapt", false,
		"scale the search radius to follow the best probes, and start afresh on stalling").AsBefore(false),
	param.Bool("graded", false, "with hidden = 0, draw the first points at all scales around the box's centre").
		AsBefore(false),
}

// msnForDesigns searches a user's weights or variables themselves.
var msnForDesigns = param.Values{
	"hidden": 0, "adapt": true, "graded": true,
	"lr": 2.0, "lambda": 0.9, "alpha": 0.5, "beta": 0.002, "min_distance": 0.02, "max_expansion": 1.0,
}

// Without settings, a population of 50 gets the paper's 4 anchors of 8 probes.
const (
	usualAnchors = 4
	probeShare   = 0.64
)

// msnLayout is how many slots each role may take. Blends get the rest.
type msnLayout struct{ elites, anchors, probes int }

func newMSNLayout(params param.Values, population int) (msnLayout, error) {
	l := msnLayout{anchors: params.Int("anchors"), probes: params.Int("probes")}
	if params.Bool("elite") {
		l.elites = 1
	}
	if l.anchors == 0 {
		l.anchors = min(max((population-1)/4, 1), usualAnchors)
	}
	if l.probes == 0 {
		share := int(math.Round(probeShare * float64(population) / float64(l.anchors)))
		l.probes = max(min(share, (population-l.elites)/l.anchors-1), 1)
	}
	if need := l.elites + l.anchors*(1+l.probes); population < need {
		return l, fmt.Errorf("population is %d, want at least %d for anchors = %d and probes = %d: "+
			"each anchor, each of its probes and the elite take a slot",
			population, need, l.anchors, l.probes)
	}
	return l, nil
}

func describeMSN(shape Shape) (Traits, error) {
	if _, err := newMSNLayout(shape.Params, shape.Population); err != nil {
		return Traits{}, err
	}
	request := &search.PoolRequest{Slots: shape.Population}
	if !shape.Weights {
		request.Hidden, request.Scaled = shape.Params.Int("hidden"), shape.Params.Bool("scaled")
		request.Graded = shape.Params.Bool("graded")
	}
	return Traits{
		Pool: request, IgnoresBudget: true, MinStepEvaluations: shape.Population,
		Memory: 160 * int64(shape.Population), StepSeconds: 5e-8 * float64(shape.Population),
	}, nil
}
