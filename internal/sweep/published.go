package sweep

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"msnsweep/internal/results"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
)

var (
	publishedKeys = []string{"name", "title", "source", "note", "cost", "algorithms", "protocol", "populations", "rows"}
	rowKeys       = []string{"problem", "figures", "speedup_range", "speedups", "accuracies"}
	// A protocol may have these settings, and its problems' parameters.
	protocolSpecs = param.Specs{
		param.Int("population", 1, 1, MaxPopulation, ""),
		param.Int("max_steps", 1, 1, 1e12, ""),
		param.Int("max_evaluations", 1, 1, 1e15, ""),
		param.Int("dim", 1, 1, 1e12, ""),
		param.Float("tolerance", 0, 0, 1e300, ""),
	}
)

// PresetTables returns the published tables of all presets. They serve the reports on
// sweeps that have none of their own: rows alone tell whether a protocol was followed.
var PresetTables = sync.OnceValue(func() (all []results.PublishedTable) {
	for _, name := range Presets.Names() {
		text, _ := Presets.Find(name)
		if !strings.Contains(text, "[[published]]") {
			continue
		}
		top, err := parseDocument(name, text)
		if err != nil {
			panic(err)
		}
		tables, err := publishedTables(top)
		if err != nil {
			panic(err)
		}
		all = append(all, tables...)
	}
	slices.SortFunc(all, func(a, b results.PublishedTable) int { return param.CompareNatural(a.Name, b.Name) })
	return all
})

// ownTables reads a sweep's tables, and marks those that no preset has.
func ownTables(top table) ([]results.PublishedTable, error) {
	tables, err := publishedTables(top)
	for i := range tables {
		isSame := func(preset results.PublishedTable) bool { return reflect.DeepEqual(preset, tables[i]) }
		tables[i].Own = !slices.ContainsFunc(PresetTables(), isSame)
	}
	return tables, err
}

