package optimizers_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"msnsweep/internal/random"
)

func column(rows [][]float64, j int) (values []float64) {
	for _, row := range rows {
		values = append(values, row[j])
	}
	return values
}

func bestOf(rows [][]float64, f func([]float64) float64) []float64 {
	return slices.MinFunc(rows, func(a, b []float64) int { return int(math.Copysign(1, f(a)-f(b))) })
}

// changed lists the coordinates in which two points differ.
func changed(a, b []float64) (coordinates []int) {
	for j := range a {
		if a[j] != b[j] {
			coordinates = append(coordinates, j)
		}
	}
	return coordinates
}

// ellipsoid is a bowl along the axes whose curvatures span that factor.
func ellipsoid(condition float64) func([]float64) float64 {
	return func(x []float64) (sum float64) {
		for j, v := range x {
			sum += math.Pow(condition, float64(j)/float64(len(x)-1)) * v * v
		}
		return sum
	}
}

// turned is f after a random rotation and shift.
func turned(f func([]float64) float64, dim int, seed uint64) func([]float64) float64 {
	rng, entries, shift := random.New(seed, "test"), make([]float64, dim*dim), make([]float64, dim)
	rng.FillNormal(entries)
	for j := range shift {
		shift[j] = 8*rng.Float64() - 4
	}
	var qr mat.QR
	var rotation mat.Dense
	qr.Factorize(mat.NewDense(dim, dim, entries))
	qr.QTo(&rotation)
	moved, z := make([]float64, dim), make([]float64, dim)
	return func(x []float64) float64 {
		floats.SubTo(moved, x, shift)
		for j := range z {
			z[j] = floats.Dot(rotation.RawRowView(j), moved)
		}
		return f(z)
	}
}

func TestImpossibleRunsAreRefused(t *testing.T) {
	for want, p := range map[string]plan{
		"population is 3, want at least 4": {name: "de", population: 3},
		"population is 1, want at least 2": {name: "snes", population: 1},
		"two ranks say nothing":            {name: "pgpe", population: 2},
		"too little choice":                {name: "es", population: 1},
		"leave growth out":                 {name: "cmaes", given: settings{"bipop": true, "growth": 2}},
		"population is 5, want at least 8": {name: "sa", population: 5, given: settings{"chains": 8}},
		"dim is 1001, want at most 1000":   {name: "cmaes", space: cube(1001, 0, 1)},
		"cannot train a network":           {name: "fem", dataSet: true},
		"needs mirrored = true":            {name: "pgpe", given: settings{"mirrored": false, "shaping": "reward"}},
		"batch needs a data set":           {name: "pgpe", given: settings{"batch": 8}},
		"cr has no effect":                 {name: "de", given: settings{"strategy": "inspyred", "cr": 0.5}},
		"are too many; lower members":      {name: "lshade", space: cube(10_000, 0, 1)},
	} {
		if _, _, _, err := p.describe(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", p.name, err, want)
		}
	}
}

func TestRandomSearchIsUniform(t *testing.T) {
	xs := column(plan{name: "random", space: cube(2, 2, 8), population: 5000}.start(t).rows(), 1)
	if mean, variance := stat.MeanVariance(xs, nil); math.Abs(mean-5) > 0.1 || math.Abs(variance-3) > 0.15 {
		t.Errorf("mean %v and variance %v, want 5 and 3", mean, variance)
	}
}

func TestCollapsedSearchesRestart(t *testing.T) {
	bowl := func(x []float64) float64 { return 1 + sphere(x) }
	for _, name := range []string{"de", "es", "fem", "lshade", "pgpe", "pso", "sa"} {
		for _, restarts := range []bool{true, false} {
			r := plan{name: name, given: settings{"restarts": restarts}, space: cube(2, -5, 5), f: bowl, population: 50,
				steps: 600}.start(t)
			converged, scattered := false, false
			for range r.steps {
				middle := stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(absolutes(r.step()))), nil)
				scattered = scattered || converged && middle > 0.5
				converged = converged || middle < 1e-3
			}
			if !converged || scattered != restarts {
				t.Errorf("%s with restarts = %v: converged %v, scattered again %v", name, restarts, converged,
					scattered)
			}
		}
	}
}

func absolutes(xs []float64) []float64 {
	for i, x := range xs {
		xs[i] = math.Abs(x)
	}
	return xs
}

func TestPSOFollowsTheRightLeader(t *testing.T) {
	for _, topology := range []string{"global", "ring"} {
		r := plan{name: "pso",
			given: settings{"topology": topology, "neighbours": 1, "inertia": 0, "c2": 1, "max_velocity": 0}}.start(t)
		before := r.rows()
		n := len(before)
		for i, after := range r.rows() {
			leader := bestOf(before, sphere)
			if topology == "ring" {
				leader = bestOf([][]float64{before[(i+n-1)%n], before[i], before[(i+1)%n]}, sphere)
			}
			for j, x := range after {
				if from, to := before[i][j], leader[j]; x < min(from, to) || x > max(from, to) || x == from &&
					from != to {
					t.Fatalf("%s: particle %d went from %v to %v, not towards %v", topology, i, from, x, to)
				}
			}
		}
	}
}

