package plots

import (
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// MaxSeries is how many series a chart can tell apart.
const MaxSeries = 8

// dashes tell the series apart without colour, too.
var dashes = [MaxSeries][]vg.Length{nil, {6, 2}, {2, 1.5}, {7, 2, 1.5, 2}, nil, {4, 3}, {10, 2}, {1.2, 2.5}}

// An Axis has a range that the caller chooses, so that related charts can share it.
// On a Log axis that range is positive.
type Axis struct {
	Label string
	// Whole asks for ticks at whole numbers only.
	Log, Whole bool
	Min, Max   float64
}

// A Series is a line, with a band from Low to High if those are given.
// It starts at its first finite Y.
type Series struct {
	Label string
	// Style is under MaxSeries.
	Style           int
	X, Y, Low, High []float64
}

// A Chart is some series over common axes. What lies outside their range is drawn at its edge.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Target, if not nil, is marked with a level line.
	Target *float64
}

// Figure draws the chart.
func (c Chart) Figure() *Figure {
	p := newPlot()
	c.X.apply(&p.X)
	c.Y.apply(&p.Y)
	p.Add(lines{c})
	f := &Figure{title: c.Title, panels: [][]*plot.Plot{{p}}, panel: vg.Point{X: 340, Y: 215}}
	for _, s := range c.Series {
		f.entries = append(f.entries, lineEntry(s.Label, lineStyle(s.Style)))
	}
	if c.Target != nil {
		f.entries = append(f.entries, lineEntry("target", targetStyle))
	}
	return f
}

var (
	gridStyle   = draw.LineStyle{Color: color.Gray{0xe8}, Width: 0.5}
	targetStyle = draw.LineStyle{Color: color.Gray{0x60}, Width: 0.4}
)

func lineStyle(style int) draw.LineStyle {
	return draw.LineStyle{Color: palette[style], Width: 1.4, Dashes: dashes[style]}
}

func lineEntry(label string, style draw.LineStyle) entry {
	return entry{label, func(c draw.Canvas, at vg.Point) {
		c.StrokeLine2(style, at.X-sampleWidth/2, at.Y, at.X+sampleWidth/2, at.Y)
	}}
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
	if a.Log {
		to.Tick.Marker = plot.ConstantTicks(decades(to.Min, to.Max))
		return
	}
	to.Tick.Marker = plot.ConstantTicks(slices.DeleteFunc(evenTicks(to.Min, to.Max), func(tick plot.Tick) bool {
		return a.Whole && math.Abs(tick.Value-math.Round(tick.Value)) > 1e-6
	}))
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
	multiples, stride := []int{1}, int((to-from)/7)+1
	if to-from < 1 {
		multiples = []int{1, 2, 3, 4, 5, 6, 7, 8, 9}
	} else if to-from < 2.5 {
		multiples = []int{1, 2, 5}
	}
	for power := int(math.Floor(from)); float64(power) <= to; power++ {
		for _, m := range multiples {
			at, label := float64(power)+math.Log10(float64(m)), strconv.Itoa(m)+"e"+strconv.Itoa(power)
			if power > -4 && power < 5 {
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

// lines plots a chart's grid, bands and lines.
type lines struct{ Chart }

func (l lines) Plot(c draw.Canvas, p *plot.Plot) {
	drawGrid(c, p)
	toX, toY := p.Transforms(&c)
	points := func(s Series, ys []float64) []vg.Point {
		var path []vg.Point
		for i, y := range ys {
			if len(path) > 0 || !math.IsInf(s.Y[i], 0) {
				path = extend(path, vg.Point{X: toX(l.X.scale(s.X[i])), Y: toY(l.Y.scale(y))})
			}
		}
		return path
	}
	for _, s := range l.Series {
		shade, back := palette[s.Style], points(s, s.High)
		shade.A = 0x20
		slices.Reverse(back)
		c.FillPolygon(shade, append(points(s, s.Low), back...))
	}
	if l.Target != nil {
		y := toY(l.Y.scale(*l.Target))
		c.StrokeLine2(targetStyle, c.Min.X, y, c.Max.X, y)
	}
	for _, s := range slices.Backward(l.Series) {
		if path := points(s, s.Y); len(path) == 1 {
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: palette[s.Style], Radius: 2, Shape: draw.CircleGlyph{}}, path[0])
		} else {
			c.StrokeLines(lineStyle(s.Style), path)
		}
	}
}

// extend adds a point to a path. It rounds and merges level stretches, which halves a page of many charts.
func extend(path []vg.Point, next vg.Point) []vg.Point {
	next = rounded(next)
	if n := len(path); n >= 2 && path[n-1].Y == next.Y && path[n-2].Y == next.Y {
		path = path[:n-1]
	}
	return append(path, next)
}
