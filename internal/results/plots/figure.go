// Package plots draws charts and pictures of a search from plain numbers, as SVG, PNG or PDF.
package plots

import (
	"bytes"
	"image/color"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"msnsweep/internal/outputs"
	"msnsweep/param"
)

// Formats are those that a Figure can be written in.
var Formats = []string{"svg", "png", "pdf"}

const (
	margin     = vg.Length(6)
	lineHeight = vg.Length(12)
	// slack is the room for an SVG whose reader has only a wider font.
	slack = 1.2
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart, with
// grey in place of its yellow, which is hard to see on white.
var palette = []color.NRGBA{
	{0x00, 0x00, 0x00, 0xff}, {0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff},
	{0xe6, 0x9f, 0x00, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x80, 0x80, 0x80, 0xff},
}

// A Figure is some plots under a title, with a legend below them.
type Figure struct {
	title   string
	panels  [][]panel
	panel   vg.Point // the size of each
	entries []entry
}

// A panel draws itself over a canvas.
type panel interface{ Draw(draw.Canvas) }

// An entry of the legend has a sample, which draws itself around a point.
type entry struct {
	label  string
	sample func(c draw.Canvas, at vg.Point)
}

// CheckFormat refuses a format that is not among the Formats.
func CheckFormat(format string) error {
	if !slices.Contains(Formats, format) {
		return param.Unknown("picture format", format, Formats)
	}
	return nil
}

// Write writes the figure in one of the Formats.
func (f *Figure) Write(w io.Writer, format string) error {
	width := f.panel.X*vg.Length(len(f.panels[0])) + 2*margin
	title := wrap(f.title, textStyle(11), width-2*margin)
	legend := arrangeLegend(f.entries, width-2*margin)
	top := 1.2*lineHeight*vg.Length(len(title)) + margin
	height := top + f.panel.Y*vg.Length(len(f.panels)) + legend.height + 2*margin

	var canvas vg.CanvasWriterTo
	switch format {
	case "svg":
		canvas = svgCanvas{vgsvg.New(width, height)}
	case "png":
		canvas = newPNGCanvas(width, height)
	case "pdf":
		canvas = pdfCanvas{vgpdf.New(width, height)}
	default:
		return CheckFormat(format)
	}
	c := draw.New(canvas)
	if format != "png" { // which starts white
		c.SetColor(color.White)
		c.Fill(c.Path())
	}
	c = draw.Crop(c, margin, -margin, margin, -margin)
	for i, line := range title {
		c.FillText(textStyle(11), vg.Point{X: c.Min.X, Y: c.Max.Y - 1.2*lineHeight*vg.Length(i)}, line)
	}
	area := draw.Crop(c, 0, 0, legend.height, -top)
	tiles := draw.Tiles{Rows: len(f.panels), Cols: len(f.panels[0]), PadX: 2 * margin, PadY: margin, PadBottom: margin}
	for y, row := range f.panels {
		for x, panel := range row {
			panel.Draw(tiles.At(area, x, y))
		}
	}
	legend.draw(c)
	_, err := canvas.WriteTo(w)
	return err
}

// Save writes the figure to a file, unless that would replace one of the user's own.
func (f *Figure) Save(path, format string) error {
	if err := outputs.Check(path); err != nil {
		return err
	}
	var out bytes.Buffer
	if err := f.Write(&out, format); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o666)
}

// svgCanvas names fonts with the same letter widths, for readers who lack Liberation Sans.
type svgCanvas struct{ *vgsvg.Canvas }

func (c svgCanvas) WriteTo(w io.Writer) (int64, error) {
	var out bytes.Buffer
	if _, err := c.Canvas.WriteTo(&out); err != nil {
		return 0, err
	}
	// Quotes in labels are escaped, so this matches attributes only.
	const given = `style="font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`
	svg := strings.ReplaceAll(out.String(), given, `style="`)
	n, err := io.WriteString(w,
		strings.Replace(svg, "<svg ", `<svg font-family="Liberation Sans,Arial,Helvetica,sans-serif" `, 1))
	return int64(n), err
}

