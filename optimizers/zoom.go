package optimizers

import (
	"bytes"
	"context"
	"math"
	"math/bits"
	"slices"

	"msnsweep/internal/random"
	"msnsweep/search"
)

const (
	// wideReach is the least reach of a coordinate that may be narrowed, in the problem's own units.
	wideReach = 1000
	// A window reaches roomFactor times as far as the best point lies out, which counts as at least 1.
	roomFactor = 8
	// A window is narrowed once it is this many times too wide, while the best point moves and once that rests.
	movingExcess, restingExcess = 100, 8
	// Bounds that suit the problem are left alone, unless a coordinate's are this many times too wide.
	hopelessExcess = 1e4
	// leastIdleReviews without a gain may bring the whole box back.
	leastIdleReviews = 20
)

// A zoom runs an optimizer in a window of a box whose bounds only mean "any size". Steps, resolution and stop tests
// are shares of the box, so in such a box a method takes long to reach the answer's scale, or never does.
//
// A window lies around the box's point that is nearest to 0. The first is the whole box. When the best point lies
// far inside it, or near one of its edges, the optimizer starts again from that point in another.
// Now and then a step surveys the smaller scales, since a long valley or overflows can keep the optimizer far out.
type zoom struct {
	setup Setup
	build func(Setup) (Optimizer, error)
	// pool is the run's, which all stages share, or nil.
	pool search.Pool
	// wide lists the coordinates that may be narrowed. The window is reviewed once in period steps.
	wide   []int
	period int
	// ordinary says that there are other real coordinates too.
	ordinary bool

	inner Optimizer
	// reach is how far the window extends along each coordinate. guess is where this stage began, if anywhere.
	reach, guess []float64
	// stage counts the changes of window, and began is the step of the last.
	stage, began, step int
	// best has the lowest value since the window was the whole box, found in step gained.
	// reviewed is where it was at the last review.
	best, reviewed []float64
	record         float64
	gained         int
	// wholeUntil is the step up to which the whole box stays after a window has disappointed, and 0 before.
	wholeUntil int
	// surveying says that this step is a survey. There are none once a window has disappointed.
	surveying bool
	rng       *random.Source

	window search.Box
	batch  Batch
	survey []float64
}

// zoomed builds the optimizer, within a zoom if it has safeguards and its box is wide.
func zoomed(setup Setup, build func(Setup) (Optimizer, error)) (Optimizer, error) {
	if !hasSafeguards(setup.Params) {
		return build(setup)
	}
	space, dim := setup.Space, setup.Space.Dim()
	z := &zoom{setup: setup, build: build, period: max(10, 50*dim/setup.Population), record: math.Inf(1)}
	for j := range dim {
		switch {
		case space.Variables != nil && space.Variables[j].Discrete():
		case z.fullReach(j) >= wideReach:
			z.wide = append(z.wide, j)
		default:
			z.ordinary = true
		}
	}
	if z.wide == nil {
		return build(setup)
	}
	z.reach, z.best, z.reviewed = make([]float64, dim), make([]float64, dim), make([]float64, dim)
	z.rng = random.New(setup.Seed, "zoom")
	z.widenFully()
	if err := z.open(); err != nil {
		return nil, err
	}
	if _, confinable := z.pool.(search.PointPool); z.pool != nil && !confinable {
		return z.inner, nil
	}
	return z, nil
}

func (z *zoom) centre(j int) float64 {
	return min(max(0, z.setup.Space.Lower[j]), z.setup.Space.Upper[j])
}

func (z *zoom) fullReach(j int) float64 {
	return max(z.setup.Space.Upper[j]-z.centre(j), z.centre(j)-z.setup.Space.Lower[j])
}

func (z *zoom) limits(j int, reach float64) (lower, upper float64) {
	return max(z.centre(j)-reach, z.setup.Space.Lower[j]), min(z.centre(j)+reach, z.setup.Space.Upper[j])
}

func (z *zoom) widenFully() {
	for _, j := range z.wide {
		z.reach[j] = z.fullReach(j)
	}
}