// publishedTables reads the [[published]] tables. It returns nil only if the key is absent.
func publishedTables(top table) ([]results.PublishedTable, error) {
	entries, err := top.tables("published")
	if err != nil || entries == nil {
		return nil, err
	}
	tables := make([]results.PublishedTable, len(entries))
	for i, entry := range entries {
		if tables[i], err = publishedTable(top, entry); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func publishedTable(top, entry table) (p results.PublishedTable, err error) {
	if err := entry.allowOnly(publishedKeys); err != nil {
		return p, err
	}
	for _, key := range []string{"name", "cost", "algorithms", "rows"} {
		if _, given := entry.values[key]; !given {
			return p, entry.errorAt("", fmt.Errorf("it needs the key %s", key))
		}
	}
	for _, field := range []struct {
		key  string
		text *string
	}{{"name", &p.Name}, {"title", &p.Title}, {"source", &p.Source}, {"note", &p.Note}} {
		if *field.text, err = entry.text(field.key); err != nil {
			return p, err
		}
	}
	p.Source = cmp.Or(p.Source, "paper")
	cost, err := costSpec.Parse(entry.values["cost"])
	if err != nil {
		return p, entry.errorAt("cost", err)
	}
	p.Cost = cost.(string)
	if p.Algorithms, err = publishedAlgorithms(entry.values["algorithms"]); err != nil {
		return p, entry.errorAt("algorithms", err)
	}
	if err := checkNames(top, "algorithm", optimizers.Registry.Names(), p.Algorithms); err != nil {
		return p, entry.errorAt("algorithms", err)
	}
	if p.Rows, err = publishedRows(entry.values["rows"], len(p.Algorithms)); err != nil {
		return p, entry.errorAt("rows", err)
	}
	if err := checkNames(top, "problem", problems.Registry.Names(), slices.Sorted(maps.Keys(p.Rows))); err != nil {
		return p, entry.errorAt("rows", err)
	}
	if p.Protocol, err = publishedProtocol(entry.values["protocol"], p.Rows); err != nil {
		return p, entry.errorAt("protocol", err)
	}
	if p.Populations, err = publishedPopulations(entry.values["populations"], p.Algorithms); err != nil {
		return p, entry.errorAt("populations", err)
	}
	return p, nil
}

// checkNames refuses a name that no cell can have. It asks the file and not the grid, which flags may have cut.
func checkNames(top table, kind string, builtIn, names []string) error {
	entries, err := top.tables(kind)
	if err != nil {
		return err
	}
	known := slices.Clone(builtIn)
	nameByLabel := map[string]string{}
	for _, e := range entries {
		name, _ := e.values["name"].(string)
		if !slices.Contains(known, param.Fold(name)) {
			known = append(known, param.Fold(name))
		}
		if label, given := e.values["label"].(string); given {
			nameByLabel[param.Fold(label)] = name
		}
	}
	for _, name := range names {
		if slices.Contains(known, name) {
			continue
		}
		if meant, isLabel := nameByLabel[name]; isLabel {
			return fmt.Errorf("%q is a label; give the %s's name, %q", name, kind, meant)
		}
		return param.Unknown(kind, name, known)
	}
	return nil
}

// foldedTable returns an inline table with its keys folded. An absent one is empty.
func foldedTable(what string, value any) (map[string]any, error) {
	given, isTable := value.(map[string]any)
	if !isTable && value != nil {
		return nil, fmt.Errorf("%s is %s, want a table such as { key = value }", what, param.Format(value))
	}
	folded := map[string]any{}
	for key, value := range given {
		folded[param.Fold(key)] = value
	}
	return folded, nil
}

// printed is a figure as a report prints it.
func printed(key string, value any) (string, error) {
	if x, isNumber := param.Number(value); isNumber {
		if !(x >= 0) || math.IsInf(x, 1) {
			return "", fmt.Errorf(`%s has %s, want a finite number from 0 up, or text such as "n/a"`,
				key, param.Format(value))
		}
		return param.Format(value), nil
	}
	text, isText := value.(string)
	if !isText && value != nil {
		return "", fmt.Errorf("%s has %s, want a number or text in quotes", key, param.Format(value))
	}
	return text, nil
}

// printedList reads a list of figures. An absent one is empty.
func printedList(key string, value any) (texts []string, err error) {
	items, isList := value.([]any)
	if !isList && value != nil {
		return nil, fmt.Errorf("%s is %s, want a list", key, param.Format(value))
	}
	texts = make([]string, len(items))
	for i, item := range items {
		if texts[i], err = printed(key, item); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func publishedAlgorithms(value any) ([]string, error) {
	names, err := printedList("algorithms", value)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("algorithms is empty")
	}
	for i := range names {
		names[i] = param.Fold(names[i])
		if slices.Contains(names[:i], names[i]) {
			return nil, fmt.Errorf("algorithms has %q twice", names[i])
		}
	}
	return names, nil
}

func publishedRows(value any, algorithms int) (map[string]results.PublishedRow, error) {
	items, _ := value.([]any)
	if len(items) == 0 {
		return nil, errors.New(`rows must be a list such as [{ problem = "ackley", figures = [17, 36] }]`)
	}
	rows := map[string]results.PublishedRow{}
	for _, item := range items {
		given, err := foldedTable("a row", item)
		if err != nil {
			return nil, err
		}
		problem, _ := given["problem"].(string)
		problem = param.Fold(problem)
		if _, twice := rows[problem]; twice || problem == "" {
			return nil, fmt.Errorf("a row has the problem %q, want a name that no other row has", problem)
		}
		if rows[problem], err = publishedRow(given, algorithms); err != nil {
			return nil, fmt.Errorf("the row of %s: %w", problem, err)
		}
	}
	return rows, nil
}

func publishedRow(given map[string]any, algorithms int) (row results.PublishedRow, err error) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(rowKeys, key) {
			return row, param.Unknown("key", key, rowKeys)
		}
	}
	for _, field := range []struct {
		key  string
		list *[]string
	}{{"figures", &row.Figures}, {"speedups", &row.Speedups}, {"accuracies", &row.Accuracies}} {
		if *field.list, err = printedList(field.key, given[field.key]); err != nil {
			return row, err
		}
		if len(*field.list) > algorithms {
			return row, fmt.Errorf("%s has %d entries, and algorithms only %d", field.key, len(*field.list), algorithms)
		}
	}
	row.SpeedupRange, err = printed("speedup_range", given["speedup_range"])
	return row, err
}

// publishedProtocol checks the settings as far as their problems are built in: a
// mistake would only make the figures disappear.
func publishedProtocol(value any, rows map[string]results.PublishedRow) (map[string]any, error) {
	protocol, err := foldedTable("protocol", value)
	if err != nil {
		return nil, err
	}
	specs := slices.Clone(protocolSpecs)
	allBuiltIn := true
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		problem, err := problems.Registry.Find(name)
		if err != nil {
			allBuiltIn = false
			continue
		}
		specs = append(specs, problem.Params...)
	}
	for _, key := range slices.Sorted(maps.Keys(protocol)) {
		i := slices.IndexFunc(specs, func(spec param.Spec) bool { return spec.Name == key })
		if i >= 0 {
			protocol[key], err = specs[i].Parse(protocol[key])
		} else if allBuiltIn {
			names := slices.Sorted(slices.Values(specs.Names()))
			err = param.Unknown("setting", key, slices.Compact(names))
		}
		if err != nil {
			return nil, err
		}
	}
	// Rows hold their parameters as JSON, and the comparison is in that form.
	data, err := json.Marshal(protocol)
	if err != nil {
		return nil, fmt.Errorf("protocol: %w", err)
	}
	var decoded map[string]any
	err = json.Unmarshal(data, &decoded)
	return decoded, err
}

func publishedPopulations(value any, algorithms []string) (map[string]int64, error) {
	given, err := foldedTable("populations", value)
	if err != nil {
		return nil, err
	}
	populations := map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(algorithms, name) {
			return nil, param.Unknown("algorithm", name, algorithms)
		}
		size, isWhole := given[name].(int64)
		switch {
		case given[name] == "any":
			populations[name] = results.AnyPopulation
		case isWhole && size > 0:
			populations[name] = size
		default:
			return nil, fmt.Errorf(`%s has %s, want a whole number from 1 up, or "any"`,
				name, param.Format(given[name]))
		}
	}
	return populations, nil
}
