package table

import (
	"bytes"
	"fmt"
)

const (
	// floatComment starts each file, and tells a later run that it may replace it.
	floatComment = `% Written by msnsweep report --tables. Needs \usepackage{booktabs,graphicx}.` + "\n"
	// floatWidth is the most digits in a line that can still be read when it is shrunk to a page's width.
	floatWidth = 150
	// pendingFloats is well under the number of floats that LaTeX can hold back.
	pendingFloats = 8
)

// LaTeXFloat returns the table for a paper to \input, with its caption and the label tab:Name.
// One too large for a page comes in parts, labelled tab:Name-2 and so on.
func (t *Table) LaTeXFloat() []byte {
	out := bytes.NewBufferString(floatComment)
	l := t.arrange(floatWidth, 2)
	for i, part := range t.parts(l) {
		label := "tab:" + t.Name
		if i > 0 {
			label += fmt.Sprint("-", i+1)
		}
		if i > 0 && i%pendingFloats == 0 {
			out.WriteString("\\clearpage\n")
		}
		fmt.Fprintf(out, "\\begin{table}[tbp]\n\\caption[{%s}]{%[1]s. %s}\n\\label{%s}\n",
			latex(part.Title), latex(part.Caption), label)
		out.WriteString("\\centering\\footnotesize\\setlength{\\tabcolsep}{4pt}\n\\sbox0{%\n")
		writeTabular(out, &part.Table, l, part.columns)
		out.WriteString("}%\n" + shrinkToFit + "\n\\end{table}\n")
	}
	return out.Bytes()
}

// LaTeXIndex returns a document that inputs the files of the floats with those names.
func LaTeXIndex(names []string) []byte {
	out := bytes.NewBufferString(floatComment + preamble)
	for _, name := range names {
		fmt.Fprintf(out, "\\input{%s.tex}\\clearpage\n", name)
	}
	out.WriteString("\\end{document}\n")
	return out.Bytes()
}
