package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// extremes begins with the last group, which may overlap the one before it.
func extremes() {
	begin("extremes", "func(values []float64) (low, high float64)")
	values, last, i := base("values"), length("values"), zero()
	asm.SUBQ(operand.U8(lanes), last)
	low, high := load(element(values, last)), load(element(values, last))
	while("group", i, last, func() {
		asm.VMINPD(element(values, i), low, low)
		asm.VMAXPD(element(values, i), high, high)
		asm.ADDQ(operand.U8(lanes), i)
	})
	asm.Store(fold(asm.VMINPD, low).AsX(), asm.Return("low"))
	asm.Store(fold(asm.VMAXPD, high).AsX(), asm.Return("high"))
	end()
}

// fold combines all lanes in the first.
func fold(instruction func(...operand.Op), v vector) vector {
	pair, other := asm.XMM(), asm.XMM()
	asm.VEXTRACTF128(operand.U8(1), v, pair)
	instruction(v.AsX(), pair, pair)
	asm.VUNPCKHPD(pair, pair, other)
	instruction(other, pair, pair)
	return pair
}

// countLower compares every value with a group of them at a time. The last group may overlap the one before it.
func countLower() {
	begin("countLower", "func(counts []int, values []float64)")
	counts, values, n, last, i := base("counts"), base("values"), length("values"), length("values"), zero()
	asm.SUBQ(operand.U8(lanes), last)
	while("group", i, n, func() {
		asm.CMPQ(i, last)
		asm.CMOVQGT(last, i)
		group, count, j := load(element(values, i)), zeros(), zero()
		while("other", j, n, func() {
			const less = 0x11
			other := broadcast(element(values, j))
			asm.VCMPPD(operand.U8(less), group, other, other)
			asm.VPSUBQ(other, count, count) // true is -1
			asm.INCQ(j)
		})
		asm.VMOVDQU(count, element(counts, i))
		asm.ADDQ(operand.U8(lanes), i)
	})
	end()
}
