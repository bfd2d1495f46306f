package cpu

import "math"

// This file describes the inner loops that only backpropagation needs, as kernels.go does the others.

// blockSide is the most rows of a correlation, and the unit in which it takes its taps.
const blockSide = 5

// A place is a pair of offsets whose cells a correlation multiplies.
type place struct{ a, b int }

// A correlation multiplies cells by cells, lane by lane:
//
//	c[row*cRow + k*lanes] = sum over places of a[row*aRow + place.a] * b[taps[k] + place.b]
//
// With a convolution's deltas and inputs, that is each example's gradient by the weights. No size may be zero.
type correlation struct {
	a, b, c          []float32
	taps             []int
	places           []place
	rows, aRow, cRow int
	accumulate       bool // add to c
}

func correlateGo(c *correlation) {
	for row := range c.rows {
		for k, tap := range c.taps {
			var sums cell
			if c.accumulate {
				sums = *cellAt(c.c, row*c.cRow+k*lanes)
			}
			for _, place := range c.places {
				a, b := cellAt(c.a, row*c.aRow+place.a), cellAt(c.b, tap+place.b)
				for i := range sums {
					sums[i] += a[i] * b[i]
				}
			}
			*cellAt(c.c, row*c.cRow+k*lanes) = sums
		}
	}
}

// A totalling adds up the lanes of a cell for each of its sums. The assembly takes only a positive multiple of 8.
type totalling struct{ cells, sums []float32 }

func totalGo(t *totalling) {
	for i := range t.sums {
		x := cellAt(t.cells, i*lanes)
		low := (x[0] + x[8] + (x[1] + x[9])) + (x[2] + x[10] + (x[3] + x[11]))
		high := (x[4] + x[12] + (x[5] + x[13])) + (x[6] + x[14] + (x[7] + x[15]))
		t.sums[i] = low + high
	}
}

// totalAll takes any number of sums.
func totalAll(sums, cells []float32) {
	whole := len(sums) &^ 7
	if whole > 0 {
		total(&totalling{cells, sums[:whole]})
	}
	totalGo(&totalling{cells[whole*lanes:], sums[whole:]})
}

// A reversal takes gradients back through the finishing of one channel: from its activations, which lie one after
// another, to the sums in src. Of a window's equal maxima the first gets the gradient, and its other places get 0.
// dst may be src.
type reversal struct {
	src, gradients, dst []float32
	rows, columns       int // of gradients
	srcRow, dstRow      int
	window, windowRows  int
	curve               curve
	slope               float32
	// rankSlope is the slope of a rectifier that comes before the pooling, or 1.
	rankSlope float32
	// bySlope has a rectifier's gradient by its slope added to it.
	bySlope cell
}

func reverseGo(r *reversal) {
	for row := range r.rows {
		for column := range r.columns {
			src := r.src[row*r.windowRows*r.srcRow+column*r.window*lanes:]
			dst := r.dst[row*r.windowRows*r.dstRow+column*r.window*lanes:]
			for lane, gradient := range cellAt(r.gradients, (row*r.columns+column)*lanes) {
				y, x := r.winner(src[lane:])
				sum := src[y*r.srcRow+x*lanes+lane]
				r.bySlope[lane] += min(sum, 0) * gradient
				for i := range r.windowRows * r.window {
					dst[i/r.window*r.dstRow+i%r.window*lanes+lane] = 0
				}
				dst[y*r.dstRow+x*lanes+lane] = gradient * r.curve.derivative(sum, r.slope)
			}
		}
	}
}

// winner finds the place of the maximum in one lane of a window.
func (r *reversal) winner(src []float32) (y, x int) {
	best := rectifier.at(src[0], r.rankSlope)
	for row := range r.windowRows {
		for column := range r.window {
			if rank := rectifier.at(src[row*r.srcRow+column*lanes], r.rankSlope); rank > best {
				best, y, x = rank, row, column
			}
		}
	}
	return y, x
}

// derivative gives a rectifier its slope at 0, as PyTorch does.
func (c curve) derivative(x, slope float32) float32 {
	switch y := c.at(x, slope); {
	case c == tanh:
		return 1 - y*y
	case c == sigmoid:
		return y * (1 - y)
	case x > 0:
		return 1
	}
	return slope
}

// A distribution shares out a whole among each lane's classes, by the softmax of their logits.
type distribution struct {
	logits, shares []float32 // a cell for each class
	classes        int
	whole          float32
}

// widestGap is the most that a logit counts as lying below the largest. Smaller shares would
// change no weight, and would lead to subnormal numbers, which are slow.
const widestGap = 30

func distributeGo(d *distribution) {
	for lane := range lanes {
		top, logSum := logSumExp(d.logits[lane:], d.classes, lanes)
		for i := lane; i < d.classes*lanes; i += lanes {
			d.shares[i] = d.whole * float32(math.Exp(float64(max(d.logits[i]-top, -widestGap))-logSum))
		}
	}
}
