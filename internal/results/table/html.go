package table

import (
	"fmt"
	"html"
	"html/template"
	"slices"
	"strings"
)

// HTML returns the table without its title and caption. It omits the end tags
// that HTML makes optional, since a page may hold a hundred thousand rows.
func (t *Table) HTML() template.HTML {
	var out strings.Builder
	out.WriteString("<table><thead><tr>")
	for _, title := range t.Header {
		out.WriteString("<th>" + html.EscapeString(title))
	}
	out.WriteString("<tbody>\n")
	for _, row := range t.Rows {
		switch row.Kind {
		case Heading:
			fmt.Fprintf(&out, "<tr><th colspan=%d>%s\n", len(t.Header), html.EscapeString(row.Cells[0]))
			continue
		case Minor:
			out.WriteString("<tr class=minor>")
		case Total:
			out.WriteString("<tr class=total>")
		default:
			out.WriteString("<tr>")
		}
		for i, cell := range row.Cells {
			cell = html.EscapeString(cell)
			if slices.Contains(row.Strong, i) {
				cell = "<b>" + cell + "</b>"
			}
			out.WriteString("<td>" + cell)
		}
		out.WriteString("\n")
	}
	out.WriteString("</table>")
	return template.HTML(out.String())
}
