package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

const (
	// summaryAbove is the most cells that WriteGlance shows one by one.
	summaryAbove = 100
	// summaryRows is the most algorithms in a summary, besides the reference.
	summaryRows = 20
)

// WriteGlance writes the text format if that is short. For a large grid it writes the best
// algorithms across problems, and names the command that gives the rest. It ends with the best designs.
func (r *Report) WriteGlance(w io.Writer, command string) error {
	if err := r.writeShort(w, command); err != nil {
		return err
	}
	return r.writeBest(w)
}

func (r *Report) writeShort(w io.Writer, command string) error {
	cells := countCells(r.problems)
	if cells <= summaryAbove {
		return r.Write(w, "text")
	}
	d := r.emptyDocument()
	if o := r.overall(1); o != nil {
		all := len(o.algorithms)
		slices.SortStableFunc(o.algorithms, func(a, b *standing) int { return cmp.Compare(a.rank, b.rank) })
		best := min(all, summaryRows)
		reference := slices.DeleteFunc(o.algorithms[best:], func(s *standing) bool { return s.label != r.reference })
		o.algorithms = append(o.algorithms[:best], reference...)
		t := r.overallTable(o)
		if len(o.algorithms) < all {
			t.Caption = sentences(fmt.Sprintf("The first %d rows are the best of %d algorithms by rank.", best, all),
				"The best of many owe something to luck: try them again on other seeds.", t.Caption)
		}
		d.Tables = append(d.Tables, withoutEmptyColumns(t))
	}
	if err := d.WriteText(w); err != nil {
		return err
	}
	// Outside the document, so that the command is not broken across lines.
	_, err := fmt.Fprintf(w, "\nFor the tables of all %d cells, or with --format csv a row for each:\n  %s\n",
		cells, command)
	return err
}
