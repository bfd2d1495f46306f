package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// valleys gives each row a lane, so that its terms are added in their order.
func valleys() {
	begin("valleys", "func(sums, rows []float64, width int)")
	sums, count, width, done := base("sums"), length("sums"), integer("width"), zero()
	next, one, hundred := base("rows"), load(number(1)), load(number(100))
	while("group", done, count, func() {
		var rows [lanes]reg.Register
		for lane := range rows {
			rows[lane] = asm.GP64()
			asm.MOVQ(next, rows[lane])
			advance(next, width)
		}
		sum, j := zeros(), zero()
		previous := column(rows, j)
		asm.INCQ(j)
		while("column", j, width, func() {
			x := column(rows, j)
			wall := op(asm.VSUBPD, x, op(asm.VMULPD, previous, previous))
			floor := op(asm.VSUBPD, one, previous)
			steep := op(asm.VMULPD, op(asm.VMULPD, wall, hundred), wall)
			asm.VADDPD(op(asm.VADDPD, steep, op(asm.VMULPD, floor, floor)), sum, sum)
			asm.VMOVAPD(x, previous)
			asm.INCQ(j)
		})
		asm.VMOVUPD(sum, element(sums, done))
		asm.ADDQ(operand.U8(lanes), done)
	})
	end()
}

// column loads element j of each row.
func column(rows [lanes]reg.Register, j reg.Register) vector {
	v := broadcast(element(rows[0], j))
	for lane := 1; lane < lanes; lane++ {
		asm.VBLENDPD(operand.U8(1<<lane), broadcast(element(rows[lane], j)), v, v)
	}
	return v
}
