package cuda

import (
	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
)

// This file mirrors the constants and structs of kernels/, where the fields are explained.

var kernelNames = []string{
	"apply", "distance", "sum", "unfold", "pack", "convolve1", "convolve2", "convolve4", "pool", "entropy",
}

const (
	side          = 16
	lanes         = 32
	maxWarps      = 8
	threads       = maxWarps * lanes
	maxSlots      = 256
	maxOperations = 64
	distanceRun   = 8192
	quad          = 4
	buffers       = 3

	noActivation = -1
	rectifier    = -2

	tileBytes   = side * side * 2
	floatBytes  = 4
	doubleBytes = 8
	sumBytes    = side * side * floatBytes
	slopesBytes = 2 * floatBytes
)

// The kinds of sink.
const (
	toTiles = iota
	toValues
	toLosses
)

type sink struct {
	data, labels                    driver.Pointer
	kind, slotStride                int32
	channels, blocks, height, width int32
	examples, _                     int32
}

type (
	rectangle struct{ tiles, width, reciprocal int32 }
	place     struct{ y, x, column int32 }
)

type convolution struct {
	sink                                   sink
	input, weights, biases, slopes         driver.Pointer
	familyTiles, familyColumns             int32
	height, width, blocks                  int32
	kernelHeight, kernelWidth, padding     int32
	outHeight, pooled, square              int32
	patchHeight, patchWidth, blockColumns  int32
	patchesDown, patchesAcross, columnRuns int32
	steps, rounds                          int32
	inputTiles, weightTiles                rectangle
	bufferedTiles                          int32
	places                                 [maxWarps]place
}

type pooling struct {
	sink                  sink
	input, slopes         driver.Pointer
	slotTiles             int32
	height, width, window int32
	tiles, _              int32
}

type unfolding struct {
	inputs, output                     driver.Pointer
	examples, channels, height, width  int32
	kernelHeight, kernelWidth, padding int32
	outHeight, outWidth, outBlocks     int32
	tiles, _                           int32
}

type packing struct {
	vectors, order, weights, biases, slopes driver.Pointer
	stride                                  int32
	weightsAt, biasesAt, before, after      int32
	units, fanIn                            int32
	blocks, depth, runs                     int32
	slots                                   [maxSlots]int32
}

type operation struct {
	kind, slot, source, other int32
	radius                    float32
	noise                     compute.Noise
}

type fill struct {
	end             uint32
	mean, deviation float32
}

type operations struct {
	vectors, fills driver.Pointer
	dim, stride    int32
	minusLog2      [6]float32
	quantileRatio  [7]float32
	count          int32
	operations     [maxOperations]operation
}

type summation struct {
	terms, sums driver.Pointer
	count       uint64
}

type distances struct {
	vectors, parts            driver.Pointer
	stride, runs, from, count int32
	slots                     [maxSlots]int32
}

type entropies struct {
	sink   sink
	logits driver.Pointer
}

func slotList(slots []int) (list [maxSlots]int32) {
	for i, slot := range slots {
		list[i] = int32(slot)
	}
	return list
}

// ceilDiv is the number of parts of that size that cover n.
func ceilDiv(n, size int) int { return (n + size - 1) / size }

// at is the address so many bytes after base.
func at(base driver.Pointer, bytes int) driver.Pointer { return base + driver.Pointer(bytes) }
