package plots

import (
	"bytes"
	"encoding/xml"
	"image/color"
	"image/png"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"msnsweep/internal/need"
)

func written(t interface{ Fatal(...any) }, f *Figure, format string) *bytes.Buffer {
	var out bytes.Buffer
	if err := f.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return &out
}

func textsOf(t interface{ Fatal(...any) }, f *Figure) []string {
	var svg struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(written(t, f, "svg").Bytes(), &svg); err != nil {
		t.Fatal(err)
	}
	return svg.Texts
}

func chartOf(label string) Chart {
	return Chart{
		Title: "title", X: Axis{Label: "steps", Log: true, Min: 1, Max: 1000}, Y: Axis{Label: "share", Min: 0, Max: 1},
		Series: []Series{{Label: label, Style: 1, X: []float64{1, 1000}, Y: []float64{0, 1}}},
	}
}

func TestLabelsStayTextInSVGAndPDF(t *testing.T) {
	const label = `</text><a> & (déjà \vu`
	figure := chartOf(label).Figure()
	texts := textsOf(t, figure)
	for _, want := range []string{label, "100", "0.2"} {
		if !slices.Contains(texts, want) {
			t.Errorf("the SVG has %q, and lacks %q", texts, want)
		}
	}
	read := exec.Command(need.Program(t, "pdftotext"), "-", "-")
	read.Stdin = written(t, figure, "pdf")
	if printed, err := read.Output(); err != nil || !strings.Contains(string(printed), label) {
		t.Errorf("the PDF has %q (%v)", printed, err)
	}
}

func TestBandsKeepTheirColourInPDF(t *testing.T) {
	chart := chartOf("blue")
	chart.Series[0].Low, chart.Series[0].High = []float64{0, 0}, []float64{1, 1}
	render := exec.Command(need.Program(t, "pdftoppm"), "-png")
	render.Stdin = written(t, chart.Figure(), "pdf")
	rendered, err := render.Output()
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(rendered))
	if err != nil {
		t.Fatal(err)
	}
	size := picture.Bounds().Size()
	if band := color.NRGBAModel.Convert(picture.At(size.X/4, size.Y/4)).(color.NRGBA); int(band.B)-int(band.R) < 15 {
		t.Errorf("the band is %v, want a light blue", band)
	}
}

func TestAnyRangeCanBeDrawn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Float64Range(-1e307, 1e307).Draw(t, "a"), rapid.Float64Range(-1e307, 1e307).Draw(t, "b")
		chart := chartOf(rapid.StringMatching(`[a-z ]{1,300}`).Draw(t, "label"))
		chart.Y = Axis{Min: min(a, b), Max: max(a, b), Log: min(a, b) > 0 && rapid.Bool().Draw(t, "log")}
		chart.Series[0].Y = []float64{rapid.SampledFrom([]float64{a, 0, math.Inf(1)}).Draw(t, "start"), b}
		svg := written(t, chart.Figure(), "svg").String()
		if strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") || len(svg) > 10_000 {
			t.Fatal(svg)
		}
	})
}

func TestASearchShowsItsRolesWhereTheyAre(t *testing.T) {
	search := Search{
		Landscape: Landscape{Upper: [2]float64{1, 1}, Values: [][]float64{{0, 1}, {1, math.NaN()}}},
		Snapshots: []Snapshot{
			{Points: []float64{0.9, 0.9, 0.1, 0.1, math.NaN(), 0}, Roles: []string{"anchor", "blend", "blend"}},
		},
	}
	if texts := textsOf(t, search.Figure()); !slices.Contains(texts, "anchor") || slices.Contains(texts, "probe") {
		t.Errorf("the legend is among %q", texts)
	}
	picture, err := png.Decode(written(t, search.Figure(), "png"))
	if err != nil {
		t.Fatal(err)
	}
	size := picture.Bounds().Size()
	topmost := func(c color.NRGBA) (x, y float64) {
		for i := range size.X * size.Y {
			if color.NRGBAModel.Convert(picture.At(i%size.X, i/size.X)) == c {
				return float64(i%size.X) / float64(size.X), float64(i/size.X) / float64(size.Y)
			}
		}
		return math.NaN(), math.NaN()
	}
	anchorX, anchorY := topmost(palette[2])
	blendX, blendY := topmost(palette[3])
	if !(anchorX > 0.75 && anchorY < 0.25 && blendX < 0.3 && blendY > 0.65) {
		t.Errorf("the anchor is at %.2f, %.2f and the blend at %.2f, %.2f from the top left",
			anchorX, anchorY, blendX, blendY)
	}
}

func TestContoursAreDarkestAtTheLowestCorner(t *testing.T) {
	l := Landscape{Values: [][]float64{{2, 1, 0}, {3, 2, 1}, {4, 3, 2}}}
	picture := l.contours()
	last := picture.Bounds().Max.X - 1
	if low, high := picture.At(last-9, last-9).(color.Gray), picture.At(0, 0).(color.Gray); low.Y+30 > high.Y {
		t.Errorf("the lowest corner is %v and the highest %v", low, high)
	}
}
