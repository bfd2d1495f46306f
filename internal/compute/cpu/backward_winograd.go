package cpu

// A tiledCorrelation finds a convolution's gradient by its weights with Winograd's method (winograd.go), transposed:
//
//	gradient = G' [sum over tiles and examples of (A deltas A') * (B' tile B)] G
//
// At each of the 64 points that sum is one matrix product.
type tiledCorrelation struct {
	*winograd
	inputs, deltas layout
	// a is A, and back is the transpose of the filters' transform.
	a, back []float32
	// deltaRows are the offsets of a tile's rows of deltas, and pointTaps those of the points' sums.
	deltaRows, pointTaps []int
}

// backPairs is how many pairs of channels are taken back from the points at once.
const backPairs = 4 * lanes

// newTiledCorrelation returns nil if the direct correlation is faster.
func newTiledCorrelation(forward method, deltas layout) *tiledCorrelation {
	w, isTiled := forward.(*winograd)
	if !isTiled || min(w.layer.In.Channels, w.layer.Units) < lanes {
		return nil
	}
	taps := w.layer.Kernel * w.layer.Kernel
	t := &tiledCorrelation{
		winograd: w, inputs: w.input(), deltas: deltas,
		a: make([]float32, points*w.side), back: make([]float32, len(w.transform)),
	}
	transposeAll(transposition{transforms[w.side], t.a, w.side, points, points, w.side})
	transposeAll(transposition{w.transform, t.back, points * points, taps, taps, points * points})
	for row := range w.side {
		t.deltaRows = append(t.deltaRows, row*deltas.row)
	}
	for point := range points * points {
		t.pointTaps = append(t.pointTaps, point*w.filterStride())
	}
	return t
}

// A factor is the inputs or the deltas on their way to the points.
type factor struct {
	// strips has them with their columns transformed: by row of points, row of tiles, channel and column.
	strips                     []float32
	stripPoint, band, stripRow int
	// row has one row of points: by point, channel and tile.
	row            []float32
	point, channel int
}

// newFactor lays out so many channels and columns, and returns how many values they take.
func (t *tiledCorrelation) newFactor(channels, columns int) (factor, int) {
	f := factor{stripRow: columns * lanes, band: channels * columns * lanes, channel: oddCells(t.across * t.down)}
	f.stripPoint, f.point = oddCells(t.down*f.band/lanes), oddCells(channels*f.channel/lanes)
	return f, points * (f.stripPoint + f.point)
}

func (f *factor) place(memory []float32) { f.strips, f.row = memory, memory[points*f.stripPoint:] }

// factors also returns where each lies in the scratch memory, after Gemm's space and the points' sums, and the end.
func (t *tiledCorrelation) factors() (inputs, deltas factor, offsets [3]int) {
	inputs, inputsSize := t.newFactor(t.layer.In.Channels, (t.across-1)*t.side+points)
	deltas, deltasSize := t.newFactor(t.layer.Units, t.deltas.Width)
	first := gemmSpaceSize + t.filters.Len
	return inputs, deltas, [3]int{first, first + inputsSize, first + inputsSize + deltasSize}
}

func (t *tiledCorrelation) scratch() int {
	_, _, offsets := t.factors()
	return offsets[2]
}

// byWeights writes one group's gradient.
func (t *tiledCorrelation) byWeights(w *gradientWorker, gradient, deltaCells, inputCells []float32) {
	inputs, deltas, offsets := t.factors()
	inputs.place(w.temp[offsets[0]:])
	deltas.place(w.temp[offsets[1]:])
	space, sums := newGemmSpace(w.temp), w.temp[gemmSpaceSize:]
	in, out := t.layer.In.Channels, t.layer.Units
	for band := range t.down {
		t.transformColumns(&inputs, &deltas, inputCells, deltaCells, band)
	}
	for row := 0; row < points && !w.cancelled(); row++ {
		for band := range t.down {
			t.transformRows(&inputs, &deltas, row, band)
		}
		for column := range points {
			g := gemm{
				a:     matrix{deltas.row[column*deltas.point:], deltas.channel, false},
				b:     matrix{inputs.row[column*inputs.point:], inputs.channel, true},
				c:     matrix{sums[t.pointTaps[row*points+column]:], in, false},
				depth: t.across * t.down * lanes, alpha: 1,
			}
			for left := 0; left < in; left += panelWidth {
				g.block(&space, 0, left, out, min(panelWidth, in-left))
			}
		}
	}
	t.transformBack(gradient, sums, space.panel)
}

// transformColumns fills one row of tiles in the strips.
func (t *tiledCorrelation) transformColumns(inputs, deltas *factor, inputCells, deltaCells []float32, band int) {
	y := band * t.side
	transform(&pass{
		src: inputCells[y*t.inputs.row:], dst: inputs.strips[band*inputs.band:],
		results: points, srcCell: t.inputs.row, dstCell: inputs.stripPoint,
		outer: t.inputs.Channels, srcOuter: t.inputs.channel, dstOuter: inputs.stripRow,
		inner: inputs.stripRow / lanes, srcInner: lanes, dstInner: lanes,
	})
	multiplyAll(&product{
		a: t.a, b: deltaCells[t.deltas.at(0, y, 0):], c: deltas.strips[band*deltas.band:],
		taps: t.deltaRows[:min(t.side, t.deltas.Height-y)], rows: points, aRow: t.side, cRow: deltas.stripPoint,
		columns: t.deltas.Width, bColumn: lanes, cColumn: lanes,
		planes: t.deltas.Channels, bPlane: t.deltas.channel, cPlane: deltas.stripRow,
	})
}

// transformRows takes one row of tiles to one row of points.
func (t *tiledCorrelation) transformRows(inputs, deltas *factor, row, band int) {
	first := band * t.across * lanes
	transform(&pass{
		src: inputs.strips[row*inputs.stripPoint+band*inputs.band:], dst: inputs.row[first:],
		results: points, srcCell: lanes, dstCell: inputs.point,
		outer: t.inputs.Channels, srcOuter: inputs.stripRow, dstOuter: inputs.channel,
		inner: t.across, srcInner: t.side * lanes, dstInner: lanes,
	})
	p := product{
		a: t.a, rows: points, aRow: t.side, cRow: deltas.point,
		columns: t.deltas.Channels, bColumn: deltas.stripRow, cColumn: deltas.channel,
	}
	for tile := range t.across {
		x := tile * t.side
		p.b, p.c = deltas.strips[row*deltas.stripPoint+band*deltas.band+x*lanes:], deltas.row[first+tile*lanes:]
		p.taps = consecutive[:min(t.side, t.deltas.Width-x)]
		multiplyAll(&p)
	}
}

// transformBack takes the sums from the points to the kernel's taps.
func (t *tiledCorrelation) transformBack(gradient, sums, temp []float32) {
	taps := t.layer.Kernel * t.layer.Kernel
	p := product{
		a: t.back, c: temp, taps: t.pointTaps, rows: taps, aRow: points * points,
		cRow: backPairs, bColumn: lanes, cColumn: lanes,
	}
	for first, pairs := 0, len(gradient)/taps; first < pairs; first += backPairs {
		count := min(backPairs, pairs-first)
		p.b, p.columns = sums[first:], ceilDiv(count, lanes)
		multiplyAll(&p)
		transposeAll(transposition{temp, gradient[first*taps:], taps, count, backPairs, taps})
	}
}
