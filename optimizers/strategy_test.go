package optimizers_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"msnsweep/optimizers"
	"msnsweep/search"
)

// The references below are the papers' equations in the papers' own variables. Each is told
// a generation's points, best first, and returns its new mean and standard deviations.
type reference func(sorted [][]float64) (mean, deviation []float64)

var uneven = ellipsoid(1e4)

// gaussian reads a strategy's mean and deviations.
func (r *rig) gaussian() (mean, deviation []float64) {
	if r.pool != nil {
		mean, deviation = make([]float64, r.space.Dim()), make([]float64, r.space.Dim())
		check(r.t, r.pool.Point(r.population, mean))
		check(r.t, r.pool.Point(r.population+1, deviation))
		return mean, deviation
	}
	var vectors [][]float64
	for _, field := range r.optimizer.(optimizers.Resumable).State() {
		if vector, ok := field.(*[]float64); ok {
			vectors = append(vectors, slices.Clone(*vector))
		}
	}
	return vectors[0], vectors[1]
}

// follows holds a strategy to a reference for 25 steps, on points and in a pool.
func follows(t *testing.T, name string, given settings, start func(mean []float64, sigma float64) reference) {
	for pooled, tolerance := range map[bool]float64{false: 1e-7, true: 1e-2} {
		// A small sigma makes the step size grow, which takes sep-CMA-ES through both values of H_σ.
		for _, sigma := range []float64{0.3, 0.01} {
			t.Run(fmt.Sprint("pooled ", pooled, " sigma ", sigma), func(t *testing.T) {
				all := settings{"pooled": pooled, "sigma": sigma, "start": "best", "scaled": false}
				maps.Copy(all, given)
				space := search.Space{Box: cube(19, -1e4, 1e4).Box, Start: cube(19, -1, 1).Box}
				r := plan{name: name, given: all, space: space, f: uneven, population: 12, dataSet: true}.start(t)
				update := start(bestOf(r.rows(), uneven), sigma)
				for step := range 25 {
					points := r.rows()
					slices.SortFunc(points, func(a, b []float64) int { return cmp.Compare(uneven(a), uneven(b)) })
					wantMean, wantDeviation := update(points)
					mean, deviation := r.gaussian()
					for j, want := range wantDeviation {
						if !(max(math.Abs(mean[j]-wantMean[j]), math.Abs(deviation[j]-want)) < tolerance*want) {
							t.Fatalf("step %d: coordinate %d is %v ± %v, want %v ± %v",
								step, j, mean[j], deviation[j], wantMean[j], want)
						}
					}
				}
			})
		}
	}
}

func TestOpenESFollowsItsPaper(t *testing.T) {
	const alpha, decay = 0.02, 0.01
	given := settings{"lr": alpha, "weight_decay": decay, "decay": 1}
	follows(t, "openes", given, func(theta []float64, sigma float64) reference {
		m, v, step := make([]float64, len(theta)), make([]float64, len(theta)), 0.0
		return func(sorted [][]float64) (_, _ []float64) {
			step++
			n := float64(len(sorted))
			for j := range theta {
				g := 0.0
				for i, x := range sorted {
					g += (1 - 2*float64(i)/(n-1)) * (x[j] - theta[j]) / sigma / n
				}
				m[j], v[j] = 0.9*m[j]+0.1*g, 0.999*v[j]+0.001*g*g
				adam := m[j] / (1 - math.Pow(0.9, step)) / (math.Sqrt(v[j]/(1-math.Pow(0.999, step))) + 1e-8)
				theta[j] += alpha*adam - decay*theta[j]
			}
			return theta, slices.Repeat([]float64{sigma}, len(theta))
		}
	})
}

func TestSNESFollowsItsPaper(t *testing.T) {
	follows(t, "snes", settings{"rate": 1, "sigma_rate": 1}, func(mu []float64, first float64) reference {
		d, sigma := float64(len(mu)), slices.Repeat([]float64{first}, len(mu))
		eta := (3 + math.Log(d)) / (5 * math.Sqrt(d))
		return func(sorted [][]float64) (_, _ []float64) {
			lambda, u := float64(len(sorted)), make([]float64, len(sorted))
			for k := range u {
				u[k] = max(0, math.Log(lambda/2+1)-math.Log(float64(k+1)))
			}
			for j := range mu {
				var towardsMu, towardsSigma float64
				for k, z := range sorted {
					utility, s := u[k]/floats.Sum(u)-1/lambda, (z[j]-mu[j])/sigma[j]
					towardsMu += utility * s
					towardsSigma += utility * (s*s - 1)
				}
				mu[j] += sigma[j] * towardsMu
				sigma[j] *= math.Exp(eta / 2 * towardsSigma)
			}
			return mu, sigma
		}
	})
}

