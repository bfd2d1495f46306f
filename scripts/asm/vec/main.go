// Command vec generates the AVX2 kernels of internal/vec. Each follows its plain
// Go twin there operation by operation, so that both round alike.
package main

import (
	"fmt"
	"math"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const lanes = 4

type vector = reg.VecVirtual

func main() {
	elementwise("sin", func(x vector) vector { return sinShifted(x, 0) })
	elementwise("cos", func(x vector) vector { return sinShifted(x, 0.5) })
	elementwise("cosTurns", cosTurns)
	elementwise("exp", exp)
	elementwise("log", log)
	elementwise("sqrtAbs", sqrtAbs)
	sums()
	dots()
	matrix()
	clip()
	extremes()
	countLower()
	valleys()
	asm.Generate()
}

func begin(name, signature string) {
	asm.TEXT(name+"Kernel", asm.NOSPLIT, signature)
	asm.Pragma("noescape")
}

func end() {
	asm.VZEROUPPER()
	asm.RET()
}

func base(name string) reg.Register    { return asm.Load(asm.Param(name).Base(), asm.GP64()) }
func length(name string) reg.Register  { return asm.Load(asm.Param(name).Len(), asm.GP64()) }
func integer(name string) reg.Register { return asm.Load(asm.Param(name), asm.GP64()) }

func element(slice, index reg.Register) operand.Mem {
	return operand.Mem{Base: slice, Index: index, Scale: 8}
}

func zero() reg.Register {
	r := asm.GP64()
	asm.XORQ(r, r)
	return r
}

func zeros() vector {
	v := asm.YMM()
	asm.VXORPD(v, v, v)
	return v
}

// op applies an instruction to a and b, in the order of the maths.
func op(instruction func(...operand.Op), a vector, b operand.Op) vector {
	result := asm.YMM()
	instruction(b, a, result)
	return result
}

var constants = map[uint64]operand.Mem{}

// bits returns memory with the pattern in every lane.
func bits(pattern uint64) operand.Mem {
	if _, declared := constants[pattern]; !declared {
		constants[pattern] = asm.GLOBL(fmt.Sprintf("x%016x", pattern), asm.RODATA|asm.NOPTR)
		for lane := range lanes {
			asm.DATA(8*lane, operand.U64(pattern))
		}
	}
	return constants[pattern]
}

func number(x float64) operand.Mem { return bits(math.Float64bits(x)) }

func load(from operand.Op) vector {
	v := asm.YMM()
	asm.VMOVUPD(from, v)
	return v
}

func broadcast(from operand.Mem) vector {
	v := asm.YMM()
	asm.VBROADCASTSD(from, v)
	return v
}

// entry broadcasts an element of one of the Go package's tables.
func entry(table string, i int) vector {
	return broadcast(operand.NewDataAddr(operand.Symbol{Name: "·" + table}, 8*i))
}
