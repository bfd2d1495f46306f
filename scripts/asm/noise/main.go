// Command noise generates the AVX2 kernels of internal/compute/host.
package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	a "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"msnsweep/internal/compute"
)

const lanes = 8

func main() {
	pick()
	normals()
	sequence()
	displace()
	addDirection()
	canberra()
	a.Generate()
}

var laneNumbers = table("laneNumbers", func(i int) uint32 { return uint32(i) })

var constants = map[uint32]operand.Mem{}

// splat is a memory operand with the bits in every lane.
func splat(bits uint32) operand.Mem {
	if _, ok := constants[bits]; !ok {
		constants[bits] = table(fmt.Sprintf("all%08x", bits), func(int) uint32 { return bits })
	}
	return constants[bits]
}

func splatFloat(x float32) operand.Mem { return splat(math.Float32bits(x)) }

func table(name string, lane func(int) uint32) operand.Mem {
	mem := a.GLOBL(name, attr.RODATA|attr.NOPTR)
	for i := 0; i < lanes; i += 2 {
		a.DATA(4*i, operand.U64(uint64(lane(i))|uint64(lane(i+1))<<32))
	}
	return mem
}

// broadcast puts a 32-bit parameter in every lane.
func broadcast(name string) reg.VecVirtual {
	v := a.YMM()
	a.VMOVD(a.Load(a.Param(name), a.GP32()), v.AsX())
	a.VPBROADCASTD(v.AsX(), v)
	return v
}

func broadcastFloat(name string) reg.VecVirtual {
	v := a.YMM()
	a.VBROADCASTSS(a.Load(a.Param(name), a.XMM()), v)
	return v
}

func pointer(name string) operand.Mem { return operand.Mem{Base: a.Load(a.Param(name), a.GP64())} }

// loop runs the body for every `width` of the n elements, at least once, and moves the pointers on.
func loop(width int, body func(), pointers ...operand.Mem) {
	n := a.Load(a.Param("n"), a.GP64())
	a.Label("loop")
	body()
	for _, p := range pointers {
		a.ADDQ(operand.U32(4*width), p.Base)
	}
	a.SUBQ(operand.U32(width), n)
	a.JG(operand.LabelRef("loop"))
}

// bits is compute.Stream.Bits of the indices.
func bits(indices operand.Op, offset, mask reg.VecVirtual) reg.VecVirtual {
	x, shifted := a.YMM(), a.YMM()
	fold := func(n uint8) {
		a.VPSRLD(operand.U8(n), x, shifted)
		a.VPXOR(shifted, x, x)
	}
	a.VMOVDQU(indices, x)
	a.VPMULLD(splat(compute.WeylStep), x, x)
	a.VPADDD(offset, x, x)
	fold(16)
	a.VPMULLD(splat(compute.HashFirst), x, x)
	fold(15)
	a.VPXOR(mask, x, x)
	a.VPMULLD(splat(compute.HashSecond), x, x)
	fold(15)
	return x
}

func pick() {
	a.TEXT("pickAVX2", a.NOSPLIT,
		"func(picked *uint32, n int, setBits *[256][8]uint8, first, offset, mask, threshold, forced uint32) int")
	a.Pragma("noescape")
	a.Doc("pickAVX2 lists the selected indices among n from first on, and counts them. n is a multiple of 8.")
	picked, setBits := pointer("picked"), pointer("setBits")
	first, offset, mask := broadcast("first"), broadcast("offset"), broadcast("mask")
	threshold, forced := broadcast("threshold"), broadcast("forced")
	count, chosen := a.GP64(), a.GP64()
	a.XORQ(count, count)
	loop(lanes, func() {
		indices := a.YMM()
		a.VPADDD(laneNumbers, first, indices)
		x := bits(indices, offset, mask)
		a.VPSRLD(operand.U8(2), x, x)
		a.VPCMPGTD(x, threshold, x)
		a.VPCMPEQD(forced, indices, indices)
		a.VPOR(indices, x, x)
		a.VMOVMSKPS(x, chosen.As32())
		a.VPMOVZXBD(setBits.Idx(chosen, 8), x)
		a.VPADDD(first, x, x)
		a.VMOVDQU(x, picked.Idx(count, 4))
		a.POPCNTQ(chosen, chosen)
		a.ADDQ(chosen, count)
		a.VPADDD(splat(lanes), first, first)
	})
	a.Store(count, a.ReturnIndex(0))
	a.VZEROUPPER()
	a.RET()
}

// normals works on several registers at once, because each value is one long chain of dependent operations.
func normals() {
	const ways = 4
	a.TEXT("normalsAVX2", a.NOSPLIT, "func(values *float32, indices *uint32, n int, offset, mask uint32)")
	a.Pragma("noescape")
	a.Doc("normalsAVX2 writes Stream.Normal of n indices, rounded up to a multiple of 32.")
	values, indices := pointer("values"), pointer("indices")
	offset, mask := broadcast("offset"), broadcast("mask")
	loop(ways*lanes, func() {
		var t, exponent [ways]reg.VecVirtual
		for k := range ways {
			x := uniform(bits(indices.Offset(4*lanes*k), offset, mask))
			a.VMOVUPS(x, values.Offset(4*lanes*k))
			t[k], exponent[k] = splitTail(x)
		}
		for k, log := range horner(compute.MinusLog2[:], t[:]) {
			a.VADDPS(log, exponent[k], t[k])
			a.VSQRTPS(t[k], t[k])
		}
		for k, ratio := range horner(compute.QuantileRatio[:], t[:]) {
			a.VMULPS(values.Offset(4*lanes*k), ratio, ratio)
			a.VMOVUPS(ratio, values.Offset(4*lanes*k))
		}
	}, values, indices)
	a.VZEROUPPER()
	a.RET()
}

