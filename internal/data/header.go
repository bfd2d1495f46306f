package data

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// withoutTitles drops the rows above the table that have a single cell, or begin with # and do not fit.
func withoutTitles(sample []record, width int) []record {
	for len(sample) > 1 {
		first := sample[0]
		isComment := strings.HasPrefix(first.cells[0], "#") && len(first.cells) != width
		isLoneValue := len(first.cells) == width && (first.cells[0] == "" || numberLike.MatchString(first.cells[0]))
		if !isComment && (first.filled() > 1 || isLoneValue) {
			break
		}
		sample = sample[1:]
	}
	return sample
}

// fromHeader drops titles of several cells, which only a plain header below them tells from damaged rows.
func fromHeader(sample []record, width int) []record {
	const mostTitles = 30
	columns := transpose(sample, width)
	widest := 0 // the most that a title as wide as the table has filled
	for i, r := range sample[:min(len(sample), mostTitles)] {
		switch {
		case strings.HasPrefix(r.cells[0], "# "):
		case numberLike.MatchString(r.cells[0]):
			return sample
		case len(r.cells) != width:
		case r.filled() > widest && namesAll(r, columns):
			return sample[i:]
		case r.filled() == width:
			return sample
		default:
			widest = max(widest, r.filled())
		}
	}
	return sample
}

// namesAll says that a row has a name for each column with values, but perhaps for an index. The columns include it.
func namesAll(r record, columns [][]string) bool {
	overNumbers := false
	for j, cell := range r.cells {
		cells := columns[j]
		if cell == "" && (j == 0 || isEmpty(cells)) {
			continue
		}
		recurs := slices.Contains(cells[slices.Index(cells, cell)+1:], cell)
		if IsMissing(cell) || numberLike.MatchString(cell) || recurs {
			return false
		}
		overNumbers = overNumbers || guessKind(cells) == Numbers
	}
	return overNumbers
}

func isEmpty(cells []string) bool { return strings.Join(cells, "") == "" }

// widened adds the empty name that a header lacks: for row names, as R's write.table leaves it out,
// or for the separator that ends each row.
func widened(header record, columns [][]string) record {
	switch {
	case len(header.cells) != len(columns)-1:
	case isEmpty(columns[len(columns)-1]):
		header.cells = append(header.cells, "")
	case countsRows(columns[0]):
		header.cells = slices.Insert(header.cells, 0, "")
	}
	return header
}

// countsRows says that cells are whole numbers that rise by one.
func countsRows(cells []string) bool {
	first, _ := strconv.Atoi(cells[0]) // any other text fails the comparison
	for i, cell := range cells {
		if cell != strconv.Itoa(first+i) {
			return false
		}
	}
	return len(cells) > 2
}

// isHeader tells names from data by whether they fit in with the cells below them.
func isHeader(first record, columns [][]string) (bool, error) {
	numbers, strangers, regulars := 0, 0, 0
	for j, cell := range first.cells {
		switch below := columns[j]; {
		case IsMissing(cell):
		case guessKind(below) == Numbers:
			if !numberLike.MatchString(cell) {
				return true, nil
			}
			numbers++
		case slices.Contains(below, cell):
			regulars++
		case 2*len(slices.Compact(slices.Sorted(slices.Values(below)))) <= len(below) || len(below) == 0:
			strangers++ // among categories that come again and again
		}
	}
	switch {
	case isNumbering(first.cells), numbers == 0 && regulars == 0:
		return true, nil
	case strangers == 0:
		return false, nil
	}
	return false, fmt.Errorf("line %d may name the columns or be data; set header = true or header = false", first.line)
}

// isNumbering knows the header 0,1,2 that pandas gives to columns without names, also between an index and a label.
func isNumbering(cells []string) bool {
	if cells[0] == "" {
		cells = cells[1:]
	}
	counted := 0
	for counted < len(cells) && cells[counted] == strconv.Itoa(counted) {
		counted++
	}
	return counted >= max(len(cells)-1, 3)
}
