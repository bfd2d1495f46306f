package cuda

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
)

// maxRequests is the most that one launch serves.
const maxRequests = 1024

// A request is one run's operations and the results that it wants after them.
type request struct {
	vectors    driver.Pointer
	operations []operation
	// roundEnds cuts the operations into the calls of Apply.
	roundEnds []int32

	// networks give the outputs, and pairs the distances.
	networks, pairs []pair
	outputs         []float32
	distances       []float64
	// transfer, if not nil, gets the stream last.
	transfer func(*driver.Stream) error

	// share is the request's even part of the time that its launch took.
	share time.Duration
	done  chan error
}

func (r *request) reset() {
	*r = request{
		vectors: r.vectors, done: r.done,
		operations: r.operations[:0], roundEnds: r.roundEnds[:0], networks: r.networks[:0], pairs: r.pairs[:0],
	}
}

// A launcher serves all decoders of one network on one card. A launch costs far more than
// a run's work in it, so each takes all the requests that came in during the last.
type launcher struct {
	net    *compute.Network
	stages []stage
	layout layout
	memory *memory
	stream *driver.Stream
	// members counts the runs that use it, under the backend's mutex.
	members  int
	requests chan *request

	// The launch in progress: its tables on the host, and the GPU's memory for them and for all that it computes.
	tables          tables
	message         []byte
	results         []float64
	uploads, output workspace
}

// tables are the requests of one launch, one after another.
type tables struct {
	sequences       []sequence
	bounds          []int32
	operations      []operation
	networks, pairs []pair
}

func (b *backend) joinLauncher(net *compute.Network) (*launcher, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	l := b.launchers[launcherKey(net)]
	if l == nil {
		var err error
		if l, err = b.startLauncher(net); err != nil {
			return nil, err
		}
		b.launchers[launcherKey(net)] = l
	}
	l.members++
	return l, nil
}

func (b *backend) leaveLauncher(l *launcher) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	l.members--
	if l.members > 0 {
		return nil
	}
	delete(b.launchers, launcherKey(l.net))
	return l.stop()
}

func launcherKey(net *compute.Network) string { return fmt.Sprint(net.Input, net) }

func (b *backend) startLauncher(net *compute.Network) (*launcher, error) {
	l := &launcher{
		net: net, stages: compile(net).stages, layout: layoutOf(net), memory: b.memory,
		requests: make(chan *request, maxRequests),
	}
	if slices.ContainsFunc(l.stages, func(s stage) bool { return !s.dense() || s.curve != noCurve }) {
		return nil, fmt.Errorf("a decoder has only dense layers, each with one ReLU or PReLU at most; this is %v", net)
	}
	var err error
	if l.stream, err = b.NewStream(); err != nil {
		return nil, err
	}
	go l.serve()
	if l.layout.fills, err = storeFills(l.stream, net); err == nil {
		err = l.selfCheck()
	}
	if err != nil {
		_ = l.stop() // it could only repeat err
		return nil, err
	}
	return l, nil
}

// stop needs all requests to have been answered.
func (l *launcher) stop() error {
	close(l.requests)
	context := l.stream.Context
	errs := []error{l.stream.Close()}
	for _, own := range []*workspace{&l.uploads, &l.output} {
		errs = append(errs, own.free(context))
	}
	errs = append(errs, context.Free(l.layout.fills))
	return errors.Join(errs...)
}

func (l *launcher) serve() {
	var batch []*request
	for first := range l.requests {
		batch = append(batch[:0], first)
		for range len(l.requests) {
			batch = append(batch, <-l.requests)
		}
		start := time.Now()
		l.memory.touch()
		launchErr := l.launch(batch)
		share := time.Since(start) / time.Duration(len(batch))
		for _, r := range batch {
			err := launchErr
			if err == nil && r.transfer != nil {
				err = r.transfer(l.stream)
			}
			r.share = share
			r.done <- err
		}
	}
}

func (t *tables) gather(batch []*request) {
	*t = tables{
		sequences: t.sequences[:0], bounds: append(t.bounds[:0], 0), operations: t.operations[:0],
		networks: t.networks[:0], pairs: t.pairs[:0],
	}
	for _, r := range batch {
		if len(r.operations) > 0 {
			firstRound := int32(len(t.bounds) - 1)
			t.sequences = append(t.sequences, sequence{r.vectors, firstRound, firstRound + int32(len(r.roundEnds))})
			for _, end := range r.roundEnds {
				t.bounds = append(t.bounds, int32(len(t.operations))+end)
			}
			t.operations = append(t.operations, r.operations...)
		}
		t.networks = append(t.networks, r.networks...)
		t.pairs = append(t.pairs, r.pairs...)
	}
}

