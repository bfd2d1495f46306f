package problems

import (
	"math"

	"msnsweep/internal/vec"
)

const (
	// schwefelHeight is the published constant. It is a rounded schwefelDepth, so
	// the optimum lies a little above 0.
	schwefelHeight = 418.9829
	schwefelDepth  = 418.98288727243370627
)

// functions are the seven of the MSN paper, with its limits.
var functions = []function{
	{
		name: "ackley", help: "a nearly flat, rippled plain around one deep funnel",
		minDim: 1, maxDim: MaxDim, axes: []axis{{-5, 5, 0}},
		formula: ackley,
	},
	{
		name: "rastrigin", help: "a bowl covered with a regular grid of local minima",
		minDim: 1, maxDim: MaxDim, axes: []axis{{-5.2, 5.2, 0}},
		formula: rastrigin,
	},
	{
		name: "rosenbrock", help: "a curved, narrow valley",
		minDim: 2, maxDim: MaxDim, axes: []axis{{-2, 2, 1}},
		formula: rosenbrock, together: vec.ValleyRows,
	},
	{
		name: "schwefel", help: "deceptive: the second best minimum is far from the best",
		minDim: 1, maxDim: MaxDim, axes: []axis{{-500, 500, 420.96874635998203}},
		optimumPerAxis: schwefelHeight - schwefelDepth, lowerOutside: true,
		formula: schwefel,
	},
	{
		name: "bukin6", help: "a sharp, curved ravine with an almost level floor",
		minDim: 2, maxDim: 2, axes: []axis{{-15, -5, -10}, {-3, 3, 1}},
		formula: bukin6,
	},
	{
		name: "easom", help: "one small hole in a flat plain",
		minDim: 2, maxDim: 2, axes: []axis{{-20, 20, math.Pi}},
		optimumPerAxis: -1.0 / 2,
		formula:        easom,
	},
	{
		name: "eggholder", help: "many deep, irregular minima; the best is on the edge of the box",
		minDim: 2, maxDim: 2, axes: []axis{{-512, 512, 512}, {-512, 512, 404.2318051137578}},
		optimumPerAxis: -959.6406627208509 / 2, lowerOutside: true,
		formula: eggholder,
	},
}

func ackley(values, x, scratch []float64) {
	n := len(values)
	perAxis := 1 / float64(len(x)/n)
	cosines := scratch[:len(x)]
	terms := scratch[len(x):][:2*n]
	funnel, ripples := terms[:n], terms[n:]
	vec.CosTurns(cosines, x)
	vec.Sums(ripples, cosines)
	vec.Dots(funnel, x, x)
	vec.SqrtAbs(funnel, funnel)
	slope := -0.2 * math.Sqrt(perAxis)
	for i := range values {
		funnel[i] *= slope
		ripples[i] *= perAxis
	}
	vec.Exp(terms, terms)
	for i := range values {
		values[i] = 20*(1-funnel[i]) + (math.E - ripples[i])
	}
}

func rastrigin(values, x, scratch []float64) {
	dim := float64(len(x) / len(values))
	cosines, ripples := scratch[:len(x)], scratch[len(x):][:len(values)]
	vec.CosTurns(cosines, x)
	vec.Sums(ripples, cosines)
	vec.Dots(values, x, x)
	for i := range values {
		values[i] += 10 * (dim - ripples[i])
	}
}

func rosenbrock(values, x, _ []float64) { vec.Valleys(values, x) }

func schwefel(values, x, scratch []float64) {
	height := schwefelHeight * float64(len(x)/len(values))
	sines := scratch[:len(x)]
	vec.SqrtAbs(sines, x)
	vec.Sin(sines, sines)
	vec.Dots(values, x, sines)
	for i := range values {
		values[i] = height - values[i]
	}
}

func bukin6(values, points, _ []float64) {
	for i := range values {
		x, y := points[2*i], points[2*i+1]
		// The conversion forbids a fused multiply-add, which would miss the optimum by 5e-7.
		values[i] = 100*math.Sqrt(math.Abs(y-float64(0.01*x*x))) + 0.01*math.Abs(x+10)
	}
}

func easom(values, points, scratch []float64) {
	cosines := scratch[:len(points)]
	vec.Cos(cosines, points)
	for i := range values {
		dx, dy := points[2*i]-math.Pi, points[2*i+1]-math.Pi
		values[i] = -(dx*dx + dy*dy)
	}
	vec.Exp(values, values)
	for i := range values {
		values[i] *= -cosines[2*i] * cosines[2*i+1]
	}
}

func eggholder(values, points, scratch []float64) {
	sines := scratch[:len(points)]
	for i := range values {
		x, y := points[2*i], points[2*i+1]+47
		sines[2*i], sines[2*i+1] = x/2+y, x-y
	}
	vec.SqrtAbs(sines, sines)
	vec.Sin(sines, sines)
	for i := range values {
		x, y := points[2*i], points[2*i+1]+47
		values[i] = -y*sines[2*i] - x*sines[2*i+1]
	}
}
