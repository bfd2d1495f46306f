package optimizers

import (
	"context"
	"math"
	"slices"

	"msnsweep/internal/random"
	"msnsweep/search"
)

// The parts that a slot of MSN's pool can play. The first pool is all probes.
const (
	roleElite  = "elite"
	roleAnchor = "anchor"
	roleProbe  = "probe"
	roleBlend  = "blend"
)

// msn is Multiple Search Neuroevolution, section III of arXiv 1901.05988.
// It never reads a weight, so the pool may live on any device. Survivors stay in
// their slots and the new samples overwrite the rest.
type msn struct {
	pool                          search.Pool
	layout                        msnLayout
	minDistance                   float64
	blends, keepAnchors, restarts bool
	rng                           *random.Source
	ceiling                       *ceiling // nil without safeguards
	// scatterRadius is the noise that spreads fresh networks' points over the box, or 0 without networks.
	scatterRadius float64

	step     int
	schedule integritySchedule
	control  *radiusControl // nil unless the radius adapts
	values   []float64
	// best is the lowest value so far, and elite the slot that keeps its sample, or -1.
	best  float64
	elite int
	// idle counts the steps since best fell, where the search restarts.
	idle int
	// lost says that every sample of the last pool failed.
	lost bool
	// anchors are in order of merit. Blend i will mix slot donors[i] into the anchor in slot bases[i].
	anchors, bases, donors []int

	members []Member
	// fresh lists the slots written in this step.
	fresh []int

	// Scratch space.
	ops            []search.Op
	slots, readers []int
	distances      []float64
}

func newMSN(setup Setup) (Optimizer, error) {
	p, n := setup.Params, setup.Population
	layout, err := newMSNLayout(p, n)
	if err != nil {
		return nil, err
	}
	pool, err := setup.NewPool()
	if err != nil {
		return nil, err
	}
	list := func() []int { return make([]int, 0, n) }
	m := &msn{
		pool: pool, layout: layout, minDistance: p.Float("min_distance"),
		blends: p.Bool("blends"), keepAnchors: p.Bool("keep_anchors"), rng: random.New(setup.Seed, "optimizer msn"),
		schedule: newIntegritySchedule(p), values: make([]float64, n), best: math.Inf(1), elite: -1,
		anchors: list(), bases: list(), donors: list(), members: make([]Member, n), fresh: list(),
		ops: make([]search.Op, 0, n), slots: list(), readers: make([]int, n), distances: make([]float64, n),
		ceiling: newCeiling(p),
	}
	if hidden := p.Int("hidden"); hidden > 0 {
		m.scatterRadius = scatterRadius(setup.Space.Dim(), hidden)
	}
	if setup.Space.Noisy {
		m.keepAnchors = false // a lucky value would hold its place for ever
	}
	if p.Bool("adapt") {
		m.control = &radiusControl{factor: 1, probes: make([]probe, 0, n)}
		m.restarts = !setup.Space.Noisy
	}
	if m.minDistance < 1 {
		m.minDistance *= float64(pool.Dim())
	}
	if setup.Weights && p.Bool("scaled") {
		m.schedule.lr *= freshDeviation(setup.Space.Start)
	}
	return m, nil
}

// freshDeviation is the root mean square of a network's fresh weights. A wider
// network has smaller ones, and bears less noise.
func freshDeviation(start search.Box) float64 {
	variance := 0.0
	for i, lower := range start.Lower {
		width := start.Upper[i] - lower
		variance += width * width / 12
	}
	return math.Sqrt(variance / float64(start.Dim()))
}

// scatterRadius gives outputs a deviation of about 0.4 beyond that of fresh weights. Half the hidden units are
// active, and the input has a variance of a third.
func scatterRadius(dim, hidden int) float64 {
	return math.Sqrt(0.4 / math.Sqrt(float64(hidden)/2*(float64(dim)/3+1)))
}

func (m *msn) Ask(context.Context) (Batch, error) {
	m.step++
	m.fresh, m.ops = m.fresh[:0], m.ops[:0]
	clear(m.members)
	fill := m.breed
	if len(m.anchors) == 0 {
		fill = m.initialise
	}
	if m.lost && m.scatterRadius > 0 {
		fill = m.scatter
	}
	err := fill()
	return Batch{Slots: m.fresh, Evaluations: len(m.members)}, err
}

