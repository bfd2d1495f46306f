package plots

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// MaxSeries is how many series a chart can tell apart.
const MaxSeries = 8

// dashes tell the series apart without colour, too.
var dashes = [MaxSeries][]vg.Length{nil, {6, 2}, {2, 1.5}, {7, 2, 1.5, 2}, nil, {4, 3}, {10, 2}, {1.2, 2.5}}

// A Series is a line, with a band from Low to High if those are given.
// It starts at its first finite Y, and has a gap where Y is NaN.
type Series struct {
	Label string
	// Style is under MaxSeries.
	Style           int
	X, Y, Low, High []float64
	// Bounds, unless nil or NaN, say that the value at each X is above that.
	Bounds []float64
	// Budget, if above 0, is the X at which the line has a cross.
	Budget float64
}

// A Chart is some series over common axes. What lies outside their range is drawn at its edge.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Target, if not nil, is marked with a level line.
	Target *float64
	// Marked says that the series are a few points, each with a mark and its band as a bar.
	Marked bool
	// Yardstick, if not nil, is a broad line behind the others.
	Yardstick *Series
}

// Figure draws the chart.
func (c Chart) Figure() *Figure {
	p := newPlot()
	c.X.apply(&p.X)
	c.Y.apply(&p.Y)
	if c.Marked {
		// Room for the marks at the edges.
		wide, high := 0.06*(p.X.Max-p.X.Min), 0.04*(p.Y.Max-p.Y.Min)
		p.X.Min, p.X.Max = p.X.Min-wide, p.X.Max+wide
		p.Y.Min, p.Y.Max = p.Y.Min-high, p.Y.Max+high
	}
	p.Add(lines{c})
	f := &Figure{title: c.Title, panels: [][]panel{{p}}, panel: vg.Point{X: 340, Y: 215}}
	for _, s := range c.Series {
		if s.Label != "" {
			f.entries = append(f.entries, c.entryOf(s))
		}
	}
	if c.Yardstick != nil {
		f.entries = append(f.entries, lineEntry(c.Yardstick.Label, yardstickStyle))
	}
	if slices.ContainsFunc(c.Series, func(s Series) bool { return s.Bounds != nil }) {
		f.entries = append(f.entries, boundMark.entry())
	}
	if slices.ContainsFunc(c.Series, func(s Series) bool { return s.Budget > 0 }) {
		f.entries = append(f.entries, budgetMark.entry())
	}
	if c.Target != nil {
		f.entries = append(f.entries, lineEntry("target", targetStyle))
	}
	return f
}

func (c Chart) entryOf(s Series) entry {
	line := lineEntry(s.Label, lineStyle(s.Style))
	if !c.Marked {
		return line
	}
	return entry{s.Label, func(c draw.Canvas, at vg.Point) {
		line.sample(c, at)
		markOf(s.Style).draw(c, []vg.Point{at})
	}}
}

var (
	yardstickStyle = draw.LineStyle{Color: color.NRGBA{0xd9, 0xcc, 0xa8, 0xff}, Width: 4}
	gridStyle      = draw.LineStyle{Color: color.Gray{0xe8}, Width: 0.5}
	targetStyle    = draw.LineStyle{Color: color.Gray{0x60}, Width: 0.4}
)

func lineStyle(style int) draw.LineStyle {
	return draw.LineStyle{Color: palette[style], Width: 1.4, Dashes: dashes[style]}
}

func lineEntry(label string, style draw.LineStyle) entry {
	return entry{label, func(c draw.Canvas, at vg.Point) {
		c.StrokeLine2(style, at.X-sampleWidth/2, at.Y, at.X+sampleWidth/2, at.Y)
	}}
}

// lines plots a chart's grid, bands and lines.
type lines struct{ Chart }

func (l lines) Plot(c draw.Canvas, p *plot.Plot) {
	drawGrid(c, p)
	toX, toY := p.Transforms(&c)
	place := func(x, y float64) vg.Point { return vg.Point{X: toX(l.X.scale(x)), Y: toY(l.Y.scale(y))} }
	if l.Yardstick != nil {
		c.StrokeLines(yardstickStyle, l.Yardstick.stretches(l.Yardstick.Y, place)...)
	}
	for _, s := range l.Series {
		if !l.Marked {
			s.drawBand(c, place)
		}
	}
	if l.Target != nil {
		y := toY(l.Y.scale(*l.Target))
		c.StrokeLine2(targetStyle, c.Min.X, y, c.Max.X, y)
	}
	for i, s := range slices.Backward(l.Series) {
		for _, path := range s.stretches(s.Y, place) {
			if len(path) > 1 {
				c.StrokeLines(lineStyle(s.Style), path)
			} else if !l.Marked {
				dot := draw.GlyphStyle{Color: palette[s.Style], Radius: 2, Shape: draw.CircleGlyph{}}
				c.DrawGlyphNoClip(dot, path[0])
			}
		}
		if l.Marked {
			s.drawMarks(c, place)
		}
		// Equal budgets give equal bounds, which would hide each other.
		s.drawBounds(c, place, 4*vg.Length(i)-2*vg.Length(len(l.Series)-1))
		if s.Budget > 0 {
			budgetMark.in(s.Style).draw(c, []vg.Point{place(s.Budget, s.at(s.Budget))})
		}
	}
}

// A placer finds a pair of values on the canvas.
type placer func(x, y float64) vg.Point

// stretches are the paths between the series' gaps, through its Y or an edge of its band.
func (s Series) stretches(ys []float64, place placer) (paths [][]vg.Point) {
	var path []vg.Point
	for i, y := range ys {
		if math.IsNaN(s.Y[i]) {
			paths = append(paths, path)
			path = nil
		} else if len(path) > 0 || !math.IsInf(s.Y[i], 0) {
			path = extend(path, place(s.X[i], y))
		}
	}
	return slices.DeleteFunc(append(paths, path), func(path []vg.Point) bool { return path == nil })
}

// at interpolates the series.
func (s Series) at(x float64) float64 {
	i, _ := slices.BinarySearch(s.X, x)
	if i == 0 || i == len(s.X) {
		return s.Y[max(0, i-1)]
	}
	return s.Y[i-1] + (s.Y[i]-s.Y[i-1])*(x-s.X[i-1])/(s.X[i]-s.X[i-1])
}

func (s Series) drawBand(c draw.Canvas, place placer) {
	shade, highs := palette[s.Style], s.stretches(s.High, place)
	shade.A = 0x20
	for i, low := range s.stretches(s.Low, place) {
		slices.Reverse(highs[i])
		c.FillPolygon(shade, append(low, highs[i]...))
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
