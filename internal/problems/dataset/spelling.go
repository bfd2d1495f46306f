package dataset

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"msnsweep/internal/data"
)

// plainSpelling is the same for texts that differ only in letter case, spaces, Unicode's forms or a final full stop.
// A short text stays as it is: a and A may well be two classes.
func plainSpelling(word string) string {
	if utf8.RuneCountInString(word) < 3 {
		return word
	}
	words := strings.Fields(strings.ToLower(norm.NFKC.String(word)))
	return strings.TrimSuffix(strings.Join(words, " "), ".")
}

// checkSpelling refuses a category that is written in two ways, in a column or between it and the known ones.
func (l *loader) checkSpelling(column *data.Column, known []string) error {
	if slices.Contains(splitNames(l.categorical), column.Name) {
		return nil
	}
	isKnown, spellings := places(known), map[string]string{}
	for _, word := range known {
		spellings[plainSpelling(word)] = word
	}
	for code, word := range column.Words {
		if _, ok := isKnown[word]; ok {
			continue
		}
		plain := plainSpelling(word)
		if other, taken := spellings[plain]; taken {
			return fmt.Errorf("row %d, column %q: %+.40q is elsewhere written %+.40q; "+
				"spell them alike, or if they differ, list the column under `categorical`",
				slices.Index(column.Codes, int32(code))+1, column.Name, word, other)
		}
		spellings[plain] = word
	}
	return nil
}

// checkSpellings looks at the text columns of a table that an encoding reads.
func (l *loader) checkSpellings(s *source) error {
	if s.table == nil {
		return nil
	}
	known := map[string][]string{}
	for _, in := range l.encoding.Columns {
		known[in.Name] = in.Categories
	}
	for _, name := range l.encoding.Predicted {
		known[name] = l.encoding.Classes
	}
	for _, column := range s.table.Columns {
		words, isRead := known[column.Name]
		if !isRead {
			continue
		}
		if s == l.train && l.inherited == nil { // the encoding has its words from this very column
			words = nil
		}
		if err := l.checkSpelling(column, words); err != nil {
			return named(s.path, err)
		}
	}
	return nil
}
