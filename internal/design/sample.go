package design

import (
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// A Score is what fresh evaluations say of a design.
type Score struct {
	Design []float64
	// Outputs are the value, in the user's sign, and then the constraints. Under noise they are means.
	Outputs []float64
	// Repeats is how many evaluations they are the means of, and StandardError the value's. Both are 0 without noise.
	Repeats       int
	StandardError float64
}

// A sample is the outputs of a design's fresh evaluations.
type sample struct {
	design  []float64
	outputs [][]float64
	// fault is that of the latest evaluation that had one.
	fault string
}

// A draw asks for further evaluations.
type draw struct {
	stream seedStream
	// each is how many every sample gets, and first is the number in the stream of the first of them.
	each, first int
	// alone keeps all other objectives waiting.
	alone bool
}

// extend adds evaluations to samples. All get the same seeds, which makes for a fairer comparison.
func (p *Problem) extend(ctx context.Context, d draw, samples ...*sample) error {
	seeds := make([]uint32, d.each)
	for i := range seeds {
		seeds[i] = p.seed(d.stream, p.count, d.first+i)
	}
	return p.repeat(ctx, seeds, d.alone, samples...)
}

func (p *Problem) repeat(ctx context.Context, seeds []uint32, alone bool, samples ...*sample) error {
	trials := &Trials{Repeat: true, Alone: alone, Faults: make([]string, len(seeds)*len(samples))}
	for _, s := range samples {
		for _, seed := range seeds {
			trials.Designs = append(trials.Designs, s.design)
			trials.Seeds = append(trials.Seeds, seed)
			trials.Outputs = append(trials.Outputs, make([]float64, 1+p.spec.Constraints))
		}
	}
	if err := p.simulator.Simulate(ctx, trials); err != nil {
		return err
	}
	for i, outputs := range trials.Outputs {
		s := samples[i/len(seeds)]
		s.outputs = append(s.outputs, outputs)
		if trials.Faults[i] != "" {
			s.fault = trials.Faults[i]
		}
	}
	return nil
}

// stopClock keeps a check out of the run's seconds, until the function that it returns is called.
func (p *Problem) stopClock() (start func()) {
	began, replayed := time.Now(), p.simulator.Replayed()
	return func() { p.offClock += time.Since(began) + p.simulator.Replayed() - replayed }
}

// A summary has the mean and the standard error of each output, over the evaluations that gave any.
type summary struct {
	means, standardErrors []float64
	// sound counts those evaluations, and failed the others.
	sound, failed int
}

func (s summary) scoreOf(design []float64) Score {
	return Score{Design: slices.Clone(design), Outputs: s.means, Repeats: s.sound, StandardError: s.standardErrors[0]}
}

// summarize gives NaN for a design that fails more often than not.
func (s *sample) summarize(spec *Spec) summary {
	columns := make([][]float64, 1+spec.Constraints)
	var sum summary
	for _, outputs := range s.outputs {
		if spec.Rank(outputs) == Last {
			sum.failed++
			continue
		}
		sum.sound++
		for k, output := range outputs {
			columns[k] = append(columns[k], output)
		}
	}
	for _, column := range columns {
		mean, standardError := math.NaN(), math.NaN()
		if sum.sound >= max(1, sum.failed) {
			mean, standardError = meanAndError(column)
		}
		sum.means = append(sum.means, mean)
		sum.standardErrors = append(sum.standardErrors, standardError)
	}
	return sum
}

// meanAndError is exact for values that are all the same: a constraint at 0 must not be rounded over it.
func meanAndError(values []float64) (mean, standardError float64) {
	steady := true
	for _, value := range values {
		steady = steady && value == values[0]
	}
	if steady {
		return values[0], 0
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	return mean, stat.StdErr(deviation, float64(len(values)))
}

// Rescore evaluates a stored design so many times.
func (p *Problem) Rescore(ctx context.Context, design []float64, repeats int) (Score, error) {
	s := &sample{design: design}
	if err := p.extend(ctx, draw{stream: rescoreSeeds, each: max(1, repeats)}, s); err != nil {
		return Score{}, err
	}
	return s.summarize(&p.spec).scoreOf(design), p.Settle(ctx)
}
