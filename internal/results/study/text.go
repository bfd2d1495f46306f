package study

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out the characters that would break a line or steer a terminal.
func Printable(text string) string {
	hidden := func(c rune) bool {
		return unicode.IsControl(c) ||
			c > unicode.MaxLatin1 && unicode.In(c, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	}
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var out strings.Builder
	for _, c := range text {
		if hidden(c) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

// Excerpt makes one printable line of a row's note: of its program's stderr, and of its first failed point.
func Excerpt(note string) string {
	const failedPoint = "\nthe point "
	stderr, points, found := strings.Cut("\n"+note, failedPoint)
	if !found {
		return shortened(stderr)
	}
	first, _, _ := strings.Cut(points, failedPoint)
	return strings.TrimPrefix(shortened(stderr)+" | "+shortened(failedPoint+first), " | ")
}

// shortened joins lines. Of a long text it keeps the start, and the end, where a traceback has its cause.
func shortened(text string) string {
	const start, end = 200, 250
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.Join(strings.Fields(line), " ")
		if strings.Trim(line, "^~") != "" { // Python underlines the fault
			lines = append(lines, line)
		}
	}
	letters := []rune(Printable(strings.Join(lines, " | ")))
	if len(letters) <= start+end {
		return string(letters)
	}
	return string(letters[:start]) + " ... " + string(letters[len(letters)-end:])
}

// FileNames makes labels into names that are safe and distinct on any file system. The zero value is ready.
type FileNames struct{ taken map[string]bool }

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// For returns a name that it has not returned before.
func (f *FileNames) For(label string) string {
	const longest = 100
	stem := strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(label), "-"), "-")
	stem = cmp.Or(stem[:min(len(stem), longest)], "unnamed")
	if f.taken == nil {
		f.taken = map[string]bool{}
	}
	name := stem
	for n := 2; f.taken[name]; n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	f.taken[name] = true
	return name
}
