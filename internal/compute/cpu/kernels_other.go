//go:build !amd64

package cpu

func multiply(p *product)        { multiplyGo(p) }
func finish(f *finishing)        { finishGo(f) }
func apply(a *affine)            { applyGo(a) }
func transpose(t *transposition) { transposeGo(t) }
func transform(p *pass)          { transformGo(p) }
func normalise(s *softmax)       { normaliseGo(s) }
