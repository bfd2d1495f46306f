package optimizers

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers/internal/rank"
	"msnsweep/param"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "lshade", Help: "success-history adaptive differential evolution with a shrinking population",
		Revision: 1,
		Params: param.Specs{
			param.Float("members", 18, 0, 1000,
				"members at the start for each coordinate; 0 starts with one population").ForWeights(0.0),
			param.Float("archive", 2.6, 0, 10,
				"size of the archive of replaced parents, in populations").ForWeights(0.0),
			param.Float("p", 0.11, 0, 1, "share of the best members that mutants move towards"),
			param.Int("history", 6, 1, 1000, "successful settings that are remembered"),
			restartsParam,
		},
		Describe: describeLSHADE, New: newLSHADE,
	}, recalledMembers)))
}

const (
	finalMembers = 4
	// maxMemberNumbers bounds the members that the dimension may ask for, to 2 GiB.
	maxMemberNumbers = 1 << 28
	// terminal marks a remembered crossover rate that stays 0 for good.
	terminal = -1
)

func firstMembers(p param.Values, dim, population int) int {
	if p.Float("members") == 0 {
		return max(finalMembers, population)
	}
	return max(finalMembers, int(math.Round(p.Float("members")*float64(dim))))
}

func describeLSHADE(shape Shape) (Traits, error) {
	members := firstMembers(shape.Params, shape.Dim, shape.Population)
	if shape.Params.Float("members") > 0 && members*shape.Dim > maxMemberNumbers {
		return Traits{}, fmt.Errorf("%d members of %d coordinates are too many; lower members, or set it to 0",
			members, shape.Dim)
	}
	traits := linearTraits(shape, int(float64(members)*(2+shape.Params.Float("archive")))+1, 4)
	if shape.Params.Int(batchParam.Name) > 0 {
		traits.Memory += 8 * int64(recalledMembers(shape)) * int64(shape.Dim)
	}
	traits.StepSeconds += float64(shape.Population) * 60e-9
	traits.IgnoresBudget = false // the population shrinks over it
	return traits, nil
}

// lshade is L-SHADE (Tanabe and Fukunaga, 2014). Its generations have sizes of their own, so
// they are cut into steps of `population` evaluations; a step that holds the end of a
// generation has several batches. age counts generations, and points holds their trials.
type lshade struct {
	searcher
	first, stepSize, budget int
	archiveRate, p          float64

	// size is the number of members alive.
	members, values, archive []float64
	fs, crs, trialValues     []float64
	memoryF, memoryCR        []float64
	slot, spent, startedAt   int

	order    []int
	recalled []float64
}

func newLSHADE(setup Setup) (Optimizer, error) {
	p, stepSize := setup.Params, setup.Population
	setup.Population = firstMembers(p, setup.Space.Dim(), stepSize)
	l := &lshade{
		searcher: newSearcher(setup, "lshade"),
		first:    setup.Population, stepSize: stepSize, budget: setup.MaxEvaluations,
		archiveRate: p.Float("archive"), p: p.Float("p"),
		memoryF: make([]float64, p.Int("history")), memoryCR: make([]float64, p.Int("history")),
	}
	l.members, l.archive = make([]float64, len(l.points)), make([]float64, 0, l.archiveSize()*l.dim)
	l.values, l.trialValues = make([]float64, l.size), make([]float64, 0, l.size)
	l.fs, l.crs, l.order = make([]float64, l.size), make([]float64, l.size), make([]int, l.size)
	return l, nil
}

func (l *lshade) archiveSize() int { return int(math.Round(l.archiveRate * float64(l.size))) }

func (l *lshade) Ask(context.Context) (Batch, error) {
	done := len(l.trialValues)
	if done == 0 && l.age == 0 {
		l.start()
	} else if done == 0 {
		l.breed()
	}
	room := l.stepSize - l.spent%l.stepSize
	count := min(room, l.size-done)
	batch := l.offer(l.points[done*l.dim : (done+count)*l.dim])
	batch.Evaluations, batch.Continues = l.stepSize, count < room
	return batch, nil
}

func (l *lshade) start() {
	l.size, l.slot, l.startedAt, l.archive = l.first, 0, l.spent, l.archive[:0]
	for i := range l.memoryF {
		l.memoryF[i], l.memoryCR[i] = 0.5, 0.5
	}
	l.scatter(l.points)
}

// breed makes a trial for every member by current-to-pbest/1 mutation and binomial crossover.
func (l *lshade) breed() {
	rank.Order(l.order[:l.size], l.values[:l.size])
	top, donors := max(2, int(math.Round(l.p*float64(l.size)))), l.size+len(l.archive)/l.dim
	m := mutation{repair: "midpoint"}
	for i := range l.size {
		m.f, m.cr = l.drawSettings()
		l.fs[i], l.crs[i] = m.f, m.cr
		a, b := i, i
		for a == i {
			a = l.rng.IntN(l.size)
		}
		for b == i || b == a {
			b = l.rng.IntN(donors)
		}
		m.parent, m.goal, m.plus = l.row(l.members, i), l.row(l.members, l.order[l.rng.IntN(top)]), l.row(l.members, a)
		m.base = m.parent
		if b < l.size {
			m.minus = l.row(l.members, b)
		} else {
			m.minus = l.row(l.archive, b-l.size)
		}
		l.crossEach(l.row(l.points, i), &m)
	}
}

