package plots

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Dot is a point of a Scatter.
type Dot struct{ X, Y float64 }

// A Scatter shows designs' values against one variable. What lies outside the axes' range is drawn at its edge.
type Scatter struct {
	Title string
	X, Y  Axis
	// Best has at most one dot.
	Feasible, Infeasible, Best []Dot
}

// A dotStyle draws dots as one path, which keeps a page of many small.
type dotStyle struct {
	label string
	paint color.NRGBA
	// strokes are the lines of one mark, around the origin.
	strokes [][]vg.Point
	width   vg.Length
}

var (
	feasibleDots = dotStyle{
		"feasible", color.NRGBA{0x00, 0x72, 0xb2, 0xb0}, [][]vg.Point{{{X: -1.2}, {X: 1.2}}}, 2.4,
	}
	infeasibleDots = dotStyle{
		"infeasible", color.NRGBA{0xe6, 0x9f, 0x00, 0xc0},
		[][]vg.Point{{{X: -1.5, Y: -1.5}, {X: 1.5, Y: 1.5}}, {{X: -1.5, Y: 1.5}, {X: 1.5, Y: -1.5}}}, 0.7,
	}
	bestDot = dotStyle{
		"best design", color.NRGBA{A: 0xff}, [][]vg.Point{{{X: -5}, {Y: 5}, {X: 5}, {Y: -5}, {X: -5}}}, 1.2,
	}
)

func (s dotStyle) draw(c draw.Canvas, centres []vg.Point) {
	if len(centres) == 0 {
		return
	}
	var path vg.Path
	for _, centre := range centres {
		for _, stroke := range s.strokes {
			path.Move(rounded(centre.Add(stroke[0])))
			for _, next := range stroke[1:] {
				path.Line(rounded(centre.Add(next)))
			}
		}
	}
	c.SetLineStyle(draw.LineStyle{Color: s.paint, Width: s.width})
	c.Stroke(path)
}

func (s dotStyle) entry() entry {
	return entry{s.label, func(c draw.Canvas, at vg.Point) { s.draw(c, []vg.Point{at}) }}
}

// Figure draws the scatter.
func (s Scatter) Figure() *Figure {
	p := newPlot()
	s.X.apply(&p.X)
	s.Y.apply(&p.Y)
	p.X.Padding, p.Y.Padding = margin, margin // room for the marks at the edges
	p.Add(dots{s})
	f := &Figure{title: s.Title, panels: [][]panel{{p}}, panel: vg.Point{X: 340, Y: 190}}
	if len(s.Infeasible) > 0 {
		f.entries = append(f.entries, feasibleDots.entry(), infeasibleDots.entry())
	}
	if len(s.Best) > 0 {
		f.entries = append(f.entries, bestDot.entry())
	}
	return f
}

// dots plots a scatter's grid and marks.
type dots struct{ Scatter }

func (d dots) Plot(c draw.Canvas, p *plot.Plot) {
	drawGrid(c, p)
	toX, toY := p.Transforms(&c)
	place := func(all []Dot) (centres []vg.Point) {
		for _, dot := range all {
			centres = append(centres, vg.Point{X: toX(d.X.scale(dot.X)), Y: toY(d.Y.scale(dot.Y))})
		}
		return centres
	}
	infeasibleDots.draw(c, place(d.Infeasible))
	feasibleDots.draw(c, place(d.Feasible))
	bestDot.draw(c, place(d.Best))
}

// rounded keeps a tenth of a printer's point.
func rounded(p vg.Point) vg.Point {
	return vg.Point{X: vg.Length(math.Round(float64(p.X)*10) / 10), Y: vg.Length(math.Round(float64(p.Y)*10) / 10)}
}
