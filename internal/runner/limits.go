package runner

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

// A ProcessLimit is a limit on memory at which the process itself dies, as `ulimit` sets it.
type ProcessLimit struct {
	// Flag is ulimit's, and Bytes the limit.
	Flag  string
	Bytes int64
	// ForRuns is what the runs in flight may hold together under it.
	ForRuns int64
}

// TightestLimit returns the limit that leaves the least for runs on that many cores. Without any, ForRuns is huge.
func TightestLimit(cores int) ProcessLimit {
	// These are pages. Where there is no such file they stay 0.
	var mapped, data, unused int64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &mapped, &unused, &unused, &unused, &unused, &data)
	// A thread has a stack, and the C library reserves addresses for its allocations.
	const stack, arena = 8 << 20, 64 << 20
	threads, page := int64(cores+2), int64(os.Getpagesize())

	tightest := ProcessLimit{ForRuns: math.MaxInt64}
	for _, kind := range []struct {
		resource        int
		flag            string
		used, forThread int64
	}{{syscall.RLIMIT_AS, "-v", mapped * page, stack + arena}, {syscall.RLIMIT_DATA, "-d", data * page, stack}} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(kind.resource, &limit) != nil || limit.Cur >= math.MaxInt64 {
			continue
		}
		free := max(int64(limit.Cur)-kind.used, 0)
		forRuns := max(free/8, (free-threads*kind.forThread-garbage)*4/5)
		if forRuns < tightest.ForRuns {
			tightest = ProcessLimit{Flag: kind.flag, Bytes: int64(limit.Cur), ForRuns: forRuns}
		}
	}
	return tightest
}
