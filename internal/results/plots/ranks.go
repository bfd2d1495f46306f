package plots

import (
	"fmt"
	"image/color"
	"math"
	"strconv"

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
	ranksWidth = vg.Length(340)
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
		d.side = min(max(d.side, slack*textStyle(9).Width(label)+1), 0.3*ranksWidth)
		d.lines = append(d.lines, wrap(label, textStyle(9), 0.3*ranksWidth))
		longest = max(longest, len(d.lines[i]))
	}
	d.pitch = lineHeight*vg.Length(longest) + margin
	rows := (len(r.Labels) + 1) / 2
	height := ranksHead + barPitch*vg.Length(len(d.cliques)+1) + d.pitch*vg.Length(rows) +
		lineHeight*vg.Length(len(d.note)) + 3*margin
	return &Figure{title: r.Title, panels: [][]panel{{d}}, panel: vg.Point{X: ranksWidth, Y: height}}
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
	c.FillText(aligned(8, draw.XRight, draw.YBottom), vg.Point{X: left - 2*margin, Y: axis + 5}, "mean rank")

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
		row, edge, gap, align := i, left-margin, -margin/2, draw.XRight
		if i >= (len(d.lines)+1)/2 {
			row, edge, gap, align = len(d.lines)-1-i, right+margin, margin/2, draw.XLeft
		}
		x, y := toX(d.Means[i]), top-d.pitch*vg.Length(row)
		c.StrokeLines(thin, []vg.Point{{X: x, Y: axis}, {X: x, Y: y}, {X: edge, Y: y}})
		for j, line := range lines {
			at := vg.Point{X: edge + gap, Y: y + lineHeight*(vg.Length(len(lines)-1)/2-vg.Length(j))}
			c.FillText(aligned(9, align, draw.YCenter), at, line)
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
