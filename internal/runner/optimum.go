package runner

import (
	"io"
	"math"

	"msnsweep/internal/sweep"
	"msnsweep/problems"
)

// Optimum builds a run's problem, which must need no back end, only to ask for its optimum. NaN stands for none.
func Optimum(run sweep.Run, dataDir string) (float64, error) {
	setup := problems.Setup{Params: run.Problem.Params, Seed: uint64(run.Seed), Cores: 1, DataDir: dataDir}
	problem, err := run.Problem.Def.New(setup)
	if err != nil {
		return 0, err
	}
	optimum := optimumOf(problem)
	if closer, ok := problem.(io.Closer); ok {
		err = closer.Close()
	}
	return optimum, err
}

func optimumOf(problem problems.Problem) float64 {
	if optimum, known := problem.Optimum(); known {
		return optimum
	}
	return math.NaN()
}
