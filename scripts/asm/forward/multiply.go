package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const maxRows = 6

func multiply() {
	j := kernel("multiply", "product")
	// The inner loop needs all the registers, so the outer ones keep their state on the stack.
	m := multiplier{
		job: j, bPlane: asm.AllocLocal(8), cPlane: asm.AllocLocal(8), planesLeft: asm.AllocLocal(8),
		c: asm.AllocLocal(8), columnsLeft: asm.AllocLocal(8),
	}
	asm.MOVQ(j.load("b"), m.bPlane)
	asm.MOVQ(j.load("c"), m.cPlane)
	asm.MOVQ(j.load("planes"), m.planesLeft)
	for rows := maxRows; rows > 1; rows-- {
		j.when("rows", rows, func() { m.planes(rows) })
	}
	m.planes(1)
	leave()
}

// A multiplier's pointers stand at the ends of the rows of weights and of the taps, so one index that counts up to
// zero serves them all.
type multiplier struct {
	job
	weights                    []reg.GPVirtual
	taps, b                    reg.GPVirtual
	c, columnsLeft             operand.Mem
	bPlane, cPlane, planesLeft operand.Mem
}

func (m multiplier) planes(rows int) {
	depth := clone(m.length("taps"))
	m.taps, m.weights = m.load("taps"), []reg.GPVirtual{m.load("a")}
	asm.LEAQ(at(m.taps).Idx(depth, 8), m.taps)
	asm.LEAQ(at(m.weights[0]).Idx(depth, floatBytes), m.weights[0])
	for row := 1; row < rows; row++ {
		m.weights = append(m.weights, clone(m.weights[row-1]))
		m.advance(m.weights[row], "aRow")
	}
	top := newLabel("plane")
	asm.Label(top)
	m.b = clone(m.bPlane)
	asm.MOVQ(clone(m.cPlane), m.c)
	asm.MOVQ(m.load("columns"), m.columnsLeft)
	for columns := target.columns; columns > 0; columns-- {
		m.whileLeft(columns)
	}
	step := m.bytes("aPlane")
	for _, pointer := range m.weights {
		asm.ADDQ(step, pointer)
	}
	asm.ADDQ(m.bytes("bPlane"), m.bPlane)
	asm.ADDQ(m.bytes("cPlane"), m.cPlane)
	asm.DECQ(m.planesLeft)
	asm.JG(operand.LabelRef(top))
}

// whileLeft emits a loop over blocks of that many columns.
func (m multiplier) whileLeft(columns int) {
	top, end := newLabel("block"), newLabel("end")
	asm.Label(top)
	asm.CMPQ(m.columnsLeft, operand.U8(columns))
	asm.JLT(operand.LabelRef(end))
	if columns > 3 {
		// A lone column would leave the FMA units idle, so narrower blocks share out the last five.
		asm.CMPQ(m.columnsLeft, operand.U8(columns+1))
		asm.JEQ(operand.LabelRef(end))
	}
	sums := m.sums(columns)
	asm.CMPB(m.field("accumulate"), operand.U8(0))
	unless(asm.JEQ, func() {
		m.eachSum(sums, columns, func(sum vector, place operand.Mem) { asm.VADDPS(place, sum, sum) })
	})
	m.eachSum(sums, columns, func(sum vector, place operand.Mem) { asm.VMOVUPS(sum, place) })
	step := asm.GP64()
	asm.IMUL3Q(operand.U32(columns*floatBytes), m.field("bColumn"), step)
	asm.ADDQ(step, m.b)
	asm.IMUL3Q(operand.U32(columns*floatBytes), m.field("cColumn"), step)
	asm.ADDQ(step, m.c)
	asm.SUBQ(operand.U8(columns), m.columnsLeft)
	asm.JMP(operand.LabelRef(top))
	asm.Label(end)
}

// sums computes a block in registers, by row and then vector.
func (m multiplier) sums(columns int) [][]vector {
	sums := make([][]vector, len(m.weights))
	for row := range sums {
		for range columns * cellBytes / target.vectorBytes {
			sums[row] = append(sums[row], zero())
		}
	}
	cell := asm.GP64()
	addresses := m.across(cell, "bColumn", columns)
	k, top := clone(m.length("taps")), newLabel("tap")
	asm.NEGQ(k)
	asm.Label(top)
	asm.MOVQ(at(m.taps).Idx(k, 8), cell)
	asm.LEAQ(at(m.b).Idx(cell, floatBytes), cell)
	var inputs []vector
	for _, address := range addresses {
		inputs = append(inputs, loadVector(address))
	}
	for row, pointer := range m.weights {
		weight := broadcast(at(pointer).Idx(k, floatBytes))
		for i, input := range inputs {
			asm.VFMADD231PS(input, weight, sums[row][i])
		}
	}
	asm.INCQ(k)
	asm.JNZ(operand.LabelRef(top))
	return sums
}

// across returns the addresses of the vectors of up to four cells that lie a stride apart.
func (m multiplier) across(first reg.Register, strideName string, columns int) []operand.Mem {
	if columns == 1 {
		return parts(at(first))
	}
	stride, triple := m.bytes(strideName), asm.GP64()
	asm.LEAQ(at(stride).Idx(stride, 2), triple)
	var addresses []operand.Mem
	for column := range columns {
		addresses = append(addresses, parts(line{first: first, stride: stride, triple: triple}.at(column))...)
	}
	return addresses
}

func (m multiplier) eachSum(sums [][]vector, columns int, visit func(sum vector, place operand.Mem)) {
	pointer, stride := clone(m.c), m.bytes("cRow")
	places := m.across(pointer, "cColumn", columns)
	for row := range sums {
		if row > 0 {
			asm.ADDQ(stride, pointer)
		}
		for i, place := range places {
			visit(sums[row][i], place)
		}
	}
}
