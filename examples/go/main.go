// Command mysweep is all of msnsweep plus an optimizer and a problem of its own.
package main

import (
	"msnsweep/app"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
)

func main() {
	optimizers.Register(optimizers.Definition{
		Name: "climber", Help: "Gaussian steps from the best point so far", Revision: 1,
		Params: param.Specs{param.Float("sigma", 0.1, 0, 1, "step size, as a share of the box")},
		// With this promise, a larger budget continues its runs. Without it they start again.
		Describe: func(optimizers.Shape) (optimizers.Traits, error) {
			return optimizers.Traits{IgnoresBudget: true}, nil
		},
		New: newClimber,
	})
	problems.Register(problems.Definition{
		Name: "cone", Help: "the taxicab distance from (1, 1, ...)", Revision: 1,
		Params: param.Specs{param.Int("dim", 2, 1, 100, "number of coordinates")},
		Describe: func(params param.Values) (problems.Traits, error) {
			return problems.Traits{Dim: params.Int("dim")}, nil
		},
		New: func(setup problems.Setup) (problems.Problem, error) { return cone{setup.Params.Int("dim")}, nil },
	})
	app.Main()
}
