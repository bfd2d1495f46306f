package cpu

import "testing"

// EachTwin runs a test on the assembly, if this processor can, and on the plain Go kernels.
func EachTwin(t *testing.T, test func(t *testing.T)) {
	if useAssembly {
		t.Run("avx2", test)
		useAssembly = false
		defer func() { useAssembly = true }()
	}
	t.Run("go", test)
}
