package sweep

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"msnsweep/param"
)

var (
	seedCount = param.Int("seeds", 5, 1, MaxRuns, "")
	oneSeed   = param.Int("a seed", 0, 0, math.MaxUint32, "")
)

// parseSeeds takes a count, a list of seeds, or text such as "5", "100-129" and
// "1,5,9". It returns them sorted, each once.
func parseSeeds(value any) ([]int64, error) {
	var parts []any
	switch given := value.(type) {
	case []any:
		parts = given
	case string:
		if count, err := strconv.Atoi(strings.TrimSpace(given)); err == nil {
			return parseSeeds(count)
		}
		for part := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(given), ","), ",") {
			parts = append(parts, part)
		}
	default:
		count, err := seedCount.Parse(value)
		if err != nil {
			return nil, fmt.Errorf("%w, or a list of seeds", err)
		}
		parts = []any{fmt.Sprintf("0-%d", count.(int)-1)}
	}
	if len(parts) == 0 {
		return nil, errors.New("seeds is an empty list, so the grid is empty")
	}
	var seeds []int64
	for _, part := range parts {
		first, last, err := seedRange(part)
		if err != nil {
			return nil, err
		}
		if len(seeds)+last-first >= MaxRuns {
			return nil, fmt.Errorf("there are more than %d seeds, the limit on a sweep's runs", MaxRuns)
		}
		seeds = slices.Grow(seeds, last-first+1)
		for seed := first; seed <= last; seed++ {
			seeds = append(seeds, int64(seed))
		}
	}
	slices.Sort(seeds)
	return slices.Compact(seeds), nil
}

func seedRange(part any) (first, last int, err error) {
	ends := [2]any{part, part}
	if text, ok := part.(string); ok {
		from, to, isRange := strings.Cut(text, "-")
		if !isRange {
			to = from
		}
		a, errA := strconv.Atoi(strings.TrimSpace(from))
		b, errB := strconv.Atoi(strings.TrimSpace(to))
		if errA != nil || errB != nil || a > b {
			return 0, 0, fmt.Errorf("seeds has %q, want a count (5), a rising range (100-129) or a list (1,5,9)", text)
		}
		ends = [2]any{a, b}
	}
	for i := range ends {
		if ends[i], err = oneSeed.Parse(ends[i]); err != nil {
			return 0, 0, err
		}
	}
	return ends[0].(int), ends[1].(int), nil
}