func TestPSOKeepsAndLimitsVelocity(t *testing.T) {
	coasting := plan{name: "pso", given: settings{"inertia": 0.5, "c1": 0, "c2": 0, "start_velocity": 1e-4}}.start(t)
	a, b, c := coasting.rows()[0][0], coasting.rows()[0][0], coasting.rows()[0][0]
	if ratio := (c - b) / (b - a); !(math.Abs(ratio-0.5) < 1e-6) {
		t.Errorf("a particle keeps %v of its velocity, want 0.5", ratio)
	}
	article := plan{name: "pso", given: settings{"inertia": 1, "c1": 2, "c2": 2, "max_velocity": 0.01}}.start(t)
	before := slices.Clone(article.step())
	if fastest := floats.Distance(before, article.step(), math.Inf(1)); math.Abs(fastest-0.1) > 1e-12 {
		t.Errorf("the longest move is %v, want the limit of 0.1", fastest)
	}
}

func TestDEAddsADifferenceOfOtherMembers(t *testing.T) {
	r := plan{name: "de", given: settings{"cr": 1, "f": 1e-3}, population: 6, space: cube(4, -5, 5)}.start(t)
	members := r.rows()
	for i, trial := range r.rows() {
		found := false
		for k := range 6 * 6 * 6 {
			a, b, c := k%6, k/6%6, k/36
			mutant := floats.AddScaledTo(make([]float64, 4), members[a], 1e-3,
				floats.SubTo(make([]float64, 4), members[b], members[c]))
			distinct := len(slices.Compact(slices.Sorted(slices.Values([]int{i, a, b, c})))) == 4
			found = found || distinct && floats.EqualApprox(mutant, trial, 1e-12)
		}
		if !found {
			t.Errorf("trial %d is no rand/1 mutant", i)
		}
	}
}

func TestDECrossovers(t *testing.T) {
	const dim, population = 40, 2000
	for crossover, want := range map[string]float64{"bin": 1 + 0.75*(dim-1), "exp": 4} {
		r := plan{name: "de", given: settings{"crossover": crossover, "cr": 0.75}, space: cube(dim, -5, 5),
			population: population}.start(t)
		members, total, scattered := r.rows(), 0, false
		for i, trial := range r.rows() {
			taken, runs := changed(trial, members[i]), 0
			for _, j := range taken {
				if !slices.Contains(taken, (j+1)%dim) {
					runs++
				}
			}
			total, scattered = total+len(taken), scattered || runs > 1
		}
		if mean := float64(total) / population; math.Abs(mean-want) > 0.3 || scattered != (crossover == "bin") {
			t.Errorf("%s takes %v coordinates, want %v; in several runs: %v", crossover, mean, want, scattered)
		}
	}
}

func TestDERepairs(t *testing.T) {
	for _, repair := range []string{"clip", "midpoint", "redraw"} {
		given := settings{"repair": repair, "f": 2, "cr": 1, "safeguards": false}
		r := plan{name: "de", given: given, space: cube(5, 0, 1)}.start(t)
		parents, onLimit, halfway := slices.Clone(r.step()), false, false
		for i, x := range r.step() {
			onLimit, halfway = onLimit || x == 1, halfway || x == parents[i]/2
		}
		if onLimit != (repair == "clip") || halfway != (repair == "midpoint") {
			t.Errorf("%s: on a limit %v, halfway to one %v", repair, onLimit, halfway)
		}
	}
}

func TestInspyredDEBreedsTwoChildrenAStep(t *testing.T) {
	r := plan{name: "de", given: settings{"strategy": "inspyred"}}.start(t)
	if first, second := len(r.rows()), len(r.rows()); first != 20 || second != 2 {
		t.Errorf("steps of %d and %d points, want 20 and 2", first, second)
	}
}

func TestESSelection(t *testing.T) {
	for _, selection := range []string{"plus", "comma"} {
		// Every later point is worse than all before it.
		clock := 0.0
		given := settings{"selection": selection, "parents": 0, "sigma": 1e-4, "restarts": false}
		r := plan{name: "es", given: given, space: cube(50, -5, 5),
			f: func([]float64) float64 { clock++; return clock }, population: 400}.start(t)
		first, second, third := r.rows()[0], r.rows()[0], r.rows()
		centre := make([]float64, 50)
		for j := range centre {
			centre[j] = stat.Mean(column(third, j), nil)
		}
		if kept := floats.Distance(centre, first, 2) < floats.Distance(centre, second,
			2); kept != (selection == "plus") {
			t.Errorf("%s: the better parent was kept: %v", selection, kept)
		}
	}
}

// None of these could reach 1e-10 with one step size for all coordinates, or with fixed ones.
func TestStepSizesAdaptToEachCoordinate(t *testing.T) {
	for _, name := range []string{"es", "pgpe", "sa", "fem"} {
		p := plan{name: name, space: cube(4, -5, 5), f: ellipsoid(1e6), population: 50, steps: 700}
		if best := p.median(t, 3); best > 1e-10 {
			t.Errorf("%s reached %v", name, best)
		}
	}
}

