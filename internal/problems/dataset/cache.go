package dataset

import (
	"slices"
	"sync"
	"weak"
)

// keptBytes is how much may be held of sets that no run uses, beside the latest. A process's overhead covers it.
const keptBytes = 128 << 20

// A cache reads a set once for all the runs that use it at a time, or one after another.
type cache struct {
	mutex sync.Mutex
	known map[cacheKey]weak.Pointer[set]
	// kept has the sets that were asked for last, the latest first.
	kept []*set
}

type cacheKey struct {
	settings
	stamp string
}

var sets = cache{known: map[cacheKey]weak.Pointer[set]{}}

// get reads one set at a time, since reading takes all the cores and much memory.
func (c *cache) get(s settings, stamp string) (found *set, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	key := cacheKey{s, stamp}
	if found = c.known[key].Value(); found == nil {
		c.keep(0)
		if found, err = load(s); err != nil {
			return nil, err
		}
		c.known[key] = weak.Make(found)
	}
	c.kept = slices.DeleteFunc(c.kept, func(other *set) bool { return other == found })
	c.kept = slices.Insert(c.kept, 0, found)
	c.keep(1)
	return found, nil
}

// keep lets go of the oldest sets, but for the first so many, until the rest fit in keptBytes.
func (c *cache) keep(first int) {
	held := 0
	for i := first; i < len(c.kept); i++ {
		held += 4 * (len(c.kept[i].training.Inputs) + len(c.kept[i].validation.Inputs))
		if held > keptBytes {
			c.kept = slices.Delete(c.kept, i, len(c.kept))
		}
	}
}