func (m *msn) initialise() error {
	for slot := range m.members {
		m.write(roleProbe, search.Op{Kind: search.Initialise, Slot: slot})
	}
	return m.apply()
}

// scatter makes a pool of networks whose points cover the box. Those of fresh ones lie near its centre.
func (m *msn) scatter() error {
	m.write(roleProbe, search.Op{Kind: search.Initialise, Slot: 0})
	if err := m.apply(); err != nil {
		return err
	}
	for slot := 1; slot < len(m.members); slot++ {
		m.write(roleProbe, search.Op{Kind: search.Perturb, Slot: slot, Source: 0, Fraction: 1, Radius: m.scatterRadius})
	}
	return m.apply()
}

// breed writes the blends, then the probes. A donor's slot is written only once
// all its blends are, so it takes a few rounds. There are fewer blends than open
// slots, so every round finds a slot that no blend needs.
func (m *msn) breed() error {
	if m.elite >= 0 {
		m.members[m.elite] = Member{m.elite, roleElite}
	}
	for _, slot := range m.anchors {
		m.members[slot] = Member{slot, roleAnchor}
	}
	radius, fraction := m.schedule.radius(), m.schedule.fraction()
	for len(m.fresh) < m.openSlots() {
		clear(m.readers)
		for _, donor := range m.donors[min(len(m.fresh), len(m.donors)):] {
			m.readers[donor]++
		}
		for slot := range m.members {
			if m.members[slot].Role != "" || m.readers[slot] > 0 {
				continue
			}
			if i := len(m.fresh); i < len(m.donors) {
				m.write(roleBlend, search.Op{
					Kind: search.Blend, Slot: slot, Source: m.bases[i], Other: m.donors[i], Fraction: fraction,
				})
			} else {
				anchor := m.anchors[(i-len(m.donors))%len(m.anchors)]
				op := search.Op{Kind: search.Perturb, Slot: slot, Source: anchor, Fraction: fraction, Radius: radius}
				if m.control != nil {
					m.control.vary(&op, m.pool.Dim(), m.rng)
				}
				m.write(roleProbe, op)
			}
		}
		if err := m.apply(); err != nil {
			return err
		}
	}
	return nil
}

// openSlots counts the slots for probes and blends.
func (m *msn) openSlots() int { return len(m.members) - m.layout.elites - len(m.anchors) }

func (m *msn) write(role string, op search.Op) {
	m.members[op.Slot] = Member{op.Slot, role}
	m.fresh = append(m.fresh, op.Slot)
	m.ops = append(m.ops, op)
}

func (m *msn) apply() error {
	ops := m.ops
	m.ops = m.ops[:0]
	return m.pool.Apply(m.step, ops)
}

func (m *msn) Tell(values []float64) error {
	for i, slot := range m.fresh {
		m.values[slot] = values[i]
	}
	if m.control != nil {
		m.control.learn(m.values)
	}
	// New samples come first and so win ties: the search drifts across a plateau.
	candidates := append(m.slots[:0], m.fresh...)
	if m.keepAnchors {
		candidates = append(candidates, m.anchors...)
	}
	leader := candidates[m.lowest(candidates)]
	before, now := m.best, m.values[leader]
	m.best = min(before, now)

	m.lost = m.ceiling.onlyFailures(values, m.best)
	if m.lost || m.stalled(before, now) {
		m.restart()
		return nil
	}
	backtrack := m.schedule.judge(before, now)
	if backtrack && m.elite >= 0 && before < now {
		// The elite returns in the place of the worst sample, and so becomes the first anchor.
		if err := m.clone(m.highest(candidates), m.elite); err != nil {
			return err
		}
	}
	if err := m.chooseAnchors(candidates); err != nil {
		return err
	}
	if m.layout.elites > 0 && (m.elite < 0 || now < before) {
		if err := m.keepElite(leader); err != nil {
			return err
		}
	}
	m.schedule.expand(len(m.anchors) < m.layout.anchors)
	m.chooseBlends()
	return nil
}

// stalled says that a search whose radius adapts has converged. It then has no other way out of its basin.
func (m *msn) stalled(before, now float64) bool {
	if !m.restarts {
		return false
	}
	m.idle++
	// A constant in the values can hide a gain, but then the radius has not yet shrunk.
	if now < before && (!indistinguishable(before, now) || m.ceiling != nil && m.control.factor > coarseFactor) {
		m.idle = 0
	}
	return m.idle*len(m.members) >= stallPatience(2*len(m.members), m.pool.Dim())
}

