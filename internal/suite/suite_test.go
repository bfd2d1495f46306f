package suite

import (
	"slices"
	"testing"
)

func TestParseTakesNumbersRangesAndGroups(t *testing.T) {
	got, err := Parse("10, f1-f3,Moderate,2,")
	if want := []int{1, 2, 3, 6, 7, 8, 9, 10}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, list := range []string{"", "0", "25", "5-1", "1-", "-3", "1.5", "easy"} {
		if got, err := Parse(list); err == nil {
			t.Errorf("%q gave %v", list, got)
		}
	}
}

func TestOnlyTheSuitesOwnNamesHaveAFunctionAndAGroup(t *testing.T) {
	for name, want := range map[string]string{
		"bbob-f5": "separable", "bbob-f6": "moderate", "bbob-f24": "weak-structure",
		"bbob-f25": "", "bbob-f01": "", "sphere": "",
	} {
		if got := GroupOf(Function(name)).Name; got != want {
			t.Errorf("%s is in %q, want %q", name, got, want)
		}
	}
}
