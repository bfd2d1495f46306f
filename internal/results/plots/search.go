package plots

import (
	"cmp"
	"image"
	"image/color"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Landscape is a function's values on a square grid that spans a box, edges included.
type Landscape struct {
	Lower, Upper [2]float64
	// Values has a row for each y, from Lower up. Lower values are drawn darker.
	Values [][]float64
}

// A Snapshot is one step's points.
type Snapshot struct {
	Title string
	// Points holds x and y of one point after another, and Roles, if any, the part that each plays.
	Points []float64
	Roles  []string
}

// A Search is some steps of a run on the contour map of its function.
type Search struct {
	Title     string
	Landscape Landscape
	Snapshots []Snapshot
	// Best is where the run ended. It is marked in every panel, unless it is empty.
	Best []float64
}

const anyPoint = "point"

// roles are drawn in this order, so that the rare ones lie on top.
var roles = []struct {
	name  string
	glyph draw.GlyphStyle
}{
	{anyPoint, draw.GlyphStyle{Color: palette[1], Radius: 2, Shape: draw.CircleGlyph{}}},
	{"blend", draw.GlyphStyle{Color: palette[3], Radius: 2.8, Shape: draw.BoxGlyph{}}},
	{"probe", draw.GlyphStyle{Color: palette[1], Radius: 1.7, Shape: draw.CircleGlyph{}}},
	{"anchor", draw.GlyphStyle{Color: palette[2], Radius: 6, Shape: triangle{}}},
	{"elite", draw.GlyphStyle{Color: palette[0], Radius: 7.5, Shape: draw.RingGlyph{}}},
}

// triangle is hollow, so that the probes close to an anchor show through.
type triangle struct{}

func (triangle) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	var outline vg.Path
	r := style.Radius
	outline.Move(vg.Point{X: at.X, Y: at.Y + r})
	outline.Line(vg.Point{X: at.X - 0.866*r, Y: at.Y - r/2})
	outline.Line(vg.Point{X: at.X + 0.866*r, Y: at.Y - r/2})
	outline.Close()
	c.SetLineStyle(draw.LineStyle{Color: style.Color, Width: 1.3})
	c.Stroke(outline)
}

var bestGlyph = draw.GlyphStyle{Color: palette[0], Radius: 6, Shape: draw.CrossGlyph{}}

// Figure draws the snapshots side by side, in rows of up to three.
func (s Search) Figure() *Figure {
	f := &Figure{title: s.Title, panel: vg.Point{X: 230, Y: 225}}
	box := s.Landscape
	contours := plotter.NewImage(box.contours(), box.Lower[0], box.Lower[1], box.Upper[0], box.Upper[1])
	var panels []panel
	seen := map[int]bool{}
	for _, snapshot := range s.Snapshots {
		p := newPlot()
		p.Title.Text = snapshot.Title
		p.Add(contours, scatter{snapshot, s.Best})
		Axis{Min: box.Lower[0], Max: box.Upper[0]}.apply(&p.X)
		Axis{Min: box.Lower[1], Max: box.Upper[1]}.apply(&p.Y)
		panels = append(panels, p)
		for i := range len(snapshot.Points) / 2 {
			seen[snapshot.role(i)] = true
		}
	}
	columns := 3
	if len(panels) == 4 {
		columns = 2
	}
	f.panels = slices.Collect(slices.Chunk(panels, columns))
	for i, role := range slices.Backward(roles) {
		if seen[i] {
			f.entries = append(f.entries, glyphEntry(role.name, role.glyph))
		}
	}
	f.entries = append(f.entries, glyphEntry("final best", bestGlyph))
	return f
}

// role returns a point's place among the roles; one that is not known is any point.
func (s Snapshot) role(point int) int {
	for i, role := range roles {
		if point < len(s.Roles) && s.Roles[point] == role.name {
			return i
		}
	}
	return 0
}

func glyphEntry(label string, glyph draw.GlyphStyle) entry {
	return entry{label, func(c draw.Canvas, at vg.Point) { c.DrawGlyphNoClip(glyph, at) }}
}

type scatter struct {
	Snapshot
	best []float64
}

func (s scatter) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	for place, role := range roles {
		for i := range len(s.Points) / 2 {
			if x, y := s.Points[2*i], s.Points[2*i+1]; s.role(i) == place && !math.IsNaN(x+y) {
				c.DrawGlyphNoClip(role.glyph, vg.Point{X: toX(x), Y: toY(y)})
			}
		}
	}
	if len(s.best) == 2 {
		c.DrawGlyphNoClip(bestGlyph, vg.Point{X: toX(s.best[0]), Y: toY(s.best[1])})
	}
}

// contours paints bands of grey with a line between each two. The levels are
// quantiles, closer towards the lowest, so that any scale of values shows its shape.
func (l Landscape) contours() image.Image {
	const size, bands = 560, 12
	sorted := slices.DeleteFunc(slices.Concat(l.Values...), math.IsNaN)
	slices.Sort(sorted)
	var levels []float64
	for i := 1; i < bands && len(sorted) > 0; i++ {
		share := float64(i) / bands
		levels = append(levels, sorted[int(share*share*float64(len(sorted)))])
	}
	levels = slices.Compact(levels)
	picture := image.NewGray(image.Rect(0, 0, size, size))
	var above [size]int
	for y := range size {
		for x := range size {
			band := sort.SearchFloat64s(levels, l.at(float64(x)/(size-1), 1-float64(y)/(size-1)))
			grey := 170 + 82*band/cmp.Or(len(levels), 1)
			if y > 0 && band != above[x] || x > 0 && band != above[x-1] {
				grey -= 25
			}
			above[x] = band
			picture.SetGray(x, y, color.Gray{uint8(grey)})
		}
	}
	return picture
}

// at interpolates the grid at a point whose coordinates run from 0 to 1.
func (l Landscape) at(x, y float64) float64 {
	last := len(l.Values) - 1
	split := func(share float64) (int, float64) {
		i := min(int(share*float64(last)), last-1)
		return i, share*float64(last) - float64(i)
	}
	column, right := split(x)
	row, up := split(y)
	along := func(values []float64) float64 { return values[column] + right*(values[column+1]-values[column]) }
	low := along(l.Values[row])
	return low + up*(along(l.Values[row+1])-low)
}
