package surrogate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"msnsweep/optimizers/internal/linalg"
)

// The nugget is the share of the variance that is noise, or too rough to model.
const leastNugget, firstNugget, mostNugget = 1e-11, 1e-5, 3.0

// priorDeviation is how far the logarithm of a length is expected from the usual one.
const priorDeviation = 1.0

// A model is a Gaussian process for several outputs at the same points. They share the kernel
// 1 / (1 + r²), which has a length for each coordinate, and so share all the costly algebra.
type model struct {
	// logs holds the logarithms of the lengths and then of the nugget. Each has the
	// signed step by which it last climbed the likelihood.
	logs, steps []float64

	// gaps has the distance between any two values of a coordinate that has no order, and 0 for the others.
	gaps []float64
	// offsets has a row for each coordinate, with the points' distances from the origin along it.
	origin  []float64
	offsets linalg.Matrix
	outputs []output

	// weights are one over the squared lengths.
	weights                         []float64
	kernel, factor, root, precision linalg.Matrix
	// ones is the whitened vector of ones.
	ones, row, work, slopes []float64
}

// An output is modelled as asinh(value / scale), which keeps signs and tames outliers.
type output struct {
	// values are measured from the level that matters: the best value, or a constraint's limit.
	values []float64
	scale  float64
	// The prediction is mean + coefficients·kernel, in units of the process's deviation, as are warped values.
	mean, deviation float64
	coefficients    []float64
}

func newModel(gaps []float64) *model {
	dim := len(gaps)
	return &model{
		logs: make([]float64, dim+1), steps: make([]float64, dim+1), slopes: make([]float64, dim+1),
		gaps: gaps, origin: make([]float64, dim), weights: make([]float64, dim),
	}
}

func resized[T any](values []T, n int) []T { return slices.Grow(values[:0], n)[:n] }

// reset forgets the lengths and the nugget.
func (m *model) reset(usual []float64) {
	copy(m.logs, usual)
	m.logs[len(usual)] = math.Log(firstNugget)
	clear(m.steps)
}

// begin takes the points, and drops the outputs.
func (m *model) begin(origin []float64, points [][]float64) {
	n := len(points)
	copy(m.origin, origin)
	m.offsets.Resize(len(origin), n)
	for j, from := range origin {
		offsets := m.offsets.Row(j)
		for i, point := range points {
			offsets[i] = point[j] - from
		}
	}
	m.ones, m.row, m.work = resized(m.ones, n), resized(m.row, n), resized(m.work, n)
	m.outputs = m.outputs[:0]
}

// add takes an output's value at each point.
func (m *model) add(values []float64) {
	m.outputs = slices.Grow(m.outputs, 1)[:len(m.outputs)+1]
	o := &m.outputs[len(m.outputs)-1]
	o.values = append(o.values[:0], values...)
	o.coefficients = resized(o.coefficients, len(values))
}

// fit moves the lengths and the nugget so many steps up the likelihood, from where the last fit left them.
// usual has the logarithms of the lengths that are expected without evidence.
func (m *model) fit(usual []float64, steps int) {
	m.factorise()
	for k := range m.outputs {
		m.chooseScale(&m.outputs[k])
	}
	for range steps {
		m.differentiate()
		m.climb(usual)
		m.factorise()
		for k := range m.outputs {
			m.solve(&m.outputs[k])
		}
	}
}

func (m *model) nugget() float64 { return math.Exp(m.logs[len(m.gaps)]) }

// correlate writes the kernel between a point, given by its offsets, and the first len(row) points.
func (m *model) correlate(row []float64, offset func(j int) float64) {
	clear(row)
	for j, weight := range m.weights {
		x, offsets := offset(j), m.offsets.Row(j)[:len(row)]
		if gap := m.gaps[j]; gap > 0 {
			for i, other := range offsets {
				if other != x {
					row[i] += weight * gap * gap
				}
			}
			continue
		}
		for i, other := range offsets {
			row[i] += weight * (x - other) * (x - other)
		}
	}
	for i, squared := range row {
		row[i] = 1 / (1 + squared)
	}
}

// factorise finds the kernel matrix and its Cholesky factor, both as lower triangles.
func (m *model) factorise() {
	for j := range m.weights {
		m.weights[j] = math.Exp(-2 * m.logs[j])
	}
	n, nugget := len(m.row), m.nugget()
	m.kernel.Resize(n, n)
	m.factor.Resize(n, n)
	for i := range n {
		kernel, row := m.kernel.Row(i)[:i], m.factor.Row(i)
		m.correlate(kernel, func(j int) float64 { return m.offsets.Row(j)[i] })
		copy(row, kernel)
		m.whiten(row[:i])
		row[i] = math.Sqrt(max(1-floats.Dot(row[:i], row[:i]), 0) + nugget)
		m.ones[i] = 1
	}
	m.whiten(m.ones)
}

// whiten divides a vector by the factor's leading block of that size.
func (m *model) whiten(v []float64) {
	for i := range v {
		row := m.factor.Row(i)
		v[i] = (v[i] - floats.Dot(row[:i], v[:i])) / row[i]
	}
}

// chooseScale takes the warping under which the values are the most likely.
func (m *model) chooseScale(o *output) {
	for i, value := range o.values {
		m.work[i] = math.Abs(value)
	}
	slices.Sort(m.work)
	largest := max(m.work[len(m.work)-1], 1e-150)
	median := max(m.work[len(m.work)/2], 1e-12*largest)
	best, highest := largest, math.Inf(-1)
	for _, o.scale = range [...]float64{100 * largest, 2 * median, median / 4} {
		m.solve(o)
		likelihood := -float64(len(o.values)) * math.Log(o.deviation*o.scale)
		for _, value := range o.values {
			likelihood -= math.Log1p(value/o.scale*value/o.scale) / 2
		}
		if likelihood > highest {
			best, highest = o.scale, likelihood
		}
	}
	o.scale = best
	m.solve(o)
}

