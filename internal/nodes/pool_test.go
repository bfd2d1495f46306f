package nodes

import (
	"context"
	"testing"
)

func TestCoresAreSharedAmongThoseWhoWantThem(t *testing.T) {
	a, b := &Node{Cores: 4}, &Node{Cores: 4}
	for _, n := range []*Node{a, b} {
		n.alive, n.lose = context.WithCancelCause(t.Context())
	}
	pool := NewPool([]*Node{a, b})
	held := map[*Borrower][]*Node{}
	want := func(borrower *Borrower, cores, ends int) {
		t.Helper()
		granted, excess := borrower.Want(cores)
		held[borrower] = append(held[borrower], granted...)
		for _, n := range held[borrower][:excess] {
			borrower.Return(n)
		}
		if held[borrower] = held[borrower][excess:]; len(held[borrower]) != ends {
			t.Errorf("wanting %d cores ends with %d, want %d", cores, len(held[borrower]), ends)
		}
	}
	first, second := pool.Borrower(0), pool.Borrower(0)
	want(first, 20, 8)
	want(second, 20, 0)
	want(first, 20, 4)
	want(second, 20, 4)
	want(second, 1, 1)
	want(first, 20, 7)

	want(second, 0, 0)
	second.Leave()
	a.Abandon(ErrLost)
	want(first, 0, 0)
	want(first, 20, 4)
}
