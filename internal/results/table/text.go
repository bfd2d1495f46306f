package table

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
)

// TextWidth is the longest line that WriteText writes.
const TextWidth = 80

// WriteText writes the document for a terminal.
func (d *Document) WriteText(w io.Writer) error {
	out := terminal{bufio.NewWriter(w)}
	for _, paragraph := range append([]string{d.Title}, d.Intro...) {
		out.paragraph("", paragraph)
	}
	for _, t := range d.Tables {
		out.table(&t)
	}
	if len(d.Notes) > 0 {
		out.line("\nNotes")
	}
	for _, note := range d.Notes {
		out.paragraph("- ", note)
	}
	return out.Flush()
}

type terminal struct{ *bufio.Writer }

func (out terminal) line(s string) { _, _ = out.WriteString(strings.TrimRight(s, " ") + "\n") }

func (out terminal) paragraph(bullet, s string) {
	for _, line := range Wrap(s, TextWidth-len(bullet)) {
		out.line(bullet + line)
		bullet = strings.Repeat(" ", len(bullet))
	}
}

func (out terminal) table(t *Table) {
	if t.Starred {
		t = t.withStars()
	}
	l := t.arrange(TextWidth, 1)
	if t.Optional && len(l.blocks) > 1 {
		return
	}
	out.line("")
	out.paragraph("", t.Title)
	for i, block := range l.blocks {
		if i > 0 {
			out.line("")
		}
		rule := strings.Repeat("-", l.width(block))
		out.line(rule)
		out.row(l, block, Row{Cells: t.Header})
		out.line(rule)
		for j, row := range t.Rows {
			if row.Kind == Total {
				out.line(rule)
			}
			if row.Kind != Heading {
				out.row(l, block, row)
				continue
			}
			if j > 0 {
				out.line("")
			}
			out.paragraph("", row.Cells[0])
		}
		out.line(rule)
	}
	out.paragraph("", t.Caption)
}

func (t *Table) withStars() *Table {
	starred := *t
	starred.Rows = slices.Clone(t.Rows)
	for i := range starred.Rows {
		row := &starred.Rows[i]
		row.Cells = slices.Clone(row.Cells)
		for _, column := range row.Strong {
			row.Cells[column] = "*" + row.Cells[column]
		}
	}
	return &starred
}

func (l layout) width(block []int) int {
	return l.widths[0] + l.gap + span(l.widths[block[1]:block[len(block)-1]+1], l.gap)
}

func (out terminal) row(l layout, block []int, row Row) {
	cells := make([][]string, len(block))
	for i, column := range block {
		cells[i] = Wrap(row.Cells[column], l.widths[column])
	}
	if row.Kind == Minor {
		cells[0] = Wrap(row.Cells[0], l.widths[0]-len(indent))
		for i, part := range cells[0] {
			cells[0][i] = indent + part
		}
	}
	for depth := 0; slices.ContainsFunc(cells, func(parts []string) bool { return depth < len(parts) }); depth++ {
		var line strings.Builder
		for i, parts := range cells {
			part := ""
			if depth < len(parts) {
				part = parts[depth]
			}
			if i == 0 {
				line.WriteString(text.Pad(part, l.widths[0], ' '))
			} else {
				line.WriteString(strings.Repeat(" ", max(1, l.gap+l.widths[block[i]]-text.StringWidth(part))) + part)
			}
		}
		out.line(line.String())
	}
}