// pdfCanvas encodes text for the code page of the font that vgpdf embeds.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, s string) {
	encoded, _ := encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(s)
	// vgpdf prepares the font anew for each size, so there is only one, which is scaled.
	const size = 10
	c.Push()
	defer c.Pop()
	c.Translate(at)
	c.Scale(float64(face.Font.Size/size), float64(face.Font.Size/size))
	face.Font.Size = size
	c.Canvas.FillString(face, vg.Point{}, strings.ReplaceAll(encoded, string(encoding.ASCIISub), "?"))
}

// SetColor undoes the multiplication by alpha, with which vgpdf would paint every band grey.
func (c pdfCanvas) SetColor(paint color.Color) {
	if paint != nil {
		paint = color.RGBA(color.NRGBAModel.Convert(paint).(color.NRGBA))
	}
	c.Canvas.SetColor(paint)
}

// textStyle sets text from its top left corner.
func textStyle(size vg.Length) text.Style {
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
	return text.Style{Color: color.Black, Font: sans, YAlign: draw.YTop, Handler: plot.DefaultTextHandler}
}

func aligned(size vg.Length, x text.XAlignment, y text.YAlignment) text.Style {
	style := textStyle(size)
	style.XAlign, style.YAlign = x, y
	return style
}

func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.Title.TextStyle.Font = textStyle(9).Font
	p.Title.Padding = margin
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font = textStyle(9).Font
		axis.Tick.Label.Font = textStyle(8).Font
		axis.Tick.Length = 4
		axis.Padding = 2
		axis.Label.Padding = 2
	}
	return p
}

// wrap breaks text into lines of at most that width, between words where it can.
func wrap(s string, style text.Style, width vg.Length) (lines []string) {
	width /= slack
	for rest := []rune(s); len(rest) > 0; {
		n := len(rest)
		for n > 1 && style.Width(string(rest[:n])) > width {
			n = min(n-1, int(float64(n)*float64(width/style.Width(string(rest[:n]))))+1)
		}
		for space := n; n < len(rest) && space > n/3; space-- {
			if rest[space] == ' ' {
				n = space
				break
			}
		}
		lines = append(lines, strings.TrimSpace(string(rest[:n])))
		rest = rest[n:]
	}
	return lines
}

// A legend sets its entries in as many columns as fit.
type legend struct {
	entries        []entry
	lines          [][]string
	columns        int
	column, height vg.Length
}

const sampleWidth = vg.Length(22)

func arrangeLegend(entries []entry, width vg.Length) legend {
	l := legend{entries: entries}
	const around = sampleWidth + 2*margin
	for _, e := range entries {
		l.lines = append(l.lines, wrap(e.label, textStyle(9), width-around))
		l.column = max(l.column, min(width, slack*textStyle(9).Width(e.label)+around))
	}
	l.columns = max(1, int(math.Floor(float64(width/max(l.column, around)))))
	for i := 0; i < len(entries); i += l.columns {
		l.height += lineHeight * vg.Length(len(l.lines[i])) // only a single column has wrapped labels
	}
	return l
}

func (l legend) draw(c draw.Canvas) {
	y := c.Min.Y + l.height
	for i, e := range l.entries {
		x := c.Min.X + l.column*vg.Length(i%l.columns)
		e.sample(c, vg.Point{X: x + sampleWidth/2, Y: y - lineHeight/2 - 1})
		for j, line := range l.lines[i] {
			c.FillText(textStyle(9), vg.Point{X: x + sampleWidth + margin/2, Y: y - lineHeight*vg.Length(j)}, line)
		}
		if (i+1)%l.columns == 0 {
			y -= lineHeight * vg.Length(len(l.lines[i]))
		}
	}
}
