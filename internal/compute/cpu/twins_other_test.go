//go:build !amd64

package cpu

import "testing"

// EachTwin runs a test on the only kernels that this processor has.
func EachTwin(t *testing.T, test func(t *testing.T)) { test(t) }
