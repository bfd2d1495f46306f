package programs

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"msnsweep/search"
)

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// appendLine writes numbers so that they are read back exactly.
func appendLine(text []byte, numbers []float64) []byte {
	for _, x := range numbers {
		text = append(strconv.AppendFloat(text, x, 'g', -1, 64), ' ')
	}
	text[len(text)-1] = '\n'
	return text
}

// appendTrial writes the line that a command reads: a word for each variable, and the seed if the table asks for it.
func (o *objective) appendTrial(text []byte, design []float64, seed uint32) []byte {
	if o.variables == nil {
		text = appendLine(text, design)
		text[len(text)-1] = ' '
	}
	for i := range o.variables {
		text = append(appendWord(text, &o.variables[i], design[i]), ' ')
	}
	if o.sendSeed {
		text = append(strconv.AppendUint(text, uint64(seed), 10), ' ')
	}
	text[len(text)-1] = '\n'
	return text
}

func appendWord(text []byte, v *search.Variable, value float64) []byte {
	if !v.Discrete() {
		return strconv.AppendFloat(text, value, 'g', -1, 64)
	}
	return fmt.Append(text, v.Typed(value))
}

// parseOutputs reads a command's answer: the value, and then the constraints.
// A line of numbers that has too many or too few of them is a finalError.
func (o *objective) parseOutputs(line []byte, outputs []float64) error {
	count := 0
	for word := range bytes.FieldsSeq(line) {
		x, ok := parseNumber(word)
		if !ok {
			return notANumber(line)
		}
		if count < len(outputs) {
			outputs[count] = x
		}
		count++
	}
	switch {
	case count == len(outputs):
		return nil
	case count == 1 && !isFinite(outputs[0]):
		// A design that failed has no constraints to give.
		for i := 1; i < len(outputs); i++ {
			outputs[i] = math.NaN()
		}
		return nil
	case o.constraints == 0:
		return finalError{fmt.Errorf("printed %.200q, which is %d numbers; want one value, "+
			"or constraints = %d in its table if the others are constraints", line, count, count-1)}
	}
	return finalError{fmt.Errorf("printed %.200q, a value and %d constraints, but its table says constraints = %d",
		line, count-1, o.constraints)}
}

// misprints are the usual ways to print a number with something around it or in it.
var misprints = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^\[\d+\] `), `print the bare number (in R: cat(sprintf("%.17g\n", value)))`},
	{regexp.MustCompile(`^[\[(]*[\w.]+\(\[*[-+.\dni]`), "print the bare number (in Python: print(float(value)))"},
	{regexp.MustCompile(`^[\[(][-+.\d ]`),
		"print bare numbers with spaces between them (in Python: print(float(value)), or print(value, *constraints))"},
	{regexp.MustCompile(`^[-+.\d]*\d,[-+.,\deE ]+$`), "print a decimal point and no commas, " +
		"with spaces between numbers (LC_ALL=C makes most programs do so)"},
	{regexp.MustCompile(`^\*+$`), "the number is too wide for its format (in Fortran: write(*, '(ES25.17E3)') value)"},
	{regexp.MustCompile(`^\w+ *[=:] *([-+.\d]+([eE][-+]?\d+)?)?$`), "print the bare number, without a name " +
		`(in MATLAB: fprintf('%.17g\n', value)), and send anything but values to stderr`},
	{regexp.MustCompile(`^(None|null|nil|nothing|undefined)$`), "print a number, or nan for a design that has none"},
}

func notANumber(line []byte) error {
	advice := "print a bare number such as 1.5 or 2e-3, and send anything but values to stderr"
	for _, misprint := range misprints {
		if misprint.pattern.Match(line) {
			advice = misprint.advice
			break
		}
	}
	return fmt.Errorf("printed %.200q, which is not a number; %s", line, advice)
}

var (
	// fortranNumber has D or Q for E, or no letter at all before an exponent of three digits.
	fortranNumber = regexp.MustCompile(`^(?:([-+]?[\d.]+)[dDqQ]([-+]?\d+)|([-+]?\d*\.\d*)([-+]\d{3}))$`)
	// otherNaN is a failed value as R, C's libraries and Fortran compilers print it.
	otherNaN = regexp.MustCompile(`^(?i:NA|[-+]?(nan[qs]?(\(\w*\))?|1\.#(IND|[QS]NAN)\w*))$`)
	// otherInfinity is that of Microsoft's C, Java's formats and Julia's narrow floats.
	otherInfinity = regexp.MustCompile(`^([-+]?)(?:1\.#INF0*|∞|Inf16|Inf32)$`)
)

func parseNumber(word []byte) (float64, bool) {
	if x, ok := parseFloat(word); ok {
		return x, true
	}
	word = bytes.TrimPrefix(word, []byte("\ufeff")) // .NET and PowerShell start their output with it
	if otherNaN.Match(word) {
		return math.NaN(), true
	}
	word = fortranNumber.ReplaceAll(word, []byte("${1}${3}e${2}${4}"))
	return parseFloat(otherInfinity.ReplaceAll(word, []byte("${1}inf")))
}

func parseFloat(word []byte) (float64, bool) {
	x, err := strconv.ParseFloat(string(word), 64)
	return x, err == nil || errors.Is(err, strconv.ErrRange)
}
