package design

import (
	"fmt"
	"strings"
)

// namedFailures is how many of a run's failed designs are named.
const namedFailures = 3

// failures are the designs that crashed or timed out whenever they were tried.
type failures struct {
	count int64
	// text names the first few, and has the cause of the first in full.
	text []byte
}

func (p *Problem) noteFailure(design []float64, fault string) {
	f := &p.failures
	f.count++
	if f.count > namedFailures {
		return
	}
	if f.count > 1 {
		fault, _, _ = strings.Cut(fault, "\n")
		f.text = append(f.text, '\n')
	}
	message := fmt.Sprintf("the point %s always fails, and ranks last: %s", p.spec.Describe(design), fault)
	f.text = append(f.text, message...)
	if f.count == 1 && p.Warn != nil && p.Findings.firstFailures.Add(1) <= namedFailures {
		p.Warn(message)
	}
}

// Describe writes a design for a message: by name if it has names, and only the start of a long one.
func (s *Spec) Describe(design []float64) string {
	const most = 20
	var parts []string
	for i, value := range design[:min(most, len(design))] {
		if s.Variables == nil || s.Variables[i].Name == "" {
			parts = append(parts, fmt.Sprint(value))
		} else {
			parts = append(parts, fmt.Sprintf("%s=%v", s.Variables[i].Name, s.Variables[i].Typed(value)))
		}
	}
	if len(design) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(design)-most))
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
