package programs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"msnsweep/internal/design"
	"msnsweep/param"
	"msnsweep/problems"
)

// requestBytes is about the most of designs that one request holds, unless the function is vectorized.
const requestBytes = 1 << 20

// A functionSession is the session of an objective that is a Python function.
type functionSession struct {
	objective *objective
	launch    launch
	launcher  *launcher
	// seeds and designs are those of the request in hand.
	seeds   []float64
	designs [][]float64
}

func (o *objective) openFunction(l launch, _ problems.Setup) (session, error) {
	s := &functionSession{objective: o, launch: l}
	if err := s.start(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *functionSession) start() error {
	o := s.objective
	started, err := o.startLauncher(s.launch, map[string]any{
		"variables": o.variables, "constraints": o.constraints, "noisy": o.noisy, "vectorized": o.vectorized,
	})
	if err == nil {
		s.launcher = started
	}
	return err
}

func (s *functionSession) ask(ctx context.Context, trials *design.Trials, indices []int) (int, error) {
	if o := s.objective; !o.vectorized {
		size := min(requestBytes/(8*s.launch.dim), (ledgerSize-1)/(1+o.constraints))
		return s.askInParts(ctx, trials, indices, max(1, size))
	}
	done, cause := s.askInParts(ctx, trials, indices, len(indices))
	if cause == nil || len(indices)-done == 1 || !isCrash(cause) {
		return done, cause
	}
	// One of many designs ended the process. Another finds out which, with a call for each.
	if err := s.end(ctx, cause); ctx.Err() != nil {
		return done, err
	}
	if err := s.start(); err != nil {
		return done, finalError{err}
	}
	more, cause := s.askInParts(ctx, trials, indices[done:], 1)
	return done + more, cause
}

func isCrash(cause error) bool { return !isA[finalError](cause) && !isA[raisedError](cause) }

func (s *functionSession) askInParts(
	ctx context.Context, trials *design.Trials, indices []int, size int,
) (done int, cause error) {
	if err := s.launcher.awaitReady(ctx); err != nil {
		if isCrash(err) && ctx.Err() == nil {
			err = fmt.Errorf("while it was being loaded, its process %w", err)
		}
		return 0, unreadError{err}
	}
	for done < len(indices) && cause == nil {
		var more int
		more, cause = s.request(ctx, trials, indices[done:min(done+size, len(indices))])
		done += more
	}
	if err := s.launcher.folder.check(); err != nil {
		return 0, err
	}
	return done, cause
}

// request has the outputs come through the ledger, or as lines where the launcher has none or answers all at once.
func (s *functionSession) request(ctx context.Context, trials *design.Trials, indices []int) (int, error) {
	l := s.launcher
	s.seeds, s.designs = s.seeds[:0], s.designs[:0]
	for _, i := range indices {
		s.seeds, s.designs = append(s.seeds, float64(trials.Seeds[i])), append(s.designs, trials.Designs[i])
	}
	if err := errors.Join(l.queueBlock(false, s.seeds), l.queueBlock(true, s.designs...)); err != nil {
		return 0, err
	}
	ledger := l.memory.ledger()
	ledger[0] = 0
	done := 0
	takeEntries := func(count int) {
		for width := 1 + s.objective.constraints; done < count; done++ {
			copy(trials.Outputs[indices[done]], ledger[1+done*width:])
		}
	}
	for done < len(indices) {
		line, err := l.readLine(ctx)
		switch count, isEntered := bytes.CutPrefix(line, []byte("!entered ")); {
		case err != nil:
			takeEntries(min(int(ledger[0]), len(indices)-1))
			return done, err
		case isEntered:
			entered, _ := strconv.Atoi(string(count))
			takeEntries(entered)
		case line[0] == '!':
			takeEntries(int(ledger[0]))
			return done, s.locate(reportedError(line), trials.Designs[indices[done]])
		default:
			if err := s.objective.parseOutputs(line, trials.Outputs[indices[done]]); err != nil {
				return done, err
			}
			done++
		}
	}
	return done, nil
}

// locate adds the design to what the launcher has reported.
func (s *functionSession) locate(reported error, design []float64) error {
	o := s.objective
	if raised, ok := errors.AsType[raisedError](reported); ok {
		err := fmt.Errorf("%s raised an exception at x = %s:\n%w", o.identity, o.show(design), raised.error)
		return raisedError{err}
	}
	return finalError{fmt.Errorf("at x = %s it %w", o.show(design), reported)}
}

// show writes a design for a message, much as the function got it.
func (o *objective) show(design []float64) string {
	const most = 20
	named := o.variables != nil && o.variables[0].Name != ""
	var words []string
	for i, value := range design[:min(len(design), most)] {
		word := fmt.Sprint(value)
		if named {
			word = fmt.Sprintf("%q: %s", o.variables[i].Name, param.Format(o.variables[i].Typed(value)))
		}
		words = append(words, word)
	}
	if len(design) > most {
		words = append(words, fmt.Sprintf("and %d more", len(design)-most))
	}
	if named {
		return "{" + strings.Join(words, ", ") + "}"
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func (s *functionSession) end(ctx context.Context, cause error) error {
	l := s.launcher
	final, isFinal := errors.AsType[finalError](cause)
	isRaised := isA[raisedError](cause)
	if isFinal {
		cause = final.error
	}
	l.stop(cause != nil && !isRaised && !errors.Is(cause, errEnded))
	switch {
	case cause == nil || isRaised:
		return cause
	case isFinal && ctx.Err() == nil && l.stderr.String() == "": // the launcher has said all that there is
		return finalError{fmt.Errorf("%s: %w", s.objective.identity, cause)}
	case isFinal:
		return finalError{l.explain(ctx, cause)}
	}
	return l.explain(ctx, cause)
}

func (s *functionSession) stderr() string { return s.launcher.stderr.String() }
