package report

import (
	"io"

	"msnsweep/internal/results/study"
)

// WriteBestSoFar writes the designs that a glance ends with, counting unfinished runs too.
func WriteBestSoFar(w io.Writer, dirs []string, options Options) error {
	s, err := study.LoadAll(dirs, options.Planned)
	if err != nil {
		return err
	}
	return (&Report{options: options, study: s, hasPlan: len(options.Planned) > 0}).writeBest(w)
}
