package results

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// An unusableError is a sound result file that a reader cannot take as it is. Its runs
// count as done, and it stays where it is: its owner may well be able to put it right.
type unusableError struct{ path, cause string }

func (e *unusableError) Error() string { return e.path + " " + e.cause }

// IsUnusable says that an error is about a sound file, which is not set aside.
func IsUnusable(err error) bool {
	_, ok := errors.AsType[*unusableError](err)
	return ok
}

func (t *table) unusable(format string, args ...any) error {
	return &unusableError{path: t.path, cause: fmt.Sprintf(format, args...)}
}

// unreportable adds to a column's fault what the user can do.
func (t *table) unreportable(fault string) error {
	what := "the file"
	if filepath.Base(filepath.Dir(t.path)) == tracesDir {
		what = "the file and its namesake in " + runsDir + "/" // that one makes the runs done
	}
	return t.unusable("%s; restore the column, or move %s away to have its runs redone", fault, what)
}

func (t *table) lacks(column string) error {
	return t.unreportable("lacks the column " + column + ", which reports need")
}

// requireTrueNulls refuses a file that lacks a column in which null has a meaning, such as
// "no cap", unless it was null for certain. cells has a row of each of the file's cells.
func requireTrueNulls(t *table, cells []Row) error {
	isPresent := func(name string) bool { return t.index(name) >= 0 }
	absent := slices.DeleteFunc([]string{"max_steps", "max_evaluations", "tolerance"}, isPresent)
	if len(absent) > 0 && slices.ContainsFunc(cells, func(row Row) bool { return !row.givesItsID() }) {
		return t.lacks(strings.Join(absent, " or "))
	}
	// Images tell data sets from functions, and no data set has a tolerance.
	if !isPresent("images") && slices.ContainsFunc(cells, func(row Row) bool { return math.IsNaN(row.Tolerance) }) {
		return t.lacks("images")
	}
	return nil
}

// givesItsID says that a stored cell's settings are those that its id was made from.
func (c *Cell) givesItsID() bool {
	if c.IDUnder(c.Budget()) == c.CellID {
		return true
	}
	endless := *c
	endless.Tolerance = math.Inf(-1) // a file stores that as null too
	return math.IsNaN(c.Tolerance) && endless.IDUnder(c.Budget()) == c.CellID
}
