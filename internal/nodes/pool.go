package nodes

import (
	"slices"
	"sync"
)

// A Pool shares out the nodes' cores among the runs that want them.
type Pool struct {
	nodes []*Node

	mutex sync.Mutex
	// lent counts each node's cores that are in use.
	lent map[*Node]int
	// borrowers are those that have asked for cores and not left.
	borrowers []*Borrower
}

// NewPool takes over nodes that have been started.
func NewPool(nodes []*Node) *Pool { return &Pool{nodes: nodes, lent: map[*Node]int{}} }

// Close ends all the nodes.
func (p *Pool) Close() {
	var closing sync.WaitGroup
	for _, n := range p.nodes {
		closing.Go(n.Close)
	}
	closing.Wait()
}

// A Borrower is one run's account with a pool.
type Borrower struct {
	// Problem is the place of the run's problem in the grid, by which nodes find it.
	Problem int

	pool         *Pool
	held, wanted int
}

// Borrower opens an account for a run on that problem.
func (p *Pool) Borrower(problem int) *Borrower { return &Borrower{Problem: problem, pool: p} }

// Want says how many cores the run could keep busy. It returns a node for each
// further core that it gets, or else how many it should give back.
func (b *Borrower) Want(cores int) (granted []*Node, excess int) {
	p := b.pool
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if b.wanted = cores; !slices.Contains(p.borrowers, b) {
		p.borrowers = append(p.borrowers, b)
	}
	share := p.shareOf(b)
	for _, n := range p.nodes {
		for b.held < share && p.lent[n] < n.Cores && n.Cause() == nil {
			granted = append(granted, n)
			p.lent[n]++
			b.held++
		}
	}
	return granted, max(0, b.held-share)
}

// shareOf divides the cores evenly, and what one borrower cannot use among the others.
func (p *Pool) shareOf(b *Borrower) int {
	left := 0
	for _, n := range p.nodes {
		if n.Cause() == nil {
			left += n.Cores
		}
	}
	slices.SortStableFunc(p.borrowers, func(x, y *Borrower) int { return x.wanted - y.wanted })
	for i, other := range p.borrowers {
		share := min(other.wanted, left/(len(p.borrowers)-i))
		if other == b {
			return share
		}
		left -= share
	}
	return 0
}

// Return gives back a core of that node.
func (b *Borrower) Return(n *Node) {
	b.pool.mutex.Lock()
	defer b.pool.mutex.Unlock()
	b.pool.lent[n]--
	b.held--
}

// Leave follows the return of the run's last core.
func (b *Borrower) Leave() {
	b.pool.mutex.Lock()
	defer b.pool.mutex.Unlock()
	b.pool.borrowers = slices.DeleteFunc(b.pool.borrowers, func(other *Borrower) bool { return other == b })
}