// solve finds an output's mean, deviation and coefficients.
func (m *model) solve(o *output) {
	c := o.coefficients
	for i, value := range o.values {
		c[i] = math.Asinh(value / o.scale)
	}
	m.whiten(c)
	mean := floats.Dot(c, m.ones) / floats.Dot(m.ones, m.ones)
	floats.AddScaled(c, -mean, m.ones)
	o.deviation = max(math.Sqrt(floats.Dot(c, c)/float64(len(c))), 1e-12)
	o.mean = mean / o.deviation
	floats.Scale(1/o.deviation, c)
	for i := len(c) - 1; i >= 0; i-- {
		row := m.factor.Row(i)
		c[i] /= row[i]
		floats.AddScaled(c[:i], -c[i], row[:i])
	}
}

// differentiate writes the slopes of the outputs' mean log likelihood along logs.
func (m *model) differentiate() {
	n := len(m.row)
	m.root.Resize(n, n)
	m.root.SetIdentity()
	for i := range n {
		row, factor := m.root.Row(i)[:i+1], m.factor.Row(i)
		for k := range i {
			floats.AddScaled(row[:k+1], -factor[k], m.root.Row(k)[:k+1])
		}
		floats.Scale(1/factor[i], row)
	}
	m.precision.MulTransposed(&m.root, &m.root)

	clear(m.slopes)
	nugget := m.nugget()
	for i := range n {
		// excess is how much more two points' residuals agree than the kernel expects.
		excess := floats.ScaleTo(m.work[:i+1], -1, m.precision.Row(i)[:i+1])
		for k := range m.outputs {
			c := m.outputs[k].coefficients
			floats.AddScaled(excess, c[i]/float64(len(m.outputs)), c[:i+1])
		}
		m.slopes[len(m.gaps)] += excess[i] * nugget / 2
		excess = excess[:i]
		for k, kernel := range m.kernel.Row(i)[:i] {
			excess[k] *= 2 * kernel * kernel
		}
		for j, weight := range m.weights {
			m.slopes[j] += weight * m.sumOfSquares(j, i, excess)
		}
	}
}

// sumOfSquares weighs the squared distances along coordinate j from point i to those before it.
func (m *model) sumOfSquares(j, i int, weights []float64) (sum float64) {
	x, offsets := m.offsets.Row(j)[i], m.offsets.Row(j)[:len(weights)]
	if gap := m.gaps[j]; gap > 0 {
		for k, other := range offsets {
			if other != x {
				sum += weights[k] * gap * gap
			}
		}
		return sum
	}
	for k, other := range offsets {
		sum += weights[k] * (x - other) * (x - other)
	}
	return sum
}

// climb is a step of Rprop: it grows while the slope keeps its sign, and shrinks when that turns.
func (m *model) climb(usual []float64) {
	const leastStep, firstStep, longestStep, nuggetPace, furthest = 0.05, 0.4, 0.8, 3, 5
	for j, slope := range m.slopes {
		pace, lower, upper := float64(nuggetPace), math.Log(leastNugget), math.Log(mostNugget)
		if j < len(usual) {
			slope -= (m.logs[j] - usual[j]) / (priorDeviation * priorDeviation)
			pace, lower, upper = 1, usual[j]-furthest, usual[j]+furthest
		}
		step := firstStep
		if last := m.steps[j]; last*slope > 0 {
			step = min(1.4*math.Abs(last), longestStep)
		} else if last != 0 {
			step = max(0.5*math.Abs(last), leastStep)
		}
		m.steps[j] = math.Copysign(step, slope)
		m.logs[j] = min(max(m.logs[j]+pace*m.steps[j], lower), upper)
	}
}

// at makes a point the one that predict, gradient and doubt speak of.
func (m *model) at(point []float64) {
	if len(m.outputs) > 0 {
		m.correlate(m.row, func(j int) float64 { return point[j] - m.origin[j] })
	}
}

// predict is the mean of output k.
func (m *model) predict(k int) float64 {
	return m.outputs[k].mean + floats.Dot(m.outputs[k].coefficients, m.row)
}

// gradient writes that of output k's mean. It means nothing along a coordinate without order.
func (m *model) gradient(gradient []float64, k int, point []float64) {
	sum := 0.0
	for i, c := range m.outputs[k].coefficients {
		m.work[i] = c * m.row[i] * m.row[i]
		sum += m.work[i]
	}
	for j, weight := range m.weights {
		gradient[j] = 2 * weight * (floats.Dot(m.work, m.offsets.Row(j)) - sum*(point[j]-m.origin[j]))
	}
}

// doubt is the standard deviation of every output's prediction.
func (m *model) doubt() float64 {
	if len(m.outputs) == 0 {
		return 0
	}
	copy(m.work, m.row)
	m.whiten(m.work)
	return math.Sqrt(max(1-floats.Dot(m.work, m.work), 1e-14))
}

func (m *model) state() []any { return []any{&m.logs, &m.steps} }

// smoothed is the first output's mean at point i, which the nugget lets differ from its value.
func (m *model) smoothed(i int) float64 {
	o := &m.outputs[0]
	return math.Asinh(o.values[i]/o.scale)/o.deviation - m.nugget()*o.coefficients[i]
}

// noiseShare is how much of the first output's variance among the points is noise.
func (m *model) noiseShare() float64 {
	for i := range m.work {
		m.work[i] = m.smoothed(i)
	}
	return m.nugget() / (m.nugget() + stat.Variance(m.work, nil))
}
