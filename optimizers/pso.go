package optimizers

import (
	"context"
	"math"

	"msnsweep/internal/vec"
	"msnsweep/param"
)

func init() {
	registerBuiltIn(safeguarded(onMiniBatches(Definition{
		Name: "pso", Help: "particle swarm optimization", Revision: 1,
		Params: param.Specs{
			param.Choice("topology", []string{"global", "ring"},
				"whose best point a particle follows: the swarm's or its neighbours'"),
			param.Int("neighbours", 2, 1, 1000, "neighbours on each side of a particle in the ring"),
			param.Float("inertia", 0.55, -1, 2, "share of its velocity that a particle keeps"),
			param.Float("c1", 2, 0, 10, "pull towards the particle's own best point"),
			param.Float("c2", 1.5, 0, 10, "pull towards the best point that it follows"),
			param.Float("max_velocity", 0.5, 0, 10, "velocity limit as a share of the box's width; 0 is no limit"),
			param.Float("start_velocity", 0.5, 0, 10,
				"first velocities are uniform within this share of the box's width"),
			restartsParam,
		},
		Describe: func(shape Shape) (Traits, error) {
			return linearTraits(shape, 3*shape.Population+2, 4), needPopulation(shape, 2)
		},
		New: newSwarm,
	}, recallAll)))
}

// idleSteps, for each coordinate and once more, is how long a swarm may go without a better point.
const idleSteps = 15

// rebound is the share of its velocity with which one of the insiders turns at a wall.
const rebound = 0.5

// swarm is particle swarm optimization (Kennedy and Eberhart, 1995) with an inertia
// weight (Shi and Eberhart, 1998). All particles move at once, and a wall stops them.
type swarm struct {
	searcher
	neighbours                     int // 0 is the whole swarm
	inertia, c1, c2, startVelocity float64
	unit, limit                    []float64

	velocities, bests, bestValues []float64
	record                        float64
	idle                          int // steps since the record fell

	draws, ring []float64
	leaders     []int
}

func newSwarm(setup Setup) (Optimizer, error) {
	p := setup.Params
	s := &swarm{
		searcher: newSearcher(setup, "pso"),
		inertia:  p.Float("inertia"), c1: p.Float("c1"), c2: p.Float("c2"), startVelocity: p.Float("start_velocity"),
	}
	if p.Text("topology") == "ring" {
		s.neighbours = min(p.Int("neighbours"), s.size/2)
	}
	s.unit, s.limit = s.units(true), make([]float64, s.dim)
	share := p.Float("max_velocity")
	for j, unit := range s.unit {
		s.limit[j] = share * unit
		if share == 0 {
			s.limit[j] = math.Inf(1)
		}
	}
	s.velocities, s.bests = make([]float64, len(s.points)), make([]float64, len(s.points))
	s.bestValues, s.leaders = make([]float64, s.size), make([]int, s.size)
	s.ring = make([]float64, s.size+2*s.neighbours)
	s.draws = make([]float64, 2*min(len(s.points), scratchLength))
	return s, nil
}

func (s *swarm) Ask(context.Context) (Batch, error) {
	if s.age == 0 {
		s.start()
	} else {
		s.fly()
	}
	return s.offer(s.points), nil
}

func (s *swarm) start() {
	s.scatter(s.points)
	s.rng.FillUniform(s.velocities)
	for i := range s.size {
		velocity := s.row(s.velocities, i)
		for j, u := range velocity {
			velocity[j] = (2*u - 1) * s.startVelocity * s.unit[j]
		}
	}
}

func (s *swarm) fly() {
	s.chooseLeaders()
	var draws []float64
	for i, leader := range s.leaders {
		bounce := 0.0
		if s.watch != nil && i%insiders == 0 {
			bounce = rebound
		}
		for from := 0; from < s.dim; from += scratchLength {
			n := 2 * min(s.dim-from, scratchLength)
			if len(draws) < n {
				draws = s.draws
				s.rng.FillUniform(draws)
			}
			s.move(i*s.dim+from, leader*s.dim+from, from, draws[:n], bounce)
			draws = draws[n:]
		}
	}
}

// chooseLeaders gives each particle the best of its neighbours: itself if it is level, or else the first.
func (s *swarm) chooseLeaders() {
	if s.neighbours == 0 {
		best := lowest(s.bestValues)
		for i := range s.leaders {
			s.leaders[i] = best
		}
		return
	}
	// The ring is unrolled, so that each neighbourhood is one stretch of it.
	n := s.neighbours
	s.ring = append(s.ring[:0], s.bestValues[s.size-n:]...)
	s.ring = append(s.ring, s.bestValues...)
	s.ring = append(s.ring, s.bestValues[:n]...)
	for i, least := range s.bestValues {
		best := n
		for k, value := range s.ring[i : i+2*n+1] {
			if value < least {
				best = k
			}
			least = min(least, value)
		}
		s.leaders[i] = wrap(i+best-n, s.size)
	}
}

// wrap brings an index that is less than one turn outside a ring back onto it.
func wrap(i, size int) int {
	if i < 0 {
		i += size
	}
	if i >= size {
		i -= size
	}
	return i
}

// move advances one coordinate for every two draws. The offsets are those of the
// particle, of its leader and within the box. bounce is the share of its velocity that a wall returns.
func (s *swarm) move(particle, leader, from int, draws []float64, bounce float64) {
	n := len(draws) / 2
	r1, r2 := draws[:n], draws[n:][:n]
	position, velocity := s.points[particle:][:n], s.velocities[particle:][:n]
	own, followed := s.bests[particle:][:n], s.bests[leader:][:n]
	lower, upper, limit := s.space.Lower[from:][:n], s.space.Upper[from:][:n], s.limit[from:][:n]
	inertia, c1, c2 := s.inertia, s.c1, s.c2
	for j, x := range position {
		v := inertia*velocity[j] + c1*r1[j]*(own[j]-x) + c2*r2[j]*(followed[j]-x)
		if math.Abs(v) > limit[j] {
			v = math.Copysign(limit[j], v)
		}
		x += v
		if x < lower[j] {
			x, v = lower[j], 0-bounce*v
		} else if x > upper[j] {
			x, v = upper[j], 0-bounce*v
		}
		position[j], velocity[j] = x, v
	}
}

func (s *swarm) Tell(values []float64) error {
	values = s.review(s.points, values)
	s.keepBetter(s.bests, s.bestValues, values)
	s.observe(s.points, values)
	if best, _ := vec.Extremes(s.bestValues); s.age == 0 || s.gained(best, s.record, s.size) {
		s.record, s.idle = best, 0
	}
	// Particles whose own best points lie in other basins never come to rest on one value.
	s.idle++
	if s.idle > idleSteps*(s.dim+1) {
		s.giveUp()
	}
	s.endStep()
	return nil
}

func (s *swarm) Recommend(point []float64) bool { return s.centre(point, s.bests) }

func (s *swarm) recall() Batch { return s.kept(s.bests) }

func (s *swarm) revalue(values []float64) { copy(s.bestValues, values) }

func (s *swarm) State() []any {
	return s.state(&s.points, &s.velocities, &s.bests, &s.bestValues, &s.record, &s.idle)
}
