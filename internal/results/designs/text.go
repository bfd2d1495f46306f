package designs

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
	"msnsweep/internal/words"
)

// Text shows so many named variables, and so many numbers of a list.
const maxNames, maxNumbers = 40, 12

func number(x float64) string { return strconv.FormatFloat(x, 'g', 10, 64) }

// Headline gives the value, or says why there is none.
func (b *Best) Headline() string {
	row := b.Row
	switch {
	case !b.Feasible() && row.Violation > 0:
		return "no feasible design; the least violation is " + number(row.Violation)
	case !b.Feasible():
		return "no evaluation has given a finite value"
	case b.Draw:
		return number(row.BestValue) + ", a single noisy value, most likely too good"
	case row.Repeats > 1:
		return fmt.Sprintf("%.6g, the mean of %d fresh evaluations, with a standard error of %.2g",
			row.BestValue, row.Repeats, row.StandardError)
	}
	return number(row.BestValue)
}

// Origin says which run the design is from, and among how many.
func (b *Best) Origin() string {
	origin := fmt.Sprintf("From %s, seed %d", b.Cell.AlgorithmLabel, b.Run.Seed)
	if b.Run.Unfinished {
		origin += fmt.Sprintf(", unfinished after %s and not yet confirmed",
			words.Count(int(b.Row.Evaluations), "evaluation"))
	}
	if b.Runs > 1 {
		origin += fmt.Sprintf("; the best of %d runs", b.Runs)
	}
	if b.Runs > 1 && b.Unfinished > 0 {
		origin += fmt.Sprintf(", %d of them unfinished", b.Unfinished)
	}
	if b.Runs > 1 && b.Row.Repeats > 1 {
		origin += ". The best of several means owes something to luck"
	}
	return origin + "."
}

// A Line is one part of a design, as printable text.
type Line struct{ Name, Value string }

// Lines give the design by name or as a list, and then what else is known of it. Long ones are cut.
func (b *Best) Lines() (lines []Line) {
	row := b.Row
	if results.HasNames(b.Variables) {
		for i, v := range b.Variables[:min(len(b.Variables), maxNames)] {
			typed := v.Typed(row.BestX[i])
			if x, isFloat := typed.(float64); isFloat {
				typed = number(x)
			}
			lines = append(lines, Line{study.Printable(v.Name), study.Printable(fmt.Sprint(typed))})
		}
		if more := len(b.Variables) - maxNames; more > 0 {
			lines = append(lines, Line{"...", fmt.Sprintf("%d more, in --format json", more)})
		}
	} else if row.BestX != nil {
		lines = append(lines, Line{"x", shortList(row.BestX)})
	}
	if len(row.Constraints) > 0 {
		lines = append(lines, Line{"constraints", shortList(row.Constraints)})
	}
	if b.Weights != "" {
		lines = append(lines, Line{"weights", study.Printable(b.Weights)})
	}
	if !math.IsNaN(row.ValidationLoss) {
		lines = append(lines, Line{"validation loss", number(row.ValidationLoss)})
	}
	if !math.IsNaN(row.ValidationAccuracy) {
		lines = append(lines, Line{"validation accuracy", fmt.Sprintf("%.4g%%", 100*row.ValidationAccuracy)})
	}
	return lines
}

func shortList(values []float64) string {
	var shown []string
	for _, x := range values[:min(len(values), maxNumbers)] {
		shown = append(shown, number(x))
	}
	if len(values) > maxNumbers {
		shown = append(shown, fmt.Sprintf("... %d in all", len(values)))
	}
	return "[" + strings.Join(shown, ", ") + "]"
}

// WriteText writes a paragraph for each problem.
func WriteText(w io.Writer, all []*Best) error {
	out := bufio.NewWriter(w)
	for i, b := range all {
		if i > 0 {
			fmt.Fprintln(out)
		}
		writeWrapped(out, "", "Best of "+b.Cell.ProblemLabel+": "+b.Headline())
		lines, width := b.Lines(), 0
		for _, line := range lines {
			width = max(width, text.StringWidth(line.Name))
		}
		for _, line := range lines {
			lead := "  " + text.Pad(line.Name, width, ' ') + " = "
			if strings.HasPrefix(line.Value, "[") {
				writeWrapped(out, lead, line.Value)
			} else {
				fmt.Fprintln(out, lead+line.Value) // a path or a choice stays whole, to be copied
			}
		}
		if b.Feasible() || b.Row.Violation > 0 {
			writeWrapped(out, "  ", b.Origin())
		} else if b.Row.Note != "" {
			writeWrapped(out, "  ", study.Excerpt(b.Row.Note))
		}
	}
	return out.Flush()
}

func writeWrapped(out io.Writer, lead, s string) {
	indent := text.StringWidth(lead)
	for _, line := range table.Wrap(s, max(table.TextWidth-indent, table.TextWidth/2)) {
		fmt.Fprintln(out, lead+line)
		lead = strings.Repeat(" ", indent)
	}
}
