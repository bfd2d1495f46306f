package cpu

import xcpu "golang.org/x/sys/cpu"

// useAssembly is a variable so that tests can run the plain Go twins too.
var useAssembly = xcpu.X86.HasAVX2 && xcpu.X86.HasFMA

func multiply(p *product) {
	if useAssembly {
		multiplyAVX2(p)
	} else {
		multiplyGo(p)
	}
}

func finish(f *finishing) {
	if useAssembly {
		finishAVX2(f)
	} else {
		finishGo(f)
	}
}

func apply(a *affine) {
	if useAssembly {
		applyAVX2(a)
	} else {
		applyGo(a)
	}
}

func transpose(t *transposition) {
	if useAssembly {
		transposeAVX2(t)
	} else {
		transposeGo(t)
	}
}

func transform(p *pass) {
	if useAssembly {
		transformAVX2(p)
	} else {
		transformGo(p)
	}
}

//go:noescape
func multiplyAVX2(job *product)

//go:noescape
func finishAVX2(job *finishing)

//go:noescape
func applyAVX2(job *affine)

//go:noescape
func transposeAVX2(job *transposition)

//go:noescape
func transformAVX2(job *pass)
