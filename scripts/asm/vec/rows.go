package main

import (
	"math"
	"sync"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// while emits a loop that runs as long as a is less than b.
func while(label string, a, b reg.Register, body func()) {
	asm.JMP(operand.LabelRef(label + "Test"))
	asm.Label(label)
	body()
	asm.Label(label + "Test")
	asm.CMPQ(a, b)
	asm.JLT(operand.LabelRef(label))
}

func advance(slice, elements reg.Register) { asm.LEAQ(element(slice, elements), slice) }

// ramp is a group of set lanes followed by a group of clear ones.
var ramp = sync.OnceValue(func() operand.Mem {
	data := asm.GLOBL("ramp", asm.RODATA|asm.NOPTR)
	for i := range 2 * lanes {
		asm.DATA(8*i, operand.U64(math.MaxUint64*uint64(1-i/lanes)))
	}
	return data
})

// tailMask selects the lanes of a row's last, incomplete group.
func tailMask(width reg.Register) vector {
	middle, rest := asm.GP64(), asm.GP64()
	asm.LEAQ(ramp().Offset(8*lanes), middle)
	asm.MOVQ(width, rest)
	asm.ANDQ(operand.U8(lanes-1), rest)
	asm.NEGQ(rest)
	return load(element(middle, rest))
}

// A reader loads the current group of a row.
type reader func(row reg.Register) vector

// reduceRows emits a loop that writes the total of each row's partial sums to a slice.
func reduceRows(results string, width reg.Register, add func(partial vector, read reader), nextRow func()) {
	out, rows, row, whole, mask := base(results), length(results), zero(), asm.GP64(), tailMask(width)
	asm.MOVQ(width, whole)
	asm.ANDQ(operand.I8(-lanes), whole)
	while("row", row, rows, func() {
		partial, i := zeros(), zero()
		while("group", i, whole, func() {
			add(partial, func(from reg.Register) vector { return load(element(from, i)) })
			asm.ADDQ(operand.U8(lanes), i)
		})
		asm.CMPQ(whole, width)
		asm.JEQ(operand.LabelRef("total"))
		add(partial, func(from reg.Register) vector {
			v := asm.YMM()
			asm.VMASKMOVPD(element(from, i), mask, v)
			return v
		})
		asm.Label("total")
		asm.VMOVSD(fold(asm.VADDPD, partial), element(out, row))
		nextRow()
		asm.INCQ(row)
	})
	end()
}

func sums() {
	begin("sums", "func(sums, rows []float64, width int)")
	rows, width := base("rows"), integer("width")
	reduceRows("sums", width,
		func(partial vector, read reader) { asm.VADDPD(read(rows), partial, partial) },
		func() { advance(rows, width) })
}

func dots() {
	begin("dots", "func(dots, a, b []float64, width, strideB int)")
	a, b, width, strideB := base("a"), base("b"), integer("width"), integer("strideB")
	reduceRows("dots", width,
		func(partial vector, read reader) { asm.VFMADD231PD(read(a), read(b), partial) },
		func() { advance(a, width); advance(b, strideB) })
}

func matrix() {
	const panel = 2 * lanes
	begin("matrix", "func(dst, src, packed []float64, outputs, inputs int)")
	dst, src, srcEnd, outputs, inputs := base("dst"), base("src"), length("src"), integer("outputs"), integer("inputs")
	asm.LEAQ(element(src, srcEnd), srcEnd)
	while("row", src, srcEnd, func() {
		weights, output := base("packed"), zero()
		while("panel", output, outputs, func() {
			halves, input := []vector{zeros(), zeros()}, zero()
			while("input", input, inputs, func() {
				x := broadcast(element(src, input))
				for i, sum := range halves {
					asm.VFMADD231PD(operand.Mem{Base: weights, Disp: 8 * lanes * i}, x, sum)
				}
				asm.ADDQ(operand.U8(8*panel), weights)
				asm.INCQ(input)
			})
			for i, sum := range halves {
				asm.VMOVUPD(sum, element(dst, output).Offset(8*lanes*i))
			}
			asm.ADDQ(operand.U8(panel), output)
		})
		advance(dst, outputs)
		advance(src, inputs)
	})
	end()
}