// open builds the optimizer of this stage, with what is left of the budget.
func (z *zoom) open() (err error) {
	setup := z.setup
	setup.NewPool = z.stagePool
	if z.stage > 0 {
		box := setup.Space.Box
		z.window = search.Box{Lower: slices.Clone(box.Lower), Upper: slices.Clone(box.Upper)}
		for _, j := range z.wide {
			z.window.Lower[j], z.window.Upper[j] = z.limits(j, z.reach[j])
		}
		setup.Space.Box, setup.Space.Start, setup.Space.Guess = z.window, z.window, nil
		if len(z.guess) > 0 {
			setup.Space.Guess = slices.Clone(z.guess)
		}
		setup.Seed += uint64(z.stage) * 0x9E3779B97F4A7C15 // far from the seeds of other runs
		setup.MaxSteps = max(setup.MaxSteps-z.began, 1)
		setup.MaxEvaluations = max(setup.MaxEvaluations-z.began*setup.Population, 1)
	}
	z.inner, err = z.build(setup)
	return err
}

func (z *zoom) stagePool() (pool search.Pool, err error) {
	if z.pool == nil {
		z.pool, err = z.setup.NewPool()
	}
	return laterPool{z.pool, z.began}, err
}

// A laterPool counts steps on from an earlier stage, whose noise would otherwise be drawn again.
type laterPool struct {
	search.Pool
	before int
}

func (p laterPool) Apply(step int, ops []search.Op) error { return p.Pool.Apply(p.before+step, ops) }

func (z *zoom) Ask(ctx context.Context) (_ Batch, err error) {
	if z.surveying {
		z.batch = Batch{Points: z.drawSurvey()}
		return z.batch, nil
	}
	if z.pool != nil && z.stage > 0 {
		z.pool.(search.PointPool).Confine(z.window)
	}
	z.batch, err = z.inner.Ask(ctx)
	return z.batch, err
}

// surveyIsDue says that the next step is the last before review 2, 4, 8 and so on, in a window that is still wide.
func (z *zoom) surveyIsDue() bool {
	next := z.step + 1
	due := next%(2*z.period) == 0 && bits.OnesCount(uint(next/z.period)) == 1
	return due && z.wholeUntil == 0 && slices.ContainsFunc(z.wide, z.stillWide)
}

// drawSurvey gives copies of the best point, each with its wide coordinates drawn at a smaller scale.
func (z *zoom) drawSurvey() []float64 {
	z.survey = z.survey[:0]
	for i := range z.setup.Population {
		z.survey = append(z.survey, z.best...)
		point, power := z.survey[i*len(z.best):], z.rng.Float64()
		for _, j := range z.wide {
			lower, upper := z.limits(j, math.Pow(z.reach[j], power))
			point[j] = lower + z.rng.Float64()*(upper-lower)
		}
	}
	z.setup.Space.Clip(z.survey) // against rounding
	return z.survey
}

func (z *zoom) Tell(values []float64) error {
	if err := z.keepBest(values); err != nil {
		return err
	}
	if !z.surveying {
		if err := z.inner.Tell(values); err != nil || z.batch.Continues {
			return err
		}
	}
	z.step++
	z.surveying = z.surveyIsDue()
	if z.step%z.period != 0 || !z.review() {
		return nil
	}
	z.stage++
	z.began = z.step
	return z.open()
}

func (z *zoom) keepBest(values []float64) error {
	i := lowest(values)
	// A failed point is kept for want of another, so that a survey has its narrow coordinates from somewhere.
	if values[i] >= z.record && !math.IsInf(z.record, 1) {
		return nil
	}
	z.record, z.gained = values[i], z.step
	if z.batch.Slots != nil {
		return z.pool.(search.PointPool).Point(z.batch.Slots[i], z.best)
	}
	copy(z.best, z.batch.Points[i*len(z.best):])
	return nil
}

// review chooses the next window, and says whether it is another.
func (z *zoom) review() bool {
	if math.IsInf(z.record, 1) {
		return false
	}
	if z.exhausted() {
		z.widenFully()
		z.guess, z.record = z.guess[:0], math.Inf(1)
		z.wholeUntil = z.step + (z.step-z.gained)/2
		return true
	}
	misfit := slices.ContainsFunc(z.wide, z.cramped) || z.tooWide()
	copy(z.reviewed, z.best)
	if !misfit {
		return false
	}
	for _, j := range z.wide {
		wanted := z.room(j)
		if z.cramped(j) {
			wanted *= movingExcess
		}
		z.reach[j] = min(wanted, z.fullReach(j))
	}
	z.guess = append(z.guess[:0], z.best...)
	return true
}

