package sweep

import "testing"

func TestASelectionCountsAnyRange(t *testing.T) {
	runs := Selection{0b1011_0101, 0xff, 0, 0b1100_0110}
	for first := range 8 * len(runs) {
		want := 0
		for last := first; last < 8*len(runs); last++ {
			if runs.Has(last) {
				want++
			}
			if got := runs.countBetween(first, last+1); got != want {
				t.Fatalf("runs %d to %d: counted %d, want %d", first, last, got, want)
			}
		}
	}
}
