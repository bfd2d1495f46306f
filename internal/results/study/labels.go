package study

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/suite"
	"msnsweep/param"
)

// longValue is the length beyond which a label shows a setting's digest in its place.
const longValue = 24

// A variant is one algorithm, or one problem, with all its settings.
type variant struct {
	identity
	place
	cells []*Cell
}

// An identity holds what a label may have to name. An axis leaves the other's fields empty.
type identity struct {
	name, params, revision, precision         string
	tolerance, rules                          string
	dim, population, maxSteps, maxEvaluations int64
	dataSet, maximize                         bool
	// clipped and unclipped say how it met a problem that has values outside its box. On any other neither is set.
	clipped, unclipped bool
}

// A place orders labels: the latest sweeps' first, then those in the files' notes, then by name.
type place struct {
	planned, noted int
	label          string
}

func (p place) compare(q place) int {
	if order := cmp.Or(cmp.Compare(p.planned, q.planned), cmp.Compare(p.noted, q.noted)); order != 0 {
		return order
	}
	return param.CompareNatural(p.label, q.label)
}

func algorithmOf(c *Cell) (identity, string) {
	revision, _, _ := strings.Cut(c.Revision, ".")
	return identity{
		name: c.Algorithm, params: c.AlgorithmParams, revision: revision, precision: c.Precision, dataSet: c.DataSet,
		rules: c.Rules, population: unlessRuled(c.Rules, "population", c.Population),
		maxSteps:       unlessRuled(c.Rules, "max_steps", c.MaxSteps),
		maxEvaluations: unlessRuled(c.Rules, "max_evaluations", c.MaxEvaluations),
		unclipped:      c.Unclipped(), clipped: !c.Unclipped() && suite.Function(c.Problem) > 0,
	}, c.AlgorithmLabel
}

func problemOf(c *Cell) (identity, string) {
	_, revision, _ := strings.Cut(strings.TrimSuffix(c.Revision, results.UnclippedMark), ".")
	return identity{
		name: c.Problem, params: c.ProblemParams, revision: revision, dim: c.Dim, maximize: c.Maximize,
		tolerance: strings.ToLower(strconv.FormatFloat(c.Tolerance, 'g', -1, 64)),
	}, c.ProblemLabel
}

// arrange labels the cells and puts them in order.
func (s *Study) arrange(cells []*Cell, notes []results.Notes) {
	var algorithmOrder, problemOrder []string
	for _, note := range notes {
		algorithmOrder = append(algorithmOrder, note.Algorithms...)
		problemOrder = append(problemOrder, note.Problems...)
	}
	for _, line := range inOrder(axis(cells, problemOf, problemOrder)) {
		s.Problems = append(s.Problems, &Problem{Label: line.label, Cells: line.cells})
		for _, cell := range line.cells {
			s.editProblem(cell, func(p *problemSettings) { p.givenProblem, p.ProblemLabel = line.given, line.label })
		}
	}
	var columns []*line
	for _, line := range axis(cells, algorithmOf, algorithmOrder) {
		columns = append(columns, splitTwins(line)...)
	}
	for column, line := range inOrder(columns) {
		s.Algorithms = append(s.Algorithms, line.label)
		for _, cell := range line.cells {
			s.editAlgorithm(cell, func(a *algorithmSettings) {
				a.GivenLabel, a.AlgorithmLabel, a.Column = line.given, line.label, column
			})
		}
	}
	for _, problem := range s.Problems {
		slices.SortFunc(problem.Cells, func(a, b *Cell) int { return a.Column - b.Column })
	}
}

// A line is a row or a column of the study.
type line struct {
	place
	given string
	cells []*Cell
}

// axis groups the cells by algorithm or by problem, and gives each group a label of its own.
func axis(cells []*Cell, identify func(*Cell) (identity, string), noted []string) []*line {
	namesakes := map[string][]*variant{}
	for _, v := range variants(cells, identify, noted) {
		namesakes[v.label] = append(namesakes[v.label], v)
	}
	var lines []*line
	for given, group := range namesakes {
		for _, l := range tellApart(group) {
			l.given = given
			lines = append(lines, l)
		}
	}
	return lines
}

func inOrder(lines []*line) []*line {
	slices.SortFunc(lines, func(a, b *line) int {
		return cmp.Or(a.compare(b.place), strings.Compare(a.given, b.given))
	})
	// A label that we lengthened may equal one that a user gave.
	taken := map[string]bool{}
	for _, l := range lines {
		for taken[l.label] {
			l.label += "'"
		}
		taken[l.label] = true
	}
	return lines
}

// variants groups cells by identity. Where sweeps labelled one differently, the foremost label holds.
func variants(cells []*Cell, identify func(*Cell) (identity, string), noted []string) map[identity]*variant {
	order := map[string]int{}
	for i, label := range slices.Backward(noted) {
		order[label] = i - len(noted) // negative, so that labels without a note come last
	}
	found := map[identity]*variant{}
	for _, cell := range cells {
		id, label := identify(cell)
		at := place{cell.planned, order[label], Printable(label)}
		v := found[id]
		if v == nil {
			v = &variant{identity: id, place: at}
			found[id] = v
		} else if at.compare(v.place) < 0 {
			v.place = at
		}
		v.cells = append(v.cells, cell)
	}
	return found
}

