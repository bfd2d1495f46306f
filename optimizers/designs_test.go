package optimizers_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"msnsweep/internal/random"
	"msnsweep/optimizers"
	"msnsweep/search"
)

func realIn(lower, upper float64) search.Variable { return search.Variable{Lower: lower, Upper: upper} }

func integerIn(lower, upper float64) search.Variable {
	return search.Variable{Lower: lower, Upper: upper, Integer: true}
}

func choiceOf(n int) search.Variable {
	return search.Variable{Upper: float64(n - 1), Choices: make([]any, n)}
}

func startingAt(v search.Variable, start float64) search.Variable {
	v.Start = &start
	return v
}

func square(x float64) float64 { return x * x }

// forAllOnDesigns is forAll with the defaults for a user's design problem.
func forAllOnDesigns(t *testing.T, test func(*testing.T, plan)) {
	forAll(t, func(t *testing.T, p plan) {
		p.design = true
		test(t, p)
	})
}

// forAllDefaults leaves out other settings, which need not be strong, and random search.
func forAllDefaults(t *testing.T, test func(*testing.T, plan)) {
	forAllOnDesigns(t, func(t *testing.T, p plan) {
		if p.given == nil && p.name != "random" {
			test(t, p)
		}
	})
}

// reaches fails the test unless most of three runs get to the target within the plan's steps.
func (p plan) reaches(t *testing.T, target float64) {
	t.Helper()
	var missed []float64
	for p.seed = range 3 {
		r := p.start(t)
		for step := 0; step < r.steps && r.best > target; step++ {
			r.step()
		}
		if r.best > target {
			missed = append(missed, r.best)
		}
	}
	if len(missed) > 1 {
		t.Errorf("runs ended at %v, want %v", missed, target)
	}
}

// mixedPlan has variables of every kind and of very different widths. Its best value is 0.
func mixedPlan(p plan) plan {
	p.space = search.Variables{
		integerIn(0, 3), integerIn(-500, 500), {Lower: 1, Upper: 4096, Integer: true, Log: true},
		choiceOf(2), choiceOf(5), realIn(0, 1e-3), {Lower: 1e-6, Upper: 1, Log: true},
	}.Space()
	p.f = func(x []float64) float64 {
		choice := []float64{0.3, 1, 2, 0, 0.6}[int(x[4])]
		discrete := square(x[0]-2)/10 + math.Abs(x[1]-123)/100 + math.Abs(math.Log(x[2]/24)) + (1-x[3])/10 + choice
		return discrete + square(4e3*x[5]-1) + square(math.Log10(x[6])+4)
	}
	return p
}

// constrainedPlan's feasible points are a ball that fills a millionth of the box. Its best value is -2.
func constrainedPlan(p plan, unit float64) plan {
	p.space = cube(4, -20, 30)
	p.space.Constraints = 2
	p.f = floats.Sum
	p.g = func(x []float64) []float64 { return []float64{unit * (sphere(x) - 1), unit * (x[0] - 25)} }
	return p
}

func TestAllSolveMixedVariables(t *testing.T) {
	forAllDefaults(t, func(t *testing.T, p plan) {
		p.steps = 600
		mixedPlan(p).reaches(t, 0.005) // any wrong discrete value costs 0.01
	})
}

func TestAllSolveManyBooleans(t *testing.T) {
	forAllDefaults(t, func(t *testing.T, p plan) {
		p.space, p.steps = slices.Repeat(search.Variables{choiceOf(2)}, 30).Space(), 300
		p.f = func(x []float64) (sum float64) {
			for j, bit := range x {
				sum += math.Abs(bit-float64(j%2)) * math.Pow(1.3, float64(j))
			}
			return sum
		}
		p.reaches(t, 0)
	})
}

func TestAllSeldomRepeatADesign(t *testing.T) {
	forAllOnDesigns(t, func(t *testing.T, p plan) {
		if slices.Contains([]string{"msn", "ga", "pgpe", "openes", "snes", "sep-cmaes"}, p.name) {
			return // they learn from their noise, and cannot change a point
		}
		variables := slices.Repeat(search.Variables{integerIn(-9, 9)}, 5)
		p.space = variables.Space()
		r, tried, count := p.start(t), map[string]bool{}, 0
		for range 40 {
			for _, point := range r.rows() {
				tried[fmt.Sprint(variables.AppendDesign(nil, point))] = true
				count++
			}
		}
		if len(tried) < count*9/10 {
			t.Errorf("%d points were %d designs", count, len(tried))
		}
	})
}

func TestAllGoOnWhenEveryDesignHasBeenTried(t *testing.T) {
	forAllOnDesigns(t, func(t *testing.T, p plan) {
		for _, variables := range []search.Variables{{choiceOf(2)}, {choiceOf(3), integerIn(0, 1)}} {
			p.space = variables.Space()
			r := p.start(t)
			for range 40 {
				r.step()
				r.checkBounds()
			}
			if r.best != 0 {
				t.Errorf("the best value is %v", r.best)
			}
		}
	})
}

