package report

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"msnsweep/internal/results"
	"msnsweep/internal/results/study"
	"msnsweep/internal/results/table"
	"msnsweep/param"
	"msnsweep/search"
)

// provenance tabulates what was run, and where.
func (r *Report) provenance() ([]table.Table, error) {
	algorithms := table.Table{
		Title: "Algorithms",
		Header: []string{
			"Label", "Name", "Population", "Max steps", "Max evaluations", "Precision", "Revision", "Parameters",
		},
	}
	problems := table.Table{
		Title: "Problems", Header: []string{"Label", "Name", "Dimension", "Tolerance", "Revision", "Parameters"},
	}
	cells := r.study.Cells()
	slices.SortStableFunc(cells, func(a, b *study.Cell) int { return a.Column - b.Column })
	seen := map[[8]string]bool{}
	for _, c := range cells {
		revision, _, _ := strings.Cut(c.Revision, ".")
		row := [...]string{
			c.AlgorithmLabel, c.Algorithm, whole(c.Population), whole(c.MaxSteps), whole(c.MaxEvaluations), c.Precision,
			revision, c.AlgorithmParams,
		}
		if !seen[row] {
			seen[row] = true
			algorithms.Add(table.Plain, append(row[:7:7], settingWords(c.AlgorithmParams))...)
		}
	}
	for _, p := range r.study.Problems {
		c, tolerance := p.Cells[0], ""
		if isFinite(c.Tolerance) {
			tolerance = plain(c.Tolerance)
		}
		_, revision, _ := strings.Cut(c.Revision, ".")
		problems.Add(table.Plain, p.Label, c.Problem, whole(c.Dim), tolerance, revision, settingWords(c.ProblemParams))
	}
	places, err := r.places()
	return []table.Table{
		withoutEmptyColumns(algorithms), withoutEmptyColumns(problems), withoutEmptyColumns(places),
	}, err
}

// whole leaves out 0, which stands for a setting that is not set.
func whole(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func settingWords(params string) string {
	var values map[string]json.RawMessage
	if json.Unmarshal([]byte(params), &values) != nil {
		return params
	}
	var words []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		words = append(words, key+"="+settingValue(key, values[key]))
	}
	return strings.Join(words, " ")
}

// settingValue cuts a long value, such as the bounds of a million weights.
func settingValue(key string, raw json.RawMessage) string {
	const longest = 2000
	value := string(raw)
	var variables search.Variables
	if key == "variables" && json.Unmarshal(raw, &variables) == nil && results.HasNames(variables) {
		parts := make([]string, len(variables))
		for i := range variables {
			parts[i] = variables[i].Name + "=" + study.Definition(&variables[i])
		}
		value = "(" + strings.Join(parts, "; ") + ")"
	}
	if len(value) > longest {
		return strings.ToValidUTF8(value[:longest], "") + "..."
	}
	return value
}

// places counts the runs of each release and device.
func (r *Report) places() (table.Table, error) {
	type tally struct {
		runs        int
		seconds     float64
		hosts, jobs map[string]bool
	}
	tallies := map[[2]string]*tally{}
	err := r.study.Rows(func(_ *study.Cell, row *results.Row) {
		key := [...]string{row.Version, row.Device}
		if tallies[key] == nil {
			tallies[key] = &tally{hosts: map[string]bool{}, jobs: map[string]bool{}}
		}
		t := tallies[key]
		t.runs++
		t.seconds += row.Seconds
		t.hosts[row.Host] = true
		t.jobs[row.SlurmJob] = true
	})
	names := func(set map[string]bool) string {
		delete(set, "")
		return some(slices.SortedFunc(maps.Keys(set), param.CompareNatural), ", ")
	}
	t := table.Table{
		Title:  "Where the runs took place",
		Header: []string{"msnsweep version", "Device", "Runs", "Seconds", "Hosts", "Slurm jobs"},
	}
	byVersion := func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }
	for _, key := range slices.SortedFunc(maps.Keys(tallies), byVersion) {
		sum := tallies[key]
		t.Add(table.Plain, key[0], key[1], strconv.Itoa(sum.runs), figure(sum.seconds, 3), names(sum.hosts),
			names(sum.jobs))
	}
	return t, err
}
