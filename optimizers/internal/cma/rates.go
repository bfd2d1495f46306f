package cma

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// rates are the weights and learning rates that follow from the dimension and a
// generation's size: table 1 of the tutorial, with pycma's cSigma and c1.
type rates struct {
	weights          []float64 // by rank; the first mu are positive and add up to 1
	mu               int
	muEff, weightSum float64

	cSigma, dSigma, cC, c1, cMu float64
	chi                         float64 // the expected length of a standard normal vector
	// staleLimit is how many updates change C so little that the old axes still serve.
	staleLimit float64
}

func (r *rates) set(dim, lambda int, passive bool) {
	if len(r.weights) == lambda {
		return
	}
	r.weights = resized(r.weights, lambda)
	r.mu = lambda / 2
	for i := range r.weights {
		r.weights[i] = math.Log(float64(lambda+1) / float64(2*(i+1))) // (49)
	}
	positive, negative := r.weights[:r.mu], r.weights[r.mu:]
	n, muEff := float64(dim), effectiveSize(positive)
	r.muEff = muEff
	r.cSigma = (muEff + 2) / (n + muEff + 3)
	r.dSigma = 1 + 2*max(0, math.Sqrt((muEff-1)/(n+1))-1) + r.cSigma
	r.cC = (4 + muEff/n) / (n + 4 + 2*muEff/n)
	r.c1 = min(1, float64(lambda)/6) * 2 / ((n+1.3)*(n+1.3) + muEff)
	r.cMu = min(1-r.c1, 2*(0.25+muEff+1/muEff-2)/((n+2)*(n+2)+muEff))
	r.chi = math.Sqrt(n) * (1 - 1/(4*n) + 1/(21*n*n))
	r.staleLimit = 0.5 / (n * (r.c1 + r.cMu))

	against := min(1+r.c1/r.cMu, 1+2*effectiveSize(negative)/(muEff+2), (1-r.c1-r.cMu)/(n*r.cMu)) // (50) to (52)
	if passive {
		against = 0
	}
	floats.Scale(1/floats.Sum(positive), positive)
	floats.Scale(-against/floats.Sum(negative), negative)
	r.weightSum = 1 - against
}

func effectiveSize(weights []float64) float64 {
	sum := floats.Sum(weights)
	return sum * sum / floats.Dot(weights, weights)
}
