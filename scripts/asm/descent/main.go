// Command descent generates the AVX2 kernels of internal/descent. Each follows its plain
// Go twin there operation by operation, so that both round alike.
package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const lanes = 8

type vector = reg.VecVirtual

func main() {
	momentum()
	adam()
	asm.Generate()
}

func momentum() {
	k := begin("momentum", "func(weights, velocity, gradient []float32, momentum, rate, negligible float32)")
	weights, velocity, gradient := k.elements("weights"), k.elements("velocity"), k.elements("gradient")
	share, rate := factor("momentum"), factor("rate")
	k.loop(func() {
		v := k.flush(op(asm.VADDPS, op(asm.VMULPS, share, velocity), gradient))
		asm.VMOVUPS(v, velocity)
		asm.VMOVUPS(op(asm.VSUBPS, load(weights), op(asm.VMULPS, rate, v)), weights)
	})
}

func adam() {
	k := begin("adam", "func(weights, moment1, moment2, gradient []float32, "+
		"forget1, forget2, unbias1, unbias2, epsilon, keep, rate, negligible float32)")
	weights, gradient := k.elements("weights"), k.elements("gradient")
	moment1, moment2 := k.elements("moment1"), k.elements("moment2")
	forget1, forget2, unbias1, unbias2 := factor("forget1"), factor("forget2"), factor("unbias1"), factor("unbias2")
	epsilon, keep, rate := factor("epsilon"), factor("keep"), factor("rate")
	follow := func(moment operand.Mem, value, forget vector) vector {
		old := load(moment)
		average := op(asm.VADDPS, old, op(asm.VMULPS, forget, op(asm.VSUBPS, value, old)))
		asm.VMOVUPS(k.flush(average), moment)
		return average
	}
	k.loop(func() {
		g := load(gradient)
		mean := op(asm.VMULPS, follow(moment1, g, forget1), unbias1)
		root := op(asm.VMULPS, follow(moment2, op(asm.VMULPS, g, g), forget2), unbias2)
		asm.VSQRTPS(root, root)
		step := op(asm.VDIVPS, mean, op(asm.VADDPS, root, epsilon))
		asm.VMOVUPS(k.flush(op(asm.VSUBPS, op(asm.VMULPS, keep, weights), op(asm.VMULPS, rate, step))), weights)
	})
}

// A kernel walks along the weights, which are a whole number of vectors, and at least one.
type kernel struct {
	index, length          reg.Register
	negligible, allButSign vector
}

func begin(name, signature string) kernel {
	asm.TEXT(name+"Kernel", asm.NOSPLIT, signature)
	asm.Pragma("noescape")
	k := kernel{
		index: asm.GP64(), length: asm.Load(asm.Param("weights").Len(), asm.GP64()),
		negligible: factor("negligible"), allButSign: asm.YMM(),
	}
	asm.XORQ(k.index, k.index)
	asm.VPCMPEQD(k.negligible, k.negligible, k.allButSign)
	asm.VPSRLD(operand.U8(1), k.allButSign, k.allButSign)
	return k
}

// elements is the address of a slice's current vector.
func (k kernel) elements(name string) operand.Mem {
	return operand.Mem{Base: asm.Load(asm.Param(name).Base(), asm.GP64()), Index: k.index, Scale: 4}
}

func (k kernel) loop(body func()) {
	asm.Label("next")
	body()
	asm.ADDQ(operand.U8(lanes), k.index)
	asm.CMPQ(k.index, k.length)
	asm.JLT(operand.LabelRef("next"))
	asm.VZEROUPPER()
	asm.RET()
}

// flush turns negligible values into 0, and keeps NaN.
func (k kernel) flush(x vector) vector {
	const notLess = 5
	kept := op(asm.VANDPS, x, k.allButSign)
	asm.VCMPPS(operand.U8(notLess), k.negligible, kept, kept)
	return op(asm.VANDPS, x, kept)
}

// factor puts an argument in every lane.
func factor(name string) vector {
	argument, err := asm.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	v := asm.YMM()
	asm.VBROADCASTSS(argument.Addr, v)
	return v
}

func load(from operand.Mem) vector {
	v := asm.YMM()
	asm.VMOVUPS(from, v)
	return v
}

// op applies an instruction to a and b, in the order of the maths.
func op(instruction func(...operand.Op), a vector, b operand.Op) vector {
	result := asm.YMM()
	instruction(b, a, result)
	return result
}
