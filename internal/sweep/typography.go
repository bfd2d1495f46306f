package sweep

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/runenames"
)

// quotedOrComment matches the parts of a line in which any character is allowed.
var quotedOrComment = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|#.*`)

// typography names the first character that a word processor or a web page has put in a line
// in place of a plain one, and says what to type. It is empty if there is none.
func typography(line string) string {
	if !utf8.ValidString(line) {
		return "the line is not UTF-8; save the file as UTF-8"
	}
	for _, r := range quotedOrComment.ReplaceAllString(line, "") {
		fix := "put it in quotes or remove it"
		switch {
		case r < utf8.RuneSelf:
			continue
		case unicode.Is(unicode.Quotation_Mark, r) || strings.ContainsRune("′″´", r):
			fix = `type a straight quote " in its place`
		case unicode.Is(unicode.Dash, r):
			fix = "type a plain minus sign - in its place"
		case unicode.IsSpace(r):
			fix = "type a plain space in its place"
		case !unicode.IsPrint(r):
			fix = "it is invisible, so type the line again"
		}
		return fmt.Sprintf("it has a %s, %#U; %s", strings.ToLower(runenames.Name(r)), r, fix)
	}
	return ""
}