func TestAllBeginAtTheGuess(t *testing.T) {
	forAllOnDesigns(t, func(t *testing.T, p plan) {
		p.space = search.Variables{
			startingAt(realIn(0, 1), 0.9), startingAt(realIn(0, 100), 0.1), startingAt(integerIn(0, 100), 85),
			startingAt(choiceOf(3), 2), realIn(-1, 2),
		}.Space()
		p.f = func(x []float64) float64 { return floats.Distance(x, p.space.Guess, 2) }
		points := p.start(t).rows()
		if !slices.Equal(points[0], p.space.Guess) {
			t.Errorf("the first point is %v, want %v", points[0], p.space.Guess)
		}
		near := 0
		for _, x := range points {
			if x[0] > 0.6 && x[1] < 30 && x[2] > 55 {
				near++
			}
		}
		if near < len(points)*3/4 {
			t.Errorf("%d of %d first points are near the guess", near, len(points))
		}
	})
}

func TestAllGetAwayFromABadGuess(t *testing.T) {
	forAllOnDesigns(t, func(t *testing.T, p plan) {
		if p.given != nil {
			return
		}
		p.space = slices.Repeat(search.Variables{startingAt(realIn(0, 10), 1)}, 2).Space()
		p.f = func(x []float64) float64 {
			return min(2+square(x[0]-1)+square(x[1]-1), square(x[0]-9)+square(x[1]-7))
		}
		p.steps = 1500
		p.reaches(t, 1)
	})
}

func TestAllFindTheFeasibleAndFollowItsBoundary(t *testing.T) {
	forAllDefaults(t, func(t *testing.T, p plan) {
		p.steps = 600
		for _, unit := range []float64{1, 1e-20, 1e20} {
			constrainedPlan(p, unit).reaches(t, -1.95)
		}
	})
}

func TestAllSurviveConstraintsThatAreNotFinite(t *testing.T) {
	awkward := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64, 0, 5e-324, 1, -1}
	forAllOnDesigns(t, func(t *testing.T, p plan) {
		rng := random.New(1, "test")
		p = mixedPlan(p)
		p.space.Constraints = 1
		p.f = func([]float64) float64 { return awkward[rng.IntN(len(awkward))] }
		p.g = func(x []float64) []float64 { return []float64{p.f(x)} }
		r := p.start(t)
		for range 30 {
			r.step()
			r.checkBounds()
		}
	})
}

func TestAllResumeOnDesigns(t *testing.T) {
	forAllOnDesigns(t, func(t *testing.T, p plan) {
		p.space = search.Variables{startingAt(integerIn(-3, 3), 2), choiceOf(3), realIn(-2, 2)}.Space()
		p.space.Constraints, p.population = 1, 10
		p.f = func(x []float64) float64 { return math.Floor(4 * sphere(x)) } // so that searches restart
		p.g = func(x []float64) []float64 { return []float64{1 - x[0] - x[2]} }
		whole, broken := p.start(t), p.start(t)
		for step := range 60 {
			if recommender, ok := whole.optimizer.(optimizers.Recommender); ok {
				recommender.Recommend(make([]float64, 3)) // which must change nothing
			}
			if broken = broken.resumed(); !slices.Equal(whole.step(), broken.step()) {
				t.Fatalf("step %d differs after resuming", step)
			}
		}
	})
}

func TestRecommendationsBeatTheLuckiestPoint(t *testing.T) {
	truth := func(x []float64) float64 { return sphere(x) - 4*x[0] + 4 }
	forAllDefaults(t, func(t *testing.T, p plan) {
		if _, ok := p.start(t).optimizer.(optimizers.Recommender); !ok {
			return
		}
		const seeds = 8
		p.space, p.population = cube(5, -5, 5), 50
		p.space.Noisy = true
		var recommended, lucky float64
		for p.seed = range seeds {
			rng, lowest, ofLowest := random.New(p.seed, "noise"), math.Inf(1), 0.0
			p.f = func(x []float64) float64 {
				value := truth(x) + 3*rng.Normal()
				if value < lowest {
					lowest, ofLowest = value, truth(x)
				}
				return value
			}
			r, point := p.start(t), make([]float64, 5)
			r.run(25)
			if !r.optimizer.(optimizers.Recommender).Recommend(point) {
				t.Fatal("nothing is recommended")
			}
			recommended += truth(point) / seeds
			lucky += ofLowest / seeds
		}
		t.Logf("recommended %.2f, luckiest %.2f", recommended, lucky)
		if recommended >= lucky {
			t.Error("the luckiest points are better")
		}
	})
}

// On a user's objective of many weights, the defaults must do better than a network that generates them.
func TestMSNSearchesManyWeightsThemselves(t *testing.T) {
	goal := make([]float64, 1000)
	random.New(1, "test").FillNormal(goal)
	quadratic := func(x []float64) float64 { return square(floats.Distance(x, goal, 2)) / sphere(goal) }
	// The squared error of a network of 2 inputs and 10 hidden units, on the product of its inputs.
	network := func(weights []float64) (loss float64) {
		for x := range slices.Chunk(goal[:40], 2) {
			y := 0.0
			for w := range slices.Chunk(weights, 4) {
				y += w[3] * math.Tanh(w[0]*x[0]+w[1]*x[1]+w[2])
			}
			loss += square(y-x[0]*x[1]) / 20
		}
		return loss
	}
	plan{name: "msn", design: true, space: cube(1000, -5, 5), f: quadratic, population: 50, steps: 600}.reaches(t, 0.5)
	plan{name: "msn", design: true, space: cube(40, -5, 5), f: network, population: 50, steps: 600}.reaches(t, 0.02)
}
