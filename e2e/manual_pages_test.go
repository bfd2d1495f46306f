package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/rig"
)

// A page is what a page of the manual shows to be typed or saved.
type page struct {
	name     string
	commands []shownCommand
	sweeps   []shownSweep
}

type shownCommand struct {
	line int
	text string
	// inProse marks a command in a sentence or a table, which the page's later commands do not build on.
	inProse bool
}

// A shownSweep is a TOML block, with the Python block that follows it.
type shownSweep struct {
	line         int
	toml, python string
}

var (
	// commandLike tells a command from a name or a sample of output, outside the blocks that are marked as shell.
	commandLike = regexp.MustCompile(`^(\w+=\S* )*(` +
		`(msnsweep|go|cd|source|git|curl|sudo|apt-get|pip|conda|micromamba|python3?|\./\S+) [^=]|` +
		`(scripts|\.ci)/|.*[|&(] ?msnsweep )`)
	codeSpan = regexp.MustCompile("`([^`]+)`")
	hereDoc  = regexp.MustCompile(`<<-?\s*['"]?(\w+)`)
	comment  = regexp.MustCompile(`(^|\s+)#( .*)?$`)
)

// readManual returns README.md and every page under docs.
func readManual(t *testing.T) (pages []page) {
	paths, _ := filepath.Glob(filepath.Join(rig.Root(), "docs", "*.md")) // the pattern is sound
	for _, path := range append(paths, filepath.Join(rig.Root(), "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, readPage(filepath.Base(path), string(text)))
	}
	return pages
}

func readPage(name, text string) page {
	p := page{name: name}
	lines := strings.Split(text, "\n")
	prose := make([]string, len(lines))
	for at := 0; at < len(lines); {
		trimmed := strings.TrimSpace(lines[at])
		switch language, isFence := strings.CutPrefix(trimmed, "```"); {
		case isFence:
			at = p.readBlock(language, lines, at)
		case strings.HasPrefix(lines[at], "    ") && commandLike.MatchString(trimmed):
			at = p.readCommand(lines, at)
		default:
			prose[at] = lines[at]
			at++
		}
	}
	p.readSpans(strings.Join(prose, "\n"))
	slices.SortStableFunc(p.commands, func(a, b shownCommand) int { return a.line - b.line })
	return p
}

// readBlock reads the fenced block that opens at an index, and returns the index after it.
func (p *page) readBlock(language string, lines []string, open int) int {
	indent, _, _ := strings.Cut(lines[open], "```")
	end := open + 1
	for ; end < len(lines) && strings.TrimSpace(lines[end]) != "```"; end++ {
		lines[end] = strings.TrimPrefix(lines[end], indent)
	}
	body := strings.Join(lines[open+1:end], "\n") + "\n"
	switch {
	case language == "toml":
		p.sweeps = append(p.sweeps, shownSweep{line: open + 1, toml: body})
	case language == "sql":
		p.commands = append(p.commands, shownCommand{line: open + 1, text: "duckdb <<'SQL'\n" + body + "SQL"})
	case language == "python" && len(p.sweeps) > 0 && p.sweeps[len(p.sweeps)-1].python == "":
		p.sweeps[len(p.sweeps)-1].python = body
	}
	isShell := language == "sh" || language == "bash"
	for at := open + 1; at < end; {
		if isShell || strings.HasPrefix(lines[at], "$ ") || language == "" && commandLike.MatchString(lines[at]) {
			at = p.readCommand(lines[:end], at)
		} else {
			at++
		}
	}
	return end + 1
}

// readCommand reads the command at an index with its further lines, and returns the index after it.
func (p *page) readCommand(lines []string, first int) int {
	text := strings.TrimPrefix(strings.TrimSpace(lines[first]), "$ ")
	at := first + 1
	for ; strings.HasSuffix(text, `\`) && at < len(lines); at++ {
		text = strings.TrimSuffix(text, `\`) + strings.TrimSpace(lines[at])
	}
	text = comment.ReplaceAllString(text, "")
	if marker := hereDoc.FindStringSubmatch(text); marker != nil {
		for ; !strings.HasSuffix(text, "\n"+marker[1]) && at < len(lines); at++ {
			text += "\n" + lines[at]
		}
	}
	if text != "" {
		p.commands = append(p.commands, shownCommand{line: first + 1, text: text})
	}
	return at
}

func (p *page) readSpans(prose string) {
	for _, span := range codeSpan.FindAllStringSubmatchIndex(prose, -1) {
		text := strings.Join(strings.Fields(prose[span[2]:span[3]]), " ")
		text = strings.ReplaceAll(text, `\|`, "|") // as a table spells it
		if commandLike.MatchString(text) {
			line := 1 + strings.Count(prose[:span[0]], "\n")
			p.commands = append(p.commands, shownCommand{line: line, text: text, inProse: true})
		}
	}
}

func TestTheManualsCommandsAreFoundInEveryForm(t *testing.T) {
	const text = "Type ~msnsweep best\nDIR~, not ~msnsweep~ or ~python = 'x'~.\n" +
		"| ~X=1 msnsweep plan \\| sbatch~ |\n" +
		"    msnsweep run \\\n      --seeds 3\n" +
		"    plants.csv: 480 examples\n" +
		"~~~sh\n# a comment\nls # ~go on~\ncat <<'END'\n# kept\nEND\n~~~\n" +
		"~~~\n$ wc -l\n3\n~~~\n" +
		"~~~toml\nseeds = 1\n~~~\n~~~python\npass\n~~~\n~~~python\nother\n~~~\n~~~sql\nfrom t;\n~~~\n"
	want := page{"p",
		[]shownCommand{
			{1, "msnsweep best DIR", true}, {3, "X=1 msnsweep plan | sbatch", true},
			{4, "msnsweep run --seeds 3", false}, {9, "ls", false}, {10, "cat <<'END'\n# kept\nEND", false},
			{15, "wc -l", false}, {27, "duckdb <<'SQL'\nfrom t;\nSQL", false},
		},
		[]shownSweep{{18, "seeds = 1\n", "pass\n"}},
	}
	if got := readPage("p", strings.ReplaceAll(text, "~", "`")); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
