package host

import (
	"golang.org/x/sys/cpu"

	"msnsweep/internal/compute"
)

// Each function here does what it can in assembly and says how many elements
// that was. The Go loops in kernels.go do the rest, and agree to the bit.

var vectorised = cpu.X86.HasAVX2

// setBits lists the positions of the ones in every byte.
var setBits = func() (table [256][lanes]uint8) {
	for b := range table {
		positions := table[b][:0]
		for i := range uint8(lanes) {
			if b>>i&1 == 1 {
				positions = append(positions, i)
			}
		}
	}
	return table
}()

func fastPick(s *scratch, first, n int, selection compute.Selection) (done, count int) {
	if !vectorised || n < lanes {
		return 0, 0
	}
	done = n - n%lanes
	return done, pickAVX2(&s.indices[0], done, &setBits, uint32(first),
		selection.Offset, selection.Mask, selection.Threshold, selection.Forced)
}

func fastNormals(s *scratch, n int, gaussian compute.Stream) (done int) {
	if !vectorised || n == 0 {
		return 0
	}
	normalsAVX2(&s.normals[0], &s.indices[0], n, gaussian.Offset, gaussian.Mask)
	return n
}

func fastSequence(s *scratch, first, n int) (done int) {
	if !vectorised || n == 0 {
		return 0
	}
	sequenceAVX2(&s.indices[0], n, uint32(first))
	return n
}

func fastDisplace(weights, means, deviations, normals []float32, sign float32) (done int) {
	if !vectorised || len(normals) < lanes {
		return 0
	}
	done = len(normals) - len(normals)%lanes
	displaceAVX2(&weights[:done][0], &means[:done][0], &deviations[:done][0], &normals[0], done, sign)
	return done
}

func fastAddDirection(drift, widening, direction []float32, meanWeight, deviationWeight float32) (done int) {
	if !vectorised || len(direction) < lanes {
		return 0
	}
	done = len(direction) - len(direction)%lanes
	addDirectionAVX2(&drift[:done][0], &widening[:done][0], &direction[0], done, meanWeight, deviationWeight)
	return done
}

func fastCanberra(sums *[lanes]float64, x, y []float32) (done int) {
	if !vectorised || len(x) < lanes {
		return 0
	}
	done = len(x) - len(x)%lanes
	canberraAVX2(sums, &x[0], &y[:done][0], done)
	return done
}
