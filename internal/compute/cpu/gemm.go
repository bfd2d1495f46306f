package cpu

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

// Gemm takes B in panels that fill half of a small L2 cache, and a transposed A in strips that fit in L1.
const (
	panelDepth = 256
	panelWidth = 256
	stripRows  = 24
)

// Gemm is the BLAS routine for row-major matrices: C = alpha op(A) op(B) + beta C, where op(A) is m x k and op(B) is
// k x n. If beta is 0, C is not read. Large products use up to GOMAXPROCS goroutines, whose number does not change
// the result. It panics if a slice is too short for its matrix.
func Gemm(transA, transB bool, m, n, k int,
	alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int,
) {
	g := gemm{matrix{a, lda, transA}, matrix{b, ldb, transB}, matrix{c, ldc, false}, k, alpha, beta}
	g.a.check("A", m, k)
	g.b.check("B", k, n)
	g.c.check("C", m, n)
	if m == 0 || n == 0 {
		return
	}
	workers := max(1, min(runtime.GOMAXPROCS(0), int(2*float64(m)*float64(n)*float64(k)/minShare)))
	across := ceilDiv(n, panelWidth)
	width := roundUp(ceilDiv(n, across), lanes)
	// Every share of the rows packs B again, so rows are split only if the columns cannot keep all workers busy.
	height := m
	if across < 4*workers && across%workers != 0 {
		height = roundUp(ceilDiv(m, workers), maxRows)
	}
	var next atomic.Int64
	work := func() {
		space := gemmSpaces.Get().(*gemmSpace)
		defer gemmSpaces.Put(space)
		for {
			task := int(next.Add(1) - 1)
			row, column := task/across*height, task%across*width
			if row >= m {
				return
			}
			g.block(space, row, column, min(height, m-row), min(width, n-column))
		}
	}
	var group sync.WaitGroup
	for range workers - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
}

func roundUp(n, multiple int) int { return ceilDiv(n, multiple) * multiple }

type matrix struct {
	values     []float32
	stride     int
	transposed bool
}

// check stands in for the bounds checks that the assembly lacks.
func (x matrix) check(name string, rows, columns int) {
	if x.transposed {
		rows, columns = columns, rows
	}
	tooShort := x.stride < columns || len(x.values) < (rows-1)*x.stride+columns
	if rows < 0 || columns < 0 || rows > 0 && columns > 0 && tooShort {
		panic(fmt.Sprintf("cpu: Gemm's %s is %dx%d, but has %d values at a stride of %d",
			name, rows, columns, len(x.values), x.stride))
	}
}

// from returns the values from one element on.
func (x matrix) from(row, column int) []float32 {
	if x.transposed {
		row, column = column, row
	}
	return x.values[row*x.stride+column:]
}

// A gemmSpace is one goroutine's memory.
type gemmSpace struct {
	panel []float32 // of B: one column of cells after another
	strip []float32 // of A
	edge  []float32 // of C: the columns that fill no whole cell
}

const gemmSpaceSize = (panelWidth+stripRows)*panelDepth + stripRows*lanes

func newGemmSpace(memory []float32) gemmSpace {
	const strip, edge = panelWidth * panelDepth, (panelWidth + stripRows) * panelDepth
	return gemmSpace{memory[:strip], memory[strip:edge], memory[edge:gemmSpaceSize]}
}

var gemmSpaces = sync.Pool{New: func() any { return new(newGemmSpace(aligned(gemmSpaceSize))) }}

type gemm struct {
	a, b, c     matrix
	depth       int
	alpha, beta float32
}

// block computes a part of C that is at most one panel wide.
func (g *gemm) block(space *gemmSpace, top, left, height, width int) {
	empty := g.depth == 0 || g.alpha == 0
	if g.beta != 1 && (g.beta != 0 || empty) {
		for row := range height {
			scale(g.c.from(top+row, left)[:width], g.beta)
		}
	}
	for k := 0; k < g.depth && !empty; k += panelDepth {
		depth := min(panelDepth, g.depth-k)
		g.packPanel(space.panel, k, left, depth, width)
		accumulate := k > 0 || g.beta != 0
		p := product{b: space.panel, taps: consecutive[:depth], bColumn: depth * lanes, accumulate: accumulate}
		for row := top; row < top+height; row += stripRows {
			p.a, p.aRow, p.rows = g.a.from(row, k), g.a.stride, min(stripRows, top+height-row)
			if g.a.transposed {
				transposeAll(transposition{p.a, space.strip, depth, p.rows, g.a.stride, panelDepth})
				p.a, p.aRow = space.strip, panelDepth
			}
			g.multiplyStrip(p, g.c.from(row, left), width, space.edge)
		}
	}
}

func (g *gemm) multiplyStrip(p product, c []float32, width int, edge []float32) {
	p.c, p.cRow, p.cColumn, p.columns = c, g.c.stride, lanes, width/lanes
	if p.columns > 0 {
		multiplyAll(&p)
	}
	done := p.columns * lanes
	if done == width {
		return
	}
	p.b, p.c, p.cRow, p.columns = p.b[p.columns*p.bColumn:], edge, lanes, 1
	for row := range p.rows {
		copy(edge[row*lanes:], c[row*g.c.stride:][done:width])
	}
	multiplyAll(&p)
	for row := range p.rows {
		copy(c[row*g.c.stride:][done:width], edge[row*lanes:])
	}
}

// packPanel copies part of alpha op(B). Lanes beyond its width keep old values, whose products are thrown away.
func (g *gemm) packPanel(panel []float32, top, left, depth, width int) {
	if g.b.transposed {
		for column := 0; column < width; column += lanes {
			transposeAll(transposition{
				src: g.b.from(top, left+column), dst: panel[column*depth:],
				rows: min(lanes, width-column), columns: depth, srcRow: g.b.stride, dstRow: lanes,
			})
		}
	} else {
		for k := range depth {
			row, to := g.b.from(top+k, left)[:width], k*lanes
			for ; len(row) >= lanes; row, to = row[lanes:], to+depth*lanes {
				values := cell(row)
				*cellAt(panel, to) = values
			}
			if len(row) > 0 {
				copy(panel[to:], row)
			}
		}
	}
	if g.alpha != 1 {
		scale(panel[:roundUp(width, lanes)*depth], g.alpha)
	}
}

// scale by zero also clears NaN.
func scale(values []float32, factor float32) {
	if factor == 0 {
		clear(values)
		return
	}
	for i := range values {
		values[i] *= factor
	}
}
