// Package rule works out counts that depend on a problem's dimension, such as "1000*dim" or "4+3*ln(dim)".
package rule

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"msnsweep/param"
)

// A Rule is a formula that Parse has checked, in lower case and without spaces.
type Rule string

// Example shows in messages what a rule looks like.
const Example = `a rule of the dimension such as "10*dim"`

const (
	variable  = "dim"
	maxLength = 200
)

var tokenPattern = regexp.MustCompile(`[0-9.][0-9._]*(e[+-]?[0-9]+)?|[a-z][a-z0-9_]*|\*\*|\S`)

// spellings are those of papers and of Python. A Rule has only ours, so that one formula is one algorithm.
var spellings = map[string]string{"d": variable, "**": "^", "×": "*", "·": "*"}

// Parse checks a formula of numbers, dim, + - * / ^, brackets and functions.
func Parse(text string) (Rule, error) {
	if len(text) > maxLength {
		return "", fmt.Errorf("it has %d characters, and a rule at most %d", len(text), maxLength)
	}
	tokens := tokenPattern.FindAllString(param.Fold(text), -1)
	for i, token := range tokens {
		tokens[i] = cmp.Or(spellings[token], token)
	}
	if _, err := evaluate(tokens, 1); err != nil {
		return "", err
	}
	return Rule(strings.Join(tokens, "")), nil
}

// IsConstant says that the dimension plays no part.
func (r Rule) IsConstant() bool { return !strings.Contains(string(r), variable) }

// At is the rule's value in a dimension, rounded down. It may be negative, infinite or NaN.
func (r Rule) At(dim int) float64 {
	value, _ := evaluate(tokenPattern.FindAllString(string(r), -1), float64(dim)) // Parse has checked it
	// In binary, 0.29*100 falls just short of 29.
	if nearest := math.Round(value); math.Abs(value-nearest) <= 1e-14*math.Abs(value) {
		return nearest
	}
	return math.Floor(value)
}

var (
	ofOne = map[string]func(float64) float64{
		"ln": math.Log, "log": math.Log, "log2": math.Log2, "log10": math.Log10,
		"sqrt": math.Sqrt, "floor": math.Floor, "ceil": math.Ceil, "round": math.Round,
	}
	ofTwo = map[string]func(float64, float64) float64{"min": math.Min, "max": math.Max}
	names = []string{variable, "ln", "log", "log2", "log10", "sqrt", "floor", "ceil", "round", "min", "max"}
)

// A reader works a formula out as it reads it. The first mistake ends its tokens.
type reader struct {
	tokens []string
	dim    float64
	err    error
}

func evaluate(tokens []string, dim float64) (float64, error) {
	r := reader{tokens: tokens, dim: dim}
	value := r.sum()
	if len(r.tokens) > 0 {
		r.want("one of + - * / ^")
	}
	return value, r.err
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.tokens = nil
}

func (r *reader) want(what string) {
	if len(r.tokens) == 0 {
		r.fail(fmt.Errorf("it ends where %s should follow", what))
	} else {
		r.fail(fmt.Errorf("it has %q where %s should stand", r.tokens[0], what))
	}
}

// take consumes the next token if it is that one.
func (r *reader) take(token string) bool {
	found := len(r.tokens) > 0 && r.tokens[0] == token
	if found {
		r.tokens = r.tokens[1:]
	}
	return found
}

func (r *reader) expect(token string) {
	if !r.take(token) {
		r.want(strconv.Quote(token))
	}
}

func (r *reader) sum() float64 {
	value := r.product()
	for {
		switch {
		case r.take("+"):
			value += r.product()
		case r.take("-"):
			value -= r.product()
		default:
			return value
		}
	}
}

func (r *reader) product() float64 {
	value := r.power()
	for {
		switch {
		case r.take("*"):
			value *= r.power()
		case r.take("/"):
			value /= r.power()
		default:
			return value
		}
	}
}

func (r *reader) power() float64 {
	if r.take("-") {
		return -r.power()
	}
	base := r.operand()
	if r.take("^") {
		return math.Pow(base, r.power())
	}
	return base
}

func (r *reader) operand() float64 {
	if r.take(variable) {
		return r.dim
	}
	if r.take("(") {
		value := r.sum()
		r.expect(")")
		return value
	}
	if len(r.tokens) > 0 {
		token := r.tokens[0]
		if 'a' <= token[0] && token[0] <= 'z' {
			return r.call(token)
		}
		if number, err := strconv.ParseFloat(token, 64); err == nil {
			r.take(token)
			return number
		}
	}
	r.want("a number or dim")
	return 0
}

func (r *reader) call(name string) float64 {
	if !slices.Contains(names, name) {
		r.fail(param.Unknown("name", name, names))
		return 0
	}
	r.take(name)
	r.expect("(")
	value := r.sum()
	if apply, ok := ofTwo[name]; ok {
		r.expect(",")
		value = apply(value, r.sum())
	} else {
		value = ofOne[name](value)
	}
	r.expect(")")
	return value
}
