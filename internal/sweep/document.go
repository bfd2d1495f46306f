package sweep

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"msnsweep/param"
)

// A table is a TOML table with folded keys that knows where each key stands.
type table struct {
	values map[string]any
	// spellings holds each key as it was written.
	spellings map[string]string
	// path is the table's prefix in lines: "", "slurm." or "algorithm.2.".
	path string
	// title names the table in messages.
	title string
	file  string
	lines map[string]int
}

func parseDocument(file, text string) (table, error) {
	var values map[string]any
	if err := toml.Unmarshal([]byte(text), &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			written := strings.Split(text, "\n")[line-1]
			cause := cmp.Or(typography(written), strings.TrimPrefix(err.Error(), "toml: "))
			return table{}, fmt.Errorf("%s:%d: this is not valid TOML (%s): %.80q", file, line,
				cause, strings.TrimSpace(written))
		}
		return table{}, fmt.Errorf("%s: %w", file, err)
	}
	return table{file: file, lines: locateKeys([]byte(text))}.holding(values)
}

// locateKeys finds the line of every key and table header in valid TOML.
func locateKeys(text []byte) map[string]int {
	lines, seen := map[string]int{}, map[string]int{}
	prefix, line, counted := "", 1, 0
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		keys := node.Key()
		keys.Next()
		key, offset := param.Fold(string(keys.Node().Data)), int(keys.Node().Raw.Offset)
		line, counted = line+bytes.Count(text[counted:offset], []byte("\n")), offset
		if node.Kind == unstable.KeyValue {
			lines[prefix+key] = line
			continue
		}
		if keys.Next() { // a header such as [problem.params] is a key of the latest table
			inner := fmt.Sprintf("%s.%d.%s", key, seen[key]-1, param.Fold(string(keys.Node().Data)))
			prefix, lines[inner] = inner+".", cmp.Or(lines[inner], line)
			continue
		}
		prefix = fmt.Sprintf("%s.%d.", key, seen[key])
		seen[key]++
		lines[key], lines[prefix] = cmp.Or(lines[key], line), line
	}
	return lines
}

func (t table) holding(values map[string]any) (table, error) {
	t.values, t.spellings = make(map[string]any, len(values)), make(map[string]string, len(values))
	for key, value := range values {
		folded := param.Fold(key)
		if _, twice := t.values[folded]; twice {
			return t, t.errorAt(folded, fmt.Errorf("%s is written in two letter cases; keep one", folded))
		}
		t.values[folded], t.spellings[folded] = value, key
	}
	return t, nil
}

// errorAt places an error at a key's line, or failing that at the table's.
func (t table) errorAt(key string, err error) error {
	place := t.file
	parent, _, _ := strings.Cut(t.path, ".")
	if line := cmp.Or(t.lines[t.path+key], t.lines[t.path], t.lines[parent]); line > 0 {
		place = fmt.Sprintf("%s:%d", place, line)
	}
	if t.title != "" {
		place += ": " + t.title
	}
	return fmt.Errorf("%s: %w", place, err)
}

// keys are in the order of the file, so that the first mistake is the one reported.
func (t table) keys() []string {
	return slices.SortedFunc(maps.Keys(t.values), func(a, b string) int {
		return cmp.Or(t.lines[t.path+a]-t.lines[t.path+b], strings.Compare(a, b))
	})
}

func (t table) allowOnly(allowed []string) error {
	for _, key := range t.keys() {
		if !slices.Contains(allowed, key) {
			return t.errorAt(key, param.Unknown("key", key, allowed))
		}
	}
	return nil
}

// tables returns the [key] or [[key]] tables.
func (t table) tables(key string) ([]table, error) {
	value, present := t.values[key]
	if !present {
		return nil, nil
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	children := make([]table, len(items))
	for i, item := range items {
		values, ok := item.(map[string]any)
		if !ok {
			return nil, t.errorAt(key,
				fmt.Errorf("%s must be a table, with a header line of its own such as [[%s]]", key, key))
		}
		var err error
		child := table{path: fmt.Sprintf("%s.%d.", key, i), title: key, file: t.file, lines: t.lines}
		if children[i], err = child.holding(values); err != nil {
			return nil, err
		}
	}
	return children, nil
}

// text returns a key's non-blank string, or "" if the key is absent.
func (t table) text(key string) (string, error) {
	value, present := t.values[key]
	if text, ok := value.(string); !present || ok && strings.TrimSpace(text) != "" {
		return text, nil
	}
	return "", t.errorAt(key, fmt.Errorf("%s is %s, want some text in quotes", key, param.Format(value)))
}

// settings checks the keys of a table that has no axes, and returns those that are given.
func (t table) settings(specs param.Specs) (param.Values, error) {
	if err := t.allowOnly(specs.Names()); err != nil {
		return nil, err
	}
	given := param.Values{}
	for _, key := range t.keys() {
		spec, _ := specs.Find(key)
		var err error
		if given[key], err = spec.Parse(t.values[key]); err != nil {
			return nil, t.errorAt(key, err)
		}
	}
	return given, nil
}
