package search

// A GaussianPool is a Pool in which an evolution strategy can keep its distribution, so that
// no candidate leaves the place where it is scored. Pools of a network's weights are such.
type GaussianPool interface {
	Pool
	// Write copies a vector into a slot.
	Write(slot int, vector []float32) error
	// Learn updates the distribution. Its directions are the noise with which that step drew the
	// slots. The noise is made again, so the slots themselves are not read.
	Learn(step int, distribution Gaussian, drawn []int, update *Update) error
	// SquaredNorm sums the squares of a slot's values, in float64.
	SquaredNorm(slot int) (float64, error)
}

// A Gaussian names the slots that hold a distribution whose coordinates are independent.
type Gaussian struct {
	Mean, Deviation int
	// Moment1 and Moment2 are Adam's, and Unit scales its steps. Plain updates use none of the three.
	Moment1, Moment2, Unit int
	// StepPath and CovariancePath are the evolution paths of the rules with those names.
	StepPath, CovariancePath int
	// Limit keeps the mean between -Limit and Limit, and the deviations within that range's width.
	Limit float64
}

// An Update moves a Gaussian by weighted sums of the standard normal directions z that it was
// sampled along. For each coordinate:
//
//	drift     = Σ MeanWeights[k] z[k]
//	widening  = Σ DeviationWeights[k] (z[k]² - 1)
//	mean      = Keep mean + MeanRate step
//	deviation = deviation factor exp(Growth)
//
// The step is drift times the deviation, or Adam's step for the drift times the unit. The Rule gives the factor.
type Update struct {
	MeanWeights, DeviationWeights []float64
	Keep, MeanRate, DeviationRate float64
	// AdamStep counts Adam's updates from 1. 0 asks for a plain update.
	AdamStep int
	Rule     Rule
	Growth   float64
	// A rule with a path first sets path = PathKeep path + PathGain drift.
	PathKeep, PathGain, PathRate float64
}

// A Rule says how an Update changes the deviations.
type Rule int32

const (
	// Linear has the factor 1 + DeviationRate widening, kept between 1/2 and 2.
	Linear Rule = iota
	// Exponential has the factor exp(DeviationRate widening), with the exponent kept between -2 and 2.
	Exponential
	// CovariancePath has the factor sqrt(1 + PathRate (path² - 1) + DeviationRate widening), at least 1/1024.
	// The path is measured in deviations, and so is then divided by the factor.
	CovariancePath
	// StepPath changes nothing but its path, whose length decides the Growth of the Update that follows.
	StepPath
)
