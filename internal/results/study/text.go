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
