package table

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
)

// markdown escapes what has a meaning inside a line, GitHub's tables, maths and emoji included.
var markdown = func() *strings.Replacer {
	pairs := []string{"&", "&amp;", "<", "&lt;", "](", `]\(`, "://", `\://`}
	for _, c := range "\\`*_|~$#@" {
		pairs = append(pairs, string(c), `\`+string(c))
	}
	return strings.NewReplacer(pairs...)
}()

// WriteMarkdown writes the document as GitHub-flavoured Markdown.
func (d *Document) WriteMarkdown(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "# %s\n", markdown.Replace(d.Title))
	for _, paragraph := range d.Intro {
		fmt.Fprintf(out, "\n%s\n", markdown.Replace(paragraph))
	}
	for _, t := range d.Tables {
		fmt.Fprintf(out, "\n## %s\n\n", markdown.Replace(t.Title))
		fmt.Fprintln(out, markdownRow(Row{Cells: t.Header}, len(t.Header)))
		fmt.Fprintf(out, "|:--|%s\n", strings.Repeat("--:|", len(t.Header)-1))
		for _, row := range t.Rows {
			fmt.Fprintln(out, markdownRow(row, len(t.Header)))
		}
		fmt.Fprintf(out, "\n%s\n", markdown.Replace(t.Caption))
	}
	if len(d.Notes) > 0 {
		fmt.Fprint(out, "\n## Notes\n\n")
	}
	for _, note := range d.Notes {
		fmt.Fprintf(out, "- %s\n", markdown.Replace(note))
	}
	return out.Flush()
}

func markdownRow(row Row, columns int) string {
	cells := make([]string, columns)
	for i, cell := range row.Cells {
		cells[i] = markdown.Replace(cell)
		if row.Kind == Heading || slices.Contains(row.Strong, i) {
			cells[i] = "**" + cells[i] + "**"
		}
	}
	if row.Kind == Minor {
		cells[0] = "&emsp;" + cells[0]
	}
	return "| " + strings.Join(cells, " | ") + " |"
}
