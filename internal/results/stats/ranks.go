package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

// exactUpTo is the size of the smaller sample up to which a test without ties is exact.
const exactUpTo = 8

// A Ranking orders a cell's runs: first the solved ones by their Costs, then the
// others by their Values, and last those without a value by their Violations. The lists ascend, and lower is better.
type Ranking struct{ Costs, Values, Violations []float64 }

// Runs counts the runs.
func (r Ranking) Runs() int { return len(r.Costs) + len(r.Values) + len(r.Violations) }

// A Test is the outcome of a rank test.
type Test struct {
	// P is the two-sided p-value.
	P float64
	// Wins is the share of pairs of runs in which the first sample's is better, a
	// tie counting half: Vargha and Delaney's A.
	Wins float64
}

// RankSum is the Mann-Whitney test: exact for small samples without ties, else by
// the normal approximation with corrections for ties and continuity.
func RankSum(a, b Ranking) Test {
	m, n := a.Runs(), b.Runs()
	var wins, ties float64
	below := n // the runs of b in later tiers
	for _, tier := range [...][2][]float64{{a.Costs, b.Costs}, {a.Values, b.Values}, {a.Violations, b.Violations}} {
		tierWins, tierTies := countWins(tier[0], tier[1])
		below -= len(tier[1])
		wins += tierWins + float64(len(tier[0]))*float64(below)
		ties += tierTies
	}
	pairs := float64(m) * float64(n)
	return Test{P: pValue(min(wins, pairs-wins), m, n, ties), Wins: wins / pairs}
}

// countWins counts the pairs in which a's value is the lower, and sums t^3 - t over groups of t equal values.
func countWins(a, b []float64) (wins, ties float64) {
	for len(a)+len(b) > 0 {
		var x float64
		if len(b) == 0 || len(a) > 0 && a[0] < b[0] {
			x = a[0]
		} else {
			x = b[0]
		}
		i, j := leading(a, x), leading(b, x)
		a = a[i:]
		b = b[j:]
		wins += float64(i) * (float64(len(b)) + float64(j)/2)
		t := float64(i + j)
		ties += t*t*t - t
	}
	return wins, ties
}

func leading(sorted []float64, x float64) (count int) {
	for count < len(sorted) && !(sorted[count] > x) {
		count++
	}
	return count
}

// pValue takes the smaller of the two U statistics.
func pValue(u float64, m, n int, ties float64) float64 {
	total := float64(m + n)
	extreme := 2 * math.Exp(-combin.LogGeneralizedBinomial(total, float64(m)))
	if ties == 0 && min(m, n) <= exactUpTo {
		return min(1, extreme*orderings(int(u), min(m, n), max(m, n)))
	}
	pairs := float64(m) * float64(n)
	distance := pairs/2 - u - 0.5
	if distance <= 0 {
		return 1
	}
	deviation := math.Sqrt(pairs / 12 * (total + 1 - ties/(total*(total-1))))
	// With heavy ties the approximation can undercut the p-value of the most extreme ordering.
	return min(1, max(extreme, 2*distuv.UnitNormal.CDF(-distance/deviation)))
}

// orderings counts the ways to interleave m and n values with a U of at most u:
// the low coefficients of the Gaussian binomial, the product of (1-q^(n+i)) / (1-q^i).
func orderings(u, m, n int) (count float64) {
	ways := make([]float64, u+1)
	ways[0] = 1
	for i := 1; i <= m; i++ {
		for k := u; k >= n+i; k-- {
			ways[k] -= ways[k-n-i]
		}
		for k := i; k <= u; k++ {
			ways[k] += ways[k-i]
		}
	}
	for _, w := range ways {
		count += w
	}
	return count
}

// CanTell says whether samples of these sizes, one wholly better than the other,
// would pass as the first of so many comparisons.
func CanTell(m, n, comparisons int) bool { return pValue(0, m, n, 0)*float64(comparisons) <= Alpha }

// RunsNeeded is the number of runs a cell from which CanTell always holds.
func RunsNeeded(comparisons int) int {
	needed := 1
	for n := 1; n <= exactUpTo+1 || n == needed; n++ {
		if !CanTell(n, n, comparisons) {
			needed = n + 1
		}
	}
	return needed
}

// Holm adjusts p-values so that the chance of any false discovery among them stays under the level.
func Holm(p []float64) []float64 {
	adjusted, floor := make([]float64, len(p)), 0.0
	for rank, i := range order(p, cmp.Compare) {
		floor = max(floor, min(1, p[i]*float64(len(p)-rank)))
		adjusted[i] = floor
	}
	return adjusted
}

// Ranks numbers items from 1 in ascending order. Equal items share the mean of their ranks.
func Ranks[T any](items []T, compare func(a, b T) int) []float64 {
	sorted, ranks := order(items, compare), make([]float64, len(items))
	for start, end := 0, 0; start < len(sorted); start = end {
		for end < len(sorted) && compare(items[sorted[start]], items[sorted[end]]) == 0 {
			end++
		}
		for _, i := range sorted[start:end] {
			ranks[i] = float64(start+end+1) / 2
		}
	}
	return ranks
}

func order[T any](items []T, compare func(a, b T) int) []int {
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(i, j int) int { return compare(items[i], items[j]) })
	return indexes
}

// Friedman takes the algorithms' ranks on each problem. It returns their average
// ranks, and the p-value of Friedman's test that these differ only by chance.
func Friedman(ranks [][]float64) (average []float64, p float64) {
	problems, k := float64(len(ranks)), float64(len(ranks[0]))
	average = make([]float64, len(ranks[0]))
	middle, within, between := (k+1)/2, 0.0, 0.0
	for _, row := range ranks {
		for i, rank := range row {
			average[i] += rank
			within += (rank - middle) * (rank - middle)
		}
	}
	for i, sum := range average {
		average[i] = sum / problems
		between += (sum - problems*middle) * (sum - problems*middle)
	}
	if within == 0 {
		return average, 1
	}
	return average, distuv.ChiSquared{K: k - 1}.Survival((k - 1) * between / within)
}
