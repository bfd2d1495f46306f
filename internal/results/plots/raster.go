package plots

import (
	"image"
	"image/color"
	"image/draw"
	"io"
	"math"
	"sync"

	"git.sr.ht/~sbinet/gg"
	"github.com/klauspost/compress/zlib"
	xfont "golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
)

const (
	pngDPI = 200
	// mostLettering bounds the texts that a workbench remembers.
	mostLettering = 1000
)

// A workbench is the memory that one PNG leaves for the next. A study has hundreds, with mostly the same words.
type workbench struct {
	pixels    []byte
	lettering map[words]*image.Alpha
	zlib      *zlib.Writer
}

var workbenches = sync.Pool{New: func() any {
	return &workbench{lettering: map[words]*image.Alpha{}, zlib: newCompressor()}
}}

// words are a text as it appears: level, or reading upwards.
type words struct {
	text    string
	size    vg.Length
	upwards bool
}

// A pngCanvas starts white. Its text is set on whole pixels, so that it is rendered only once.
type pngCanvas struct {
	*vgimg.Canvas
	*workbench
	picture *image.RGBA
	context *gg.Context
	ink     color.Color
}

// newPNGCanvas takes a workbench, which WriteTo gives back.
func newPNGCanvas(width, height vg.Length) *pngCanvas {
	c := &pngCanvas{workbench: workbenches.Get().(*workbench)}
	columns, rows := int(width.Dots(pngDPI)+0.5), int(height.Dots(pngDPI)+0.5)
	if len(c.pixels) < 4*columns*rows {
		c.pixels = make([]byte, 4*columns*rows)
	}
	c.picture = &image.RGBA{Pix: c.pixels[:4*columns*rows], Stride: 4 * columns, Rect: image.Rect(0, 0, columns, rows)}
	c.context = gg.NewContextForRGBA(c.picture)
	c.context.SetLineCapButt()
	c.context.SetLineJoinBevel()
	c.context.InvertY()
	c.Canvas = vgimg.NewWith(vgimg.UseDPI(pngDPI), vgimg.UseImageWithContext(c.picture, c.context)) // paints it white
	return c
}

func (c *pngCanvas) SetColor(paint color.Color) {
	c.ink = paint
	c.Canvas.SetColor(paint)
}

func (c *pngCanvas) FillString(face font.Face, at vg.Point, text string) {
	x, y := c.context.TransformPoint(at.X.Dots(pngDPI), at.Y.Dots(pngDPI))
	_, next := c.context.TransformPoint(at.X.Dots(pngDPI)+1, at.Y.Dots(pngDPI))
	key := words{text, face.Font.Size, y-next > 0.5}
	mask := c.lettering[key]
	if mask == nil {
		if len(c.lettering) == mostLettering {
			clear(c.lettering)
		}
		mask = key.render(face)
		c.lettering[key] = mask
	}
	area := mask.Rect.Add(image.Pt(int(math.Round(x)), int(math.Round(y))))
	draw.DrawMask(c.picture, area, image.NewUniform(c.ink), image.Point{}, mask, mask.Rect.Min, draw.Over)
}

// render gives a mask whose origin is the start of the baseline.
func (w words) render(face font.Face) *image.Alpha {
	drawer := xfont.Drawer{Src: image.Opaque, Face: face.FontFace(pngDPI), Dot: fixed.P(0, 0)}
	bounds, _ := drawer.BoundString(w.text)
	box := image.Rect(bounds.Min.X.Floor(), bounds.Min.Y.Floor(), bounds.Max.X.Ceil(), bounds.Max.Y.Ceil())
	level := image.NewAlpha(box)
	drawer.Dst = level
	drawer.DrawString(w.text)
	if !w.upwards {
		return level
	}
	turned := image.NewAlpha(image.Rect(box.Min.Y, -box.Max.X, box.Max.Y, -box.Min.X))
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			turned.SetAlpha(y, -x-1, level.AlphaAt(x, y))
		}
	}
	return turned
}

func (c *pngCanvas) WriteTo(w io.Writer) (int64, error) {
	defer workbenches.Put(c.workbench)
	n, err := w.Write(encodePNG(c.picture, c.zlib))
	return int64(n), err
}
