// Package param declares the settings of optimizers and problems once, so that
// sweep files, `msnsweep list` and run identities all agree on them.
package param

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Spec declares one parameter. Its values are float64, int, bool or string.
type Spec struct {
	Name, Help string
	// Allowed describes the accepted values, for messages and listings.
	Allowed string
	Default any
	// WeightsDefault, if not nil, replaces Default where a point is the weights of a network.
	WeightsDefault any
	// Parse checks a value as TOML or JSON gave it and returns its canonical form.
	Parse func(value any) (any, error)
	// IsOneValue, if not nil, tells a list that is a single value from a grid axis.
	IsOneValue func(list []any) bool
	// IsPath says that the value names a file, relative to the sweep file. It is no part of an identity.
	IsPath bool

	// former holds the defaults of earlier editions, and asBefore the value that stays out of identities, or nil.
	former   []formerDefault
	asBefore any
}

// ForWeights returns the spec with another default for searching a network's weights.
func (s Spec) ForWeights(value any) Spec {
	s.WeightsDefault = s.mustParse(value)
	return s
}

// Or returns the spec with a lower-case word among its values, such as "none".
func (s Spec) Or(word string) Spec {
	parse := s.Parse
	s.Parse = func(value any) (any, error) {
		if text, isText := value.(string); isText && Fold(text) == word {
			return word, nil
		}
		return parse(value)
	}
	return s
}

// mustParse checks a value that a declaration gives.
func (s Spec) mustParse(value any) any {
	canonical, err := s.Parse(value)
	if err != nil {
		panic(fmt.Sprintf("param: in the declaration of %s: %v", s.Name, err))
	}
	return canonical
}

// Float declares a number in [lo, hi]. Whole numbers are accepted too.
func Float(name string, def, lo, hi float64, help string) Spec {
	allowed := fmt.Sprintf("a number from %s to %s", Format(lo), Format(hi))
	return Spec{Name: name, Help: help, Allowed: allowed, Default: def, Parse: func(value any) (any, error) {
		if x, ok := Number(value); ok && x >= lo && x <= hi {
			if x == 0 {
				return 0.0, nil // -0 would be another identity
			}
			return x, nil
		}
		return nil, refuse(name, value, allowed)
	}}
}

// Int declares a whole number in [lo, hi]. 50.0 and 1e3 are accepted too.
func Int(name string, def, lo, hi int, help string) Spec {
	allowed := fmt.Sprintf("a whole number from %d to %d", lo, hi)
	return Spec{Name: name, Help: help, Allowed: allowed, Default: def, Parse: func(value any) (any, error) {
		if x, ok := Number(value); ok && x == math.Trunc(x) && x >= float64(lo) && x <= float64(hi) {
			return int(x), nil
		}
		return nil, refuse(name, value, allowed)
	}}
}

// Bool declares a switch.
func Bool(name string, def bool, help string) Spec {
	const allowed = "true or false"
	return Spec{Name: name, Help: help, Allowed: allowed, Default: def, Parse: func(value any) (any, error) {
		if on, ok := value.(bool); ok {
			return on, nil
		}
		return nil, refuse(name, value, allowed)
	}}
}

// Choice declares one of several lower-case words. The first is the default.
func Choice(name string, choices []string, help string) Spec {
	allowed := "one of " + strings.Join(choices, ", ")
	return Spec{Name: name, Help: help, Allowed: allowed, Default: choices[0], Parse: func(value any) (any, error) {
		word, ok := value.(string)
		if !ok {
			return nil, refuse(name, value, allowed)
		}
		if folded := Fold(word); slices.Contains(choices, folded) {
			return folded, nil
		}
		return nil, Unknown(name, word, choices)
	}}
}

// Path declares the name of a file or folder, which is empty unless given. See problems.Definition.Inspect.
func Path(name, help string) Spec {
	const allowed = "a path, relative to the sweep file"
	parse := func(value any) (any, error) {
		if path, ok := value.(string); ok {
			return path, nil
		}
		return nil, refuse(name, value, allowed)
	}
	return Spec{Name: name, Help: help, Allowed: allowed, Default: "", IsPath: true, Parse: parse}
}

// Number converts any numeric type that a decoder produces.
func Number(value any) (float64, bool) {
	switch x := value.(type) {
	case float64:
		return x, true
	case int64:
		return float64(x), true
	case int:
		return float64(x), true
	}
	return 0, false
}

// Format writes a value as it would be typed in a sweep file.
func Format(value any) string {
	if text, ok := value.(string); ok {
		return strconv.Quote(text)
	}
	return fmt.Sprint(value)
}

func refuse(name string, value any, allowed string) error {
	return fmt.Errorf("%s is %s, want %s", name, Format(value), allowed)
}
