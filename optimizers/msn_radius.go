package optimizers

import (
	"math"

	"msnsweep/internal/random"
	"msnsweep/search"
)

const (
	// A probe's radius is log-normal around the common one, with this deviation.
	radiusSpread = 0.6
	// radiusRate is how far the common radius follows the best probe's.
	radiusRate = 0.3
	// jumpChance is the share of probes with a longer radius, up to the first, so that a search can change basins.
	jumpChance = 0.15
	// The common factor stays between these. Below the least, float32 would not change.
	leastFactor, mostFactor = 1e-7, 8
	// Gains of probes at a factor above coarseFactor are more than rounding.
	coarseFactor = 1e-5
)

// A radiusControl adapts a factor on equation 1 by selection, as an evolution strategy does its step size.
// No fixed radius suits both 20 weights and a million, or both the start of a search and its end.
type radiusControl struct {
	factor float64
	// probes are those of this step.
	probes []probe
}

// A probe is a slot, its anchor's slot, and its radius over the common one.
type probe struct {
	slot, anchor int
	ratio        float64
}

// vary gives a probe of a vector of that length a radius of its own, and a share of its own.
// A jump changes few weights, as a long step in many would be lost.
func (c *radiusControl) vary(op *search.Op, dim int, rng *random.Source) {
	if rng.Float64() < jumpChance {
		op.Radius *= mostFactor * math.Pow(c.factor/mostFactor, rng.Float64()*rng.Float64())
		op.Fraction *= rng.Float64() / float64(dim)
		return
	}
	ratio := math.Exp(radiusSpread * rng.Normal())
	c.probes = append(c.probes, probe{op.Slot, op.Source, ratio})
	op.Radius *= c.factor * ratio
	op.Fraction = min(3*rng.Float64()*op.Fraction, 1)
}

// learn takes the slots' values. Probes that equal their anchors have not left
// its plateau, or its integers; if most are such, the radius grows.
func (c *radiusControl) learn(values []float64) {
	best, ratio, equal := math.Inf(1), 1.0, 0
	for _, p := range c.probes {
		if value := values[p.slot]; value == values[p.anchor] {
			equal++
		} else if value < best {
			best, ratio = value, p.ratio
		}
	}
	change := math.Pow(ratio, radiusRate)
	if 2*equal > len(c.probes) {
		change = 2
	}
	c.factor = min(max(c.factor*change, leastFactor), mostFactor)
	c.probes = c.probes[:0]
}
