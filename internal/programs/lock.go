package programs

import (
	"context"
	"math"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// evaluating is held by every objective of this process for the time of its evaluations.
var evaluating = sharedLock{semaphore: semaphore.NewWeighted(math.MaxInt32)}

// A sharedLock has any number of holders, or one exclusive holder. It is granted in the order of the requests.
type sharedLock struct {
	semaphore *semaphore.Weighted
	// holders counts the present ones, and grants all so far.
	holders, grants atomic.Int64
}

// A grant is one holder's time with the lock.
type grant struct {
	weight, number int64
	// foundOthers says that the lock had holders when it began.
	foundOthers bool
}

func (l *sharedLock) acquire(ctx context.Context, exclusive bool) (grant, error) {
	g := grant{weight: 1}
	if exclusive {
		g.weight = math.MaxInt32
	}
	if err := l.semaphore.Acquire(ctx, g.weight); err != nil {
		return g, err
	}
	g.foundOthers = l.holders.Add(1) > 1
	g.number = l.grants.Add(1)
	return g, nil
}

// release tells whether there was another holder at any time during the grant.
func (l *sharedLock) release(g grant) (shared bool) {
	shared = g.foundOthers || l.grants.Load() != g.number
	l.holders.Add(-1)
	l.semaphore.Release(g.weight)
	return shared
}
