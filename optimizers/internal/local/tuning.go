package local

import "math"

// A tuning has the constants of a search in some dimension. A search on test functions chose them.
type tuning struct {
	// modelPoints are fitted at a time, of the latest recentPoints or those of six rounds.
	modelPoints, recentPoints int
	// firstRadius is a share of the distance to a new anchor's neighbours.
	firstRadius float64
	// The model's two minima are sought within these multiples of the radius.
	shortReach, longReach float64
	// A cloud's radius is a multiple of the anchor's. tightening is how much smaller it is where the model is exact,
	// and a high trustPower has that fade sooner with the misfit.
	cloud, tightening, trustPower float64
	// An exact model moves the anchor's shape towards its own by shapeGain times the share of its points that are
	// new, and by shapeRate at most. It teaches a ratio of curvatures up to maxCondition.
	shapeGain, shapeRate, maxCondition float64
	// A high shapePower has that fade sooner with the misfit.
	shapePower float64
	// The next radius is a share of the winning move, or of the last radius if none won. evidence is the power of
	// that change which 12 probes justify.
	afterWin, afterLoss, evidence float64

	// leaderBoost multiplies the probes of the anchor that has the best point of all.
	leaderBoost float64
	// An anchor gives up when it is behind the best point by so many of its spreads and of its recent gains.
	hopeInSpreads, hopeInGains float64
	// Anchors merge within this share of the distance that they start apart.
	mergeShare float64
	// scoutShare of a proposal is kept for explorers and blends.
	scoutShare float64
}

func newTuning(dim int) tuning {
	n := float64(dim)
	points := 15*dim/2 - 2
	patience := math.Pow(n/2, 0.7)
	return tuning{
		modelPoints: points, recentPoints: 3 * points / 2,
		firstRadius: 0.4 * math.Pow(2/n, 0.15), shortReach: 1.1, longReach: 4,
		cloud: 1.6 * math.Pow(n/5, 0.1), tightening: 0.38, trustPower: 0.7,
		shapeGain: 1.2, shapeRate: 1, shapePower: 1, maxCondition: 240,
		afterWin: 0.83, afterLoss: 0.58, evidence: 1.1 * math.Sqrt(2/n),
		leaderBoost: 2.5, hopeInSpreads: 2.2 * patience, hopeInGains: 4 * patience,
		mergeShare: 0.55, scoutShare: 0.21,
	}
}

// firstTuning goes with least-squares models, in msn-plus's first version.
func firstTuning(dim int) tuning {
	return tuning{
		modelPoints: int(1.8*float64(terms(dim))) + 2, recentPoints: 5 * terms(dim),
		firstRadius: 0.45, shortReach: 0.85, longReach: 4.25,
		cloud: 1, tightening: 0.45, trustPower: 1.4,
		shapeGain: math.Inf(1), shapeRate: 0.9, shapePower: 0.6, maxCondition: math.Inf(1),
		afterWin: 0.85, afterLoss: 0.3, evidence: math.Pow(2/float64(dim), 0.75),
		leaderBoost: 2.4, hopeInSpreads: 3, mergeShare: 0.35, scoutShare: 0.18,
	}
}
