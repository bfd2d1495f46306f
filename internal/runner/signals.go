package runner

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// The causes with which Signals cancels its context.
var (
	ErrInterrupted = errors.New("interrupted")
	ErrTimeLimit   = errors.New("the time limit is near")
)

// SurviveClosedPipes makes a write to a closed stdout or stderr an error, where it would end the process.
// The signal is caught, not ignored: programs that are started would inherit the ignoring.
func SurviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// Signals returns a context that Ctrl-C, TERM, a hang-up and the time-limit
// warning (USR1) cancel. A second Ctrl-C ends the process at once; TERM never
// does, because Slurm sends it while a warned task is still saving.
func Signals(parent context.Context) (ctx context.Context, release func()) {
	SurviveClosedPipes()
	ctx, cancel := context.WithCancelCause(parent)
	received := make(chan os.Signal, 1)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM, syscall.SIGUSR1)
	if !signal.Ignored(syscall.SIGHUP) { // nohup keeps its meaning
		signal.Notify(received, syscall.SIGHUP)
	}
	go func() {
		select {
		case first := <-received:
			signal.Reset(os.Interrupt)
			if first == syscall.SIGUSR1 {
				cancel(ErrTimeLimit)
			}
			cancel(ErrInterrupted)
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(received)
		cancel(nil)
	}
}
