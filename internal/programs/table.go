// Package programs turns users' programs into problems and optimizers. A
// program is started without a shell in the sweep file's folder, stays alive
// for one run, and exchanges lines of text on its standard input and output.
package programs

import (
	"fmt"
	"math"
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
	return x, ok && !math.IsNaN(x) && !math.IsInf(x, 0)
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
