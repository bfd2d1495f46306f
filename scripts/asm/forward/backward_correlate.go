package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// blockSide is the most rows, and the number of taps, in a block of a correlation.
const blockSide = 5

func correlate() {
	j := kernel("correlate", "correlation")
	// The inner loop needs all the registers, so the outer one keeps its state on the stack.
	c := correlator{job: j, taps: asm.AllocLocal(8), c: asm.AllocLocal(8), tapsLeft: asm.AllocLocal(8)}
	asm.MOVQ(j.load("taps"), c.taps)
	asm.MOVQ(j.load("c"), c.c)
	asm.MOVQ(clone(j.length("taps")), c.tapsLeft)
	for rows := blockSide; rows > 1; rows-- {
		j.when("rows", rows, func() { c.blocks(rows) })
	}
	c.blocks(1)
	leave()
}

type correlator struct {
	job
	taps, c, tapsLeft operand.Mem
}

func (c correlator) blocks(rows int) {
	// AVX2 has too few registers for a whole block, and takes it in pieces.
	width := blockSide
	if target == avx2 {
		width = 2
	}
	top := newLabel("block")
	asm.Label(top)
	for first := 0; first < blockSide; first += width {
		for offset := 0; offset < cellBytes; offset += target.vectorBytes {
			c.piece(rows, first, min(width, blockSide-first), offset)
		}
	}
	asm.ADDQ(operand.U8(8*blockSide), c.taps)
	asm.ADDQ(operand.U32(cellBytes*blockSide), c.c)
	asm.SUBQ(operand.U8(blockSide), c.tapsLeft)
	asm.JG(operand.LabelRef(top))
}

// piece computes some of a block's taps, for the vector at that offset in each cell.
func (c correlator) piece(rows, first, taps, offset int) {
	sums := make([][]vector, rows)
	for row := range sums {
		for range taps {
			sums[row] = append(sums[row], zero())
		}
	}
	var origins []reg.Register
	list, b := clone(c.taps), c.load("b")
	for tap := range taps {
		origin := clone(at(list).Offset(8 * (first + tap)))
		asm.LEAQ(at(b).Idx(origin, floatBytes).Offset(offset), origin)
		origins = append(origins, origin)
	}
	a, stride, triple, place := c.load("a"), c.bytes("aRow"), asm.GP64(), c.load("places")
	asm.LEAQ(at(stride).Idx(stride, 2), triple)
	repeat("place", c.length("places"), func() {
		var inputs []vector
		shift := clone(at(place).Offset(8))
		for _, origin := range origins {
			inputs = append(inputs, loadVector(at(origin).Idx(shift, floatBytes)))
		}
		cell := clone(at(place))
		asm.LEAQ(at(a).Idx(cell, floatBytes).Offset(offset), cell)
		for row := range rows {
			address := at(cell).Idx(stride, 4)
			if row < 4 {
				address = line{first: cell, stride: stride, triple: triple}.at(row)
			}
			factor := loadVector(address)
			for tap, input := range inputs {
				asm.VFMADD231PS(input, factor, sums[row][tap])
			}
		}
		add(16, place)
	})
	eachSum := func(visit func(sum vector, address operand.Mem)) {
		pointer := clone(c.c)
		for row := range rows {
			for tap, sum := range sums[row] {
				visit(sum, at(pointer).Offset((first+tap)*cellBytes+offset))
			}
			c.advance(pointer, "cRow")
		}
	}
	asm.CMPB(c.field("accumulate"), operand.U8(0))
	unless(asm.JEQ, func() { eachSum(func(sum vector, address operand.Mem) { asm.VADDPS(address, sum, sum) }) })
	eachSum(func(sum vector, address operand.Mem) { asm.VMOVUPS(sum, address) })
}

// total adds up the lanes of eight cells at a time.
func total() {
	j := kernel("total", "totalling")
	cells, sums, eights := j.load("cells"), j.load("sums"), clone(j.length("sums"))
	asm.SHRQ(operand.U8(3), eights)
	// four leaves the sums of four cells' halves in the halves of a vector.
	four := func(first int) vector {
		var folded [4]vector
		for i := range folded {
			cell := at(cells).Offset((first + i) * cellBytes)
			folded[i] = binary(asm.VADDPS, loadVector(cell), cell.Offset(vectorBytes))
		}
		pairs := func(a, b vector) vector {
			asm.VHADDPS(b, a, a)
			return a
		}
		return pairs(pairs(folded[0], folded[1]), pairs(folded[2], folded[3]))
	}
	repeat("eight", eights, func() {
		a, b, low, high := four(0), four(4), newVector(), newVector()
		asm.VPERM2F128(operand.U8(0x20), b, a, low)
		asm.VPERM2F128(operand.U8(0x31), b, a, high)
		asm.VMOVUPS(plus(low, high), at(sums))
		add(8*cellBytes, cells)
		add(vectorBytes, sums)
	})
	leave()
}
