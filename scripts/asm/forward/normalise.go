package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// normalise works in float64. Its exp and log round exactly as math.Exp and math.Log do on x86-64 with FMA, because
// stored runs hold losses that were computed with those.
func normalise() {
	j := kernel("normalise", "softmax")
	eachClass := func(body func(cell operand.Mem)) {
		pointer := j.load("logits")
		repeat("class", j.field("classes"), func() {
			body(at(pointer))
			add(cellBytes, pointer)
		})
	}
	m := newMaximum(at(j.load("logits")))
	eachClass(func(cell operand.Mem) {
		for i, v := range loadCell(cell) {
			asm.VMAXPS(v, m.best[i], m.best[i])
			asm.VADDPS(minus(v, v), m.sum[i], m.sum[i]) // the plain sum could overflow
		}
	})
	for i, top := range m.result() {
		asm.VMOVUPS(top, parts(j.field("top"))[i])
	}
	var tops, sums []vector
	for _, top := range halfParts(j.field("top")) {
		tops, sums = append(tops, unary(asm.VCVTPS2PD, top)), append(sums, zero())
	}
	eachClass(func(cell operand.Mem) {
		for i, logit := range halfParts(cell) {
			asm.VADDPD(exp64(binary(asm.VSUBPD, unary(asm.VCVTPS2PD, logit), tops[i])), sums[i], sums[i])
		}
	})
	for i, sum := range sums {
		asm.VMOVUPS(log64(sum), j.field("logSum").Offset(i*target.vectorBytes))
	}
	leave()
}

// halfParts returns the addresses of the pieces of a cell that each fill a vector in float64.
func halfParts(cell operand.Mem) []operand.Mem {
	var addresses []operand.Mem
	for _, part := range parts(cell) {
		addresses = append(addresses, part, part.Offset(target.vectorBytes/2))
	}
	return addresses
}

func bits64(pattern uint64) vector { return unary(asm.VBROADCASTSD, stored(operand.U64(pattern))) }

func constant64(value float64) vector { return bits64(math.Float64bits(value)) }

func plus64(a, b vector) vector  { return binary(asm.VADDPD, a, b) }
func minus64(a, b vector) vector { return binary(asm.VSUBPD, a, b) }
func times64(a, b vector) vector { return binary(asm.VMULPD, a, b) }

// Adding rounder64 leaves a whole number, with float64's exponent bias, in the lowest bits.
const rounder64 = 3<<51 + 1024 - 1

// exp64 takes x up to 0. It sums the series of exp(r/16) - 1 and squares four times (Shibata, ISC 2010).
func exp64(x vector) vector {
	const (
		lowest  = -700 // anything smaller vanishes beside the largest term, which is 1
		ln2High = 0x1.62e42fefa3p-1
		even    = 3 << 51 // a rounder that sends ties to even numbers
	)
	x = binary(asm.VMAXPD, x, constant64(lowest))
	n := minus64(plus64(times64(x, constant64(math.Log2E)), constant64(even)), constant64(even))
	asm.VFNMADD231PD(constant64(ln2High), n, x)
	asm.VFNMADD231PD(constant64(math.Ln2-ln2High), n, x)
	x = times64(x, constant64(1.0/16))
	factorial := 40320.0
	series := constant64(1 / factorial)
	for term := 8; term > 1; term-- {
		factorial /= float64(term)
		asm.VFMADD213PD(constant64(1/factorial), x, series)
	}
	x = times64(x, series)
	two := constant64(2)
	for range 3 {
		x = times64(x, plus64(x, two))
	}
	asm.VFMADD213PD(constant64(1), plus64(x, two), x)
	return times64(x, binary(asm.VPSLLQ, plus64(n, constant64(rounder64)), operand.U8(52)))
}

// logSeries, highest power first, is FreeBSD's fit of log((1+s)/(1-s))/s - 2 in powers of s².
var logSeries = [...]float64{
	0x1.2f112df3e5244p-3, 0x1.39a09d078c69fp-3, 0x1.7466496cb03dep-3, 0x1.c71c51d8e78afp-3,
	0x1.2492494229359p-2, 0x1.999999997fa04p-2, 0x1.5555555555593p-1,
}

// log64 takes a finite x of at least 1, which it writes as 2^n (1 + f), with 1 + f between √½ and √2.
func log64(x vector) vector {
	const ln2High, ln2Low = 0x1.62e42feep-1, 0x1.a39ef35793c76p-33
	least := math.Float64bits(math.Sqrt2/2) + 1
	moved := binary(asm.VPADDQ, x, bits64(math.Float64bits(1)-least))
	exponent := binary(asm.VPSRLQ, moved, operand.U8(52))
	n := minus64(binary(asm.VORPD, exponent, constant64(3<<51)), constant64(rounder64))
	f := minus64(binary(asm.VPADDQ, binary(asm.VANDPD, moved, bits64(1<<52-1)), bits64(least)), constant64(1))
	s := binary(asm.VDIVPD, f, plus64(f, constant64(2)))
	square := times64(s, s)
	fourth := times64(square, square)
	everyOther := func(first int) vector {
		sum := constant64(logSeries[first])
		for i := first + 2; i < len(logSeries); i += 2 {
			sum = plus64(times64(sum, fourth), constant64(logSeries[i]))
		}
		return sum
	}
	series := plus64(times64(square, everyOther(0)), times64(fourth, everyOther(1)))
	halfSquare := times64(times64(f, constant64(0.5)), f)
	small := plus64(times64(s, plus64(halfSquare, series)), times64(n, constant64(ln2Low)))
	return minus64(times64(n, constant64(ln2High)), minus64(minus64(halfSquare, small), f))
}
