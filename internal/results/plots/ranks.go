package plots

import (
	"fmt"
	"image/color"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Ranks is a critical-difference diagram, after Demšar (JMLR 7, 2006).
type Ranks struct {
	Title string
	// Note says what the tests found.
	Note string
	// Labels and Means have the lowest mean rank first.
	Labels []string
	Means  []float64
	// Worst is where the axis ends.
	Worst int
	// Critical is the difference beyond which two means differ.
	Critical float64
	// Differ says that Friedman's test found any difference. If not, one bar joins them all.
	Differ bool
}

const (
	// A diagram is ranksWidth wide, or more where its labels leave less than axisWidth between them.
	ranksWidth, axisWidth, widestLabel = vg.Length(340), vg.Length(180), vg.Length(170)
	// ranksHead is the room above the axis, and barPitch that for each bar below it.
	ranksHead, barPitch = vg.Length(44), vg.Length(6)
)

// Cliques are the first and last places of each longest stretch of algorithms that cannot be told apart.
func (r Ranks) Cliques() (cliques [][2]int) {
	last := 0
	for first, mean := range r.Means {
		before := last
		for last+1 < len(r.Means) && (!r.Differ || last < first || r.Means[last+1]-mean <= r.Critical) {
			last++
		}
		if last > before && last > first {
			cliques = append(cliques, [2]int{first, last})
		}
	}
	return cliques
}

// Figure draws the diagram.
func (r Ranks) Figure() *Figure {
	d := rankDiagram{Ranks: r, cliques: r.Cliques(), note: wrap(r.Note, textStyle(8), ranksWidth), side: 50}
	longest := 1
	for i, label := range r.Labels {
		label = fmt.Sprintf("%s (%.2f)", label, r.Means[i])
		d.side = min(max(d.side, slack*textStyle(9).Width(label)+1), widestLabel)
		d.lines = append(d.lines, wrap(label, textStyle(9), widestLabel-3*margin))
		longest = max(longest, len(d.lines[i]))
	}
	d.pitch = lineHeight*vg.Length(longest) + margin/2
	rows := (len(r.Labels) + 1) / 2
	height := ranksHead + barPitch*vg.Length(len(d.cliques)+1) + d.pitch*vg.Length(rows) +
		lineHeight*vg.Length(len(d.note)) + 3*margin
	width := max(ranksWidth, 2*d.side+axisWidth)
	return &Figure{title: r.Title, panels: [][]panel{{d}}, panel: vg.Point{X: width, Y: height}}
}

// A rankDiagram has the better half of its labels on the left, and the others on the right.
type rankDiagram struct {
	Ranks
	cliques [][2]int
	// lines has each label, wrapped.
	lines [][]string
	note  []string
	// side is the width of the labels, and pitch the height of each.
	side, pitch vg.Length
}

func (d rankDiagram) Draw(c draw.Canvas) {
	left, right, axis := c.Min.X+d.side+2*margin, c.Max.X-d.side-2*margin, c.Max.Y-ranksHead
	toX := func(rank float64) vg.Length { return left + (right-left)*vg.Length((rank-1)/float64(d.Worst-1)) }
	thin := draw.LineStyle{Color: color.Black, Width: 0.6}
	above := aligned(8, draw.XCenter, draw.YBottom)
	c.StrokeLine2(thin, left, axis, right, axis)
	for rank := 1; rank <= d.Worst; rank += 1 + (d.Worst-1)/8 {
		x := toX(float64(rank))
		c.StrokeLine2(thin, x, axis, x, axis+4)
		c.FillText(above, vg.Point{X: x, Y: axis + 5}, strconv.Itoa(rank))
	}
	c.FillText(aligned(8, draw.XRight, draw.YBottom), vg.Point{X: left - 2.5*margin, Y: axis + 5}, "mean rank")

	// With few problems the critical difference is longer than the axis, and only its figure is given.
	ruler, end := axis+24, toX(1+math.Min(d.Critical, float64(d.Worst-1)))
	if d.Critical <= float64(d.Worst-1) {
		c.StrokeLine2(thin, left, ruler, end, ruler)
		c.StrokeLine2(thin, left, ruler-2, left, ruler+2)
		c.StrokeLine2(thin, end, ruler-2, end, ruler+2)
	}
	c.FillText(above, vg.Point{X: (left + end) / 2, Y: ruler + 3}, fmt.Sprintf("CD = %.2f", d.Critical))

	top := axis - barPitch*vg.Length(len(d.cliques)+1) - d.pitch/2
	for i, lines := range d.lines {
		row, edge, start := i, left-margin, c.Min.X
		if i >= (len(d.lines)+1)/2 {
			row, edge, start = len(d.lines)-1-i, right+margin, right+1.5*margin
		}
		x, y := toX(d.Means[i]), top-d.pitch*vg.Length(row)
		if start < left { // the line leads up to the label
			edge = min(edge, start+slack*textStyle(9).Width(strings.Join(lines, "\n"))+margin/2)
		}
		c.StrokeLines(thin, []vg.Point{{X: x, Y: axis}, {X: x, Y: y}, {X: edge, Y: y}})
		for j, line := range lines {
			at := vg.Point{X: start, Y: y + lineHeight*(vg.Length(len(lines)-1)/2-vg.Length(j))}
			c.FillText(aligned(9, draw.XLeft, draw.YCenter), at, line)
		}
	}
	for i, clique := range d.cliques {
		y := axis - barPitch*vg.Length(i+1)
		c.StrokeLine2(draw.LineStyle{Color: palette[1], Width: 3},
			toX(d.Means[clique[0]])-2, y, toX(d.Means[clique[1]])+2, y)
	}
	for i, line := range d.note {
		c.FillText(textStyle(8), vg.Point{X: c.Min.X, Y: c.Min.Y + lineHeight*vg.Length(len(d.note)-i)}, line)
	}
}
