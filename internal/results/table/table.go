// Package table lays out tables of plain text for a terminal, Markdown, LaTeX and HTML.
// Whatever the cells hold stays text in each of them.
package table

import (
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
)

// A Document is a title, some tables, and paragraphs before and after them.
type Document struct {
	Title  string
	Intro  []string
	Tables []Table
	Notes  []string
}

// A Table has labels in its first column and figures in the others.
type Table struct {
	// Name is for its file and its label in LaTeX. Unlike the title, it does not change with the figures.
	Name  string
	Title string
	// Caption says what the figures mean.
	Caption string
	Header  []string
	Rows    []Row
	// Optional says that other tables hold the same figures, so that a terminal
	// leaves this one out if it is too wide.
	Optional bool
	// Headline says that the table sums up the others.
	Headline bool
	// Starred says that a terminal, which has no bold, marks the strong cells with a star.
	Starred bool
}

// A Kind is the part that a row plays.
type Kind int8

// The kinds of row.
const (
	Plain   Kind = iota
	Heading      // one cell, which names the rows below it
	Minor        // more about the row above it
	Total        // the sums of the rows above it
)

// A Row has a cell for each column, unless it is a Heading.
type Row struct {
	Kind  Kind
	Cells []string
	// Strong has the columns to emphasise.
	Strong []int
}

// Add appends a row.
func (t *Table) Add(kind Kind, cells ...string) {
	t.Rows = append(t.Rows, Row{Kind: kind, Cells: cells})
}

const (
	// indent sets minor rows off from plain ones.
	indent = "  "
	// minLabel and maxWord are the widths to which labels and the words of a header may be broken.
	minLabel, maxWord = 16, 16
)

// A layout cuts a table into blocks of columns that fit a line. Each block starts with column 0.
type layout struct {
	widths []int
	gap    int
	blocks [][]int
}

// arrange fits a table into lines of so many characters. It breaks headers, then
// narrows the gaps down to minGap, then breaks labels, and only then cuts the table.
func (t *Table) arrange(line, minGap int) layout {
	l := layout{widths: t.cellWidths(), gap: 2}
	whole := slices.Clone(l.widths)
	for i, title := range t.Header {
		whole[i] = max(whole[i], text.StringWidth(title))
		for word := range strings.FieldsSeq(title) {
			l.widths[i] = max(l.widths[i], min(maxWord, text.StringWidth(word)))
		}
	}
	if span(whole, l.gap) <= line {
		l.widths = whole
	}
	if span(l.widths, l.gap) > line {
		l.gap = minGap
	}
	if excess := span(l.widths, l.gap) - line; excess > 0 {
		if l.widths[0]-excess >= minLabel {
			l.widths[0] -= excess
		} else {
			l.widths[0] = min(l.widths[0], line/3)
			l.gap = 2
		}
	}
	used := line
	for i := 1; i < len(l.widths); i++ {
		used += l.gap + l.widths[i]
		if used > line {
			l.blocks = append(l.blocks, []int{0})
			used = l.widths[0] + l.gap + l.widths[i]
		}
		l.blocks[len(l.blocks)-1] = append(l.blocks[len(l.blocks)-1], i)
	}
	return l
}

func (t *Table) cellWidths() []int {
	widths := make([]int, len(t.Header))
	for _, row := range t.Rows {
		if row.Kind == Heading {
			continue
		}
		for i := range row.Cells {
			widths[i] = max(widths[i], text.StringWidth(row.cell(i)))
		}
	}
	return widths
}

// cell returns a cell with the indent that its row asks for.
func (r Row) cell(column int) string {
	if column == 0 && r.Kind == Minor {
		return indent + r.Cells[0]
	}
	return r.Cells[column]
}

func span(widths []int, gap int) (total int) {
	for _, width := range widths {
		total += width + gap
	}
	return total - gap
}

// Wrap breaks text into lines of at most that width, between words where it can.
func Wrap(s string, width int) []string {
	if text.StringWidth(s) <= width {
		return []string{s}
	}
	lines := strings.Split(text.WrapSoft(s, width), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}

// SpreadsheetText puts an apostrophe before text that a spreadsheet would take for a formula.
func SpreadsheetText(text string) string {
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}