// restart makes the next step a pool of fresh vectors.
func (m *msn) restart() {
	m.anchors, m.bases, m.donors = m.anchors[:0], m.bases[:0], m.donors[:0]
	m.best, m.elite, m.idle = math.Inf(1), -1, 0
	if m.control != nil {
		m.control.factor = 1
	}
}

// lowest returns the position of the first of the best slots.
func (m *msn) lowest(slots []int) int {
	best := 0
	for i, slot := range slots {
		if m.values[slot] < m.values[slots[best]] {
			best = i
		}
	}
	return best
}

// highest returns the worst of the slots that are not anchors.
func (m *msn) highest(slots []int) int {
	worst := -1
	for _, slot := range slots {
		if (worst < 0 || m.values[slot] >= m.values[worst]) && !slices.Contains(m.anchors, slot) {
			worst = slot
		}
	}
	return worst
}

func (m *msn) clone(slot, source int) error {
	m.values[slot] = m.values[source]
	m.ops = append(m.ops, search.Op{Kind: search.Copy, Slot: slot, Source: source})
	return m.apply()
}

// keepElite copies a new best sample to the elite's slot, which the worst of the first pool gives up.
func (m *msn) keepElite(leader int) error {
	if m.elite < 0 {
		m.elite = m.highest(m.fresh)
	}
	return m.clone(m.elite, leader)
}

// chooseAnchors takes the best candidate, strikes out those too near it, and
// repeats. That is the paper's ordered reduction with one call to the pool an anchor.
func (m *msn) chooseAnchors(candidates []int) error {
	m.anchors = m.anchors[:0]
	for len(candidates) > 0 {
		i := m.lowest(candidates)
		anchor := candidates[i]
		m.anchors = append(m.anchors, anchor)
		candidates = slices.Delete(candidates, i, i+1)
		if len(m.anchors) == m.layout.anchors || len(candidates) == 0 {
			break
		}
		if err := m.pool.Distances(anchor, candidates, m.distances[:len(candidates)]); err != nil {
			return err
		}
		distant := candidates[:0]
		for k, slot := range candidates {
			if m.distances[k] >= m.minDistance {
				distant = append(distant, slot)
			}
		}
		candidates = distant
	}
	return nil
}

// chooseBlends pairs a random anchor with any other sample for each slot that probes leave open.
func (m *msn) chooseBlends() {
	m.bases, m.donors = m.bases[:0], m.donors[:0]
	if !m.blends {
		return
	}
	n := len(m.members)
	for range m.openSlots() - len(m.anchors)*m.layout.probes {
		base := m.anchors[m.rng.IntN(len(m.anchors))]
		m.bases = append(m.bases, base)
		m.donors = append(m.donors, (base+1+m.rng.IntN(n-1))%n)
	}
}

// recall gives the anchors and the elite, which a step counts in any case.
func (m *msn) recall() Batch {
	m.slots = append(m.slots[:0], m.anchors...)
	if m.elite >= 0 {
		m.slots = append(m.slots, m.elite)
	}
	return Batch{Slots: m.slots}
}

// revalue also sets the value that the step must beat: the elite's, or without one the best anchor's.
func (m *msn) revalue(values []float64) {
	for i, slot := range m.slots {
		m.values[slot] = values[i]
	}
	m.best = slices.Min(values)
	if m.elite >= 0 {
		m.best = m.values[m.elite]
	}
}

func (m *msn) Members() []Member { return m.members }

func (m *msn) Survivors() []int {
	slots := append(append(m.slots[:0], m.anchors...), m.donors...)
	if m.elite >= 0 {
		slots = append(slots, m.elite)
	}
	slices.Sort(slots)
	return slices.Compact(slots)
}

func (m *msn) State() []any {
	fields := []any{
		m.rng, &m.step, &m.schedule.integrity, &m.schedule.stalled, &m.schedule.growth,
		&m.values, &m.best, &m.elite, &m.anchors, &m.bases, &m.donors,
	}
	if m.control != nil {
		fields = append(fields, &m.control.factor, &m.idle)
	}
	if m.ceiling != nil {
		fields = append(append(fields, &m.lost), m.ceiling.state()...)
	}
	return fields
}
