package table

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jedib0t/go-pretty/v6/text"
	"pgregory.net/rapid"

	"msnsweep/internal/need"
)

var hostile = []string{
	`\input{nowhere} 100% & $x_1^2$ #1 ~`, `[3em] a`, `* b`, `}{ <b> | "q" --flag`, "μ+λ déjà ß 遺伝 🙂 ą",
	strings.Repeat("long", 60),
}

func documentOf(labels []string, rows, columns int) *Document {
	t := Table{Title: labels[0], Caption: strings.Join(labels, " "), Header: []string{"Problem"}}
	for column := range columns {
		t.Header = append(t.Header, labels[column%len(labels)])
	}
	for row := range rows {
		cells := []string{labels[row%len(labels)]}
		for column := range columns {
			cells = append(cells, fmt.Sprintf("r%dc%d.", row, column))
		}
		if row%7 == 0 {
			t.Add(Heading, cells[0])
		}
		t.Add([]Kind{Plain, Plain, Minor}[row%3], cells...)
	}
	return &Document{Title: labels[0], Intro: labels, Tables: []Table{t}, Notes: labels}
}

// fataler is a testing.T or a rapid.T.
type fataler interface{ Fatalf(string, ...any) }

func wantEachFigureOnce(t fataler, output string, rows, columns int) {
	for i := range rows * columns {
		if figure := fmt.Sprintf("r%dc%d.", i/columns, i%columns); strings.Count(output, figure) != 1 {
			t.Fatalf("%s appears %d times in\n%s", figure, strings.Count(output, figure), output)
		}
	}
}

func TestTextFitsTheTerminalAndLosesNothing(t *testing.T) {
	label := rapid.OneOf(rapid.SampledFrom(hostile), rapid.StringMatching(`[x-z= ]{0,40}[x-z]`))
	rapid.Check(t, func(t *rapid.T) {
		rows, columns := rapid.IntRange(1, 9).Draw(t, "rows"), rapid.IntRange(1, 25).Draw(t, "columns")
		var out strings.Builder
		if err := documentOf(rapid.SliceOfN(label, 1, 5).Draw(t, "labels"), rows, columns).WriteText(&out); err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(out.String(), "\n") {
			if text.StringWidth(line) > TextWidth {
				t.Fatalf("too wide: %q", line)
			}
		}
		wantEachFigureOnce(t, out.String(), rows, columns)
	})
}

func TestLaTeXCompilesAndKeepsLabelsAsText(t *testing.T) {
	pdflatex, pdftotext := need.Program(t, "pdflatex"), need.Program(t, "pdftotext")
	const rows, columns = 70, 12
	var source strings.Builder
	if err := documentOf(hostile, rows, columns).WriteLaTeX(&source); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "t.tex"), []byte(source.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	compile := exec.Command(pdflatex, "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "t.tex")
	compile.Dir = dir
	if log, err := compile.CombinedOutput(); err != nil || strings.Contains(string(log), `Overfull \vbox`) {
		t.Fatalf("%v\n%s", err, log)
	}
	printed, err := exec.Command(pdftotext, filepath.Join(dir, "t.pdf"), "-").Output()
	if err != nil {
		t.Fatal(err)
	}
	wantEachFigureOnce(t, string(printed), rows, columns)
	for _, want := range []string{`\input{nowhere} 100% & $x`, "[3em] a", `"q" --flag`, "[U+907A]"} {
		if !strings.Contains(string(printed), want) {
			t.Errorf("the PDF lacks %s", want)
		}
	}
}

func TestMarkupStaysText(t *testing.T) {
	table := Table{Header: []string{"a|b", "<i>"}}
	table.Add(Plain, "[x](y) *z* `w` &amp;", "<script>")
	var markdown strings.Builder
	if err := (&Document{Tables: []Table{table}}).WriteMarkdown(&markdown); err != nil {
		t.Fatal(err)
	}
	want := "| a\\|b | &lt;i> |\n|:--|--:|\n| [x]\\(y) \\*z\\* \\`w\\` &amp;amp; | &lt;script> |\n"
	if !strings.Contains(markdown.String(), want) {
		t.Errorf("got\n%s\nwant\n%s", &markdown, want)
	}
	if html := string(table.HTML()); strings.Contains(html, "<i>") || !strings.Contains(html, "<td>&lt;script&gt;") {
		t.Errorf("got %s", html)
	}
	for label, want := range map[string]string{
		"=1+1": "'=1+1", " @x": "' @x", "-x": "'-x", "+x": "'+x", "a=1": "a=1", "": "",
	} {
		if got := SpreadsheetText(label); got != want {
			t.Errorf("%q becomes %s", label, strconv.Quote(got))
		}
	}
}
