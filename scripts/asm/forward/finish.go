package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A pooling emits the code that reduces the window at a pointer to one cell, and moves the pointer to the next window.
type pooling func(j job, src, rowBytes reg.Register) []vector

// An activation emits a function of one vector, which it may overwrite.
type activation func(v vector) vector

// The values of a finishing's curve, besides the rectifier's 0.
const tanhCurve, sigmoidCurve = 1, 2

func finish() {
	j := kernel("finish", "finishing")
	channels := asm.AllocLocal(8) // the inner loops use up the registers
	asm.MOVQ(j.load("channels"), channels)
	eachPooling := func(activate activation) {
		j.when("window", 1, func() { finishWith(j, channels, poolOne, activate) })
		j.when("windowRows", 2, func() { finishWith(j, channels, poolTwo, activate) })
		finishWith(j, channels, poolAny, activate)
	}
	j.when("curve", tanhCurve, func() { holding(curveConstants(2, tanhLimit), func() { eachPooling(tanh) }) })
	j.when("curve", sigmoidCurve, func() {
		holding(curveConstants(0, sigmoidLimit), func() { eachPooling(sigmoid) })
	})
	slope := broadcast(j.field("slope"))
	eachPooling(func(v vector) vector {
		rectify(v, slope, newVector())
		return v
	})
	leave()
}

func finishWith(j job, channels operand.Mem, pool pooling, activate activation) {
	bias, biases, rowBytes := zero(), j.load("bias"), j.bytes("srcRow")
	srcChannel, dstChannel := j.load("src"), j.load("dst")
	top := newLabel("channel")
	asm.Label(top)
	asm.TESTQ(biases, biases)
	unless(asm.JZ, func() {
		asm.VBROADCASTSS(at(biases), bias)
		add(floatBytes, biases)
	})
	srcRow, dstRow := clone(srcChannel), clone(dstChannel)
	repeat("row", j.field("rows"), func() {
		src, dst := clone(srcRow), clone(dstRow)
		repeat("column", j.field("columns"), func() {
			for i, v := range pool(j, src, rowBytes) {
				asm.VMOVUPS(activate(plus(v, bias)), parts(at(dst))[i])
			}
			j.advance(dst, "dstColumn")
		})
		step := clone(rowBytes)
		asm.IMULQ(j.field("windowRows"), step)
		asm.ADDQ(step, srcRow)
		j.advance(dstRow, "dstRow")
	})
	j.advance(srcChannel, "srcChannel")
	j.advance(dstChannel, "dstChannel")
	asm.DECQ(channels)
	asm.JNZ(operand.LabelRef(top))
}

func loadCell(address operand.Mem) []vector {
	var cell []vector
	for _, part := range parts(address) {
		cell = append(cell, loadVector(part))
	}
	return cell
}

func poolOne(_ job, src, _ reg.Register) []vector {
	cell := loadCell(at(src))
	add(cellBytes, src)
	return cell
}

func poolTwo(_ job, src, rowBytes reg.Register) []vector {
	m := maximum{best: loadCell(at(src))}
	for _, v := range m.best {
		m.sum = append(m.sum, unary(asm.VMOVAPS, v))
	}
	below := at(src).Idx(rowBytes, 1)
	for _, address := range []operand.Mem{at(src).Offset(cellBytes), below, below.Offset(cellBytes)} {
		m.include(address)
	}
	add(2*cellBytes, src)
	return m.result()
}

func poolAny(j job, src, rowBytes reg.Register) []vector {
	m := newMaximum(at(src))
	repeat("across", j.field("window"), func() {
		pointer := clone(src)
		repeat("down", j.field("windowRows"), func() {
			m.include(at(pointer))
			asm.ADDQ(rowBytes, pointer)
		})
		add(cellBytes, src)
	})
	return m.result()
}

// A maximum also adds up its values, on units that are otherwise idle: VMAXPS drops NaN, and the sum does not.
type maximum struct{ best, sum []vector }

// newMaximum starts from a cell that has yet to be included.
func newMaximum(first operand.Mem) maximum {
	m := maximum{best: loadCell(first)}
	for range m.best {
		m.sum = append(m.sum, zero())
	}
	return m
}

func (m maximum) include(address operand.Mem) {
	for i, v := range loadCell(address) {
		asm.VMAXPS(v, m.best[i], m.best[i])
		asm.VADDPS(v, m.sum[i], m.sum[i])
	}
}

func (m maximum) result() []vector {
	for i, sum := range m.sum {
		asm.VSUBPS(sum, sum, sum)
		asm.VADDPS(sum, m.best[i], m.best[i])
	}
	return m.best
}

const (
	// The curves' largest exponents.
	tanhLimit, sigmoidLimit = 20, 60
	// Adding the rounder leaves a whole number, with float32's exponent bias, in the lowest bits.
	rounder = 3<<22 + 127
	ln2High = 0x1.62e4p-1
)

// curveConstants lists those of a curve, if there are registers for them.
func curveConstants(own, limit float32) []float32 {
	if target == avx2 {
		return nil
	}
	return append([]float32{own, limit, -limit, 1, rounder, math.Log2E, -ln2High, ln2High - math.Ln2}, expSeries...)
}

// tanh is (exp(2x) - 1) / (exp(2x) + 1). Beyond ±10 it rounds to ±1.
func tanh(x vector) vector {
	power, rest := exponential(clamp(plus(x, x), tanhLimit))
	lessOne := plusTimes(minus(power, constant(1)), power, rest)
	return binary(asm.VDIVPS, lessOne, plus(lessOne, plus(constant(2), minus(x, x))))
}

// sigmoid is 1 / (1 + exp(-x)). It stops falling at 1e-26, so that its products with weights are not
// subnormal numbers, which are slow.
func sigmoid(x vector) vector {
	power, rest := exponential(clamp(minus(constant(0), x), sigmoidLimit))
	one := plus(constant(1), minus(x, x))
	return binary(asm.VDIVPS, one, plusTimes(plus(power, one), power, rest))
}

// clamp loses NaN and infinities. Its callers get them back by adding x - x.
func clamp(x vector, limit float32) vector {
	return binary(asm.VMAXPS, binary(asm.VMINPS, x, constant(limit)), constant(-limit))
}

// expSeries, highest power first, is a minimax fit of (exp(r) - 1 - r) / r² for |r| up to ln(2)/2.
var expSeries = []float32{0.00139464506, 0.00836658396, 0.041666282, 0.16666543, 0.5}

// exponential writes exp(x) as power (1 + rest), with a power of two. That keeps the digits of exp(x) - 1 near 0.
func exponential(x vector) (power, rest vector) {
	rounded := plusTimes(constant(rounder), x, constant(math.Log2E))
	n := minus(rounded, constant(rounder))
	r := plusTimes(plusTimes(x, n, constant(-ln2High)), n, constant(ln2High-math.Ln2))
	series := unary(asm.VMOVAPS, constant(expSeries[0]))
	for _, coefficient := range expSeries[1:] {
		asm.VFMADD213PS(constant(coefficient), r, series)
	}
	return binary(asm.VPSLLD, rounded, operand.U8(23)), plusTimes(r, times(r, r), series)
}
