package cpu_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"msnsweep/internal/compute"
)

// perCPUSecond reports a rate by the process's CPU time, which other programs disturb less than the clock.
func perCPUSecond(b *testing.B, unit string, amount float64, run func()) {
	used := func() float64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	run()
	start := used()
	for b.Loop() {
		run()
	}
	b.ReportMetric(amount*float64(b.N)/(used()-start), unit+"/cpu-s")
}

func BenchmarkLosses(b *testing.B) {
	colour := compute.Shape{Channels: 3, Height: 32, Width: 32}
	for _, c := range []struct {
		name, layers string
		input        compute.Shape
		examples     int
	}{
		{"small", "small", digit, 1024},
		{"paper", "paper", digit, 128},
		{"padded", "conv 5 8 pad 2, relu, pool 2, conv 5 16 pad 2, relu, pool 2, dense 10", digit, 1024},
		{"colour", "conv 3 32 pad 1, relu, pool 2, conv 3 64 pad 1, relu, pool 2, dense 64, dense 10", colour, 256},
		{"deep", "conv 3 32 pad 1, relu, conv 3 32 pad 1, relu, pool 2, conv 3 64 pad 1, relu, dense 10", colour, 128},
		{"strided", "conv 3 16 stride 2 pad 1, tanh, conv 3 32 stride 2 pad 1, tanh, dense 10", colour, 256},
		{"strided-wide", "conv 3 32 pad 1, relu, conv 3 64 stride 2 pad 1, conv 3 128 stride 2, dense 10", colour, 128},
		{"narrow", "dense 16, tanh, dense 3", vector(4), 150},
		{"table", "dense 64, tanh, dense 64, tanh, dense 7", vector(54), 4096},
		{"wide", "dense 512, relu, dense 256, relu, dense 10", vector(784), 512},
		{"wide-few", "dense 512, relu, dense 256, relu, dense 10", vector(2000), 32},
	} {
		b.Run(c.name, func(b *testing.B) {
			net, slots := parse(b, c.layers, c.input), []int{0, 1, 2, 3}
			pool := newTrial(b, net, len(slots), c.examples, 1)
			ctx, losses := b.Context(), make([]float64, len(slots))
			perCPUSecond(b, "GFLOP", 1e-9*net.FLOP()*float64(len(slots)*c.examples), func() {
				must(b, pool.Losses(ctx, slots, losses))
			})
		})
	}
}

func BenchmarkOneExample(b *testing.B) {
	slots := make([]int, 45)
	for i := range slots {
		slots[i] = i
	}
	for _, dim := range []int{2, 10, 100, 1000} {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			c := newTrial(b, parse(b, fmt.Sprint("dense 128, relu, dense ", dim), vector(dim)), len(slots), 1, 1)
			ctx, outputs := b.Context(), make([]float32, len(slots)*dim)
			perCPUSecond(b, "calls", 1, func() { must(b, c.Outputs(ctx, slots, outputs)) })
		})
	}
}
