package table

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The page below holds about so many digits in a line, and lines in all.
const latexWidth, latexHeight = 100, 59

// shrinkToFit sets box 0, no wider than the line.
const shrinkToFit = `\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi`

const preamble = `\documentclass[a4paper]{article}
\usepackage[margin=15mm]{geometry}
\usepackage{booktabs,graphicx}
\newcommand{\fit}[1]{\sbox0{#1}` + shrinkToFit + `}
\setlength{\tabcolsep}{4pt}
\setlength{\parindent}{0pt}
\setlength{\parskip}{\medskipamount}
\setlength{\emergencystretch}{3em}
\raggedbottom
\begin{document}
`

// WriteLaTeX writes a whole document for one pass of pdflatex. Each table is a plain
// tabular that needs only booktabs; one too large for a page comes in parts.
func (d *Document) WriteLaTeX(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s\\section*{%s}\n", preamble, latex(d.Title))
	for _, paragraph := range d.Intro {
		fmt.Fprintf(out, "%s\n\n", latex(paragraph))
	}
	for _, t := range d.Tables {
		l := t.arrange(latexWidth, 2)
		for _, part := range t.parts(l) {
			fmt.Fprintf(out, "\\begin{minipage}{\\linewidth}\\small\n\\textbf{%s.} %s\n\\begin{center}\\fit{%%\n",
				latex(part.Title), latex(part.Caption))
			writeTabular(out, &part.Table, l, part.columns)
			fmt.Fprint(out, "}\\end{center}\n\\end{minipage}\\bigskip\n\n")
		}
	}
	if len(d.Notes) > 0 {
		fmt.Fprint(out, "\\subsection*{Notes}\n")
	}
	for _, note := range d.Notes {
		fmt.Fprintf(out, "%s\n\n", latex(note))
	}
	fmt.Fprint(out, "\\end{document}\n")
	return out.Flush()
}

// A part is those rows and columns of a table that share a page.
type part struct {
	Table
	columns []int
}

func (t *Table) parts(l layout) (parts []part) {
	const fewestRows = 20
	above := len(Wrap(t.Title+t.Caption, latexWidth))
	headerLines := 1
	for column, title := range t.Header {
		headerLines = max(headerLines, len(Wrap(title, l.widths[column])))
	}
	pages := paginate(t.Rows, l, max(fewestRows, latexHeight-above-headerLines))
	for _, block := range l.blocks {
		for _, rows := range pages {
			p := part{*t, block}
			p.Rows = rows
			if count := len(l.blocks) * len(pages); count > 1 {
				p.Title += fmt.Sprintf(" (part %d of %d)", len(parts)+1, count)
			}
			parts = append(parts, p)
		}
	}
	return parts
}

// paginate cuts rows into pages: before a heading where it can, and never before a minor row or a total.
func paginate(rows []Row, l layout, room int) (pages [][]Row) {
	var page []Row
	height, heading := 0, Row{}
	for i, row := range rows {
		ahead := 0
		if row.Kind == Heading {
			heading = row
			next := rows[i+1 : min(len(rows), i+room/2)]
			ahead = 1 + slices.IndexFunc(next, func(r Row) bool { return r.Kind == Heading })
		}
		if row.Kind != Minor && row.Kind != Total && height+max(ahead, 3) > room {
			pages = append(pages, page)
			page = nil
			height = 0
			if row.Kind != Heading && heading.Kind == Heading {
				page = append(page, heading)
			}
		}
		page = append(page, row)
		height += len(Wrap(row.Cells[0], l.widths[0]))
	}
	return append(pages, page)
}

