package plots

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// axisLength is about that of an X axis, along which axisLetters fit.
const axisLength, axisLetters = 320, 60

// An Axis has a range that the caller chooses, so that related charts can share it.
// On a Log axis that range is positive.
type Axis struct {
	Label string
	// Whole asks for ticks at whole numbers only.
	Log, Whole bool
	Min, Max   float64
	// Categories, if any, name the whole numbers from 0.
	Categories []string
	// Ticks, if any, are the only values that are marked.
	Ticks []float64
}

// scale clamps a value and, on a log axis, takes its logarithm: the plot itself is always linear.
func (a Axis) scale(x float64) float64 {
	x = min(max(x, a.Min), a.Max)
	if a.Log {
		return math.Log10(x)
	}
	return x
}

func (a Axis) apply(to *plot.Axis) {
	to.Label.Text = a.Label
	to.Min = a.scale(a.Min)
	to.Max = a.scale(a.Max)
	// Ticks need a range well above rounding error.
	if least := max(1e-7*math.Abs(to.Min), 1e-100); to.Max-to.Min < least {
		to.Min -= max(0.5, least)
		to.Max += max(0.5, least)
	}
	to.Tick.Marker = plot.ConstantTicks(a.ticks(to.Min, to.Max))
}

func (a Axis) ticks(from, to float64) []plot.Tick {
	switch {
	case a.Categories != nil:
		return categoryTicks(a.Categories, sideBySide(axisLength))
	case a.Ticks != nil:
		return a.givenTicks(to - from)
	case a.Log:
		return decades(from, to)
	}
	return slices.DeleteFunc(evenTicks(from, to), func(tick plot.Tick) bool {
		return a.Whole && math.Abs(tick.Value-math.Round(tick.Value)) > 1e-6
	})
}

// givenTicks leaves out those whose labels would touch the one before.
func (a Axis) givenTicks(span float64) (ticks []plot.Tick) {
	free := math.Inf(-1)
	for _, value := range a.Ticks {
		tick := plot.Tick{Value: a.scale(value), Label: strconv.FormatFloat(value, 'g', 6, 64)}
		if half := span * float64(len(tick.Label)+1) / (2 * axisLetters); tick.Value-half >= free {
			ticks = append(ticks, tick)
			free = tick.Value + half
		}
	}
	return ticks
}

// categoryTicks labels only some of many names. room gives the width and the lines that each of so many labels has.
func categoryTicks(names []string, room func(labels int) (vg.Length, int)) (ticks []plot.Tick) {
	const mostLabels = 12
	stride := (len(names) + mostLabels - 1) / mostLabels
	width, most := room((len(names) + stride - 1) / stride)
	for i := 0; i < len(names); i += stride {
		lines := wrap(names[i], textStyle(8), width)
		if len(lines) > most {
			lines = lines[:most]
			lines[most-1] += "…"
		}
		label := cmp.Or(strings.Join(lines, "\n"), " ") // no label makes a minor tick
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: label})
	}
	return ticks
}

// sideBySide is the room of labels that share the length of an X axis.
func sideBySide(length vg.Length) func(labels int) (vg.Length, int) {
	return func(labels int) (vg.Length, int) { return length / vg.Length(labels), 3 }
}

// evenTicks marks multiples of 1, 2 or 5 times a power of ten.
func evenTicks(from, to float64) (ticks []plot.Tick) {
	const most = 7
	least := to/most - from/most
	step := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, multiple := range []float64{1, 2, 5, 10} {
		if step*multiple >= least {
			step *= multiple
			break
		}
	}
	for i := int(math.Ceil(from/step - 1e-6)); float64(i) <= to/step+1e-6; i++ {
		ticks = append(ticks, plot.Tick{
			Value: float64(i) * step, Label: strconv.FormatFloat(float64(i)*step, 'g', 10, 64),
		})
	}
	return ticks
}

// decades marks powers of ten, fewer on a long axis and with their multiples on a short one.
func decades(from, to float64) (ticks []plot.Tick) {
	multiples, stride := []int{1}, int((to-from)/9)+1
	if to-from < 1 {
		multiples = []int{1, 2, 3, 4, 5, 6, 7, 8, 9}
	} else if to-from < 2.5 {
		multiples = []int{1, 2, 5}
	}
	for power := int(math.Floor(from)); float64(power) <= to; power++ {
		for _, m := range multiples {
			at, label := float64(power)+math.Log10(float64(m)), strconv.Itoa(m)+"e"+strconv.Itoa(power)
			if from > -4 && to < 5 { // one notation for the whole axis
				label = strconv.FormatFloat(float64(m)*math.Pow10(power), 'f', max(0, -power), 64)
			}
			if at >= from-1e-9 && at <= to+1e-9 && power%stride == 0 {
				ticks = append(ticks, plot.Tick{Value: at, Label: label})
			}
		}
	}
	return ticks
}

func drawGrid(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	var grid vg.Path
	for _, tick := range p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max) {
		grid.Move(vg.Point{X: toX(tick.Value), Y: c.Min.Y})
		grid.Line(vg.Point{X: toX(tick.Value), Y: c.Max.Y})
	}
	for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		grid.Move(vg.Point{X: c.Min.X, Y: toY(tick.Value)})
		grid.Line(vg.Point{X: c.Max.X, Y: toY(tick.Value)})
	}
	c.SetLineStyle(gridStyle)
	c.Stroke(grid)
}
