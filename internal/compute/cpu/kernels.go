package cpu

import (
	"math"
	"unsafe"
)

//go:generate go run msnsweep/scripts/asm/forward -out kernels_amd64.s

// This file describes the inner loops and holds their plain Go twins. The assembly reads the same structs and checks
// no bounds. All strides count float32 values.

// lanes is the number of examples that travel together as a group.
const lanes = 16

// A cell is one activation of every example in a group: a cache line, one AVX-512 register or two of AVX2.
type cell = [lanes]float32

func cellAt(values []float32, offset int) *cell { return (*cell)(values[offset:]) }

// aligned returns n zeros that start on a cache line.
func aligned(n int) []float32 {
	values := make([]float32, n+lanes)
	skip := int(-uintptr(unsafe.Pointer(&values[0])) / 4 % lanes)
	return values[skip : skip+n : skip+n]
}

// maxRows is the most rows of a product that fit in registers.
const maxRows = 6

// A product multiplies rows of weights by columns of cells:
//
//	c[row*cRow + column*cColumn] = sum over k of a[row*aRow + k] * b[taps[k] + column*bColumn]
//
// The taps make it a convolution as well as a matrix product. It is repeated for each plane, with a, b and c moved on
// by their strides. No size may be zero, but no planes mean one.
type product struct {
	a, b, c                        []float32
	taps                           []int
	rows, columns                  int
	aRow, bColumn, cRow, cColumn   int
	planes, aPlane, bPlane, cPlane int
	accumulate                     bool // add to c
}

func multiplyGo(p *product) {
	for i := range max(p.planes, 1) {
		plane := *p
		plane.a, plane.b, plane.c = p.a[i*p.aPlane:], p.b[i*p.bPlane:], p.c[i*p.cPlane:]
		multiplyPlaneGo(&plane)
	}
}

func multiplyPlaneGo(p *product) {
	for column := range p.columns {
		for row := range p.rows {
			weights := p.a[row*p.aRow:][:len(p.taps)]
			c := cellAt(p.c, row*p.cRow+column*p.cColumn)
			if !p.accumulate {
				*c = cell{}
			}
			for half := 0; half < lanes; half += 8 {
				addHalf((*[8]float32)(c[half:]), weights, p.b[column*p.bColumn+half:], p.taps)
			}
		}
	}
}

// addHalf names its eight sums so that the compiler keeps them in registers.
func addHalf(c *[8]float32, weights, b []float32, taps []int) {
	var s0, s1, s2, s3, s4, s5, s6, s7 float32
	for k, w := range weights {
		x := (*[8]float32)(b[taps[k]:])
		s0, s1, s2, s3 = s0+w*x[0], s1+w*x[1], s2+w*x[2], s3+w*x[3]
		s4, s5, s6, s7 = s4+w*x[4], s5+w*x[5], s6+w*x[6], s7+w*x[7]
	}
	for i, sum := range [8]float32{s0, s1, s2, s3, s4, s5, s6, s7} {
		c[i] += sum
	}
}

// multiplyAll computes a product of any number of rows, where multiply takes at most maxRows.
func multiplyAll(p *product) {
	a, c, rows := p.a, p.c, p.rows
	for row := 0; row < rows; row += p.rows {
		p.a, p.c, p.rows = a[row*p.aRow:], c[row*p.cRow:], blockRows(rows-row)
		multiply(p)
	}
	p.a, p.c, p.rows = a, c, rows
}

// blockRows is how many of the remaining rows to take next.
// Blocks are even, since a thin one leaves the FMA units idle.
func blockRows(left int) int {
	switch {
	case left <= maxRows:
		return left
	case left <= 8:
		return 4
	case left%maxRows == 0 || left > 5*(maxRows-1):
		return maxRows
	}
	return maxRows - 1
}

// A finishing turns sums into activations: the maximum of each window, plus the channel's bias, put through the
// curve. A window that holds NaN or an infinity gives NaN, so that pooling hides no overflow.
type finishing struct {
	src, dst                      []float32
	bias                          []float32 // nil for none
	channels, rows, columns       int       // of dst
	srcChannel, srcRow            int
	dstChannel, dstRow, dstColumn int
	window, windowRows            int // a window is square or one row high
	curve                         curve
	slope                         float32
}

// A curve is an activation function.
type curve int

const (
	rectifier curve = iota // PReLU, ReLU at slope 0 and the identity at slope 1
	tanh
	sigmoid
)

