package plots

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	boundMark = dotStyle{
		"lower bound", color.NRGBA{0x60, 0x60, 0x60, 0xff},
		[][]vg.Point{{{Y: -3}, {Y: 4}}, {{X: -1.8, Y: 1}, {Y: 4}, {X: 1.8, Y: 1}}}, 0.9,
	}
	budgetMark = dotStyle{
		"budget", color.NRGBA{0x60, 0x60, 0x60, 0xff},
		[][]vg.Point{{{X: -3.5, Y: -3.5}, {X: 3.5, Y: 3.5}}, {{X: -3.5, Y: 3.5}, {X: 3.5, Y: -3.5}}}, 1.4,
	}
)

// outlines tell marked series apart without colour, too.
var outlines = [MaxSeries][]vg.Point{
	polygon(12, 0, 2.6), polygon(4, 45, 3.2), polygon(3, 90, 3.6), polygon(4, 0, 3.4),
	polygon(3, 270, 3.6), polygon(5, 90, 3), polygon(3, 180, 3.6), polygon(3, 0, 3.6),
}

// polygon is regular, with its first corner at an angle in degrees. It passes that corner twice, to close neatly.
func polygon(corners int, first, radius float64) (outline []vg.Point) {
	for i := range corners + 2 {
		sin, cos := math.Sincos((first + 360*float64(i)/float64(corners)) * math.Pi / 180)
		outline = append(outline, vg.Point{X: vg.Length(radius * cos), Y: vg.Length(radius * sin)})
	}
	return outline
}

func markOf(style int) dotStyle {
	return dotStyle{paint: palette[style], strokes: [][]vg.Point{outlines[style]}, width: 1.1}
}

// in gives the mark the colour of a series.
func (s dotStyle) in(style int) dotStyle {
	s.paint = palette[style]
	return s
}

func (s Series) drawMarks(c draw.Canvas, place placer) {
	var centres []vg.Point
	for i, y := range s.Y {
		if math.IsNaN(y) || math.IsInf(y, 0) {
			continue
		}
		centres = append(centres, place(s.X[i], y))
		if s.Low != nil && !math.IsNaN(s.Low[i]) && !math.IsNaN(s.High[i]) {
			bar := []vg.Point{rounded(place(s.X[i], s.Low[i])), rounded(place(s.X[i], s.High[i]))}
			c.StrokeLines(draw.LineStyle{Color: palette[s.Style], Width: 0.7}, bar)
		}
	}
	markOf(s.Style).draw(c, centres)
}

func (s Series) drawBounds(c draw.Canvas, place placer, aside vg.Length) {
	var centres []vg.Point
	for i, bound := range s.Bounds {
		if !math.IsNaN(bound) {
			centres = append(centres, place(s.X[i], bound).Add(vg.Point{X: aside}))
		}
	}
	boundMark.in(s.Style).draw(c, centres)
}
