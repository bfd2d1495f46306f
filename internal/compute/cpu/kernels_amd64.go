package cpu

import xcpu "golang.org/x/sys/cpu"

// The best kernels that the processor can run. They are variables so that tests can run the others too.
var (
	useAVX2   = xcpu.X86.HasAVX2 && xcpu.X86.HasFMA
	useAVX512 = useAVX2 && xcpu.X86.HasAVX512F && xcpu.X86.HasAVX512DQ
)

func multiply(p *product) {
	switch {
	case useAVX512:
		multiplyAVX512(p)
	case useAVX2:
		multiplyAVX2(p)
	default:
		multiplyGo(p)
	}
}

func finish(f *finishing) {
	switch {
	case useAVX512:
		finishAVX512(f)
	case useAVX2:
		finishAVX2(f)
	default:
		finishGo(f)
	}
}

func transform(p *pass) {
	switch {
	case useAVX512:
		transformAVX512(p)
	case useAVX2:
		transformAVX2(p)
	default:
		transformGo(p)
	}
}

func normalise(s *softmax) {
	switch {
	case useAVX512:
		normaliseAVX512(s)
	case useAVX2:
		normaliseAVX2(s)
	default:
		normaliseGo(s)
	}
}

func apply(a *affine) {
	if useAVX2 {
		applyAVX2(a)
	} else {
		applyGo(a)
	}
}

func transpose(t *transposition) {
	if useAVX2 {
		transposeAVX2(t)
	} else {
		transposeGo(t)
	}
}

//go:noescape
func multiplyAVX2(job *product)

//go:noescape
func multiplyAVX512(job *product)

//go:noescape
func finishAVX2(job *finishing)

//go:noescape
func finishAVX512(job *finishing)

//go:noescape
func transformAVX2(job *pass)

//go:noescape
func transformAVX512(job *pass)

//go:noescape
func normaliseAVX2(job *softmax)

//go:noescape
func normaliseAVX512(job *softmax)

//go:noescape
func applyAVX2(job *affine)

//go:noescape
func transposeAVX2(job *transposition)