func TestSepCMAESFollowsItsPaper(t *testing.T) {
	stalls := map[float64]bool{}
	follows(t, "sep-cmaes", nil, func(m []float64, sigma float64) reference {
		n, w, g := float64(len(m)), make([]float64, 6), 0.0
		for i := range w {
			w[i] = math.Log(7) - math.Log(float64(i+1))
		}
		floats.Scale(1/floats.Sum(w), w)
		muEff := 1 / sphere(w)
		cs, cc := (muEff+2)/(n+muEff+3), 4/(n+4)
		ds := 1 + 2*max(0, math.Sqrt((muEff-1)/(n+1))-1) + cs
		cCov := (n + 2) / 3 * (2/muEff/square(n+math.Sqrt2) + (1-1/muEff)*min(1, (2*muEff-1)/(square(n+2)+muEff)))
		chi := math.Sqrt(n) * (1 - 1/(4*n) + 1/(21*n*n))
		c, ps, pc := slices.Repeat([]float64{1}, len(m)), make([]float64, len(m)), make([]float64, len(m))
		return func(sorted [][]float64) (_, deviation []float64) {
			g++
			y, rankMu := make([]float64, len(m)), make([]float64, len(m))
			for j := range m {
				for i, weight := range w {
					y[j] += weight * (sorted[i][j] - m[j]) / sigma
					rankMu[j] += weight * square((sorted[i][j]-m[j])/sigma)
				}
				m[j] += sigma * y[j]
				ps[j] = (1-cs)*ps[j] + math.Sqrt(cs*(2-cs)*muEff)*y[j]/math.Sqrt(c[j])
			}
			h := 0.0
			if floats.Norm(ps, 2)/math.Sqrt(1-math.Pow(1-cs, 2*g)) < (1.4+2/(n+1))*chi {
				h = 1
			}
			stalls[h] = true
			sigma *= math.Exp(cs / ds * (floats.Norm(ps, 2)/chi - 1))
			for j := range m {
				pc[j] = (1-cc)*pc[j] + h*math.Sqrt(cc*(2-cc)*muEff)*y[j]
				c[j] = (1-cCov)*c[j] + cCov/muEff*pc[j]*pc[j] + cCov*(1-1/muEff)*rankMu[j]
				deviation = append(deviation, sigma*math.Sqrt(c[j]))
			}
			return m, deviation
		}
	})
	if len(stalls) != 2 {
		t.Errorf("H_σ took only the values %v", stalls)
	}
}

func TestSeparableStrategiesLearnTheScaleOfEachCoordinate(t *testing.T) {
	for _, name := range []string{"snes", "sep-cmaes"} {
		plan{name: name, space: cube(30, -3, 5), f: uneven, population: 14, steps: 1500}.reaches(t, 1e-10)
	}
}

func TestStrategiesFindAnOptimumOnTheBoundary(t *testing.T) {
	edge := func(x []float64) float64 { return (x[0] + 5) + (5 - x[1]) + sphere(x[2:]) }
	for name, target := range map[string]float64{"snes": 1e-8, "sep-cmaes": 1e-8, "openes": 1e-4, "ga": 1e-4} {
		t.Run(name, func(t *testing.T) {
			plan{name: name, space: cube(6, -5, 5), f: edge, steps: 1000}.reaches(t, target)
		})
	}
}

func TestStrategiesRestartFromAMinimumOnTheBoundary(t *testing.T) {
	for _, name := range []string{"snes", "sep-cmaes"} {
		slope := func(x []float64) float64 { return 1 + (x[0] + 5) + square(x[1]) }
		r := plan{name: name, space: cube(2, -5, 5), f: slope}.start(t)
		r.run(30)
		restarted := false
		for range 500 {
			restarted = restarted || !slices.ContainsFunc(r.rows(), func(x []float64) bool { return slope(x) < 1.001 })
		}
		if !restarted {
			t.Errorf("%s never left the minimum", name)
		}
	}
}

// With a learning rate of 0, the centre shows the share of the weight decay that the schedule has left.
func TestSchedulesFallToTheirLastShare(t *testing.T) {
	for shape, shares := range map[string][]float64{"linear": {0.6, 0.4, 0.2}, "cosine": {0.6, 0.31716, 0.2}} {
		given := settings{"lr": 0, "weight_decay": 0.5, "decay": 0.2, "schedule": shape, "anneal": 0, "start": "box"}
		given["safeguards"] = false // whose vectors would come first in the state
		r := plan{name: "openes", given: given, steps: 4}.start(t)
		r.step()
		for _, want := range shares {
			before, _ := r.gaussian()
			r.step()
			after, _ := r.gaussian()
			if got := 2 * (1 - after[0]/before[0]); math.Abs(got-want) > 1e-5 {
				t.Errorf("%s: the share is %v, want %v", shape, got, want)
			}
		}
	}
}

func TestGAMutatesTheBestAndKeepsItsElite(t *testing.T) {
	given := settings{"parents": 0.2, "sigma": 0.01}
	r := plan{name: "ga", given: given, space: weights(), dataSet: true, population: 21}.start(t)
	bySphere := func(a, b []float64) int { return cmp.Compare(sphere(a), sphere(b)) }
	generation := r.rows()
	for step := range 10 {
		slices.SortFunc(generation, bySphere)
		parents, used := generation[:4], map[int]bool{}
		children := r.rows()
		for _, child := range children {
			// A mutation has the length 0.01 x 0.2 x √2500, and two members are at least as far apart.
			parent := slices.IndexFunc(parents, func(p []float64) bool {
				return math.Abs(floats.Distance(p, child, 2)-0.1) < 0.01
			})
			if parent < 0 {
				t.Fatalf("step %d: a child is no mutation of one of the best four", step)
			}
			used[parent] = true
		}
		if len(children) != 20 || len(used) < 3 {
			t.Fatalf("step %d: %d children of %d parents", step, len(children), len(used))
		}
		generation = append(children, parents[0])
	}
}

func TestGAScoresItsEliteAgainUnderNoise(t *testing.T) {
	space := cube(3, -5, 5)
	space.Noisy = true
	r := plan{name: "ga", space: space}.start(t)
	elite := bestOf(r.rows(), sphere)
	if next := r.rows(); !slices.Equal(next[r.population-1], elite) {
		t.Errorf("the last point is %v, want the elite %v", next[len(next)-1], elite)
	}
}
