package cuda

import (
	"msnsweep/internal/compute"
	"msnsweep/internal/compute/cuda/driver"
	"msnsweep/internal/gaussian"
)

// This file mirrors the constants and structs of kernels/, where the fields are explained.

// kernelNames are in every image, and wideKernelNames in Hopper's too.
var (
	kernelNames = []string{
		"apply", "learn", "squares", "distance", "sum", "unfold", "pack", "first1", "first2", "convolve1", "convolve2",
		"convolve4", "pool", "entropy", "applySequences", "affine", "pairDistances",
		"generalUnfold", "curvedFirst1", "curvedFirst2", "general1", "general2", "general4", "squaredError",
	}
	wideKernelNames = []string{
		"wideDenseBy2", "wide3By2", "wide3PaddedBy2", "wide5By2", "wide5PaddedBy2",
		"wideDenseBy4", "wide3By4", "wide3PaddedBy4", "wide5By4", "wide5PaddedBy4",
	}
)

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

	firstWarps = 4

	hopperThreads = threads + 4*lanes
	maxBuffers    = 8
	barrierBytes  = 8
	denseSteps    = 4

	hostLanes = 8
	hostChunk = 1 << 14

	noActivation = -1
	rectifier    = -2

	tileBytes   = side * side * 2
	intBytes    = 4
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

// The smooth activations.
const (
	noCurve = iota
	tanhCurve
	sigmoidCurve
)

type sink struct {
	data, answers, numbers          driver.Pointer
	kind, slotStride                int32
	channels, blocks, height, width int32
	examples, _                     int32
}

type (
	rectangle struct{ tiles, width, reciprocal int32 }
	place     struct{ y, x, column int32 }
	strides   struct{ down, across, pitch, reciprocal int32 }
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
	strides                                strides
	paddingHeight, curve                   int32
}

type firstLayer struct {
	output, input, weights, biases, slopes driver.Pointer
	slotTiles, slots, blocks               int32
	height, width, outHeight, outWidth     int32
	quadsDown, quadsAcross, quads          int32
	pooled, curve                          int32
}

type wideLayer struct {
	output, input, weights, biases, slopes                    driver.Pointer
	outSlotTiles, inSlotTiles, columns, depth                 int32
	height, width, blocks, padding                            int32
	outHeight, outWidth, pooled                               int32
	patchHeight, patchWidth, patchSpans                       int32
	patchesDown, patchesAcross, columnRuns, pictures, patches int32
	rounds, buffers                                           int32
	inputRows, inputWidth, bufferTiles                        int32
	places                                                    [maxWarps]place
}

type pooling struct {
	sink                      sink
	input, slopes             driver.Pointer
	slotTiles                 int32
	height, width             int32
	windowHeight, windowWidth int32
	tiles, curve, _           int32
}

type unfolding struct {
	inputs, numbers, output            driver.Pointer
	examples, channels, height, width  int32
	kernelHeight, kernelWidth, padding int32
	outHeight, outWidth, outBlocks     int32
	tiles, stride, paddingHeight, _    int32
}

type packing struct {
	vectors, order, weights, biases, slopes driver.Pointer
	stride                                  int32
	weightsAt, biasesAt, before, after      int32
	units, fanIn                            int32
	blocks, depth, runs, span, _            int32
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

type quantile struct {
	minusLog2 [6]float32
	ratio     [7]float32
}

var normalQuantile = quantile{compute.MinusLog2, compute.QuantileRatio}

type layout struct {
	fills       driver.Pointer
	dim, stride int32
	quantile    quantile
	_           int32
}

type operations struct {
	vectors    driver.Pointer
	layout     layout
	count, _   int32
	operations [maxOperations]operation
}

type direction struct {
	noise                       compute.Stream
	meanWeight, deviationWeight float32
}

type learning struct {
	mean, deviation, moment1, moment2, unit driver.Pointer
	stepPath, covariancePath, directions    driver.Pointer
	dim, count                              int32
	quantile                                quantile
	rates                                   gaussian.Rates[float32]
	limit                                   float32
}

type sequence struct {
	vectors              driver.Pointer
	firstRound, endRound int32
}

type sequences struct {
	sequences, bounds, operations driver.Pointer
	layout                        layout
	count, _                      int32
}

type pair struct{ first, second driver.Pointer }

type affine struct {
	networks, inputs, outputs    driver.Pointer
	weightsAt, biasesAt, slopeAt int32
	rows, columns, count         int32
}

type pairDistances struct {
	pairs, parts          driver.Pointer
	dim, chunks, count, _ int32
}

type summation struct {
	terms, sums                     driver.Pointer
	rowTerms, runTerms, runs, count int32
}

type squares struct {
	vector, parts driver.Pointer
	dim, runs     int32
}

type distances struct {
	vectors, parts            driver.Pointer
	stride, runs, from, count int32
	slots                     [maxSlots]int32
}

type scoring struct {
	sink    sink
	outputs driver.Pointer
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
