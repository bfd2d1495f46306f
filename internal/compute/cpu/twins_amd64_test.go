package cpu

import "testing"

// EachAssembly runs a test on each kind of assembly that this processor can run.
func EachAssembly(t *testing.T, test func(t *testing.T)) {
	if useAVX512 {
		t.Run("avx512", test)
		useAVX512 = false
		defer func() { useAVX512 = true }()
	}
	if useAVX2 {
		t.Run("avx2", test)
	}
}

// EachTwin runs a test on the assembly and on the plain Go kernels.
func EachTwin(t *testing.T, test func(t *testing.T)) {
	EachAssembly(t, test)
	defer func(avx2, avx512 bool) { useAVX2, useAVX512 = avx2, avx512 }(useAVX2, useAVX512)
	useAVX2, useAVX512 = false, false
	t.Run("go", test)
}