// uniform turns random bits into values in (-1, 1).
func uniform(x reg.VecVirtual) reg.VecVirtual {
	a.VPSRAD(operand.U8(7), x, x)
	a.VPOR(splat(1), x, x)
	a.VCVTDQ2PS(x, x)
	a.VMULPS(splatFloat(0x1p-24), x, x)
	return x
}

// splitTail writes 1-x² as (1+mantissa) 2^(1-exponent).
func splitTail(x reg.VecVirtual) (mantissa, exponent reg.VecVirtual) {
	y, exponent := a.YMM(), a.YMM()
	a.VMOVUPS(splatFloat(1), y)
	a.VSUBPS(x, y, y)
	a.VADDPS(splatFloat(1), x, x)
	a.VMULPS(x, y, y)
	a.VPSRLD(operand.U8(23), y, x)
	a.VMOVDQU(splat(128), exponent)
	a.VPSUBD(x, exponent, exponent)
	a.VCVTDQ2PS(exponent, exponent)
	a.VPAND(splat(0x007fffff), y, y)
	a.VPOR(splatFloat(1), y, y)
	a.VSUBPS(splatFloat(1), y, y)
	return y, exponent
}

func horner(coefficients []float32, xs []reg.VecVirtual) []reg.VecVirtual {
	sums := make([]reg.VecVirtual, len(xs))
	for k := range xs {
		sums[k] = a.YMM()
		a.VMOVUPS(splatFloat(coefficients[0]), sums[k])
	}
	for _, c := range coefficients[1:] {
		for k, x := range xs {
			a.VMULPS(x, sums[k], sums[k])
			a.VADDPS(splatFloat(c), sums[k], sums[k])
		}
	}
	return sums
}

func sequence() {
	a.TEXT("sequenceAVX2", a.NOSPLIT, "func(indices *uint32, n int, first uint32)")
	a.Pragma("noescape")
	a.Doc("sequenceAVX2 lists n indices from first on, rounded up to a multiple of 8.")
	indices, next := pointer("indices"), broadcast("first")
	a.VPADDD(laneNumbers, next, next)
	loop(lanes, func() {
		a.VMOVDQU(next, indices)
		a.VPADDD(splat(lanes), next, next)
	}, indices)
	a.VZEROUPPER()
	a.RET()
}

func displace() {
	a.TEXT("displaceAVX2", a.NOSPLIT, "func(weights, means, deviations, normals *float32, n int, sign float32)")
	a.Pragma("noescape")
	a.Doc("displaceAVX2 writes mean + sign deviation normal. n is a multiple of 8.")
	weights, means, deviations := pointer("weights"), pointer("means"), pointer("deviations")
	normals, sign := pointer("normals"), broadcastFloat("sign")
	loop(lanes, func() {
		x := a.YMM()
		a.VMULPS(deviations, sign, x)
		a.VMULPS(normals, x, x)
		a.VADDPS(means, x, x)
		a.VMOVUPS(x, weights)
	}, weights, means, deviations, normals)
	a.VZEROUPPER()
	a.RET()
}

func addDirection() {
	a.TEXT("addDirectionAVX2", a.NOSPLIT,
		"func(drift, widening, direction *float32, n int, meanWeight, deviationWeight float32)")
	a.Pragma("noescape")
	a.Doc("addDirectionAVX2 is gaussian.Sums.Add. n is a multiple of 8.")
	drift, widening, direction := pointer("drift"), pointer("widening"), pointer("direction")
	meanWeight, deviationWeight := broadcastFloat("meanWeight"), broadcastFloat("deviationWeight")
	loop(lanes, func() {
		z, term := a.YMM(), a.YMM()
		a.VMOVUPS(direction, z)
		a.VMULPS(z, meanWeight, term)
		a.VADDPS(drift, term, term)
		a.VMOVUPS(term, drift)
		a.VMULPS(z, z, z)
		a.VSUBPS(splatFloat(1), z, z)
		a.VMULPS(z, deviationWeight, z)
		a.VADDPS(widening, z, z)
		a.VMOVUPS(z, widening)
	}, drift, widening, direction)
	a.VZEROUPPER()
	a.RET()
}

func canberra() {
	a.TEXT("canberraAVX2", a.NOSPLIT, "func(sums *[8]float64, x, y *float32, n int)")
	a.Pragma("noescape")
	a.Doc("canberraAVX2 writes each lane's sum of Canberra terms. n is a multiple of 8.")
	sums, xs, ys := pointer("sums"), pointer("x"), pointer("y")
	low, high, zero, magnitude := a.YMM(), a.YMM(), a.YMM(), a.YMM()
	for _, v := range []reg.VecVirtual{low, high, zero} {
		a.VXORPS(v, v, v)
	}
	a.VMOVUPS(splat(1<<31-1), magnitude)
	loop(lanes, func() {
		x, y, term := a.YMM(), a.YMM(), a.YMM()
		a.VMOVUPS(xs, x)
		a.VMOVUPS(ys, y)
		a.VSUBPS(y, x, term)
		for _, v := range []reg.VecVirtual{x, y, term} {
			a.VANDPS(magnitude, v, v)
		}
		a.VADDPS(y, x, x)
		a.VDIVPS(x, term, term)
		a.VMAXPS(zero, term, term) // NaN gives zero
		a.VCVTPS2PD(term.AsX(), x)
		a.VADDPD(x, low, low)
		a.VEXTRACTF128(operand.U8(1), term, y.AsX())
		a.VCVTPS2PD(y.AsX(), y)
		a.VADDPD(y, high, high)
	}, xs, ys)
	a.VMOVUPD(low, sums)
	a.VMOVUPD(high, sums.Offset(32))
	a.VZEROUPPER()
	a.RET()
}
