// Package bbob registers the 24 noiseless BBOB functions, with the same instances
// as the COCO platform (Hansen, Finck, Ros and Auger, INRIA report RR-6829).
package bbob

import (
	"context"
	"fmt"
	"slices"

	"msnsweep/param"
	"msnsweep/problems"
	"msnsweep/search"
)

const (
	// limit bounds the box on either side.
	limit = 5
	// blockSize is how many coordinates are worked on at a time, to stay in the first-level cache.
	blockSize = 512
	// matrixBytes is what the making of an instance holds for each entry of a rotation.
	matrixBytes = 80
)

var specs = param.Specs{
	param.Int("dim", 2, 2, 160, "number of coordinates; COCO's suite ends at 40"),
	param.Int("instance", 0, 0, 1_000_000, "COCO's instance number; 0 means the seed plus 1"),
}

func init() {
	for i, f := range suite {
		problems.Register(problems.Definition{
			Name: fmt.Sprint("bbob-f", i+1), Help: f.help, Revision: 1, Params: specs,
			Describe: func(params param.Values) (problems.Traits, error) {
				dim := params.Int("dim")
				return problems.Traits{
					Dim: dim, Unbounded: true, Seconds: 2e-8 * float64(dim) * max(1, float64(dim)/80),
					Memory: 256<<10 + matrixBytes*int64(dim*dim),
				}, nil
			},
			New: func(setup problems.Setup) (problems.Problem, error) {
				number := uint64(setup.Params.Int("instance"))
				if number == 0 {
					number = setup.Seed + 1
				}
				return newProblem(i+1, setup.Params.Int("dim"), number), nil
			},
		})
	}
}

type problem struct {
	space   search.Space
	optimum float64
	stages  []stage
	block   block
}

func newProblem(function, dim int, number uint64) *problem {
	in := newInstance(function, dim, number)
	return &problem{
		space:   search.NewSpace(slices.Repeat([]float64{-limit}, dim), slices.Repeat([]float64{limit}, dim)),
		optimum: in.fOpt(),
		stages:  suite[function-1].stages(in),
		block:   block{dim: dim},
	}
}

func (p *problem) Space() search.Space { return p.space }

func (p *problem) Optimum() (float64, bool) { return p.optimum, true }

func (p *problem) Evaluate(_ context.Context, points, values []float64) error {
	dim := p.block.dim
	for values := range slices.Chunk(values, blockSize/dim) {
		p.block.load(points[:len(values)*dim], values)
		for _, apply := range p.stages {
			apply(&p.block)
		}
		for i := range values {
			values[i] += p.optimum
		}
		points = points[len(values)*dim:]
	}
	return nil
}

// A stage is one part of a formula: it changes a block's z or its values.
type stage func(*block)

// A block is some points on their way through a formula. Slices of coordinates hold
// one point after another.
type block struct {
	dim int
	// x holds the points as given, and z as the stages so far have left them.
	x, z []float64
	// values starts at 0.
	values []float64
	// spare, like z, and sums, like values, are any stage's to use.
	spare [2][]float64
	sums  [2][]float64
}

func (b *block) load(points, values []float64) {
	b.x = points
	b.values = values
	b.z = append(b.z[:0], points...)
	clear(values)
	for i := range b.spare {
		b.spare[i] = resize(b.spare[i], len(points))
		b.sums[i] = resize(b.sums[i], len(values))
	}
}

func resize(numbers []float64, n int) []float64 { return slices.Grow(numbers[:0], n)[:n] }

// row is the i-th point's part of a slice of coordinates.
func (b *block) row(coordinates []float64, i int) []float64 { return coordinates[i*b.dim:][:b.dim] }
