package main

import (
	"github.com/mmcloughlin/avo/reg"
)

// A formula emits the arithmetic on one vector of each cell of one line.
type formula func(load func(i int) vector, store func(i int, v vector))

func transform() {
	j := kernel("transform", "pass")
	j.when("results", 4, func() { eachLine(j, outputFormula(4)) })
	j.when("results", 6, func() { eachLine(j, outputFormula(6)) })
	eachLine(j, inputFormula())
	leave()
}

func eachLine(j job, compute formula) {
	src, dst := newLine(j.load("src"), j.bytes("srcCell")), newLine(j.load("dst"), j.bytes("dstCell"))
	srcInner, dstInner := j.bytes("srcInner"), j.bytes("dstInner")
	repeat("outer", j.field("outer"), func() {
		repeat("inner", j.field("inner"), func() {
			for offset := 0; offset < cellBytes; offset += target.vectorBytes {
				compute(
					func(i int) vector { return loadVector(src.at(i).Offset(offset)) },
					func(i int, v vector) { asm.VMOVUPS(v, dst.at(i).Offset(offset)) },
				)
			}
			src.shift(srcInner)
			dst.shift(dstInner)
		})
		nextOuter(j, src, srcInner, "srcOuter")
		nextOuter(j, dst, dstInner, "dstOuter")
	})
}

// nextOuter undoes the inner loop's steps and takes one of the outer loop's.
func nextOuter(j job, l line, innerBytes reg.Register, outer string) {
	back := clone(innerBytes)
	asm.IMULQ(j.field("inner"), back)
	asm.NEGQ(back)
	l.shift(back)
	l.shift(j.bytes(outer))
}

// inputFormula multiplies by B'. The rows for a pair of opposite nodes share their even and their odd terms.
func inputFormula() formula {
	c525, m425, m5 := constant(5.25), constant(-4.25), constant(-5)
	c4, c2, half := constant(4), constant(2), constant(0.5)
	terms := func(a, b, c vector) [3]vector {
		return [3]vector{
			plusTimes(plus(a, c), m425, b),
			plusTimes(plusTimes(a, m5, b), c4, c),
			plusTimes(plusTimes(c, m5, b), c4, a),
		}
	}
	return func(load func(int) vector, store func(int, vector)) {
		d2, d4, d6 := load(2), load(4), load(6)
		store(0, plusTimes(minus(load(0), d6), c525, minus(d4, d2)))
		even := terms(d2, d4, d6)
		d1, d3, d5 := load(1), load(3), load(5)
		store(7, plusTimes(minus(load(7), d1), c525, minus(d3, d5)))
		odd := terms(d1, d3, d5)
		asm.VMULPS(c2, odd[1], odd[1])
		asm.VMULPS(half, odd[2], odd[2])
		for i := range even {
			store(2*i+1, plus(even[i], odd[i]))
			store(2*i+2, minus(even[i], odd[i]))
		}
	}
}

// outputFormula multiplies by A', whose row i holds the nodes' i-th powers.
func outputFormula(results int) formula {
	// Registers are short, so only the first few powers stay in them.
	kept := map[float32]vector{}
	for _, value := range []float32{2, 0.5, 4, 0.25, 8, 0.125} {
		kept[value] = constant(value)
	}
	factor := func(value float32) vector {
		if v, ok := kept[value]; ok {
			return v
		}
		return constant(value)
	}
	return func(load func(int) vector, store func(int, vector)) {
		var pairs [2][3]vector // sums for the even powers, differences for the odd
		for i := range 3 {
			a, b := load(2*i+1), load(2*i+2)
			pairs[0][i] = plus(a, b)
			pairs[1][i] = minus(a, b)
		}
		store(0, plus(plus(load(0), pairs[0][0]), plus(pairs[0][1], pairs[0][2])))
		for i := 1; i < results; i++ {
			terms, power := pairs[i%2], float32(int(1)<<i)
			v := plusTimes(terms[0], factor(power), terms[1])
			asm.VFMADD231PS(factor(1/power), terms[2], v)
			if i == results-1 {
				v = plus(v, load(7))
			}
			store(i, v)
		}
	}
}
