package optimizers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"msnsweep/param"
)

// The parameters of training on mini-batches.
var (
	batchParam = param.Int("batch", 0, 0, 1<<20,
		"on data sets, score candidates on mini-batches of this many examples; 0 takes all")
	checkEveryParam = param.Int("check_every", 50, 1, 1<<30,
		"with batch, measure the loss on all training examples every so many steps")
	screenParam = param.Int("screen", 0, 0, 1<<20,
		"with batch, score the centre on so many examples and draw the mini-batch mostly from those that it gets wrong",
	).AsBefore(0)
)

// A recaller compares new candidates with earlier ones. A loss on another mini-batch
// says little, so each step begins by scoring those again.
type recaller interface {
	// recall gives them between two steps. It may give none.
	recall() Batch
	// revalue takes their new values.
	revalue(values []float64)
}

// A championed optimizer has a better guess than the best candidate of a step, such as the mean of its distribution.
type championed interface {
	// champion gives that one candidate between two steps, or none.
	champion() Batch
}

// A stepCounter has the number of its steps in its own state.
type stepCounter interface{ stepsDone() int }

// onMiniBatches gives a population optimizer the parameters batch and check_every, unless it lists them itself.
// recalled is the most evaluations that a recaller adds to a step. It is nil if its steps count those already.
func onMiniBatches(def Definition, recalled func(Shape) int) Definition {
	if !slices.ContainsFunc(def.Params, func(s param.Spec) bool { return s.Name == batchParam.Name }) {
		added := param.Specs{batchParam.AsBefore(0), checkEveryParam.AsBefore(checkEveryParam.Default)}
		def.Params = slices.Concat(def.Params, added)
	}
	describe, build := def.Describe, def.New
	def.Describe = func(shape Shape) (Traits, error) {
		traits, err := describe(shape)
		traits.Sample = shape.Params.Int(batchParam.Name)
		screen := screenSize(shape.Params)
		if screen > 0 && (traits.Sample == 0 || screen <= traits.Sample) {
			return Traits{}, fmt.Errorf("screen is %d and batch is %d, want a batch of 1 or more and a larger screen",
				screen, traits.Sample)
		}
		if err != nil || traits.Sample == 0 {
			return traits, err
		}
		if !shape.MiniBatches {
			return Traits{}, errors.New("batch needs a data set to draw examples from; leave it out on functions")
		}
		traits.IgnoresBudget = false // the last step is always measured
		traits.StepEvaluations = unmeasuredStep(shape, recalled) + 1
		traits.CheckEvery = shape.Params.Int(checkEveryParam.Name)
		traits.Sample += screen / shape.Population // on average
		traits.Memory += 8 * int64(shape.Dim)      // the leader
		return traits, nil
	}
	def.New = func(setup Setup) (Optimizer, error) {
		size := setup.Params.Int(batchParam.Name)
		if size == 0 {
			return build(setup)
		}
		shape := Shape{Params: setup.Params, Dim: setup.Space.Dim(), Population: setup.Population}
		lastStep := lastWholeStep(setup, unmeasuredStep(shape, recalled))
		setup.MaxEvaluations = setup.MaxSteps * setup.Population // as the optimizer counts them
		inner, err := build(setup)
		if err != nil {
			return nil, err
		}
		return &miniBatches{
			inner: inner, size: size, screen: screenSize(setup.Params), addsRecalled: recalled != nil,
			checkEvery: setup.Params.Int(checkEveryParam.Name), lastStep: lastStep, dim: setup.Space.Dim(),
		}, nil
	}
	return def
}

// unmeasuredStep is the most evaluations that a step counts, but for a measurement on all examples.
func unmeasuredStep(shape Shape, recalled func(Shape) int) int {
	evaluations := shape.Population
	if recalled != nil {
		evaluations += recalled(shape)
	}
	if screenSize(shape.Params) > 0 {
		evaluations++
	}
	return evaluations
}

// lastWholeStep is the step from which on all are measured. A cap on evaluations may cut the budget's last step
// ahead of its measurement, and the run would then end with the result of a much earlier one.
func lastWholeStep(setup Setup, perStep int) int {
	const firstAndLast = 2
	measurements := firstAndLast + (setup.MaxSteps-1)/setup.Params.Int(checkEveryParam.Name)
	if setup.Space.Guess != nil {
		measurements++
	}
	if setup.MaxSteps*perStep+measurements > setup.MaxEvaluations {
		return setup.MaxSteps - 1
	}
	return setup.MaxSteps
}

// screenSize is 0 for an optimizer without that parameter, which only those with a centre have.
func screenSize(p param.Values) int {
	size, _ := p[screenParam.Name].(int)
	return size
}

