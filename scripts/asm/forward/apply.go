package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A matrix holds the registers with which apply walks down the rows of weights.
type matrix struct {
	weights, bias, x, y, rowsLeft reg.Register
	rowBytes, wholeBytes          reg.Register // of a row, and of its whole vectors
	mask, tail, slope             reg.VecVirtual
}

func apply() {
	masks := tailMasks()
	j := kernel("apply", "affine")
	m := matrix{
		weights: j.load("weights"), bias: j.load("bias"), x: j.load("x"), y: j.load("y"),
		rowsLeft: clone(j.length("y")),
		rowBytes: clone(j.length("x")), tail: asm.YMM(), slope: broadcast(j.field("slope")),
	}
	asm.SHLQ(operand.U8(2), m.rowBytes)
	m.wholeBytes = clone(m.rowBytes)
	asm.ANDQ(operand.I8(-vectorBytes), m.wholeBytes)
	window := asm.GP64()
	asm.LEAQ(masks.Offset(vectorBytes), window)
	asm.SUBQ(m.rowBytes, window)
	m.mask = loadVector(at(window).Idx(m.wholeBytes, 1))
	asm.VMASKMOVPS(at(m.x).Idx(m.wholeBytes, 1), m.mask, m.tail)

	asm.CMPQ(j.length("x"), operand.U8(2))
	unless(asm.JNE, m.pairs)
	for _, rows := range []int{4, 1} {
		m.whileLeft(rows, func() { m.store(m.products(rows)) })
	}
	leave()
}

// whileLeft emits a loop whose body writes that many rows' results.
func (m matrix) whileLeft(rows int, body func()) {
	top := newLabel("rows")
	asm.Label(top)
	asm.CMPQ(m.rowsLeft, operand.U8(rows))
	unless(asm.JLT, func() {
		body()
		add(rows*floatBytes, m.bias)
		add(rows*floatBytes, m.y)
		asm.SUBQ(operand.U8(rows), m.rowsLeft)
		asm.JMP(operand.LabelRef(top))
	})
}

// pairs serves two inputs, the commonest case, where a vector holds four whole rows.
func (m matrix) pairs() {
	x, low, high := asm.YMM(), asm.YMM(), asm.YMM()
	asm.VBROADCASTSD(at(m.x), x)
	m.whileLeft(8, func() {
		asm.VMULPS(at(m.weights), x, low)
		asm.VMULPS(at(m.weights).Offset(vectorBytes), x, high)
		add(2*vectorBytes, m.weights)
		asm.VHADDPS(high, low, low)
		asm.VPERMPD(operand.U8(0b11_01_10_00), low, low)
		asm.VADDPS(at(m.bias), low, low)
		rectify(low, m.slope, high)
		asm.VMOVUPS(low, at(m.y))
	})
}

// tailMasks is a vector of ones and one of zeros; a window on them masks the end of a row.
func tailMasks() operand.Mem {
	masks := asm.StaticGlobal("tailMasks")
	asm.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, word := range []uint64{^uint64(0), 0} {
		for range vectorBytes / 8 {
			asm.AppendDatum(operand.U64(word))
		}
	}
	return masks
}

// products multiplies the next rows by x, lane by lane.
func (m matrix) products(rows int) []reg.VecVirtual {
	pointers, sums := make([]reg.Register, rows), make([]reg.VecVirtual, rows)
	for row := range rows {
		pointers[row] = clone(m.weights)
		sums[row] = asm.YMM()
		asm.ADDQ(m.rowBytes, m.weights)
		asm.VMASKMOVPS(at(pointers[row]).Idx(m.wholeBytes, 1), m.mask, sums[row])
		asm.VMULPS(m.tail, sums[row], sums[row])
	}
	asm.TESTQ(m.wholeBytes, m.wholeBytes)
	unless(asm.JZ, func() {
		k, top := asm.GP64(), newLabel("vector")
		asm.XORQ(k, k)
		asm.Label(top)
		x := loadVector(at(m.x).Idx(k, 1))
		for row, sum := range sums {
			asm.VFMADD231PS(at(pointers[row]).Idx(k, 1), x, sum)
		}
		add(vectorBytes, k)
		asm.CMPQ(k, m.wholeBytes)
		asm.JLT(operand.LabelRef(top))
	})
	return sums
}

// store adds up the lanes of four sums, or of one, and writes the activations.
func (m matrix) store(sums []reg.VecVirtual) {
	total, move := sums[0], asm.VMOVUPS
	if len(sums) == 4 {
		asm.VHADDPS(sums[1], total, total)
		asm.VHADDPS(sums[3], sums[2], sums[2])
		asm.VHADDPS(sums[2], total, total)
	} else {
		move = asm.VMOVSS
		asm.VHADDPS(total, total, total)
		asm.VHADDPS(total, total, total)
	}
	result, temp := asm.XMM(), asm.XMM()
	asm.VEXTRACTF128(operand.U8(1), total, result)
	asm.VADDPS(total.AsX(), result, result)
	move(at(m.bias), temp)
	asm.VADDPS(temp, result, result)
	rectify(result, m.slope.AsX(), temp)
	move(result, at(m.y))
}
