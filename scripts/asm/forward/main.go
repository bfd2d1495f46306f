// Command forward writes the AVX2 and AVX-512 kernels of internal/compute/cpu, whose kernels.go says what each one
// computes.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	floatBytes = 4
	cellBytes  = 64
	// vectorBytes is the width of the kernels that exist only for AVX2.
	vectorBytes = 32
)

// asm collects the instructions.
var asm = build.NewContext()

func main() {
	for _, target = range []instructionSet{avx2, avx512} {
		multiply()
		finish()
		transform()
		normalise()
		correlate()
		reverse()
		distribute()
	}
	// Memory sets the pace of these, and apply sums across lanes, so wider vectors would change its result.
	target = avx2
	apply()
	transpose()
	total()

	file, err := asm.Result()
	if err != nil {
		log.Fatal(err)
	}
	file.Includes = append(file.Includes, "go_asm.h")
	set := flag.NewFlagSet("forward", flag.ExitOnError)
	flags := build.NewFlags(set)
	if err := set.Parse(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
	os.Exit(build.Main(flags.Config(), asm))
}

// A job is a kernel's argument: a pointer to a struct whose offsets the Go compiler writes to go_asm.h.
type job struct {
	kind    string
	pointer reg.Register
}

// kernel starts a function that takes a job of the given type.
func kernel(name, kind string) job {
	asm.Function(name + target.name)
	asm.Attributes(attr.NOSPLIT)
	asm.SignatureExpr("func(job *byte)")
	return job{kind, asm.Load(asm.Param("job"), asm.GP64())}
}

func leave() {
	asm.VZEROUPPER()
	asm.RET()
}

func (j job) field(name string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: j.kind + "_" + name}, Base: j.pointer}
}

// load reads an integer, or the address of a slice's first element.
func (j job) load(name string) reg.GPVirtual { return clone(j.field(name)) }

func (j job) length(name string) operand.Mem { return j.field(name).Offset(8) }

// bytes reads a stride.
func (j job) bytes(name string) reg.GPVirtual {
	stride := j.load(name)
	asm.SHLQ(operand.U8(2), stride)
	return stride
}

// advance moves a pointer on by a stride.
func (j job) advance(pointer reg.Register, name string) {
	asm.LEAQ(at(pointer).Idx(j.load(name), floatBytes), pointer)
}

func clone(value operand.Op) reg.GPVirtual {
	r := asm.GP64()
	asm.MOVQ(value, r)
	return r
}

func at(pointer reg.Register) operand.Mem { return operand.Mem{Base: pointer} }

func add(n int, r reg.Register) { asm.ADDQ(operand.U32(n), r) }

var labels int

func newLabel(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

// repeat emits a loop that runs `count` times, which must be at least once.
func repeat(name string, count operand.Op, body func()) {
	left, top := clone(count), newLabel(name)
	asm.Label(top)
	body()
	asm.DECQ(left)
	asm.JNZ(operand.LabelRef(top))
}

// unless emits code that the given conditional jump skips.
func unless(jump func(operand.Op), body func()) {
	skip := newLabel("skip")
	jump(operand.LabelRef(skip))
	body()
	asm.Label(skip)
}

// when emits a complete variant of the kernel for one value of a field.
func (j job) when(name string, value int, body func()) {
	asm.CMPQ(j.field(name), operand.U8(value))
	unless(asm.JNE, func() {
		body()
		leave()
	})
}
