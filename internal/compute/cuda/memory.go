package cuda

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"msnsweep/internal/compute/cuda/driver"
)

const (
	// maxWorkspace is enough for batches that keep an H100 busy.
	maxWorkspace = 2 << 30
	// maxPrivateWorkspace is the most that a pool keeps to itself, so that runs
	// which cannot fill the GPU need not take turns.
	maxPrivateWorkspace = 4 << 20

	admissionInterval = 20 * time.Millisecond
)

// memory shares a GPU's memory among pools. Pools hold their weights and examples;
// activations go in one workspace, which large pools use in turn.
type memory struct {
	context *driver.Context
	// shared may grow to sharedLimit; margin is kept free for examples.
	shared              workspace
	sharedLimit, margin int

	// lastUse is when a pool last worked. A waiting pool gives up once none has for
	// this long, since their runs may all be waiting too.
	lastUse  atomic.Pointer[time.Time]
	patience time.Duration

	mutex sync.Mutex
	// pools counts the open ones. capacity is what was free when there were none, and largestSlot is of any since.
	pools, capacity, largestSlot int
}

func newMemory(context *driver.Context) (*memory, error) {
	free, err := context.FreeBytes()
	return &memory{
		context: context, sharedLimit: min(maxWorkspace, free/4), margin: free / 16, patience: 10 * time.Minute,
	}, err
}

func (m *memory) touch() {
	now := time.Now()
	m.lastUse.Store(&now)
}

// admit allocates a pool's vectors, and waits for other pools to close if it must.
func (m *memory) admit(slots, slotBytes int) (driver.Pointer, error) {
	for {
		vectors, err := m.tryAdmit(slots, slotBytes)
		if vectors != 0 || err != nil {
			return vectors, err
		}
		if time.Since(*m.lastUse.Load()) > m.patience {
			return 0, fmt.Errorf(
				"%s has no room for a pool of %s, and the runs that fill it have stood still for %v: lower --jobs",
				m.context.Name, megabytes(slots*slotBytes), m.patience)
		}
		time.Sleep(admissionInterval)
	}
}

// tryAdmit returns 0 if the pool has to wait. A run validates its result in a second
// pool, of one slot, so larger pools leave room for that: some run can always finish.
func (m *memory) tryAdmit(slots, slotBytes int) (driver.Pointer, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	free, err := m.context.FreeBytes()
	if err != nil {
		return 0, err
	}
	bytes, reserve := slots*slotBytes, m.sharedLimit+m.margin
	if slots > 1 {
		reserve += m.margin + slotBytes
	}
	if m.pools == 0 {
		m.capacity, m.largestSlot = free, 0
	}
	if room := m.capacity - reserve; bytes > room {
		return 0, fmt.Errorf("a pool of %d networks takes %s and can never fit: %s has room for %s; "+
			"lower the population or use a larger GPU",
			slots, megabytes(bytes), m.context.Name, megabytes(max(0, room)))
	}
	if slots > 1 {
		reserve += max(0, m.largestSlot-slotBytes)
	}
	if bytes > free+min(m.shared.bytes, m.sharedLimit)-reserve {
		return 0, nil
	}
	vectors, err := m.context.Allocate(bytes)
	if err == nil {
		m.pools, m.largestSlot = m.pools+1, max(m.largestSlot, slotBytes)
		m.touch()
	}
	return vectors, err
}

// release frees what admit returned, and with the last pool the shared workspace.
func (m *memory) release(vectors driver.Pointer) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.pools--
	m.touch()
	if err := m.context.Free(vectors); err != nil || m.pools > 0 {
		return err
	}
	return m.shared.free(m.context)
}

// budget is how large a batch's workspace may be now.
func (m *memory) budget() (int, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	free, err := m.context.FreeBytes()
	return min(m.sharedLimit, m.shared.bytes+free/2), err
}

func megabytes(bytes int) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }

// A workspace is scratch memory. Whoever locks it waits for its stream before unlocking.
type workspace struct {
	sync.Mutex
	address driver.Pointer
	// bytes changes only under the memory's mutex as well, so that admission counts it rightly.
	bytes int
	// unfolded says which examples lie unfolded at its start.
	unfolded batchOf
}

// batchOf names the examples of a selection from first on.
type batchOf struct {
	selection *selection
	first     int
}

// grow makes a locked workspace at least that large, and may lose its contents.
func (m *memory) grow(w *workspace, bytes int) (err error) {
	if bytes <= w.bytes {
		return nil
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if err := w.free(m.context); err != nil {
		return err
	}
	if w.address, err = m.context.Allocate(bytes); err == nil {
		w.bytes = bytes
	}
	return err
}

func (w *workspace) free(context *driver.Context) error {
	address := w.address
	w.address, w.bytes, w.unfolded = 0, 0, batchOf{}
	return context.Free(address)
}

// send copies values to a workspace of the stream's own, after the work already queued.
func send[T any](stream *driver.Stream, m *memory, w *workspace, values []T) error {
	if bytes := len(values) * int(unsafe.Sizeof(values[0])); bytes > w.bytes {
		// A queued kernel may still need the old memory.
		if err := stream.Wait(); err != nil {
			return err
		}
		if err := m.grow(w, bytes); err != nil {
			return err
		}
	}
	return driver.Upload(stream, w.address, values)
}
