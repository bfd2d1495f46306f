package programs

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// headStart is the longest that one process works alone on a program of unknown speed.
	headStart = time.Second
	// dealPeriod is how often idle workers are looked at, while any trial is waiting.
	dealPeriod = evidence * slowEvaluation
)

// deal hands the trials to workers as they come free, so that uneven evaluations leave no process idle.
func (b *batch) deal(ctx context.Context) (err error) {
	b.parts = b.quickParts()
	switch {
	case b.parts > 1:
		err = b.split(ctx)
	case b.trials.Alone, b.pace.isProvenFast(), b.waiting() <= 1, len(b.workers) == 1 && b.setup.Nodes == nil:
		err = b.workers[0].work(ctx, b)
	default:
		err = b.spread(ctx)
	}
	if err != nil {
		return err
	}
	return b.hopeless()
}

// quickParts is how many processes a fast function's batch is worth. One that is noisy keeps
// to one: with a generator of its own, its values would depend on the timing.
func (b *batch) quickParts() int {
	if o := b.objective; !o.isFunction() || o.vectorized || b.spec.Noisy || b.trials.Repeat || !b.pace.isProvenFast() {
		return 1
	}
	return min(b.ownCores(), b.pace.worthProcesses(len(b.queue)))
}

// split gives equal parts of the batch to processes on this node. Single trials would cost more to hand out than to do.
func (b *batch) split(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range b.workers[:b.parts] {
		group.Go(func() error { return w.work(ctx, b) })
	}
	return group.Wait()
}

// spread starts further processes once they are worth it. Workers also return when there is nothing
// for them, and are set to work again if a failure or a lost node brings trials back.
func (b *batch) spread(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	returned := make(chan *worker)
	looks := time.NewTicker(dealPeriod)
	defer looks.Stop()

	began, busy := time.Now(), 0
	for look := true; ; {
		if waiting := b.waiting(); waiting > 0 && ctx.Err() == nil && (look || busy == 0) {
			idle, err := b.idleWorkers(ctx, b.Slow() || time.Since(began) > headStart)
			if err != nil {
				cancel(err)
			}
			for _, w := range idle[:min(len(idle), waiting)] {
				w.busy = true
				busy++
				go func() {
					if err := w.work(ctx, b); err != nil {
						cancel(err)
					}
					returned <- w
				}()
			}
		}
		if busy == 0 {
			return context.Cause(ctx)
		}
		select {
		case w := <-returned:
			w.busy, look = false, false
			busy--
		case <-looks.C:
			look = true
		}
	}
}

// idleWorkers returns those that could take a trial: only the first, unless others are worth starting.
func (s *simulator) idleWorkers(ctx context.Context, many bool) (idle []*worker, err error) {
	candidates := s.workers[:1]
	if many {
		if err := s.borrowCores(ctx); err != nil {
			return nil, err
		}
		candidates = s.workers
	}
	for _, w := range candidates {
		if !w.busy && w.isFit() {
			idle = append(idle, w)
		}
	}
	return idle, nil
}

// borrowCores brings the workers on other nodes in line with the run's share of their cores, as far as they are idle.
func (s *simulator) borrowCores(ctx context.Context) error {
	lender := s.setup.Nodes
	if lender == nil {
		return nil
	}
	if err := s.dismiss(ctx, len(s.workers), func(w *worker) bool { return w.node.Cause() != nil }); err != nil {
		return err
	}
	granted, excess := lender.Want(max(0, min(s.objective.processes, s.largestBatch)-s.ownCores()))
	s.mutex.Lock()
	for _, node := range granted {
		s.workers = append(s.workers, &worker{simulator: s, node: node})
	}
	s.mutex.Unlock()
	return s.dismiss(ctx, excess, func(*worker) bool { return true })
}

func (s *simulator) ownCores() int { return max(1, min(s.setup.Cores, s.objective.processes)) }

// dismiss ends up to so many idle workers on other nodes, of those that fit, and gives back their cores.
func (s *simulator) dismiss(ctx context.Context, most int, fits func(*worker) bool) error {
	var ending errgroup.Group
	var kept []*worker
	for _, w := range slices.Backward(s.workers) {
		if most == 0 || w.node == nil || w.busy || !fits(w) {
			kept = append(kept, w)
			continue
		}
		most--
		ending.Go(func() error {
			defer s.setup.Nodes.Return(w.node)
			return w.retire(ctx)
		})
	}
	slices.Reverse(kept)
	s.mutex.Lock()
	s.workers = kept
	s.mutex.Unlock()
	return ending.Wait()
}

// leaveNodes follows the end of all processes.
func (s *simulator) leaveNodes() {
	if s.setup.Nodes != nil {
		_ = s.dismiss(s.ctx, len(s.workers), func(*worker) bool { return true }) // none has a process to fail
		s.setup.Nodes.Leave()
	}
}
