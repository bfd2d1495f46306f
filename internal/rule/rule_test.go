package rule

import (
	"strings"
	"testing"
)

func TestRulesFollowArithmeticAndRoundDown(t *testing.T) {
	for text, want := range map[string]float64{
		"1000*dim": 100_000, "4 + 3*ln(DIM)": 17, "10*dim^2": 100_000, "2^3^2": 512, "0.29*dim": 29, "-2^2+dim": 96,
		"1e4*dim/2/5": 100_000, "dim-10-20": 70, "max(4, min(dim, 40))": 40, "ceil(log2(dim))": 7,
		"1_000*(dim+1)": 101_000,
	} {
		r, err := Parse(text)
		if err != nil || r.At(100) != want {
			t.Errorf("%s is %v (%v), want %v", text, r.At(100), err, want)
		}
	}
}

func TestOtherSpellingsGiveTheSameRule(t *testing.T) {
	for _, text := range []string{"10*D^2", "10 * dim**2", "10×d^2", "10·D**2"} {
		if r, err := Parse(text); r != "10*dim^2" {
			t.Errorf("%s is %q (%v)", text, r, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "it ends where a number", "10dim": `"dim" where one of + - * / ^`, "1 0*dim": `"0" where`,
		"10*dims": `"dim"`, "ln(dim": `ends where ")"`, "dim* *2": `"*" where a number`, "min(dim)": `where ","`,
		"10÷dim": `"÷"`, "inf": "unknown name", strings.Repeat("(", 999): "at most 200",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gave %v, want %s", text, err, want)
		}
	}
}