// A phase is a part of a step on mini-batches.
type phase int

const (
	betweenSteps phase = iota
	screening
	recalling
	searching
	checking
)

// miniBatches lets an optimizer see only the losses on each step's mini-batch. Those are never results, so every
// few steps its champion, or else the step's best candidate, is measured on all examples.
type miniBatches struct {
	inner                                   Optimizer
	size, screen, checkEvery, lastStep, dim int
	addsRecalled                            bool

	step int

	// The rest is of the step in progress.
	phase phase
	batch Batch
	// own is the evaluations that the optimizer counts, and extra those that come on top.
	own, extra int
	// leader is a copy of the candidate with the lowest value, or its slot, which an optimizer's Tell must spare.
	leader      Batch
	leaderValue float64
}

func (m *miniBatches) Ask(ctx context.Context) (Batch, error) {
	if m.phase == betweenSteps {
		m.beginStep()
	}
	switch m.phase {
	case screening:
		batch := m.champion()
		batch.Sample, batch.Keep, batch.Continues = m.screen, m.size, true
		return batch, nil
	case searching:
		var err error
		if m.batch, err = m.inner.Ask(ctx); err != nil {
			return Batch{}, err
		}
		m.own = max(m.batch.Evaluations, m.count(m.batch))
	case checking:
		batch := m.champion()
		batch.Evaluations = m.extra + m.own + 1
		return batch, nil
	}
	batch := m.batch
	batch.Sample, batch.Evaluations = m.size, m.extra+m.own
	batch.Continues = batch.Continues || m.phase == recalling || m.checkIsDue()
	return batch, nil
}

func (m *miniBatches) beginStep() {
	if counter, ok := m.inner.(stepCounter); ok {
		m.step = counter.stepsDone()
	}
	m.step++
	m.phase, m.own, m.extra = searching, 0, 0
	m.leader = Batch{Points: m.leader.Points[:0], Slots: m.leader.Slots[:0]}
	if m.screen > 0 && m.step > 1 { // the first step places the centre
		m.phase, m.extra = screening, 1
	}
	r, ok := m.inner.(recaller)
	if !ok {
		return
	}
	m.batch = r.recall()
	if m.count(m.batch) > 0 {
		m.phase = recalling
	}
	if m.addsRecalled {
		m.extra = m.count(m.batch)
	}
}

func (m *miniBatches) count(batch Batch) int { return len(batch.Slots) + len(batch.Points)/m.dim }

// checkIsDue includes the first step, so that a run has a result however soon it ends.
func (m *miniBatches) checkIsDue() bool {
	return m.step == 1 || m.step%m.checkEvery == 0 || m.step >= m.lastStep
}

func (m *miniBatches) champion() Batch {
	if c, ok := m.inner.(championed); ok {
		if batch := c.champion(); m.count(batch) > 0 {
			return batch
		}
	}
	return m.leader
}

func (m *miniBatches) Tell(values []float64) error {
	switch m.phase {
	case screening:
		m.phase = searching
		return nil
	case checking:
		m.phase = betweenSteps
		return nil
	}
	if m.checkIsDue() {
		m.noteLeader(values)
	}
	switch {
	case m.phase == recalling:
		m.phase = searching
		m.inner.(recaller).revalue(values)
		return nil
	case m.batch.Continues:
	case m.checkIsDue():
		m.phase = checking
	default:
		m.phase = betweenSteps
	}
	return m.inner.Tell(values)
}

func (m *miniBatches) noteLeader(values []float64) {
	best := lowest(values)
	if m.count(m.leader) > 0 && values[best] > m.leaderValue {
		return
	}
	m.leaderValue = values[best]
	if len(m.batch.Slots) > 0 {
		m.leader.Slots = append(m.leader.Slots[:0], m.batch.Slots[best])
	} else {
		m.leader.Points = append(m.leader.Points[:0], m.batch.Points[best*m.dim:][:m.dim]...)
	}
}

func (m *miniBatches) State() []any {
	state := m.inner.(Resumable).State()
	if _, ok := m.inner.(stepCounter); ok {
		return state // as PGPE's stored checkpoints have it
	}
	return append(state, &m.step)
}

// Survivors is empty for an optimizer of points.
func (m *miniBatches) Survivors() []int {
	if pooled, ok := m.inner.(Pooled); ok {
		return pooled.Survivors()
	}
	return nil
}

// recallAll is onMiniBatches' recalled for an optimizer that keeps a candidate for each of a step's.
func recallAll(shape Shape) int { return shape.Population }

// kept is a recaller's batch of the points that it keeps, of which there is none before a start.
func (s *searcher) kept(points []float64) Batch {
	if s.age == 0 {
		return Batch{}
	}
	return Batch{Points: points}
}