// tellApart adds to the common label of some variants the settings in which they differ.
// Defaults differ between functions and data sets, so those two are not set against each other.
func tellApart(group []*variant) map[string]*line {
	lines := map[string]*line{}
	for _, dataSet := range []bool{false, true} {
		kind := slices.DeleteFunc(slices.Clone(group), func(v *variant) bool { return v.dataSet != dataSet })
		for i, suffix := range differences(kind) {
			at := kind[i].place
			at.label += suffix
			l := lines[at.label]
			if l == nil {
				l = &line{place: at}
				lines[at.label] = l
			} else if at.compare(l.place) < 0 {
				l.place = at
			}
			l.cells = append(l.cells, kind[i].cells...)
		}
	}
	return lines
}

func differences(group []*variant) []string {
	suffixes := make([]string, len(group))
	if len(group) < 2 {
		return suffixes
	}
	if slices.ContainsFunc(group, func(v *variant) bool { return v.name != group[0].name }) {
		return differencesByName(group)
	}
	withCaps := shareProblem(group)
	// A population that only some problems set is their own, like a cap.
	withPopulation := withCaps || !slices.ContainsFunc(group, func(v *variant) bool {
		return strings.Contains(v.rules, "population")
	})
	anyUnclipped := slices.ContainsFunc(group, func(v *variant) bool { return v.unclipped })
	settings := make([]map[string]string, len(group))
	for i, v := range group {
		settings[i] = v.settings(withCaps)
		if !withPopulation {
			delete(settings[i], "population")
		}
		if v.clipped && anyUnclipped {
			settings[i]["clipped"] = "clipped"
		}
	}
	for _, key := range differingKeys(settings) {
		if key == variablesKey && nameVariables(group, suffixes) {
			continue
		}
		appendWords(suffixes, settings, key)
	}
	return suffixes
}

// differingKeys returns, in order, the keys whose words are not the same in all the settings.
func differingKeys(settings []map[string]string) []string {
	keys := map[string]bool{}
	for _, words := range settings {
		for key := range words {
			keys[key] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(keys)), func(key string) bool {
		return !slices.ContainsFunc(settings, func(s map[string]string) bool { return s[key] != settings[0][key] })
	})
}

func appendWords(suffixes []string, settings []map[string]string, key string) {
	for i := range suffixes {
		if words := settings[i][key]; words != "" {
			suffixes[i] += " " + words
		}
	}
}

// differencesByName serves a label that was given to different algorithms, whose parameters do not compare.
func differencesByName(group []*variant) []string {
	suffixes := make([]string, len(group))
	members := map[string][]int{}
	for i, v := range group {
		members[v.name] = append(members[v.name], i)
	}
	for name, places := range members {
		same := make([]*variant, len(places))
		for i, at := range places {
			same[i] = group[at]
		}
		for i, suffix := range differences(same) {
			suffixes[places[i]] = " (" + Printable(name) + ")" + suffix
		}
	}
	return suffixes
}

// shareProblem says that two of the variants ran on one problem. If none did, their
// caps are the problems' own budgets and need no mention.
func shareProblem(group []*variant) bool {
	seen := map[string]*variant{}
	for _, v := range group {
		for _, cell := range v.cells {
			if other := seen[cell.ProblemLabel]; other != nil && other != v {
				return true
			}
			seen[cell.ProblemLabel] = v
		}
	}
	return false
}

// settings returns the words for each setting.
func (id identity) settings(withCaps bool) map[string]string {
	words := map[string]string{"": id.precision}
	set := func(key string, value any) { words[key] = Printable(fmt.Sprint(key, "=", value)) }
	set("dim", id.dim)
	set("population", setting(id.rules, "population", id.population))
	set("revision", id.revision)
	set("tolerance", id.tolerance)
	set("maximize", id.maximize)
	if withCaps && id.maxSteps > 0 {
		set("max_steps", setting(id.rules, "max_steps", id.maxSteps))
	}
	if withCaps && id.maxEvaluations > 0 {
		set("max_evaluations", setting(id.rules, "max_evaluations", id.maxEvaluations))
	}
	var params map[string]json.RawMessage
	if json.Unmarshal([]byte(id.params), &params) != nil {
		params = map[string]json.RawMessage{"params": json.RawMessage(id.params)}
	}
	for key, raw := range params {
		set(key, abridged(string(raw)))
	}
	return words
}

// abridged gives a setting's value without its quotes, or its digest if it is long.
func abridged(raw string) string {
	if value := strings.Trim(raw, `"`); len(value) <= longValue {
		return value
	}
	return fmt.Sprintf("#%.4x", sha256.Sum256([]byte(raw)))
}

// splitTwins parts an algorithm's cells that differ in nothing that a row shows, by naming their ids.
func splitTwins(l *line) []*line {
	slices.SortFunc(l.cells, func(a, b *Cell) int {
		return cmp.Or(cmp.Compare(a.planned, b.planned), strings.Compare(a.CellID, b.CellID))
	})
	lines, seen := []*line{l}, map[string]bool{}
	l.cells = slices.DeleteFunc(l.cells, func(c *Cell) bool {
		twin := seen[c.ProblemLabel]
		seen[c.ProblemLabel] = true
		if twin {
			at := place{math.MaxInt, l.noted, l.label + " cell=" + Printable(c.CellID)}
			lines = append(lines, &line{place: at, given: l.given, cells: []*Cell{c}})
		}
		return twin
	})
	return lines
}
