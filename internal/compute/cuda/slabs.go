package cuda

import (
	"errors"
	"sync"

	"msnsweep/internal/compute/cuda/driver"
)

// maxSlab is the most bytes that small pools take from the driver at once.
const maxSlab = 32 << 20

// slabs hand memory out to a launcher's small pools, and take it back for the next. The driver's
// own calls for that stall every stream, and cost more than a short run's launches.
type slabs struct {
	memory *memory
	mutex  sync.Mutex
	// all are kept until the launcher stops. idle lists their unused parts, by the number of slots.
	all  []driver.Pointer
	idle map[int][]driver.Pointer
}

// take returns 0 if a pool of that size is not for a slab, or the GPU has no room for another.
func (s *slabs) take(slots, slotBytes int) driver.Pointer {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.idle[slots]) == 0 {
		s.add(slots, slotBytes)
	}
	idle := s.idle[slots]
	if len(idle) == 0 {
		return 0
	}
	s.idle[slots] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

func (s *slabs) add(slots, slotBytes int) {
	pools := min(maxSlab, s.memory.margin/16) / (slots * slotBytes)
	if pools < 2 {
		return
	}
	slab, err := s.memory.tryAdmit(pools*slots, slotBytes)
	if slab == 0 || err != nil {
		return // the pool's own admission will wait, or name the fault
	}
	s.all = append(s.all, slab)
	for i := range pools {
		s.idle[slots] = append(s.idle[slots], at(slab, i*slots*slotBytes))
	}
}

func (s *slabs) giveBack(slots int, part driver.Pointer) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.idle[slots] = append(s.idle[slots], part)
}

// release frees all the slabs. No pool may still have a part of one.
func (s *slabs) release() error {
	var errs []error
	for _, slab := range s.all {
		errs = append(errs, s.memory.release(slab))
	}
	return errors.Join(errs...)
}
