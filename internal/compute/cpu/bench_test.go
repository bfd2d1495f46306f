package cpu_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"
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
	for _, size := range []struct {
		name     string
		examples int
	}{{"small", 2000}, {"paper", 256}} {
		b.Run(size.name, func(b *testing.B) {
			c := newTrial(b, parse(b, size.name, digit), 1, size.examples, 1)
			perCPUSecond(b, "images", float64(size.examples), func() { c.losses(b, 0) })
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
