package search

// A Pool is a set of parameter vectors in numbered slots, kept where they are
// scored: in host memory or on a GPU. Optimizers change them without reading them.
type Pool interface {
	// Dim is the length of a vector.
	Dim() int
	// Apply carries out the operations, possibly at the same time: no slot may be
	// written twice, or be written by one operation and read by another. Noise is a
	// function of the pool's seed, the step and the written slot alone (for Mirror, the one before).
	Apply(step int, ops []Op) error
	// Distances writes the Canberra distance from one slot to each of the others.
	Distances(from int, to []int, distances []float64) error
}

// A PointPool is a Pool whose vectors stand for the points of a function.
type PointPool interface {
	Pool
	// Point writes the point that a slot stood for when it was last scored.
	Point(slot int, point []float64) error
	// Confine has the vectors stand for points of that part of the box from now on.
	Confine(window Box)
}

// OpKind names a way to fill a slot.
type OpKind int

// The operations of a Pool.
const (
	// Initialise draws fresh weights.
	Initialise OpKind = iota
	// Copy clones Source.
	Copy
	// Perturb clones Source and adds Gaussian noise of deviation Radius to a random
	// Fraction of the weights, at least one.
	Perturb
	// Blend clones Source and takes a random Fraction of the weights, at least one, from Other.
	Blend
	// Draw samples the Gaussian whose means are in Source and whose deviations are in Other.
	Draw
	// Mirror is the Draw of the slot before, reflected in the mean.
	Mirror
)

// An Op fills one slot of a Pool.
type Op struct {
	Kind                OpKind
	Slot, Source, Other int
	Fraction, Radius    float64
}

// A PoolRequest says what pool an optimizer wants.
type PoolRequest struct {
	Slots int
	// Hidden is the width of the network that turns a vector into a function's
	// point; with 0 the vector is the point. Data sets bring their own network.
	Hidden int
	// Scaled maps that network's input and output between the box and [-1, 1].
	Scaled bool
	// Graded, without hidden units, draws the fresh vectors of later slots ever nearer to the centre.
	Graded bool
}
