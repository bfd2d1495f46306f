package runner

import (
	"fmt"
	"testing"
	"time"

	"msnsweep/internal/results"
)

// BenchmarkShortRuns shows what a run costs beside its steps: set-up, the queue and storing.
func BenchmarkShortRuns(b *testing.B) {
	const cells = 4
	g, err := expand(fmt.Sprintf("seeds = %d\nmax_steps = 10\n"+
		"algorithm = [{name = 'pso'}, {name = 'de'}]\n"+
		"problem = [{name = 'ackley'}, {name = 'rosenbrock'}]", b.N/cells+1))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	LimitGarbage(0)
	job := Job{
		Resources: Resources{Cores: 1, Memory: 1 << 30}, Grid: g, Runs: g.Missing(&results.RunSet{}),
		Folder:    results.Folder{Dir: b.TempDir()},
		SaveEvery: time.Minute, Warn: func(message string) { b.Error(message) }, Progress: func(Status) {},
	}
	if _, err := Run(b.Context(), job); err != nil {
		b.Fatal(err)
	}
}
