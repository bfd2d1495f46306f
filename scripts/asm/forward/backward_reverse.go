package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The predicates of VCMPPS.
const equal, greater = 0x00, 0x1e

// compare marks the lanes in which a stands in that relation to b.
func compare(a vector, predicate int, b vector) reg.Register {
	var mask reg.Register = asm.K()
	if target == avx2 {
		mask = newVector()
	}
	asm.VCMPPS(operand.U8(predicate), b, a, mask)
	return mask
}

// replace overwrites the marked lanes of v.
func replace(v vector, mask reg.Register, with vector) {
	if target == avx2 {
		asm.VBLENDVPS(mask, with, v, v)
	} else {
		asm.VMOVAPS(with, mask, v)
	}
}

func copyOf(v vector) vector { return unary(asm.VMOVAPS, v) }

// A window visits its cells in src and dst, row by row.
type window func(j job, src, dst reg.Register, visit func(src, dst operand.Mem))

// A derivative turns the gradient by an activation into that by its argument x. It is given one part of a cell.
type derivative func(part int, x, gradient vector) vector

func reverse() {
	j := kernel("reverse", "reversal")
	eachWindow := func(derive derivative, end func()) {
		with := func(cells window) {
			reverseWith(j, cells, derive)
			end()
		}
		j.when("window", 1, func() { with(nil) })
		j.when("windowRows", 2, func() { with(twoByTwo) })
		with(anyWindow)
	}
	j.when("curve", tanhCurve, func() {
		eachWindow(func(_ int, x, gradient vector) vector {
			y, slope := tanh(x), constant(1)
			asm.VFNMADD231PS(y, y, slope)
			return times(gradient, slope)
		}, func() {})
	})
	j.when("curve", sigmoidCurve, func() {
		eachWindow(func(_ int, x, gradient vector) vector {
			y := sigmoid(x)
			return times(gradient, times(y, minus(constant(1), y)))
		}, func() {})
	})
	slope, bySlope := broadcast(j.field("slope")), loadCell(j.field("bySlope"))
	eachWindow(func(part int, x, gradient vector) vector {
		asm.VFMADD231PS(binary(asm.VMINPS, zero(), x), gradient, bySlope[part])
		result := times(gradient, slope)
		replace(result, compare(x, greater, zero()), gradient)
		return result
	}, func() {
		for part, sum := range bySlope {
			asm.VMOVUPS(sum, parts(j.field("bySlope"))[part])
		}
	})
	leave()
}

// reverseWith emits the loops. Without pooling, cells is nil.
func reverseWith(j job, cells window, derive derivative) {
	srcRow, dstRow, gradients := j.load("src"), j.load("dst"), j.load("gradients")
	repeat("row", j.field("rows"), func() {
		src, dst := clone(srcRow), clone(dstRow)
		repeat("column", j.field("columns"), func() {
			for part, address := range parts(at(gradients)) {
				byWinner := func(x vector) vector { return derive(part, x, loadVector(address)) }
				if cells == nil {
					asm.VMOVUPS(byWinner(loadVector(parts(at(src))[part])), parts(at(dst))[part])
				} else {
					route(j, func(visit func(src, dst operand.Mem)) {
						cells(j, src, dst, func(src, dst operand.Mem) { visit(parts(src)[part], parts(dst)[part]) })
					}, parts(at(src))[part], byWinner)
				}
			}
			width := windowBytes(j)
			asm.ADDQ(width, src)
			asm.ADDQ(width, dst)
			add(cellBytes, gradients)
		})
		skipRows := func(pointer reg.Register, strideName string) {
			step := j.bytes(strideName)
			asm.IMULQ(j.field("windowRows"), step)
			asm.ADDQ(step, pointer)
		}
		skipRows(srcRow, "srcRow")
		skipRows(dstRow, "dstRow")
	})
}

// route finds a window's winner, gives it its gradient, and gives the others 0.
func route(j job, each func(visit func(src, dst operand.Mem)), corner operand.Mem, byWinner func(x vector) vector) {
	rankSlope := broadcast(j.field("rankSlope"))
	rank := func(x vector) vector {
		v := copyOf(x)
		rectify(v, rankSlope, newVector())
		return v
	}
	winner := loadVector(corner)
	best := rank(winner)
	each(func(src, _ operand.Mem) {
		x := loadVector(src)
		key := rank(x)
		replace(winner, compare(key, greater, best), x)
		asm.VMAXPS(key, best, best)
	})
	gradient := byWinner(winner)
	each(func(src, dst operand.Mem) {
		wins, share := compare(loadVector(src), equal, winner), zero()
		replace(share, wins, gradient)
		asm.VMOVUPS(share, dst)
		replace(gradient, wins, zero())
	})
}

func windowBytes(j job) reg.Register {
	bytes := asm.GP64()
	asm.IMUL3Q(operand.U32(cellBytes), j.field("window"), bytes)
	return bytes
}

func twoByTwo(j job, src, dst reg.Register, visit func(src, dst operand.Mem)) {
	row := func(src, dst operand.Mem) {
		visit(src, dst)
		visit(src.Offset(cellBytes), dst.Offset(cellBytes))
	}
	row(at(src), at(dst))
	row(at(src).Idx(j.load("srcRow"), floatBytes), at(dst).Idx(j.load("dstRow"), floatBytes))
}

func anyWindow(j job, src, dst reg.Register, visit func(src, dst operand.Mem)) {
	src, dst = clone(src), clone(dst)
	repeat("down", j.field("windowRows"), func() {
		offset := asm.GP64()
		asm.XORQ(offset, offset)
		repeat("across", j.field("window"), func() {
			visit(at(src).Idx(offset, 1), at(dst).Idx(offset, 1))
			add(cellBytes, offset)
		})
		j.advance(src, "srcRow")
		j.advance(dst, "dstRow")
	})
}

func distribute() {
	j := kernel("distribute", "distribution")
	for offset := 0; offset < cellBytes; offset += target.vectorBytes {
		eachClass := func(body func(logit, share operand.Mem)) {
			logits, shares := j.load("logits"), j.load("shares")
			repeat("class", j.field("classes"), func() {
				body(at(logits).Offset(offset), at(shares).Offset(offset))
				add(cellBytes, logits)
				add(cellBytes, shares)
			})
		}
		top, sum := loadVector(at(j.load("logits")).Offset(offset)), zero()
		eachClass(func(logit, _ operand.Mem) { asm.VMAXPS(logit, top, top) })
		eachClass(func(logit, share operand.Mem) {
			x := minus(loadVector(logit), top)
			power, rest := exponential(clamp(x, widestGap))
			weight := plus(plusTimes(power, power, rest), minus(x, x))
			asm.VMOVUPS(weight, share)
			asm.VADDPS(weight, sum, sum)
		})
		factor := binary(asm.VDIVPS, broadcast(j.field("whole")), sum)
		eachClass(func(_, share operand.Mem) { asm.VMOVUPS(binary(asm.VMULPS, factor, share), share) })
	}
	leave()
}

// widestGap is that of internal/compute/cpu.
const widestGap = 30
