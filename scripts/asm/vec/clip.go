package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// clip takes each row four, two and then one element at a time.
func clip() {
	begin("clip", "func(rows, lower, upper []float64)")
	row, left := base("rows"), length("rows")
	lower, upper, width := base("lower"), base("upper"), length("lower")
	next := asm.GP64()
	asm.Label("row")
	i := zero()
	for _, n := range []int{4, 2, 1} {
		loop, done := fmt.Sprint("take", n), fmt.Sprint("took", n)
		x, move, atLeast, atMost := asm.YMM(), asm.VMOVUPD, asm.VMAXPD, asm.VMINPD
		if n < 4 {
			x = asm.XMM()
		}
		if n == 1 {
			move = asm.VMOVSD
			atLeast = asm.VMAXSD
			atMost = asm.VMINSD
		}
		asm.Label(loop)
		asm.LEAQ(operand.Mem{Base: i, Disp: n}, next)
		asm.CMPQ(next, width)
		asm.JG(operand.LabelRef(done))
		move(element(row, i), x)
		atLeast(element(lower, i), x, x) // gives the limit if x is NaN
		atMost(element(upper, i), x, x)
		move(x, element(row, i))
		asm.MOVQ(next, i)
		if n == 4 {
			asm.JMP(operand.LabelRef(loop))
		}
		asm.Label(done)
	}
	asm.LEAQ(element(row, width), row)
	asm.SUBQ(width, left)
	asm.JG(operand.LabelRef("row"))
	end()
}