// appendTable adds a table to the launch's one upload, and returns its offset.
func appendTable[T any](message *[]byte, table []T) int {
	offset := len(*message)
	bytes := len(table) * int(unsafe.Sizeof(table[0]))
	*message = append(*message, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(table))), bytes)...)
	return offset
}

// launch does all that the requests ask, transfers aside, with one upload and one download.
func (l *launcher) launch(batch []*request) error {
	t := &l.tables
	t.gather(batch)
	if len(t.sequences)+len(t.networks)+len(t.pairs) == 0 {
		return l.stream.Err()
	}
	// The tables that hold pointers come first, and so are aligned.
	l.message = l.message[:0]
	sequencesAt := appendTable(&l.message, t.sequences)
	networksAt := appendTable(&l.message, t.networks)
	pairsAt := appendTable(&l.message, t.pairs)
	boundsAt := appendTable(&l.message, t.bounds)
	operationsAt := appendTable(&l.message, t.operations)
	// The GPU's copy has the room of the slice, and so grows as seldom.
	if err := l.memory.grow(&l.uploads, cap(l.message)); err != nil {
		return err
	}

	// The results are the distances' parts and then the outputs. Hidden layers follow them.
	chunks := ceilDiv(l.net.Parameters, hostChunk)
	parts, outputs := len(t.pairs)*chunks, len(t.networks)*l.net.Output.Size()
	size := parts + ceilDiv(outputs, doubleBytes/floatBytes)
	l.results = slices.Grow(l.results[:0], size)[:size]
	if bytes := size*doubleBytes + len(t.networks)*l.hiddenUnits()*floatBytes; bytes > l.output.bytes {
		if err := l.memory.grow(&l.output, 2*bytes); err != nil {
			return err
		}
	}

	driver.StartUpload(l.stream, l.uploads.address, l.message)
	tablesAt, resultsAt := l.uploads.address, l.output.address
	l.apply(at(tablesAt, sequencesAt), at(tablesAt, boundsAt), at(tablesAt, operationsAt))
	l.decode(at(tablesAt, networksAt), at(resultsAt, parts*doubleBytes), at(resultsAt, size*doubleBytes))
	l.measure(at(tablesAt, pairsAt), resultsAt, chunks)
	if err := driver.Download(l.stream, l.results, resultsAt); err != nil {
		return err
	}
	floats := unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(l.results[parts:]))), outputs)
	scatter(batch, l.results[:parts], chunks, floats)
	return nil
}

func (l *launcher) hiddenUnits() (units int) {
	for _, s := range l.stages[:len(l.stages)-1] {
		units += s.product.Units
	}
	return units
}

func (l *launcher) apply(table, bounds, operations driver.Pointer) {
	if count := len(l.tables.sequences); count > 0 {
		blocks := count * ceilDiv(int(l.layout.stride), 4*lanes)
		driver.Launch(l.stream, "applySequences", grid(blocks, 1), &sequences{
			sequences: table, bounds: bounds, operations: operations, layout: l.layout, count: int32(count),
		})
	}
}

func (l *launcher) decode(networks, outputs, hidden driver.Pointer) {
	count := len(l.tables.networks)
	if count == 0 {
		return
	}
	var inputs driver.Pointer
	for i, s := range l.stages {
		layer, to := s.product, hidden
		if i == len(l.stages)-1 {
			to = outputs
		}
		driver.Launch(l.stream, "affine", grid(ceilDiv(count*layer.Units, threads), 1), &affine{
			networks: networks, inputs: inputs, outputs: to,
			weightsAt: int32(layer.Weights.Offset), biasesAt: int32(layer.Biases.Offset), slopeAt: int32(s.before),
			rows: int32(layer.Units), columns: int32(layer.In.Size()), count: int32(count),
		})
		inputs, hidden = to, at(hidden, count*layer.Units*floatBytes)
	}
}

func (l *launcher) measure(pairs, parts driver.Pointer, chunks int) {
	if count := len(l.tables.pairs); count > 0 {
		driver.Launch(l.stream, "pairDistances", grid(ceilDiv(count*chunks*hostLanes, threads), 1), &pairDistances{
			pairs: pairs, parts: parts, dim: l.layout.dim, chunks: int32(chunks), count: int32(count),
		})
	}
}

// scatter gives each request its results. A distance is the sum of so many parts.
func scatter(batch []*request, parts []float64, chunks int, outputs []float32) {
	for _, r := range batch {
		copied := copy(r.outputs, outputs)
		outputs = outputs[copied:]
		for i := range r.distances {
			r.distances[i] = 0
			for _, part := range parts[:chunks] {
				r.distances[i] += part
			}
			parts = parts[chunks:]
		}
	}
}