// at keeps NaN. A bounded curve gives NaN for an infinity too, so that it hides no overflow.
func (c curve) at(x, slope float32) float32 {
	switch {
	case c == tanh:
		return float32(math.Tanh(float64(x))) + 0*x
	case c == sigmoid:
		return float32(1/(1+math.Exp(-float64(x)))) + 0*x
	case x < 0:
		return x * slope
	}
	return x
}

func finishGo(f *finishing) {
	for channel := range f.channels {
		var bias float32
		if f.bias != nil {
			bias = f.bias[channel]
		}
		for row := range f.rows {
			for column := range f.columns {
				values := f.pooled(channel*f.srcChannel + row*f.windowRows*f.srcRow + column*f.window*lanes)
				dst := cellAt(f.dst, channel*f.dstChannel+row*f.dstRow+column*f.dstColumn)
				for i, x := range &values {
					dst[i] = f.curve.at(x+bias, f.slope)
				}
			}
		}
	}
}

func (f *finishing) pooled(corner int) cell {
	best := *cellAt(f.src, corner)
	if f.window == 1 {
		return best
	}
	for y := range f.windowRows {
		for x := range f.window {
			for i, v := range cellAt(f.src, corner+y*f.srcRow+x*lanes) {
				best[i] = max(best[i], v) + 0*v
			}
		}
	}
	return best
}

// A softmax finds the logarithm of the sum of the exponentials of each lane's logits, as top + logSum.
type softmax struct {
	logits  []float32 // a cell for each class
	classes int
	// top is the largest logit, or NaN if any has overflowed.
	top    cell
	logSum [lanes]float64
}

func normaliseGo(s *softmax) {
	for lane := range lanes {
		s.top[lane], s.logSum[lane] = logSumExp(s.logits[lane:], s.classes, lanes)
	}
}

func logSumExp(logits []float32, classes, stride int) (top float32, logSum float64) {
	top = logits[0]
	for class := range classes {
		top = max(top, logits[class*stride]) + 0*logits[class*stride]
	}
	sum := 0.0
	for class := range classes {
		sum += math.Exp(float64(logits[class*stride]) - float64(top))
	}
	return top, math.Log(sum)
}

// An affine is a dense layer and its rectifier for one example: y = rectifier(weights x + bias).
type affine struct {
	weights, bias, x, y []float32
	slope               float32
}

func applyGo(a *affine) {
	for row := range a.y {
		var sum float32
		for k, w := range a.weights[row*len(a.x):][:len(a.x)] {
			sum += w * a.x[k]
		}
		a.y[row] = rectifier.at(sum+a.bias[row], a.slope)
	}
}

// A transposition copies src[row*srcRow + column] to dst[column*dstRow + row]. The assembly takes only sizes that are
// positive multiples of 8.
type transposition struct {
	src, dst       []float32
	rows, columns  int
	srcRow, dstRow int
}

func transposeGo(t *transposition) {
	for row := range t.rows {
		for column, value := range t.src[row*t.srcRow:][:t.columns] {
			t.dst[column*t.dstRow+row] = value
		}
	}
}

// transposeAll takes any sizes.
func transposeAll(t transposition) {
	if t.rows < 8 || t.columns < 8 {
		transposeGo(&t)
		return
	}
	// What is left after the whole blocks is covered by one more block that overlaps them.
	parts := func(size int) [2][2]int { return [2][2]int{{0, size &^ 7}, {size - 8, 8 * min(size%8, 1)}} }
	for _, rows := range parts(t.rows) {
		for _, columns := range parts(t.columns) {
			if rows[1] > 0 && columns[1] > 0 {
				src, dst := t.src[rows[0]*t.srcRow+columns[0]:], t.dst[columns[0]*t.dstRow+rows[0]:]
				transpose(&transposition{src, dst, rows[1], columns[1], t.srcRow, t.dstRow})
			}
		}
	}
}

// A pass multiplies lines of 8 cells by one of Winograd's matrices. There are outer x inner lines.
type pass struct {
	src, dst           []float32
	results            int // for each line: 8 selects the input transform, 4 or 6 an output transform
	srcCell, dstCell   int // strides along a line
	outer, inner       int
	srcOuter, dstOuter int
	srcInner, dstInner int
}

func transformGo(p *pass) {
	var taps [points]int
	for k := range taps {
		taps[k] = k * p.srcCell
	}
	line := product{
		a: transforms[p.results], taps: taps[:], rows: p.results, columns: p.inner,
		aRow: points, bColumn: p.srcInner, cRow: p.dstCell, cColumn: p.dstInner,
	}
	for i := range p.outer {
		line.b, line.c = p.src[i*p.srcOuter:], p.dst[i*p.dstOuter:]
		multiplyGo(&line)
	}
}
