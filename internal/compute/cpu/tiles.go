package cpu

// A tileBatch is the tiles that a Winograd stage has in hand. Of the four passes that transform them, the middle two
// run along rows, and so those and the products between them go one row of points at a time, within the L1 cache.
type tileBatch struct {
	*winograd
	call  call
	first int
	count int
	// strips holds the input with its columns transformed, by row of points and then as runs say.
	strips []float32
	runs   [maxTiles]tileRun
	// inputs and outputs are one row's factors and a few channels of its products, by point, tile and channel.
	inputs, outputs []float32
	// halves holds the outputs with their rows transformed, by row of points, tile, channel and column.
	halves, sums []float32
}

// A tileRun is tiles that lie side by side, and so share the columns where they overlap.
type tileRun struct {
	tiles, columns int
	offset         int // in a row of strips, from where the run lies by channel and column
}

func (w *winograd) run(c call) {
	temp := c.temp
	take := func(size int) []float32 {
		part := temp[:size]
		temp = temp[size:]
		return part
	}
	b := tileBatch{
		winograd: w, call: c, strips: take(points * w.stripStride()),
		inputs: take(points * w.inputStride()), outputs: take(points * w.outputStride()),
		halves: take(points * w.halfStride()),
	}
	b.sums = temp
	total := c.groups * w.across * w.down
	for ; b.first < total && !c.cancelled(); b.first += w.tiles {
		b.count = min(w.tiles, total-b.first)
		runs := b.transformColumns()
		for row := range points {
			b.transformRow(row, runs)
			b.multiplyRow(row)
		}
		for tile := range b.count {
			b.emit(tile)
		}
	}
}

// locate finds a tile's group and corner.
func (w *winograd) locate(tile int) (group, y, x int) {
	return tile / (w.across * w.down), tile / w.across % w.down * w.side, tile % w.across * w.side
}

// transformColumns fills the strips.
func (b *tileBatch) transformColumns() []tileRun {
	from, runs, offset := &b.call.from, b.runs[:0], 0
	for tile, end := b.first, b.first+b.count; tile < end; {
		tiles := min(end-tile, b.across-tile%b.across)
		run := tileRun{tiles, (tiles-1)*b.side + points, offset}
		group, y, x := b.locate(tile)
		transform(&pass{
			src: b.call.in[group*from.size+y*from.row+x*lanes:], dst: b.strips[offset:],
			results: points, srcCell: from.row, dstCell: b.stripStride(),
			outer: from.Channels, srcOuter: from.channel, dstOuter: run.columns * lanes,
			inner: run.columns, srcInner: lanes, dstInner: lanes,
		})
		runs = append(runs, run)
		tile += tiles
		offset += from.Channels * run.columns * lanes
	}
	return runs
}

// transformRow fills the inputs.
func (b *tileBatch) transformRow(row int, runs []tileRun) {
	channels, tile := b.layer.In.Channels, 0
	p := pass{
		results: points, srcCell: lanes, dstCell: b.inputStride(),
		outer: channels, dstOuter: lanes, srcInner: b.side * lanes, dstInner: channels * lanes,
	}
	for _, run := range runs {
		p.src, p.dst = b.strips[row*b.stripStride()+run.offset:], b.inputs[tile*channels*lanes:]
		p.srcOuter, p.inner = run.columns*lanes, run.tiles
		transform(&p)
		tile += run.tiles
	}
}

// multiplyRow takes the inputs through the filters and on to the halves.
func (b *tileBatch) multiplyRow(row int) {
	in, out := b.layer.In.Channels, b.layer.Units
	filters := b.filters.Of(b.call.filters)[row*points*b.filterStride():]
	p := product{
		b: b.inputs, c: b.outputs, aRow: in, cRow: lanes, columns: b.count, bColumn: in * lanes,
		planes: points, aPlane: b.filterStride(), bPlane: b.inputStride(),
	}
	back := pass{
		src: b.outputs, results: b.side, dstCell: lanes,
		outer: b.count, dstOuter: out * b.side * lanes, srcInner: lanes, dstInner: b.side * lanes,
	}
	for channel := 0; channel < out; channel += p.rows {
		p.a, p.rows = filters[channel*in:], blockRows(out-channel)
		p.cColumn, p.cPlane = p.rows*lanes, oddCells(b.count*p.rows)
		b.call.multiplyDeep(&p, in)
		back.dst, back.inner = b.halves[row*b.halfStride()+channel*back.dstInner:], p.rows
		back.srcCell, back.srcOuter = p.cPlane, p.cColumn
		transform(&back)
	}
}

// emit takes one tile's halves back to sums, and finishes them.
func (b *tileBatch) emit(tile int) {
	out, row := b.layer.Units, b.side*lanes
	sums := block{sums: b.sums, channelStride: b.side * row, rowStride: row, rows: b.side, columns: b.side}
	sums.group, sums.y, sums.x = b.locate(b.first + tile)
	columns := pass{
		dst: b.sums, results: b.side, srcCell: b.halfStride(), dstCell: row,
		srcOuter: row, dstOuter: sums.channelStride, inner: b.side, srcInner: lanes, dstInner: lanes,
	}
	for ; sums.channel < out; sums.channel += passChannels {
		sums.channels = min(passChannels, out-sums.channel)
		columns.src, columns.outer = b.halves[(tile*out+sums.channel)*row:], sums.channels
		transform(&columns)
		b.call.emit(&sums)
	}
}
