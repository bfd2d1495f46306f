package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type vector = reg.VecVirtual

// An instructionSet is what a kernel needs to know of the processor. A kernel does the same operations on each lane
// under every set, so all sets give the same bits.
type instructionSet struct {
	name        string
	vectorBytes int
	// columns is the most columns of a product whose sums fit in registers.
	columns int
}

var (
	avx2   = instructionSet{"AVX2", 32, 1}
	avx512 = instructionSet{"AVX512", 64, 4}

	// target is the set for which code is being emitted.
	target instructionSet
)

func newVector() vector {
	if target == avx512 {
		return asm.ZMM()
	}
	return asm.YMM()
}

// parts returns the addresses of the vectors that make up a cell.
func parts(cell operand.Mem) []operand.Mem {
	var addresses []operand.Mem
	for offset := 0; offset < cellBytes; offset += target.vectorBytes {
		addresses = append(addresses, cell.Offset(offset))
	}
	return addresses
}

func zero() vector {
	v := newVector()
	asm.VXORPS(v, v, v)
	return v
}

func loadVector(address operand.Mem) vector { return unary(asm.VMOVUPS, address) }

func broadcast(address operand.Mem) vector { return unary(asm.VBROADCASTSS, address) }

func unary(instruction func(...operand.Op), a operand.Op) vector {
	result := newVector()
	instruction(a, result)
	return result
}

// binary applies an instruction to a and b, in the order of the maths.
func binary(instruction func(...operand.Op), a vector, b operand.Op) vector {
	result := newVector()
	instruction(b, a, result)
	return result
}

func plus(a, b vector) vector  { return binary(asm.VADDPS, a, b) }
func minus(a, b vector) vector { return binary(asm.VSUBPS, a, b) }
func times(a, b vector) vector { return binary(asm.VMULPS, a, b) }

// plusTimes is a + b c.
func plusTimes(a, b, c vector) vector {
	v := unary(asm.VMOVAPS, a)
	asm.VFMADD231PS(b, c, v)
	return v
}

var constants = map[operand.Constant]operand.Mem{}

// stored returns read-only memory that holds the bits.
func stored(bits operand.Constant) operand.Mem {
	if _, ok := constants[bits]; !ok {
		constants[bits] = asm.ConstData(fmt.Sprintf("bits%x", bits), bits)
	}
	return constants[bits]
}

// held are the constants that have registers of their own.
var held = map[float32]vector{}

// constant returns a vector that may not be overwritten.
func constant(value float32) vector {
	if v, ok := held[value]; ok {
		return v
	}
	return broadcast(stored(operand.U32(math.Float32bits(value))))
}

// holding loads constants once for all the code that the body emits.
func holding(values []float32, body func()) {
	for _, value := range values {
		held[value] = constant(value)
	}
	body()
	clear(held)
}

// rectify multiplies the negative lanes by the slope. Unlike a maximum with zero, it keeps NaN.
func rectify(v, slope, temp reg.Register) {
	if v.Size() == cellBytes {
		negative := asm.K()
		asm.VPMOVD2M(v, negative)
		asm.VMULPS(v, slope, negative, v)
		return
	}
	asm.VMULPS(v, slope, temp)
	asm.VBLENDVPS(v, temp, v, v)
}
