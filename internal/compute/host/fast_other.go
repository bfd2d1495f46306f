//go:build !amd64

package host

import "msnsweep/internal/compute"

func fastPick(*scratch, int, int, compute.Selection) (done, count int) { return 0, 0 }

func fastNormals(*scratch, int, compute.Stream) (done int) { return 0 }

func fastSequence(*scratch, int, int) (done int) { return 0 }

func fastDisplace(_, _, _, _ []float32, _ float32) (done int) { return 0 }

func fastAddDirection(_, _, _ []float32, _, _ float32) (done int) { return 0 }

func fastCanberra(*[lanes]float64, []float32, []float32) (done int) { return 0 }