// drawSettings draws f from a Cauchy and cr from a normal distribution around one memory.
func (l *lshade) drawSettings() (f, cr float64) {
	slot := l.rng.IntN(len(l.memoryF))
	if l.memoryCR[slot] != terminal {
		cr = min(max(l.memoryCR[slot]+0.1*l.rng.Normal(), 0), 1)
	}
	for !(f > 0) {
		f = l.memoryF[slot] + 0.1*l.rng.Normal()/l.rng.Normal()
	}
	return min(f, 1), cr
}

func (l *lshade) Tell(values []float64) error {
	l.spent += len(values)
	l.trialValues = append(l.trialValues, values...)
	if len(l.trialValues) < l.size {
		return nil
	}
	trials := l.points[:l.size*l.dim]
	copy(l.trialValues, l.review(trials, l.trialValues))
	if l.age == 0 {
		copy(l.members, l.points)
		copy(l.values, l.trialValues)
	} else {
		l.remember()
		l.selectSurvivors()
		l.shrink()
	}
	l.observe(trials, l.trialValues)
	l.trialValues = l.trialValues[:0]
	l.endStep()
	return nil
}

// remember stores the Lehmer means of the settings that succeeded, weighted by their gains.
func (l *lshade) remember() {
	var f, f2, cr, cr2 float64
	for i, value := range l.trialValues {
		if gain := finiteOrZero(l.values[i] - value); gain > 0 {
			gain = min(gain, 1e300) // keeps the sums finite
			if l.space.Constraints > 0 {
				gain = 1 // one gain in violation would outweigh all in value
			}
			f, f2 = f+gain*l.fs[i], f2+gain*l.fs[i]*l.fs[i]
			cr, cr2 = cr+gain*l.crs[i], cr2+gain*l.crs[i]*l.crs[i]
		}
	}
	if f == 0 {
		return
	}
	l.memoryF[l.slot] = f2 / f
	if cr == 0 || l.memoryCR[l.slot] == terminal {
		l.memoryCR[l.slot] = terminal
	} else {
		l.memoryCR[l.slot] = cr2 / cr
	}
	l.slot = (l.slot + 1) % len(l.memoryF)
}

func (l *lshade) selectSurvivors() {
	capacity := l.archiveSize()
	for i, value := range l.trialValues {
		if value > l.values[i] {
			continue
		}
		parent := l.row(l.members, i)
		if value < l.values[i] && len(l.archive) < capacity*l.dim {
			l.archive = append(l.archive, parent...)
		} else if value < l.values[i] && capacity > 0 {
			copy(l.row(l.archive, l.rng.IntN(capacity)), parent)
		}
		l.values[i] = value
		copy(parent, l.row(l.points, i))
	}
}

// shrink drops the worst members, so that their number falls linearly to finalMembers
// at the end of the budget, and random ones of the archive to match.
func (l *lshade) shrink() {
	progress := min(1, float64(l.spent-l.startedAt)/float64(max(1, l.budget-l.startedAt)))
	for want := int(math.Round(float64(l.first) - progress*float64(l.first-finalMembers))); l.size > want; {
		worst := floats.MaxIdx(l.values[:l.size])
		l.size--
		l.values[worst] = l.values[l.size]
		copy(l.row(l.members, worst), l.row(l.members, l.size))
	}
	for count := len(l.archive) / l.dim; count > l.archiveSize(); count-- {
		copy(l.row(l.archive, l.rng.IntN(count)), l.row(l.archive, count-1))
		l.archive = l.archive[:(count-1)*l.dim]
	}
}

func (l *lshade) Recommend(point []float64) bool { return l.centre(point, l.members[:l.size*l.dim]) }

func recalledMembers(shape Shape) int {
	return 2*firstMembers(shape.Params, shape.Dim, shape.Population) - 1
}

// recall gives the members, and then the trials of a generation that the last step left unfinished.
func (l *lshade) recall() Batch {
	members := l.kept(l.members[:l.size*l.dim]).Points
	l.recalled = append(append(l.recalled[:0], members...), l.points[:len(l.trialValues)*l.dim]...)
	return Batch{Points: l.recalled}
}

func (l *lshade) revalue(values []float64) {
	members := len(values) - len(l.trialValues)
	copy(l.values, values[:members])
	copy(l.trialValues, values[members:])
}

func (l *lshade) State() []any {
	return l.state(&l.size, &l.points, &l.members, &l.values, &l.archive, &l.fs, &l.crs, &l.trialValues,
		&l.memoryF, &l.memoryCR, &l.slot, &l.spent, &l.startedAt)
}
