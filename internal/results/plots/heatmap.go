package plots

import (
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A HeatMap has a tile for each pair of the Categories of two axes.
type HeatMap struct {
	Title string
	X, Y  Axis
	// Z is the scale of the colours.
	Z Axis
	// Values has a row for each of Y's categories. A tile that is not finite stays blank.
	Values [][]float64
	// LowerIsBetter turns the colours round: the best tile is the brightest.
	LowerIsBetter bool
}

// heatStops are from viridis, whose lightness rises evenly, also in grey and for colour-blind readers.
var heatStops = [][3]float64{{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}

const (
	// barRoom is the width of the colour bar with its labels.
	barRoom, barWidth = vg.Length(62), vg.Length(9)
	// The rows' labels are at most so wide, and have so many lines among them.
	rowLabelWidth, rowLines = 80, 18
)

// Figure draws the map, with its best tile in a frame.
func (h HeatMap) Figure() *Figure {
	return &Figure{title: h.Title, panels: [][]panel{{tiles{h}}}, panel: vg.Point{X: 340, Y: 235}}
}

type tiles struct{ HeatMap }

func (t tiles) Draw(c draw.Canvas) {
	p := newPlot()
	t.X.Min, t.X.Max = -0.5, float64(len(t.X.Categories))-0.5
	t.Y.Min, t.Y.Max = -0.5, float64(len(t.Y.Categories))-0.5
	t.X.apply(&p.X)
	t.Y.apply(&p.Y)
	p.X.Tick.Marker = plot.ConstantTicks(categoryTicks(t.X.Categories, sideBySide(axisLength-barRoom)))
	p.Y.Tick.Marker = plot.ConstantTicks(categoryTicks(t.Y.Categories, func(labels int) (vg.Length, int) {
		return rowLabelWidth, min(3, rowLines/labels)
	}))
	p.Add(t)
	p.Draw(draw.Crop(c, 0, -barRoom, 0, -margin))
}

// share is how good a value is, from 0 to 1.
func (t tiles) share(value float64) float64 {
	low, high := t.Z.scale(t.Z.Min), t.Z.scale(t.Z.Max)
	if low == high {
		return 0.5
	}
	if t.LowerIsBetter {
		low, high = high, low
	}
	return (t.Z.scale(value) - low) / (high - low)
}

func heat(share float64) color.NRGBA {
	at := share * float64(len(heatStops)-1)
	i := min(int(at), len(heatStops)-2)
	mix := func(channel int) uint8 {
		return uint8(heatStops[i][channel] + (at-float64(i))*(heatStops[i+1][channel]-heatStops[i][channel]))
	}
	return color.NRGBA{mix(0), mix(1), mix(2), 0xff}
}

func (t tiles) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	var frame vg.Rectangle
	best := 0.5 // equal tiles have no best
	for row, values := range t.Values {
		for column, value := range values {
			if math.IsNaN(value) || math.IsInf(value, 0) {
				continue
			}
			x, y := float64(column), float64(row)
			tile := vg.Rectangle{
				Min: rounded(vg.Point{X: toX(x - 0.5), Y: toY(y - 0.5)}),
				Max: rounded(vg.Point{X: toX(x + 0.5), Y: toY(y + 0.5)}),
			}
			t.drawTile(c, tile, value)
			if share := t.share(value); share > best {
				best, frame = share, tile
			}
		}
	}
	if best > 0.5 {
		c.SetLineStyle(draw.LineStyle{Color: color.Black, Width: 1.6})
		c.Stroke(frame.Path())
	}
	t.drawBar(c)
}

func (t tiles) drawTile(c draw.Canvas, tile vg.Rectangle, value float64) {
	c.SetColor(heat(t.share(value)))
	c.Fill(tile.Path())
	style, size := aligned(8, draw.XCenter, draw.YCenter), tile.Size()
	if t.share(value) < 0.55 {
		style.Color = color.White
	}
	if label := strconv.FormatFloat(value, 'g', t.digits(), 64); size.Y > 10 && style.Width(label)+2 < size.X {
		c.FillText(style, tile.Min.Add(size.Scale(0.5)), label)
	}
}

// digits are enough to tell values apart that lie close together, far from 0.
func (t tiles) digits() int {
	const fewest, most = 3, 8
	if t.Z.Min == t.Z.Max {
		return fewest
	}
	shared := math.Log10(max(math.Abs(t.Z.Min), math.Abs(t.Z.Max)) / (t.Z.Max - t.Z.Min))
	return min(most, fewest+int(max(0, shared)))
}

// drawBar draws the scale to the right of the tiles.
func (t tiles) drawBar(c draw.Canvas) {
	const steps = 40
	left, height := c.Max.X+margin, c.Size().Y
	low, high := t.Z.scale(t.Z.Min), t.Z.scale(t.Z.Max)
	if low == high {
		return
	}
	for i := range steps {
		share := (float64(i) + 0.5) / steps
		if t.LowerIsBetter {
			share = 1 - share
		}
		c.SetColor(heat(share))
		c.Fill(vg.Rectangle{ // up to the top, so that no seams show
			Min: rounded(vg.Point{X: left, Y: c.Min.Y + height*vg.Length(i)/steps}),
			Max: rounded(vg.Point{X: left + barWidth, Y: c.Max.Y}),
		}.Path())
	}
	var scale plot.Axis
	t.Z.apply(&scale)
	for _, tick := range scale.Tick.Marker.Ticks(low, high) {
		if share := (tick.Value - low) / (high - low); share >= 0 && share <= 1 {
			at := vg.Point{X: left + barWidth + 2, Y: c.Min.Y + height*vg.Length(share)}
			c.FillText(aligned(8, draw.XLeft, draw.YCenter), at, tick.Label)
		}
	}
	style := aligned(9, draw.XCenter, draw.YBottom)
	style.Rotation = math.Pi / 2
	c.FillText(style, vg.Point{X: c.Max.X + barRoom, Y: c.Center().Y}, t.Z.Label)
}
