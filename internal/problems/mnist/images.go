package mnist

import "msnsweep/internal/compute"

// brightness scales pixels to [0, 1], as torchvision's ToTensor does.
var brightness = func() (table [256]float32) {
	for pixel := range table {
		table[pixel] = float32(pixel) / 255
	}
	return table
}()

// gather returns the numbered images.
func (s split) gather(numbers []int) compute.Examples {
	examples := compute.Examples{Inputs: make([]float32, len(numbers)*pixels), Labels: make([]int32, len(numbers))}
	for i, number := range numbers {
		image := examples.Inputs[i*pixels:][:pixels]
		for j, pixel := range s.pixels[number*pixels:][:pixels] {
			image[j] = brightness[pixel]
		}
		examples.Labels[i] = int32(s.labels[number])
	}
	return examples
}

// all returns every image.
func (s split) all() compute.Examples {
	numbers := make([]int, len(s.labels))
	for i := range numbers {
		numbers[i] = i
	}
	return s.gather(numbers)
}
