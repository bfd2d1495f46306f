package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A line addresses 8 places at an equal stride.
type line struct{ first, fifth, stride, triple reg.Register }

func newLine(first, stride reg.Register) line {
	l := line{first, asm.GP64(), stride, asm.GP64()}
	asm.LEAQ(at(first).Idx(stride, 4), l.fifth)
	asm.LEAQ(at(stride).Idx(stride, 2), l.triple)
	return l
}

func (l line) at(i int) operand.Mem {
	base := at([]reg.Register{l.first, l.fifth}[i/4])
	return []operand.Mem{base, base.Idx(l.stride, 1), base.Idx(l.stride, 2), base.Idx(l.triple, 1)}[i%4]
}

// shift moves the whole line.
func (l line) shift(bytes operand.Op) {
	asm.ADDQ(bytes, l.first)
	asm.ADDQ(bytes, l.fifth)
}

func transpose() {
	j := kernel("transpose", "transposition")
	eighth := func(name string) reg.Register {
		count := j.load(name)
		asm.SHRQ(operand.U8(3), count)
		return count
	}
	src, dst, srcRow, dstRow := j.load("src"), j.load("dst"), j.bytes("srcRow"), j.bytes("dstRow")
	repeat("rows", eighth("rows"), func() {
		from, to := newLine(clone(src), srcRow), clone(dst)
		repeat("columns", eighth("columns"), func() {
			for half := range 2 {
				for _, column := range fourColumns(from, half*vectorBytes/2) {
					asm.VMOVUPS(column, at(to))
					asm.ADDQ(dstRow, to)
				}
			}
			from.shift(operand.U8(vectorBytes))
		})
		asm.LEAQ(at(src).Idx(srcRow, 8), src)
		add(vectorBytes, dst)
	})
	leave()
}

// fourColumns loads rows i and i+4 into the halves of one register, so that no shuffle has to cross between halves.
func fourColumns(rows line, offset int) (columns [4]reg.VecVirtual) {
	var pairs, mixed [4]reg.VecVirtual
	for i := range pairs {
		pairs[i] = asm.YMM()
		mixed[i] = asm.YMM()
		columns[i] = asm.YMM()
		asm.VBROADCASTF128(rows.at(i).Offset(offset), pairs[i])
		asm.VINSERTF128(operand.U8(1), rows.at(i+4).Offset(offset), pairs[i], pairs[i])
	}
	for i := 0; i < 4; i += 2 {
		asm.VUNPCKLPS(pairs[i+1], pairs[i], mixed[i])
		asm.VUNPCKHPS(pairs[i+1], pairs[i], mixed[i+1])
	}
	for i := range 2 {
		asm.VUNPCKLPD(mixed[i+2], mixed[i], columns[2*i])
		asm.VUNPCKHPD(mixed[i+2], mixed[i], columns[2*i+1])
	}
	return columns
}
