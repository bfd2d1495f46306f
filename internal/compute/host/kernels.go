package host

import (
	"math"

	"msnsweep/internal/compute"
)

//go:generate go run msnsweep/scripts/asm/noise -out avx2_amd64.s -stubs avx2_amd64.go -pkg host

const (
	// lanes is the number of float32 values in a vector register.
	lanes = 8
	// block is how many weights are selected at a time. It is a multiple of what any kernel rounds up to.
	block = 1024
)

// scratch is one worker's space. Selected weights are listed first, so that
// only they pay for a Gaussian value, and no branch depends on the noise.
type scratch struct {
	indices [block]uint32
	normals [block]float32
}

// draw fills weights, whose first has that index in the whole vector, with fresh values.
func (s *scratch) draw(weights []float32, first int, gaussian compute.Stream, fill compute.Fill) {
	for i := range weights {
		weights[i] = fill.Mean
	}
	if fill.Deviation != 0 {
		all := compute.Selection{Threshold: 1 << 30}
		s.perturb(weights, first, compute.Noise{Gaussian: gaussian, Selection: all}, fill.Deviation)
	}
}

// perturb adds noise to the selected weights.
func (s *scratch) perturb(weights []float32, first int, noise compute.Noise, radius float32) {
	for done := 0; done < len(weights); done += block {
		picked := s.pick(first+done, min(len(weights)-done, block), noise.Selection)
		s.drawNormals(len(picked), noise.Gaussian)
		for k, index := range picked {
			weights[int(index)-first] += float32(radius * s.normals[k])
		}
	}
}

// blend replaces the selected weights with the donor's.
func (s *scratch) blend(weights, donor []float32, first int, selection compute.Selection) {
	for done := 0; done < len(weights); done += block {
		for _, index := range s.pick(first+done, min(len(weights)-done, block), selection) {
			weights[int(index)-first] = donor[int(index)-first]
		}
	}
}

// sample writes a draw from a Gaussian, and its reflection in the means. Either may be nil.
func (s *scratch) sample(drawn, mirrored, means, deviations []float32, first int, gaussian compute.Stream) {
	for done := 0; done < len(means); done += block {
		normals := s.consecutiveNormals(first+done, min(len(means)-done, block), gaussian)
		if drawn != nil {
			displace(drawn[done:], means[done:], deviations[done:], normals, 1)
		}
		if mirrored != nil {
			displace(mirrored[done:], means[done:], deviations[done:], normals, -1)
		}
	}
}

// displace moves every mean by its own deviation times the noise, forwards or backwards as the sign says.
func displace(weights, means, deviations, normals []float32, sign float32) {
	for k := fastDisplace(weights, means, deviations, normals, sign); k < len(normals); k++ {
		weights[k] = means[k] + float32(sign*deviations[k]*normals[k])
	}
}

// consecutiveNormals returns the Gaussian values of n indices from first on, valid until the next draw.
func (s *scratch) consecutiveNormals(first, n int, gaussian compute.Stream) []float32 {
	for k := fastSequence(s, first, n); k < n; k++ {
		s.indices[k] = uint32(first + k)
	}
	s.drawNormals(n, gaussian)
	return s.normals[:n]
}

// pick lists the selected indices among n from first on.
func (s *scratch) pick(first, n int, selection compute.Selection) []uint32 {
	done, count := fastPick(s, first, n, selection)
	for index := uint32(first + done); index < uint32(first+n); index++ {
		s.indices[count] = index
		if selection.Has(index) {
			count++
		}
	}
	return s.indices[:count]
}

// drawNormals gives each of the first n listed indices its Gaussian value.
func (s *scratch) drawNormals(n int, gaussian compute.Stream) {
	for k := fastNormals(s, n, gaussian); k < n; k++ {
		s.normals[k] = gaussian.Normal(s.indices[k])
	}
}

// canberra sums float32 terms in float64, lane by lane.
func canberra(x, y []float32) float64 {
	var sums [lanes]float64
	for i := fastCanberra(&sums, x, y); i < len(x); i++ {
		if term := abs(x[i]-y[i]) / (abs(x[i]) + abs(y[i])); term > 0 {
			sums[i%lanes] += float64(term)
		}
	}
	total := 0.0
	for _, sum := range &sums {
		total += sum
	}
	return total
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
