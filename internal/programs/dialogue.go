package programs

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"msnsweep/optimizers"
	"msnsweep/search"
)

// A briefing is what an optimizer is told of its run. A function gets the vectors in binary instead.
type briefing struct {
	Seed   uint64       `json:"seed"`
	Dim    int          `json:"dim"`
	Bounds [][2]float64 `json:"bounds,omitempty"`
	Start  [][2]float64 `json:"start,omitempty"`
	Guess  []float64    `json:"guess,omitempty"`
	// Integer marks the coordinates that are rounded to whole numbers. It is absent if there are none.
	Integer        []bool          `json:"integer,omitempty"`
	Population     int             `json:"population"`
	MaxSteps       int             `json:"max_steps"`
	MaxEvaluations int             `json:"max_evaluations"`
	Params         json.RawMessage `json:"params"`
}

func brief(l launch, setup optimizers.Setup) briefing {
	b := briefing{
		Seed: l.seed, Dim: l.dim, Params: l.params,
		Population: setup.Population, MaxSteps: setup.MaxSteps, MaxEvaluations: setup.MaxEvaluations,
	}
	for _, v := range setup.Space.Variables {
		b.Integer = append(b.Integer, v.Discrete() && !v.Log)
	}
	if !slices.Contains(b.Integer, true) {
		b.Integer = nil
	}
	return b
}

// hasOwnStart says that a search should begin in a part of the box.
func hasOwnStart(setup optimizers.Setup) bool { return setup.Weights || setup.Space.Guess != nil }

// pairs gives the limits as JSON can hold them: finite.
func pairs(box search.Box) [][2]float64 {
	limits := make([][2]float64, box.Dim())
	for i := range limits {
		limits[i] = [2]float64{max(box.Lower[i], -math.MaxFloat64), min(box.Upper[i], math.MaxFloat64)}
	}
	return limits
}

// A textDialogue is that of a command.
type textDialogue struct {
	*process
	dim int
}

func (p *program) openTextDialogue(l launch, setup optimizers.Setup) (dialogue, *process, error) {
	b := brief(l, setup)
	b.Bounds, b.Guess = pairs(setup.Space.Box), setup.Space.Guess
	if hasOwnStart(setup) {
		b.Start = pairs(setup.Space.Start)
	}
	line, err := json.Marshal(b)
	if err != nil {
		return nil, nil, err
	}
	started, err := p.start(l)
	if err != nil {
		return nil, nil, err
	}
	started.unsent = append(line, '\n')
	return &textDialogue{process: started, dim: l.dim}, started, nil
}

// readPoints takes a line of one point, or of several with semicolons between them.
func (d *textDialogue) readPoints(ctx context.Context, points []float64) ([]float64, error) {
	line, err := d.readLine(ctx)
	if err != nil {
		return nil, err
	}
	for point := range bytes.SplitSeq(line, []byte(";")) {
		before, numeric := len(points), true
		for word := range bytes.FieldsSeq(point) {
			x, ok := parseNumber(word)
			points = append(points, x)
			numeric = numeric && ok
		}
		if !numeric || len(points)-before != d.dim {
			return nil, fmt.Errorf("printed %.200q, which is not a point of %d bare numbers with spaces between them "+
				"(in Python: print(*map(float, x))); send anything but points to stderr", point, d.dim)
		}
	}
	return points, nil
}

func (d *textDialogue) answer(values []float64) error {
	d.unsent = appendLine(d.unsent, values)
	return nil
}

// A functionDialogue is that of a Python function.
type functionDialogue struct {
	*launcher
	// limits are the bounds, the start if there is one and the guess if there is one, until they are sent.
	limits [][]float64
}

func (p *program) openFunctionDialogue(l launch, setup optimizers.Setup) (dialogue, *process, error) {
	started, err := p.startLauncher(l, brief(l, setup))
	if err != nil {
		return nil, nil, err
	}
	space := setup.Space
	d := &functionDialogue{launcher: started, limits: [][]float64{space.Lower, space.Upper}}
	if hasOwnStart(setup) {
		d.limits = append(d.limits, space.Start.Lower, space.Start.Upper, space.Guess)
	}
	return d, started.process, nil
}

func (d *functionDialogue) readPoints(ctx context.Context, points []float64) ([]float64, error) {
	if !d.ready {
		if err := d.awaitReady(ctx); err != nil {
			return nil, err
		}
		if err := d.queueBlock(true, d.limits...); err != nil {
			return nil, err
		}
	}
	line, err := d.readLine(ctx)
	if err != nil {
		return nil, err
	}
	extend := func(size int) []byte {
		before := len(points)
		points = slices.Grow(points, size/8)[:before+size/8]
		return bytesOf(points[before:])
	}
	switch kind, rest, _ := bytes.Cut(line, []byte(" ")); string(kind) {
	case "!points":
		_, err = hex.Decode(extend(len(rest)/2), rest)
		return points, err
	case "!shared":
		size, err := strconv.Atoi(string(rest))
		if err != nil {
			return nil, err
		}
		shared, err := d.memory.room(size)
		copy(extend(size), shared)
		return points, err
	}
	return nil, reportedError(line)
}

func (d *functionDialogue) answer(values []float64) error { return d.queueBlock(true, values) }
