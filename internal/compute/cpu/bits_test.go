package cpu_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"testing"

	"msnsweep/internal/compute"
	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
)

// digest sums up the networks' outputs and losses, bit for bit.
func digest(t *testing.T, nets []*compute.Network) string {
	hash := sha256.New()
	for i, net := range nets {
		c := newTrial(t, net, 2, []int{83, 1, 17, 48}[i%4], 2)
		must(t, binary.Write(hash, binary.LittleEndian, c.outputs(t, 0)))
		must(t, binary.Write(hash, binary.LittleEndian, c.losses(t, 0, 1)))
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// Stored runs are continued and extended, so no change to the engine may change these digests.
func TestTheAssemblyKeepsItsBits(t *testing.T) {
	var plain, varied []*compute.Network
	for _, layers := range []string{
		"small", "paper", "conv 5 8 pad 2, relu, pool 2, conv 5 16 pad 2, relu, pool 2, dense 10",
		"conv 3 20, conv 3 24, prelu, pool 3, dense 1100, prelu, dense 10",
	} {
		plain = append(plain, parse(t, layers, digit))
	}
	for seed := range uint64(200) {
		plain, varied = append(plain, computetest.Random(seed)), append(varied, computetest.Varied(seed))
	}
	cpu.EachAssembly(t, func(t *testing.T) {
		if got, want := digest(t, plain), "b0ebe1940359f6a8"; got != want {
			t.Errorf("networks of rectifiers give %s, want %s", got, want)
		}
		if got, want := digest(t, varied), "e4ef26534704e358"; got != want {
			t.Errorf("varied networks give %s, want %s", got, want)
		}
	})
}
