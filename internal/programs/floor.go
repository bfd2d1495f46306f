package programs

import (
	"context"
	"math"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// floor is entered by every objective of this process for the time of its evaluations.
var floor = shopFloor{places: semaphore.NewWeighted(math.MaxInt32)}

// A shopFloor lets any number of processes work together, or one alone. They enter in the order in which they come.
type shopFloor struct {
	places *semaphore.Weighted
	// present counts the visits under way, and entries all so far.
	present, entries atomic.Int64
}

// A visit is one process's time on the floor.
type visit struct {
	places, number int64
	// foundOthers says that the floor was not empty when it began.
	foundOthers bool
}

func (f *shopFloor) enter(ctx context.Context, alone bool) (visit, error) {
	v := visit{places: 1}
	if alone {
		v.places = math.MaxInt32
	}
	if err := f.places.Acquire(ctx, v.places); err != nil {
		return v, err
	}
	v.foundOthers = f.present.Add(1) > 1
	v.number = f.entries.Add(1)
	return v, nil
}

// leave tells whether another process was at work during the visit.
func (f *shopFloor) leave(v visit) (shared bool) {
	shared = v.foundOthers || f.entries.Load() != v.number
	f.present.Add(-1)
	f.places.Release(v.places)
	return shared
}