func TestSAObeysMetropolis(t *testing.T) {
	// At a temperature of 2, a chain on x² has the normal distribution of variance 1.
	given := settings{"temperature": 2, "cooling": 1, "scaled": false, "adapt": false, "sigma": 0.5, "restarts": false}
	r := plan{name: "sa", given: given, space: cube(1, -20, 20), population: 100_000}.start(t)
	r.step()
	if variance := stat.Variance(r.step(), nil); math.Abs(variance-1.25) > 0.08 {
		t.Errorf("the moves have variance %v, want 1 + 0.25", variance)
	}
}

func TestSAMovesTheCoordinatesThatItShould(t *testing.T) {
	for rate, want := range map[float64]float64{0: 1, 0.1: 5, 1: 50} {
		r := plan{name: "sa", given: settings{"rate": rate, "safeguards": false}, space: cube(50, -5, 5), f: flat,
			population: 1000}.start(t)
		r.step()
		chain, moved := r.rows(), 0
		for i := range chain[1:] {
			moved += len(changed(chain[i], chain[i+1]))
		}
		if mean := float64(moved) / 999; math.Abs(mean-want) > 0.25 {
			t.Errorf("rate %v moves %v coordinates, want %v", rate, mean, want)
		}
	}
}

func TestFullCovariancesLearnARotatedValley(t *testing.T) {
	for name, steps := range map[string]int{"cmaes": 90, "fem": 300} {
		p := plan{name: name, space: cube(4, -5, 5), f: turned(ellipsoid(1e6), 4, 1), population: 50, steps: steps}
		if best := p.median(t, 5); best > 1e-8 {
			t.Errorf("%s reached %v", name, best)
		}
	}
}

func TestCMAESConvergesOntoALimit(t *testing.T) {
	p := plan{name: "cmaes", space: cube(5, 0, 1), f: floats.Sum, population: 20, steps: 120}
	if best := p.median(t, 3); best > 1e-10 {
		t.Errorf("it came within %v of the corner", best)
	}
}

func TestCMAESRestartsWithLargerGenerations(t *testing.T) {
	// A flat function ends every start after two generations, so the steps of a start double.
	r := plan{name: "cmaes", given: settings{"growth": 2, "sigma": 1e-9, "safeguards": false}, f: flat}.start(t)
	var starts []int
	previous := math.Inf(1)
	for step := range 31 {
		x := r.step()[0]
		if math.Abs(x-previous) > 1e-5 {
			starts = append(starts, step)
		}
		previous = x
	}
	if want := []int{0, 2, 6, 14, 30}; !slices.Equal(starts, want) {
		t.Errorf("starts in steps %v, want %v", starts, want)
	}
}

// Rastrigin and Schaffer need large generations, and Gallagher's peaks many small ones.
func TestBIPOPServesBothKindsOfRuggedness(t *testing.T) {
	bipop := settings{"bipop": true}
	for _, rival := range []struct {
		given     settings
		functions []int
	}{{nil, []int{15, 18}}, {settings{"growth": 2}, []int{21, 22}}} {
		ours := overBestOf2009(t, "cmaes", bipop, 5, 30, rival.functions...)
		if theirs := overBestOf2009(t, "cmaes", rival.given, 5, 30, rival.functions...); ours > theirs/1.3 {
			t.Errorf("%v take %.1f of the record, and %.1f with %v", rival.functions, ours, theirs, rival.given)
		}
	}
}

func TestLSHADEShrinksLinearly(t *testing.T) {
	// In steps this large, nearly every batch is a whole generation.
	r := plan{name: "lshade", given: settings{"restarts": false}, space: cube(5, -5, 5), f: rastrigin, population: 1000,
		steps: 10}.start(t)
	for step := range r.steps {
		r.step()
		last := r.batches[len(r.batches)-2]
		if got, want := len(last.Points)/5, 90-86*float64(step+1)/10; math.Abs(float64(got)-want) > 2 {
			t.Errorf("%d members at the end of step %d, want %.0f", got, step+1, want)
		}
	}
}

// On CEC 2017's shifted and rotated Rastrigin function in 10 dimensions, L-SHADE
// ends 100,000 evaluations with an error of about 3, give or take 1.
func TestLSHADEIsAsStrongAsOtherImplementations(t *testing.T) {
	errors := make([]float64, 15)
	for seed := range errors {
		p := plan{name: "lshade", space: cube(10, -5.12, 5.12), f: turned(rastrigin, 10, uint64(seed)),
			seed: uint64(seed), population: 50, steps: 2000}
		errors[seed] = p.start(t).run(p.steps)
	}
	mean, deviation := stat.MeanStdDev(errors, nil)
	if t.Logf("error %.2f, deviation %.2f", mean, deviation); mean > 4 {
		t.Error("the error is too large")
	}
}
