package optimizers

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/lines"
	"msnsweep/optimizers/internal/local"
	"msnsweep/optimizers/internal/rank"
	"msnsweep/param"
)

// maxAnchorDim is the most coordinates in which anchors are used: a round of theirs takes dim³ work.
const maxAnchorDim = 200

// The wide search's constants. A search on test functions chose them.
const (
	// Its first start is at the mean of the better half of the first round. Later ones are at its best point,
	// moved the share restartDrift of the way to a random one.
	firstSigma, restartSigma, restartDrift = 0.1, 0.13, 0.3
	// Each start has a generation this much larger than the last, up to maxWideGrowth times the first.
	wideGrowth, maxWideGrowth = 1.8, 64
	// It gives up a start that is behind the best value by so many of its spreads.
	wideHope = 10
)

// grainOf is the fewest points that a part gets of a round. It grows to spread the cost of the anchors' models.
func grainOf(dim int) int { return max(10, dim/2) }

// firstGeneration is twice CMA-ES's usual size, since the anchors serve where that would do, or most of a round.
func firstGeneration(dim, round int) int {
	return max(2*logarithmic(Shape{Dim: dim}), round*4/5)
}

func maxGeneration(dim, round int) int { return maxWideGrowth * firstGeneration(dim, round) }

// A portfolio shares its rounds among three searches. Anchors are quick where the objective is smooth or has few
// basins, and lines where it is separable. The wide search is slower, but sees through ruggedness.
// The anchors may start from the others' points, which learn only from their own.
type portfolio struct {
	wide    *wideSearch
	lines   *lines.Search
	anchors *local.Search
	shares  shares
	// used says which parts take part at all.
	used             [parts]bool
	dim, size, grain int

	// counts has each part's points in this round, and spent those of all rounds before it.
	counts [parts]int
	spent  int
	best   float64
	// The wide search has started so many times before, and found wideBest at widePoint.
	starts    int
	wideBest  float64
	widePoint []float64
}

func newPortfolio(wide *wideSearch, size int, params param.Values) *portfolio {
	dim, without := wide.dim, params.Text("without")
	p := &portfolio{
		wide: wide, lines: lines.New(dim, wide.rng), shares: newShares(dim, params.Float("wide"), without == "shifts"),
		dim: dim, size: size, grain: grainOf(dim),
		best: math.Inf(1), wideBest: math.Inf(1), widePoint: make([]float64, dim),
	}
	p.used[anchorsPart] = without != "anchors" && dim <= maxAnchorDim
	p.used[linesPart] = without != "lines"
	p.used[widePart] = without != "wide" || !p.used[anchorsPart]
	if p.used[anchorsPart] {
		p.anchors = local.NewSearch(dim, size, anchorSettings(params), wide.rng)
	}
	return p
}

// plan gives the anchors what the others leave, and so all of the first round, which surveys the box.
func (p *portfolio) plan(round []float64) {
	p.counts = [parts]int{}
	if p.spent > 0 {
		p.divide()
	}
	if count := p.counts[widePart]; count > 0 {
		p.counts[widePart] = p.wide.propose(round[:count*p.dim], p.generation())
		round = round[p.counts[widePart]*p.dim:]
	}
	if count := p.counts[linesPart]; count > 0 {
		p.counts[linesPart] = p.lines.Propose(round[:count*p.dim])
		round = round[p.counts[linesPart]*p.dim:]
	}
	p.counts[anchorsPart] = len(round) / p.dim
	if p.anchors == nil {
		p.wide.rng.FillUniform(round)
	} else if len(round) > 0 {
		p.anchors.Propose(round)
	}
}

func (p *portfolio) divide() {
	able := p.used
	able[linesPart] = p.lines.Stage == lines.Searching
	p.counts = p.shares.divide(p.size, p.grain, able)
	// The anchors' first model comes before the lines, since it solves a plane or a round bowl at once.
	if p.lines.Stage == lines.Testing && p.spent >= p.dim+2+p.grain {
		p.counts[linesPart] = lines.TestPoints
		p.counts[widePart] = min(p.counts[widePart], p.size-lines.TestPoints)
	}
}

// generation is the size of the wide search's, in whole grains.
func (p *portfolio) generation() int {
	size := float64(firstGeneration(p.dim, p.size)) * min(math.Pow(wideGrowth, float64(p.starts)), maxWideGrowth)
	grain := p.size / (p.size / p.grain)
	return max(int(math.Round(size/float64(grain))), 1) * grain
}

func (p *portfolio) learn(round, values []float64) {
	if p.spent == 0 {
		p.startWide(round, values)
	}
	if p.used[linesPart] && p.lines.Stage == lines.Idle {
		p.lines.Consider(round, values)
	}
	before := p.best
	p.best = min(p.best, floats.Min(values))
	p.spent += len(values)
	for part, count := range p.counts {
		if count > 0 {
			p.teach(part, round[:count*p.dim], values[:count])
			p.shares.note(part, count, floats.Min(values[:count]) < before)
			round, values = round[count*p.dim:], values[count:]
		}
	}
	if p.anchors != nil {
		p.shares.compare(p.wideBest, p.anchors.Own())
	}
}

func (p *portfolio) teach(part int, points, values []float64) {
	switch part {
	case widePart:
		p.teachWide(points, values)
	case linesPart:
		p.lines.Learn(points, values)
	}
	switch {
	case p.anchors == nil:
	case part == anchorsPart:
		p.anchors.Learn(points, values)
	default:
		p.anchors.Borrow(points, values)
	}
}

func (p *portfolio) startWide(round, values []float64) {
	order := make([]int, len(values))
	rank.Order(order, values)
	better := order[:len(order)/2]
	for _, i := range better {
		floats.AddScaled(p.widePoint, 1/float64(len(better)), round[i*p.dim:][:p.dim])
	}
	p.wide.strategy.Reset(p.widePoint, firstSigma)
}

func (p *portfolio) teachWide(points, values []float64) {
	if i := lowest(values); values[i] < p.wideBest {
		p.wideBest = values[i]
		copy(p.widePoint, points[i*p.dim:])
	}
	if !p.wide.learn(values, p.best, wideHope) {
		return
	}
	p.starts++
	p.shares.wideMisses++
	mean := p.wide.strategy.Mean
	for j, x := range p.widePoint {
		mean[j] = x + restartDrift*(p.wide.rng.Float64()-x)
	}
	p.wide.strategy.Reset(mean, restartSigma)
}

func (p *portfolio) state() []any {
	fields := slices.Concat([]any{&p.counts[widePart], &p.counts[linesPart], &p.counts[anchorsPart]},
		[]any{&p.spent, &p.best, &p.starts, &p.wideBest, &p.widePoint},
		p.shares.state(), p.wide.state(), p.lines.State())
	if p.anchors != nil {
		fields = append(fields, p.anchors.State()...)
	}
	return fields
}
