package compute

import (
	"math"
	"math/bits"

	"msnsweep/search"
)

// Noise is counter-based: what a weight draws depends on (seed, step, slot) and
// its index alone, so any number of cores or GPU threads draw the same. The host
// makes one Noise for an operation; a kernel only mirrors Stream.Bits,
// Stream.Normal and Selection.Has. With i the index in the whole vector:
//
//	Initialise  v[i] = fill.Mean + fill.Deviation*Gaussian.Normal(i), for each of net.Fills()
//	Perturb     v[i] = source[i] + float32(radius)*Gaussian.Normal(i) if Has(i), else source[i]
//	Blend       v[i] = other[i] if Has(i), else source[i]
//	Draw        v[i] = source[i] + other[i]*Gaussian.Normal(i)
//	Mirror      v[i] = source[i] - other[i]*Gaussian.Normal(i), with the noise of the slot before
type Noise struct {
	Gaussian  Stream
	Selection Selection
}

// NoiseOf keys the noise of an operation on vectors of dim weights.
func NoiseOf(op *search.Op, seed uint64, step, dim int) Noise {
	slot := op.Slot
	if op.Kind == search.Mirror {
		slot--
	}
	return NewNoise(seed, step, slot, op.Fraction, dim)
}

// NewNoise keys the noise of one operation, which selects a fraction of dim weights.
func NewNoise(seed uint64, step, slot int, fraction float64, dim int) Noise {
	key := splitMix(splitMix(splitMix(seed)+uint64(step)) + uint64(slot))
	gaussian, selection := splitMix(key), splitMix(^key)
	forced, _ := bits.Mul64(key, uint64(dim))
	// One weight is certain, so the others are drawn a little less often.
	chance := (min(fraction, 1)*float64(dim) - 1) / float64(max(dim-1, 1))
	return Noise{
		Gaussian: Stream{uint32(gaussian), uint32(gaussian >> 32)},
		Selection: Selection{
			Stream:    Stream{uint32(selection), uint32(selection >> 32)},
			Threshold: uint32(max(chance, 0) * (1 << 30)),
			Forced:    uint32(forced),
		},
	}
}

// splitMix is one step of the SplitMix64 generator.
func splitMix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// A Stream is a random value for every index. Offset picks a place in a Weyl
// sequence; Mask enters halfway through the hash, so that streams whose places
// overlap are still unrelated.
type Stream struct{ Offset, Mask uint32 }

// The multipliers of Stream.Bits.
const (
	WeylStep   = 0x9e3779b9
	HashFirst  = 0x21f0aaad
	HashSecond = 0x735a2d97
)

// Bits returns 32 uniform bits.
func (s Stream) Bits(i uint32) uint32 {
	x := i*WeylStep + s.Offset
	x = (x ^ x>>16) * HashFirst
	x = (x ^ x>>15 ^ s.Mask) * HashSecond
	return x ^ x>>15
}

// The polynomials of Stream.Normal, highest power first.
var (
	// MinusLog2 gives -log2(1+m) for m in [0, 1).
	MinusLog2 = [...]float32{-0.043933295, 0.18985207, -0.4115879, 0.70726794, -1.4415952, -1.4208322e-05}
	// QuantileRatio gives √2 erfinv(x)/x from √(1 - log2(1-x²)).
	QuantileRatio = [...]float32{-0.0014239265, 0.026736081, -0.19304442, 0.63950004, -0.7865714, 0.7626159, 0.80541124}
)

// Normal returns a standard Gaussian value: the normal quantile of 24 of the
// bits, to a relative 2e-4. Every operation rounds to float32 and none is fused,
// so that all processors agree to the bit.
func (s Stream) Normal(i uint32) float32 {
	x := float32(float32(int32(s.Bits(i))>>7|1) * 0x1p-24) // uniform in (-1, 1)
	y := math.Float32bits((1 - x) * (1 + x))
	mantissa := math.Float32frombits(y&0x007fffff|0x3f800000) - 1
	w := float32(128-int32(y>>23)) + horner(MinusLog2[:], mantissa)
	return x * horner(QuantileRatio[:], float32(math.Sqrt(float64(w))))
}

func horner(coefficients []float32, x float32) float32 {
	sum := coefficients[0]
	for _, c := range coefficients[1:] {
		sum = float32(sum*x) + c
	}
	return sum
}

// A Selection is a random set of weights that is never empty.
type Selection struct {
	Stream
	// Threshold is the chance of a weight in units of 2^-30; Forced is always in the set.
	Threshold, Forced uint32
}

// Has says whether weight i is in the set.
func (s Selection) Has(i uint32) bool { return s.Bits(i)>>2 < s.Threshold || i == s.Forced }

// A Fill is a stretch of a fresh vector and its Gaussian distribution.
type Fill struct {
	Span
	Mean, Deviation float32
}

// Fills covers the vector in order: Xavier normal weights, zero biases and initial slopes.
func (n *Network) Fills() []Fill {
	var fills []Fill
	for _, layer := range n.Layers {
		switch layer.Kind {
		case Conv, Dense:
			weights := Fill{Span: layer.Weights, Deviation: float32(layer.Deviation())}
			fills = append(fills, weights, Fill{Span: layer.Biases})
		case PReLU:
			fills = append(fills, Fill{Span: layer.Weights, Mean: InitialSlope})
		}
	}
	return fills
}
