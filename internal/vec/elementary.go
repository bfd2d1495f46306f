package vec

import "math"

// The assembly reads these tables too. The series are Taylor's, highest power first.
var (
	// Each part is the rounding error of those before it.
	piParts  = [3]float64{math.Pi, 1.2246467991473532e-16, -2.9947698097183397e-33}
	ln2Parts = [2]float64{math.Ln2, 2.3190468138462996e-17}

	// sinSeries is (sin r - r) / r^3 in r^2, for |r| up to pi/2.
	sinSeries = [10]float64{1 / 51090942171709440000.0, -1 / 121645100408832000.0, 1 / 355687428096000.0,
		-1 / 1307674368000.0, 1 / 6227020800.0, -1 / 39916800.0, 1 / 362880.0, -1 / 5040.0, 1 / 120.0, -1 / 6.0}
	// expSeries is e^r, for |r| up to ln(2)/2.
	expSeries = [14]float64{1 / 6227020800.0, 1 / 479001600.0, 1 / 39916800.0, 1 / 3628800.0, 1 / 362880.0,
		1 / 40320.0, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 1 / 2.0, 1, 1}
	// logSeries is (2 artanh s - 2s) / s^3 in s^2, for |s| up to 0.172.
	logSeries = [10]float64{
		2 / 21.0, 2 / 19.0, 2 / 17.0, 2 / 15.0, 2 / 13.0, 2 / 11.0, 2 / 9.0, 2 / 7.0, 2 / 5.0, 2 / 3.0,
	}
)

const (
	// Adding rounder leaves the nearest whole number in a float's lowest bits.
	rounder = 3 << 51
	// Beyond trigLimit, three parts of pi no longer reduce an argument well.
	trigLimit = 1 << 29
)

func polynomial(coefficients []float64, x float64) float64 {
	sum := coefficients[0]
	for _, c := range coefficients[1:] {
		sum = math.FMA(sum, x, c)
	}
	return sum
}

func sinReduced(r float64) float64 {
	square := r * r
	return max(-1, min(1, math.FMA(polynomial(sinSeries[:], square), r*square, r)))
}

// sinShifted is sin(x + phase pi).
func sinShifted(x, phase float64) float64 {
	rounded := math.FMA(x, 1/math.Pi, phase) + rounder
	halfTurns := rounded - rounder - phase
	for _, part := range &piParts {
		x = math.FMA(-halfTurns, part, x)
	}
	odd := math.Float64bits(rounded) << 63
	return math.Float64frombits(math.Float64bits(sinReduced(x)) ^ odd)
}

func sin(x float64) float64 {
	if math.Abs(x) < trigLimit {
		return sinShifted(x, 0)
	}
	return math.Sin(x)
}

func cos(x float64) float64 {
	if math.Abs(x) < trigLimit {
		return sinShifted(x, 0.5)
	}
	return math.Cos(x)
}

func cosTurns(x float64) float64 {
	return sinReduced((0.25 - math.Abs(x-math.RoundToEven(x))) * (2 * math.Pi))
}

func exp(x float64) float64 {
	x = max(-746, min(710, x)) // the results here are already 0 and +Inf
	n := math.FMA(x, math.Log2E, rounder) - rounder
	for _, part := range &ln2Parts {
		x = math.FMA(-n, part, x)
	}
	// 2^n may be no float, but its two halves are.
	half := math.FMA(n, 0.5, rounder) - rounder
	return float64(polynomial(expSeries[:], x)*powerOfTwo(half)) * powerOfTwo(n-half)
}

func powerOfTwo(n float64) float64 {
	return math.Float64frombits(math.Float64bits(n+(rounder+1023)) << 52)
}

func log(x float64) float64 {
	if !(x >= 0x1p-1022 && x <= math.MaxFloat64) {
		// Splitting keeps subnormal arguments away from math.Log, whose assembly misreads them.
		fraction, exponent := math.Frexp(x)
		return math.Log(fraction) + float64(exponent)*math.Ln2
	}
	// x = 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
	least := math.Float64bits(math.Sqrt2 / 2)
	moved := math.Float64bits(x) + math.Float64bits(1) - least
	n := float64(int(moved>>52) - 1023)
	f := math.Float64frombits(moved&(1<<52-1)+least) - 1
	s := f / (f + 2)
	square := s * s
	reduced := math.FMA(s, math.FMA(polynomial(logSeries[:], square), square, -f), f)
	return math.FMA(n, ln2Parts[0], math.FMA(n, ln2Parts[1], reduced))
}
