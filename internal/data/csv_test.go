package data

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const plants = "height,leaves,kind\n1.5,3,fern\n2.25,4,moss\n0.5,7,fern\n3,2,moss\n1,1,fern\n"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v, want one with %q", err, phrase)
	}
}

func TestEveryUsualWayToSaveATableGivesTheSameCells(t *testing.T) {
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plants) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replaced(",", "\t"))
	check(t, err)
	_, body, _ := strings.Cut(plants, "\n")
	for name, text := range map[string]string{
		"plain": plants, "no last line end": strings.TrimSpace(plants), "byte-order mark": "\ufeff" + plants,
		"UTF-16 with tabs": utf16, "bars": replaced(",", "|"), "spaces": replaced(",", " "),
		"padded":                       replaced(",", " , "),
		"decimal commas":               replaced(",", ";", ".", ","),
		"decimal commas, no header":    strings.NewReplacer(",", ";", ".", ",").Replace(body),
		"decimal commas inside quotes": replaced("1.5", `"1,5"`, "2.25", `"2,25"`, "0.5", `"0,5"`),
		"CRLF":                         replaced("\n", "\r\n"), "CR": replaced("\n", "\r"),
		"empty rows":   replaced("\n", "\n\n,,\n  \n"),
		"title":        "My plants\n\n" + plants,
		"padded title": "My plants,,\n" + plants, "comment": "# a, b\n" + plants,
		"no header": body, "numbered header": "0,1,2\n" + body, "trailing separators": replaced("\n", ",\n"),
		"quoted":             `"` + strings.TrimSuffix(replaced(",", `","`, "\n", "\"\n\""), `"`),
		"title with a comma": "Plants, 2024\n" + plants, "titles of two cells": "Plants,,\nSeen,May,\n,,\n" + plants,
		"wide comment": "# a, b, c\n# d\n" + plants, "aligned": "  " + replaced(",", "   ", "\n", " \n "),
		"separators after rows": "height,leaves,kind\n" + strings.ReplaceAll(body, "\n", ",\n"),

		"R's names": "height leaves kind\n1 1.5 3 fern\n2 2.25 4 moss\n3 0.5 7 fern\n4 3 2 moss\n5 1 1 fern\n",
		"index":     ",height,leaves,kind\n0,1.5,3,fern\n1,2.25,4,moss\n2,0.5,7,fern\n3,3,2,moss\n4,1,1,fern\n",
	} {
		table, err := ReadCSV([]byte(text), TableOptions{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for _, column := range table.Columns {
			column.Name = ""
		}
		want := []*Column{
			{Numbers: []float64{1.5, 2.25, 0.5, 3, 1}}, {Numbers: []float64{3, 4, 7, 2, 1}},
			{Codes: []int32{0, 1, 0, 1, 0}, Words: []string{"fern", "moss"}},
		}
		if !reflect.DeepEqual(table.Columns, want) {
			t.Errorf("%s: got %d columns, the first %+v", name, len(table.Columns), table.Columns[0])
		}
	}
}

func TestFaultsAreNamedByRowAndColumn(t *testing.T) {
	for _, fault := range []struct{ old, new, want string }{
		{"2.25", "", `line 3 (row 2), column "height": the value is missing`},
		{"2.25", "NA", `line 3 (row 2), column "height": the value is missing`},
		{"0.5,7", "\n0.5,7o", `line 5 (row 3), column "leaves": "7o" is not a plain number`},
		{"2.25", "1e999", "infinite"},
		{"2.25", `"2,250"`, "thousands separators"},
		{"4,moss", "4,?", `line 3 (row 2), column "kind": the value is missing`},
		{"4,moss", "4", "line 3 (row 2) has 2 fields, and the table has 3 columns"},
		{"3,fern", "3,fern,big", "line 2 (row 1) has 4 fields"},
		{"4,moss", `4,mo"ss`, "line 3 (row 2): bare"},
		{"4,moss", "4,m\xf6ss", "UTF-8"},
		{"leaves", "height", `columns 1 and 2 are both called "height"`},
		{"height,leaves,kind", "Plants, 2024", "line 1 has 2 fields"},
		{"kind\n", "kind\ncm,each,name\n", `line 2 (row 1), column "height": "cm"`},
		{"height,leaves,kind\n1.5,3", "height,kind\ntall,few", "line 1 has 2 fields"},
		{"height,leaves", "400,410", "set header = true"},
	} {
		_, err := ReadCSV([]byte(strings.Replace(plants, fault.old, fault.new, 1)), TableOptions{})
		wantError(t, err, fault.want)
	}
}

// longTable has line ends inside quotes, and is read in several pieces.
func longTable(rows int) []byte {
	text := []byte("row,note\n")
	for row := range rows {
		text = fmt.Appendf(text, "%d,\"note\nof kind %d\"\n", row, row/1000)
	}
	return text
}

func TestPiecesJoinUp(t *testing.T) {
	const rows = 120_000
	table, err := ReadCSV(longTable(rows), TableOptions{})
	check(t, err)
	numbers, notes := table.Columns[0], table.Columns[1]
	for row := range rows {
		if numbers.Numbers[row] != float64(row) ||
			notes.Words[notes.Codes[row]] != fmt.Sprint("note\nof kind ", row/1000) {
			t.Fatalf("row %d is %v, %q", row, numbers.Numbers[row], notes.Words[notes.Codes[row]])
		}
	}
	_, err = ReadCSV(append(longTable(rows), "x,y\n"...), TableOptions{})
	wantError(t, err, `line 240002 (row 120001), column "row"`)
}

func FuzzNoFilePanics(f *testing.F) {
	f.Add([]byte(plants))
	f.Add([]byte("\x00\x00\x08\x01\x00\x00\x00\x01\x07"))
	f.Add([]byte("\x36\x00\x00\x00\x00\x00\x00\x00" + `{"w":{"dtype":"F16","shape":[1],"data_offsets":[0,2]}}ab`))
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = DecodeIDX(content)
		_, _, _ = DecodeSafetensors(content)
		table, err := ReadCSV(content, TableOptions{})
		if err != nil {
			return
		}
		for _, column := range table.Columns {
			if column.Len() != table.Rows {
				t.Errorf("column %q has %d of %d rows", column.Name, column.Len(), table.Rows)
			}
		}
	})
}