func writeTabular(out io.Writer, t *Table, l layout, block []int) {
	fmt.Fprintf(out, "\\begin{tabular}{l%s}\n\\toprule\n", strings.Repeat("r", len(block)-1))
	fmt.Fprintf(out, "%s\n\\midrule\n", latexRow(Row{Cells: t.Header}, l, block))
	for _, row := range t.Rows {
		if row.Kind == Total {
			fmt.Fprint(out, "\\midrule\n")
		}
		if row.Kind == Heading {
			fmt.Fprintf(out, "\\multicolumn{%d}{l}{\\textbf{%s}} \\\\\n", len(block),
				latexLines(row.Cells[0], latexWidth*3/4, "l"))
		} else {
			fmt.Fprintln(out, latexRow(row, l, block))
		}
	}
	_, _ = io.WriteString(out, "\\bottomrule\n\\end{tabular}%\n")
}

func latexRow(row Row, l layout, block []int) string {
	cells := make([]string, len(block))
	cells[0] = latexLines(row.Cells[0], l.widths[0], "l")
	if row.Kind == Minor {
		cells[0] = `\quad ` + cells[0]
	}
	for i, column := range block[1:] {
		cells[i+1] = latexLines(row.Cells[column], l.widths[column], "r")
		if slices.Contains(row.Strong, column) {
			cells[i+1] = `\textbf{` + cells[i+1] + `}`
		}
	}
	return strings.Join(cells, " & ") + ` \\`
}

func latexLines(s string, width int, align string) string {
	lines := Wrap(s, width)
	for i, line := range lines {
		lines[i] = latex(line)
	}
	if len(lines) == 1 {
		return lines[0]
	}
	return fmt.Sprintf(`\begin{tabular}[t]{@{}%s@{}}%s\end{tabular}`, align, strings.Join(lines, `\\`))
}

// symbols holds what pdflatex would take for markup, or lacks in its default fonts.
var symbols = func() map[rune]string {
	m := map[rune]string{
		'\\': `\textbackslash{}`, '~': `\textasciitilde{}`, '^': `\textasciicircum{}`, '|': `\textbar{}`,
		'<': `\textless{}`, '>': `\textgreater{}`, '$': `\char36{}`, '"': `\texttt{"}`, '`': "{}`{}",
		'[': `{[}`, '*': `{*}`, // after \\ or a rule these could start its arguments
		'ß': `\ss{}`, 'æ': `\ae{}`, 'Æ': `\AE{}`, 'ø': `\o{}`, 'Ø': `\O{}`, 'ł': `\l{}`, 'Ł': `\L{}`,
		'µ': `$\mu$`, '×': `$\times$`, '±': `$\pm$`, '≤': `$\le$`, '≥': `$\ge$`, '–': `--`, '—': `---`, '’': `'`,
	}
	for _, c := range "&%#_{}" {
		m[c] = `\` + string(c)
	}
	names := strings.Fields(`alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho
		sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega`)
	for i, c := range []rune("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ") {
		m[c] = `$\` + names[i] + `$`
	}
	return m
}()

// accents maps combining marks to the commands that set them.
var accents = map[rune]string{
	0x300: "`", 0x301: "'", 0x302: "^", 0x303: "~", 0x304: "=", 0x306: "u", 0x307: ".",
	0x308: `"`, 0x30a: "r", 0x30b: "H", 0x30c: "v", 0x327: "c",
}

// latex escapes text. A character that pdflatex cannot set appears as its code point.
func latex(s string) string {
	var out strings.Builder
	var last rune
	for _, c := range norm.NFC.String(s) {
		switch {
		case symbols[c] != "":
			out.WriteString(symbols[c])
		case c == last && (c == '-' || c == '\''):
			out.WriteString(`\kern0pt` + string(c)) // no ligature
		case c <= unicode.MaxASCII:
			out.WriteRune(c)
		default:
			out.WriteString(accented(c))
		}
		last = c
	}
	return out.String()
}

func accented(c rune) string {
	parts := []rune(norm.NFD.String(string(c)))
	if len(parts) == 2 && parts[0] <= unicode.MaxASCII && unicode.IsLetter(parts[0]) && accents[parts[1]] != "" {
		return fmt.Sprintf(`\%s{%c}`, accents[parts[1]], parts[0])
	}
	return fmt.Sprintf("{[}%U]", c)
}
