// Package programs turns users' programs into problems and optimizers. A
// program is started without a shell and stays alive for one run. A command exchanges
// lines of text on its standard input and output; a Python function is called by our launcher.
package programs

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"msnsweep/param"
)

// A KeyError is a mistake in one key of a program's table.
type KeyError struct {
	Key string
	Err error
}

func (e *KeyError) Error() string { return e.Err.Error() }
func (e *KeyError) Unwrap() error { return e.Err }

// refuse is the error for a key whose value is missing or not what is wanted.
func refuse(key string, value any, want string) error {
	if value == nil {
		return &KeyError{key, fmt.Errorf("%s is missing, want %s", key, want)}
	}
	return &KeyError{key, fmt.Errorf("%s is %.200s, want %s", key, param.Format(value), want)}
}

func allowOnly(table map[string]any, keys []string) error {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if !slices.Contains(keys, key) {
			return &KeyError{key, param.Unknown("key", key, keys)}
		}
	}
	return nil
}

// optional reads a key that is no axis of the grid.
func optional[T any](table map[string]any, spec param.Spec) (value T, err error) {
	parsed := spec.Default
	if given, ok := table[spec.Name]; ok {
		if parsed, err = spec.Parse(given); err != nil {
			return value, &KeyError{spec.Name, err}
		}
	}
	return parsed.(T), nil
}

// optionalNumber gives NaN for a missing key.
func optionalNumber(table map[string]any, key string) (float64, error) {
	value, given := table[key]
	if !given {
		return math.NaN(), nil
	}
	x, ok := finite(value)
	if !ok {
		return 0, refuse(key, value, "a finite number")
	}
	return x, nil
}

// words reads a list of strings.
func words(value any) ([]string, bool) {
	list, ok := value.([]any)
	texts := make([]string, len(list))
	for i := 0; ok && i < len(list); i++ {
		texts[i], ok = list[i].(string)
	}
	return texts, ok
}

func finite(value any) (float64, bool) {
	x, ok := param.Number(value)
	return x, ok && isFinite(x)
}

// duration reads seconds, or text such as "5m". A missing key gives 0.
func duration(table map[string]any, key string) (time.Duration, error) {
	const longest = 365 * 24 * time.Hour
	value, given := table[key]
	if !given {
		return 0, nil
	}
	seconds, _ := finite(value)
	if text, ok := value.(string); ok {
		if parsed, err := time.ParseDuration(text); err == nil {
			seconds = parsed.Seconds()
		}
	}
	if seconds <= 0 || seconds > longest.Seconds() {
		return 0, refuse(key, value, `a positive number of seconds or a duration such as "5m", up to a year`)
	}
	return time.Duration(math.Ceil(seconds * float64(time.Second))), nil
}

// fixed declares a parameter that only carries a value into the run's identity.
func fixed(name string, value any, help string) param.Spec {
	return param.Spec{Name: name, Help: help, Allowed: param.Format(value), Default: value,
		Parse: func(given any) (any, error) {
			if param.Format(given) != param.Format(value) {
				return nil, refuse(name, given, param.Format(value))
			}
			return value, nil
		}}
}
