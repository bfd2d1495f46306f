package optimizers

import (
	"math"

	"msnsweep/optimizers/internal/local"
	"msnsweep/param"
)

const (
	// firstVersionRound is the fewest points of a round.
	firstVersionRound = 40
	firstVersionSigma = 0.25
	firstVersionHope  = 20
	// A generation is this share of a round at first. Restarts double it, up to firstVersionGrowth times.
	firstVersionGeneration, firstVersionGrowth = 0.8, 16
)

// firstVersion is msn-plus as release 0.1.0 had it, which that release's plans and checkpoints need.
// The wide search takes over from the anchors as they fail.
type firstVersion struct {
	wide    *wideSearch
	anchors *local.Search // nil in too many dimensions
	size    int
	// The wide search's share of a round moves between these.
	leastWide, mostWide float64

	// A round holds wideCount points of the wide search, then the anchors'.
	wideCount, growth, perRound int
	best                        float64
	// drought counts the rounds since the anchors last improved on best in a smooth place.
	drought int
}

func newFirstVersion(wide *wideSearch, size int, p param.Values) *firstVersion {
	v := &firstVersion{wide: wide, size: size, mostWide: p.Float("wide"), growth: 1, best: math.Inf(1)}
	v.leastWide = min(0.05*float64(max(wide.dim, 2)), 0.5, v.mostWide)
	v.restart()
	if wide.dim <= local.MaxSquaresDim {
		v.anchors = local.NewSearch(wide.dim, size, anchorSettings(p), wide.rng)
	}
	return v
}

func (v *firstVersion) restart() {
	strategy := v.wide.strategy
	v.wide.rng.FillUniform(strategy.Mean)
	strategy.Reset(strategy.Mean, firstVersionSigma)
}

func (v *firstVersion) plan(round []float64) {
	if v.anchors == nil {
		v.planWide(round, v.size)
		return
	}
	if v.drought > 0 || v.best < math.Inf(1) { // the first round is a survey of the whole box
		// Trying one basin after another pays for longer in few dimensions.
		patience := 40 / float64(v.wide.dim)
		share := v.mostWide - (v.mostWide-v.leastWide)*math.Exp(-float64(v.drought)/patience)
		v.planWide(round, int(math.Round(share*float64(v.size))))
	}
	v.anchors.Propose(round[v.wideCount*v.wide.dim:])
}

// planWide heeds the number of points wanted only between generations.
func (v *firstVersion) planWide(round []float64, wanted int) {
	if v.wide.between() {
		v.perRound = wanted
	}
	rounds := max(int(math.Round(firstVersionGeneration*float64(v.growth*v.size)/float64(wanted))), 1)
	v.wideCount = v.wide.propose(round[:v.perRound*v.wide.dim], rounds*wanted)
}

func (v *firstVersion) learn(round, values []float64) {
	dim, winner := v.wide.dim, lowest(values)
	improved := values[winner] < v.best
	v.best = min(v.best, values[winner])
	if v.wideCount == 0 {
		v.wide.strategy.Reset(round[winner*dim:][:dim], firstVersionSigma)
	} else if v.wide.learn(values[:v.wideCount], v.best, firstVersionHope) {
		v.growth = min(2*v.growth, firstVersionGrowth)
		v.restart()
	}
	if v.anchors == nil {
		return
	}
	v.anchors.Observe(round, values[:v.wideCount])
	v.anchors.Learn(round[v.wideCount*dim:], values[v.wideCount:])
	v.drought++
	if improved && winner >= v.wideCount && v.anchors.Smooth() {
		v.drought = 0
	}
}

func (v *firstVersion) state() []any {
	fields := append([]any{&v.wideCount, &v.best, &v.drought, &v.growth, &v.perRound}, v.wide.state()...)
	if v.anchors != nil {
		fields = append(fields, v.anchors.State()...)
	}
	return fields
}
