package app_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"

	"msnsweep/app"
	"msnsweep/param"
	"msnsweep/problems"
	"msnsweep/search"
)

// vee is |x - 1| between -5 and 5.
type vee struct{}

func (vee) Space() search.Space      { return search.NewSpace([]float64{-5}, []float64{5}) }
func (vee) Optimum() (float64, bool) { return 0, true }

func (vee) Evaluate(_ context.Context, points, values []float64) error {
	for i, x := range points {
		values[i] = math.Abs(x - 1)
	}
	return nil
}

func init() {
	problems.Register(problems.Definition{
		Name: "vee", Help: "the distance from 1", Revision: 1,
		Describe: func(param.Values) (problems.Traits, error) { return problems.Traits{Dim: 1}, nil },
		New:      func(problems.Setup) (problems.Problem, error) { return vee{}, nil },
	})
}

// Every command knows what a program has registered. Its main function would call app.Main.
func ExampleRun() {
	args := []string{"mysweep", "eval", "--problem", "vee"}
	status := app.Run(args, strings.NewReader("1\n3.5\n"), os.Stdout, os.Stderr)
	fmt.Println("exit status", status)
	// Output:
	// 0
	// 2.5
	// exit status 0
}
