package bbob

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// suite lists f1 to f24. A function's stages read in the order in which they are applied.
var suite = [24]struct {
	help   string
	stages func(instance) []stage
}{
	{"sphere", func(in instance) []stage {
		return []stage{subtract(in.xOpt()), sphere}
	}},
	{"separable ellipsoid", func(in instance) []stage {
		return []stage{subtract(in.xOpt()), oscillate, ellipsoid(in.powers(1e6))}
	}},
	{"separable Rastrigin", func(in instance) []stage {
		return []stage{subtract(in.xOpt()), oscillate, in.skew(0.2), scale(in.lambda(10)), sphere, ripples}
	}},
	{"Bueche-Rastrigin", func(in instance) []stage {
		xOpt, steeper := in.xOpt(), in.lambda(10)
		for i := 0; i < in.dim; i += 2 {
			xOpt[i] = math.Abs(xOpt[i])
			steeper[i] *= 10
		}
		return []stage{subtract(xOpt), oscillate, scaleBySign(steeper, in.lambda(10)), sphere, ripples, penalty(100)}
	}},
	{"linear slope", func(in instance) []stage {
		return []stage{slope(withSigns(1, in.xOpt()), in.powers(10))}
	}},
	{"attractive sector", func(in instance) []stage {
		xOpt, ifPositive, ifNegative := in.xOpt(), in.all(1), in.all(1)
		for i, x := range xOpt {
			if x > 0 {
				ifPositive[i] = 100
			} else {
				ifNegative[i] = 100
			}
		}
		return []stage{
			subtract(xOpt), multiply(in.rLambdaQ(10)), scaleBySign(ifPositive, ifNegative), sphere,
			oscillateValues(0.9),
		}
	}},
	{"step ellipsoid", func(in instance) []stage {
		return []stage{subtract(in.xOpt()), multiply(in.lambdaQ(10)), stepEllipsoid(in.r(), in.powers(100)), penalty(1)}
	}},
	{"Rosenbrock", func(in instance) []stage {
		xOpt := in.xOpt()
		floats.Scale(0.75, xOpt)
		return []stage{subtract(xOpt), rosenbrock(1)}
	}},
	{"rotated Rosenbrock", func(in instance) []stage {
		return []stage{multiply(in.q()), rosenbrock(0.5)}
	}},
	{"rotated ellipsoid", func(in instance) []stage {
		return []stage{subtract(in.xOpt()), multiply(in.r()), oscillate, ellipsoid(in.powers(1e6))}
	}},
	{"discus", func(in instance) []stage {
		return []stage{subtract(in.xOpt()), multiply(in.r()), oscillate, ellipsoid(in.firstAndRest(1e6, 1))}
	}},
	{"bent cigar", func(in instance) []stage {
		xOpt, rotate := instance{in.dim, in.seed + rotationOffset}.xOpt(), multiply(in.r())
		return []stage{subtract(xOpt), rotate, in.skew(0.5), rotate, ellipsoid(in.firstAndRest(1, 1e6))}
	}},
	{"sharp ridge", func(in instance) []stage {
		return []stage{subtract(in.xOpt()), multiply(in.rLambdaQ(10)), sharpRidge(in.firstAndRest(0, 1))}
	}},
	{"different powers", func(in instance) []stage {
		exponents := in.graded(func(t float64) float64 { return 2 + 4*t })
		return []stage{subtract(in.xOpt()), multiply(in.r()), differentPowers(exponents)}
	}},
	{"rotated Rastrigin", func(in instance) []stage {
		return []stage{
			subtract(in.xOpt()), multiply(in.r()), oscillate, in.skew(0.2), multiply(in.rLambdaQ(10)), sphere, ripples,
		}
	}},
	{"Weierstrass", func(in instance) []stage {
		return []stage{
			subtract(in.xOpt()), multiply(in.r()), oscillate, multiply(in.rLambdaQ(0.01)), weierstrass,
			penalty(10 / float64(in.dim)),
		}
	}},
	{"Schaffer's F7", func(in instance) []stage { return in.schaffer(10) }},
	{"ill-conditioned Schaffer's F7", func(in instance) []stage { return in.schaffer(1000) }},
	{"Griewank-Rosenbrock", func(in instance) []stage {
		return []stage{multiply(in.q()), griewankRosenbrock}
	}},
	{"Schwefel", func(in instance) []stage {
		signs := uniforms(in.dim, in.seed)
		floats.AddConst(-0.5, signs)
		return []stage{scale(withSigns(2, signs)), subtract(in.all(schwefelBest)), schwefel(in.lambda(10))}
	}},
	{"Gallagher's 101 peaks", func(in instance) []stage { return in.gallagher(101, 10, math.Sqrt(1000)) }},
	{"Gallagher's 21 peaks", func(in instance) []stage { return in.gallagher(21, 9.8, 1000) }},
	{"Katsuura", func(in instance) []stage {
		return []stage{subtract(in.xOpt()), multiply(in.rLambdaQ(100)), katsuura, penalty(1)}
	}},
	{"Lunacek's bi-Rastrigin", func(in instance) []stage {
		mirror := scale(withSigns(2, normals(in.dim, in.seed)))
		return []stage{
			mirror, subtract(in.all(lunacekCentre)), funnels, multiply(in.rLambdaQ(100)), ripples, penalty(1e4),
		}
	}},
}

func (in instance) schaffer(condition float64) []stage {
	return []stage{
		subtract(in.xOpt()), multiply(in.r()), in.skew(0.5), multiply(in.lambdaQ(condition)), schaffer, penalty(10),
	}
}

// withSigns gives the magnitude the sign of each number, in place.
func withSigns(magnitude float64, numbers []float64) []float64 {
	for i, x := range numbers {
		numbers[i] = math.Copysign(magnitude, x)
	}
	return numbers
}
