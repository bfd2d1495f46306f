package cpu

import "unsafe"

//go:generate go run msnsweep/scripts/asm/forward -out kernels_amd64.s

// This file describes the inner loops and holds their plain Go twins. The assembly reads the same structs and checks
// no bounds. All strides count float32 values.

// lanes is the number of examples that travel together as a group.
const lanes = 16

// A cell is one activation of every example in a group: a cache line, or two AVX registers.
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
// The taps make it a convolution as well as a matrix product. No size may be zero.
type product struct {
	a, b, c                      []float32
	taps                         []int
	rows, columns                int
	aRow, bColumn, cRow, cColumn int
	accumulate                   bool // add to c
}

func multiplyGo(p *product) {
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
func multiplyAll(p product) {
	for left := p.rows; ; {
		p.rows = blockRows(left)
		multiply(&p)
		left -= p.rows
		if left == 0 {
			return
		}
		p.a, p.c = p.a[p.rows*p.aRow:], p.c[p.rows*p.cRow:]
	}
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

// A finishing turns sums into activations: the maximum of each window, plus the channel's bias, times the slope if
// negative. A window that holds NaN or an infinity gives NaN, so that pooling hides no overflow.
type finishing struct {
	src, dst                               []float32
	bias                                   []float32 // nil for none
	channels, rows, columns                int       // of dst
	srcChannel, srcRow, dstChannel, dstRow int
	window                                 int
	slope                                  float32
}

func finishGo(f *finishing) {
	for channel := range f.channels {
		var bias float32
		if f.bias != nil {
			bias = f.bias[channel]
		}
		for row := range f.rows {
			for column := range f.columns {
				values := f.pooled(channel*f.srcChannel + (row*f.srcRow+column*lanes)*f.window)
				dst := cellAt(f.dst, channel*f.dstChannel+row*f.dstRow+column*lanes)
				for i, x := range &values {
					dst[i] = activate(x+bias, f.slope)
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
	for y := range f.window {
		for x := range f.window {
			for i, v := range cellAt(f.src, corner+y*f.srcRow+x*lanes) {
				best[i] = max(best[i], v) + 0*v
			}
		}
	}
	return best
}

// activate is PReLU, ReLU at slope 0 and the identity at slope 1. It keeps NaN.
func activate(x, slope float32) float32 {
	if x < 0 {
		return x * slope
	}
	return x
}

// An affine is a dense layer and its activation for one example: y = activate(weights x + bias).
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
		a.y[row] = activate(sum+a.bias[row], a.slope)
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
