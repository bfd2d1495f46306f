package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"msnsweep/internal/results/stats"
	"msnsweep/internal/words"
)

// none fills a place in a table whose figure does not exist.
const none = "-"

// figure writes a number with at least so many significant digits, and whole numbers in full.
func figure(x float64, digits int) string {
	size := math.Abs(x)
	switch {
	case math.IsNaN(x):
		return none
	case math.IsInf(x, 0):
		return strings.TrimPrefix(strings.ToLower(fmt.Sprint(x)), "+")
	case size == 0:
		return "0"
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', digits-1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	if power < -3 || power >= 7 {
		return mantissa + "e" + strconv.Itoa(power)
	}
	return strconv.FormatFloat(x, 'f', max(0, digits-1-power), 64)
}

// value writes a best value, which is infinite where runs had none.
func value(x float64, digits int) string {
	if math.IsInf(x, 0) {
		return none
	}
	return figure(x, digits)
}

// digitsFor is the fewest digits, within what a table has room for, that tell a figure of a problem's cells apart.
func digitsFor(p *problem, of func(best spread) float64) int {
	const fewest, most = 6, 10
	distinct := func(digits int) int {
		seen := map[string]bool{}
		for _, c := range p.cells {
			seen[value(of(c.figures().best), digits)] = true
		}
		return len(seen)
	}
	digits := fewest
	for all := distinct(most); digits < most && distinct(digits) < all; {
		digits++
	}
	return digits
}

func digitsByLabel(problems []*problem) map[string]int {
	digits := map[string]int{}
	for _, p := range problems {
		digits[p.label] = digitsFor(p, func(best spread) float64 { return best.median })
	}
	return digits
}

func estimate(e stats.Estimate) string {
	if e.Bound == stats.Unknown {
		return none
	}
	return [...]string{stats.Above: ">", stats.Below: "<"}[e.Bound] + figure(e.Value, 3)
}

func interval(i stats.Interval) string {
	switch {
	case math.IsNaN(i.Lo):
		return ""
	case i.Lo == 0 && math.IsInf(i.Hi, 1):
		return "too few solved"
	}
	return "[" + figure(i.Lo, 3) + ", " + figure(i.Hi, 3) + "]"
}

func fraction(part, whole int) string {
	if whole == 0 {
		return ""
	}
	return strconv.Itoa(part) + "/" + strconv.Itoa(whole)
}

// some lists the first few items.
func some(items []string, separator string) string {
	const few = 5
	if len(items) <= few+1 {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], separator), len(items)-few)
}

func (c *cell) name() string { return c.AlgorithmLabel + " on " + c.ProblemLabel }

func (c *cell) solvedWords() string {
	if !c.HasTarget() {
		return ""
	}
	return fraction(c.solved(), len(c.Runs))
}

func (c *cell) ratioWords() string {
	if c == c.problem.reference {
		return "ref."
	}
	return estimate(c.ratio())
}

// testWords are the adjusted p-value and the verdict.
func (c *cell) testWords() (p, verdict string) {
	switch {
	case c.verdict == untested:
		return "", ""
	case c.adjusted < 0.001:
		p = "<0.001"
	default:
		p = strconv.FormatFloat(c.adjusted, 'f', 3, 64)
	}
	return p, strings.TrimSuffix(c.verdict.String(), " runs")
}

func (r *Report) ertMeans() string {
	return fmt.Sprintf("ERT is the %s of all runs divided by the number solved (>: a lower bound, as none was).",
		r.cost)
}

func (r *Report) speedupMeans() string {
	return fmt.Sprintf("Speedup is an algorithm's ERT divided by that of %s: above 1, %[1]s is faster.", r.reference)
}

// onSpeedups is for a caption: what a speedup is, and more about it. One algorithm has none.
func (r *Report) onSpeedups(more string) string {
	if len(r.study.Algorithms) < 2 {
		return ""
	}
	return sentences(r.speedupMeans(), more)
}

// onRatios is onSpeedups for the tables that are not a paper's.
func (r *Report) onRatios(more string) string {
	if len(r.study.Algorithms) < 2 {
		return ""
	}
	return sentences(fmt.Sprintf(
		"The %s is an algorithm's ERT divided by that of %s: above 1, it is slower than %[2]s.",
		ratioHeader, r.reference), more)
}

func (r *Report) testMeans(order string) string {
	if len(r.study.Algorithms) < 2 {
		return ""
	}
	return fmt.Sprintf("The verdict says whether the row is better or worse than %s, ranking %s (%s).",
		r.reference, order, r.familyWords())
}

// familyWords name the rank test, and the family of tests that its p-values are corrected for.
func (r *Report) familyWords() string {
	fewest, most, hidden := math.MaxInt, 0, ""
	for _, p := range r.problems {
		if p.comparisons() > 0 {
			fewest, most = min(fewest, p.comparisons()), max(most, p.comparisons())
		}
		if len(p.cells) < len(p.row) {
			hidden = ", shown or not"
		}
	}
	family := words.Count(most, "comparison")
	if fewest < most {
		family = fmt.Sprint(fewest, " to ", family)
	}
	return fmt.Sprintf("Mann-Whitney test at p <= %v, with Holm's correction for the %s on each problem%s",
		stats.Alpha, family, hidden)
}

func sentences(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// plain writes a number in full, with an exponent only where it is very large or small.
func plain(x float64) string {
	switch size := math.Abs(x); {
	case size < 1<<53 && x == math.Trunc(x):
		return strconv.FormatInt(int64(x), 10)
	case size < 1e-5 || size >= 1e21:
		return strconv.FormatFloat(x, 'e', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
