// Package mixed is what optimizers need to search integers and choices: moves from
// one value to another, a least spread, and a memory of the designs that were tried.
package mixed

import (
	"math"

	"msnsweep/internal/random"
	"msnsweep/search"
)

const (
	tableBits = 16
	// Memory is the bytes that a Lattice holds.
	Memory = 4 << tableBits
	// maxMoves is how far Renew walks from a repeated design.
	maxMoves = 8
	// maxLeastDeviation, in stretches, lets a tenth of a Gaussian's samples out of the stretch that it is centred in.
	maxLeastDeviation = 0.3
)

// A Lattice is the discrete part of a space. Each of its values has a stretch of a coordinate.
type Lattice struct {
	// Coordinates lists those that are discrete.
	Coordinates []int

	variables search.Variables
	// tried holds fingerprints of designs. A new one may push an older one out.
	tried []uint32
}

// New returns the lattice of a space, or nil if all its coordinates are continuous.
func New(space search.Space) *Lattice {
	var coordinates []int
	for j := range space.Variables {
		if space.Variables[j].Discrete() {
			coordinates = append(coordinates, j)
		}
	}
	if coordinates == nil {
		return nil
	}
	return &Lattice{Coordinates: coordinates, variables: space.Variables, tried: make([]uint32, 1<<tableBits)}
}

// Stretch is the length of the stretch that x lies in on coordinate j, or 0 if that is continuous.
func (l *Lattice) Stretch(j int, x float64) float64 {
	if l == nil || !l.variables[j].Discrete() {
		return 0
	}
	v := &l.variables[j]
	value := v.Value(x)
	return v.Coordinate(value+0.5) - v.Coordinate(value-0.5)
}

// LeastDeviation keeps a Gaussian around x from settling on one value of coordinate j, where it would learn
// nothing more of it. It is less among many discrete coordinates, so that some samples leave all of them alone.
func (l *Lattice) LeastDeviation(j int, x float64) float64 {
	if l == nil {
		return 0
	}
	// A sample leaves the stretch with a chance of about one in twice the coordinates.
	share := 0.5 / math.Sqrt(2*math.Log(2*float64(len(l.Coordinates))))
	return min(share, maxLeastDeviation) * l.Stretch(j, x)
}

// Confine keeps a centre from going beyond the middles of the outermost stretches, from where
// its samples would no longer reach another value.
func (l *Lattice) Confine(centre []float64) {
	for _, j := range l.Coordinates {
		v := &l.variables[j]
		centre[j] = min(max(centre[j], v.Coordinate(v.Lower)), v.Coordinate(v.Upper))
	}
}

// Neighbour returns the coordinate of a value next to that of x. All choices are next to each other.
func (l *Lattice) Neighbour(j int, x float64, rng *random.Source) float64 {
	v := &l.variables[j]
	value := v.Value(x)
	switch {
	case v.Choices != nil:
		value = float64((int(value) + 1 + rng.IntN(len(v.Choices)-1)) % len(v.Choices))
	case value == v.Lower || value < v.Upper && rng.IntN(2) == 0:
		value++
	default:
		value--
	}
	return v.Coordinate(value)
}

// Leave returns where a move along coordinate j ends that was aimed from one place to
// another. On a discrete coordinate it ends at another value, and among choices at any other.
func (l *Lattice) Leave(j int, from, to float64, rng *random.Source) float64 {
	if l == nil {
		return to
	}
	if v := &l.variables[j]; v.Choices != nil || v.Integer && v.Value(from) == v.Value(to) {
		return l.Neighbour(j, from, rng)
	}
	return to
}

// Move gives one discrete coordinate of the point a neighbouring value.
func (l *Lattice) Move(point []float64, rng *random.Source) {
	j := l.Coordinates[rng.IntN(len(l.Coordinates))]
	point[j] = l.Neighbour(j, point[j], rng)
}

// Renew moves a point whose design was tried until it is new, if a short walk can do that, and notes it as tried.
func (l *Lattice) Renew(point []float64, rng *random.Source) {
	for moves := 0; moves < maxMoves && l.Tried(point); moves++ {
		l.Move(point, rng)
	}
	l.Note(point)
}

// Tried says whether the point's design has been noted. It may have forgotten.
func (l *Lattice) Tried(point []float64) bool {
	place, fingerprint := l.find(point)
	return *place == fingerprint
}

// Note remembers the point's design as tried.
func (l *Lattice) Note(point []float64) {
	place, fingerprint := l.find(point)
	*place = fingerprint
}

func (l *Lattice) find(point []float64) (place *uint32, fingerprint uint32) {
	const odd = 0x9e3779b97f4a7c15
	var hash uint64
	for j, x := range point {
		if v := &l.variables[j]; v.Discrete() {
			x = v.Value(x)
		}
		hash = (hash + math.Float64bits(x) + 1) * odd
		hash = (hash ^ hash>>32) * odd
		hash ^= hash >> 32
	}
	return &l.tried[hash>>(64-tableBits)], uint32(hash) | 1
}

// State returns all that changes, as search.SaveState takes it.
func (l *Lattice) State() any { return l.tried }