// tooWide says that a narrower window is worth what a fresh start loses.
func (z *zoom) tooWide() bool {
	if z.step < z.wholeUntil || !slices.ContainsFunc(z.wide, z.loose) {
		return false
	}
	// A small coordinate beside others that use their range is no sign of wrong bounds. Under
	// noise nothing would show that a window has disappointed.
	suited := z.ordinary || slices.ContainsFunc(z.wide, z.usesItsRange)
	if suited && !z.coarse() || z.setup.Space.Noisy {
		return slices.ContainsFunc(z.wide, func(j int) bool { return z.reach[j] > hopelessExcess*z.room(j) }) ||
			slices.ContainsFunc(z.wide, z.narrowed)
	}
	return true
}

// coarse says that the optimizer resolves only some seven digits of its window: it works in float32, or anneals.
func (z *zoom) coarse() bool { return z.pool != nil || z.setup.Params[annealParam.Name] != nil }

// exhausted says that a narrowed window has given nothing for two thirds of the run. The answer may lie outside.
func (z *zoom) exhausted() bool {
	idle := z.step - z.gained
	return idle > max(leastIdleReviews*z.period, 2*z.gained) && !z.setup.Space.Noisy &&
		slices.ContainsFunc(z.wide, z.narrowed)
}

func (z *zoom) stillWide(j int) bool { return z.reach[j] >= wideReach }

func (z *zoom) narrowed(j int) bool { return z.reach[j] < z.fullReach(j) }

// room is the reach that suits the best point.
func (z *zoom) room(j int) float64 { return roomFactor * max(math.Abs(z.best[j]-z.centre(j)), 1) }

func (z *zoom) cramped(j int) bool {
	return z.narrowed(j) && math.Abs(z.best[j]-z.centre(j)) > z.reach[j]/2
}

func (z *zoom) usesItsRange(j int) bool { return z.fullReach(j) <= z.room(j) }

func (z *zoom) loose(j int) bool {
	excess := float64(movingExcess)
	if math.Abs(z.best[j]-z.reviewed[j]) < z.room(j)/roomFactor {
		excess = restingExcess
	}
	return z.reach[j] > excess*z.room(j)
}

func (z *zoom) TellConstraints(outputs [][]float64) {
	if learner, ok := z.inner.(ConstraintLearner); ok && !z.surveying {
		learner.TellConstraints(outputs)
	}
}

func (z *zoom) Recommend(point []float64) bool {
	recommender, ok := z.inner.(Recommender)
	return ok && recommender.Recommend(point)
}

// Members is nil for an optimizer that lists none.
func (z *zoom) Members() []Member {
	if lister, ok := z.inner.(MemberLister); ok {
		return lister.Members()
	}
	return nil
}

func (z *zoom) Survivors() []int {
	if pooled, ok := z.inner.(Pooled); ok {
		return pooled.Survivors()
	}
	return nil
}

// State is the zoom as one field, since its optimizer has no state to restore until the window is known.
func (z *zoom) State() []any { return []any{z} }

func (z *zoom) ownState() []any {
	return []any{
		&z.reach, &z.guess, &z.stage, &z.began, &z.step, &z.best, &z.reviewed, &z.record, &z.gained,
		&z.surveying, &z.wholeUntil, z.rng,
	}
}

func (z *zoom) MarshalBinary() ([]byte, error) {
	var data bytes.Buffer
	err := search.SaveState(&data, append(z.ownState(), z.inner.(Resumable).State()...))
	return data.Bytes(), err
}

func (z *zoom) UnmarshalBinary(data []byte) error {
	r := bytes.NewReader(data)
	if err := search.RestoreState(r, z.ownState()); err != nil {
		return err
	}
	if err := z.open(); err != nil {
		return err
	}
	return search.RestoreState(r, z.inner.(Resumable).State())
}
