package sweep

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"msnsweep/internal/programs"
	"msnsweep/param"
)

// An entry is one [[algorithm]] or [[problem]] table.
type entry struct {
	table
	name, label string
	// specs are the parameters of what it names, with the defaults of the sweep's edition.
	specs   param.Specs
	edition int
	// settings are the keys of Budget in a problem's table.
	settings param.Values
}

// entries returns the tables of a kind.
func (l loader) entries(kind string, builtIn []string) ([]entry, error) {
	tables, err := l.top.tables(kind)
	if err != nil {
		return nil, err
	}
	all := make([]entry, len(tables))
	for i, t := range tables {
		e := entry{table: t}
		if e.name, err = t.text("name"); err != nil {
			return nil, err
		}
		if e.label, err = t.text("label"); err != nil {
			return nil, err
		}
		if e.name == "" {
			return nil, t.errorAt("",
				fmt.Errorf("it has no name; add a line name = \"...\" with one of %s", strings.Join(builtIn, ", ")))
		}
		all[i] = e
	}
	return all, nil
}

// A kind is what tells [[algorithm]] from [[problem]] tables while they are read.
type kind[D any] struct {
	registry *param.Registry[D]
	program  func(name string, table map[string]any, files *programs.Files) (D, map[string]any, error)
	// freeKeys says that a program's table may hold its own parameters outside params too.
	freeKeys bool
	// params returns the parameters, and values that replace some of their defaults.
	params func(D) (param.Specs, map[string]any)
	shared param.Specs
	// hasSettings says that a table may have one value for each key of Budget.
	hasSettings bool
}

// read finds an entry's definition and the axes of its grid.
func (k kind[D]) read(l loader, e *entry) (def D, axes []axis, err error) {
	own := slices.Concat([]string{"name", "label"}, k.shared.Names())
	if k.hasSettings {
		own = append(own, Budget.Names()...)
	}
	given := maps.Clone(e.values)
	for _, key := range own {
		delete(given, key)
	}
	def, err = k.registry.Find(e.name)
	switch isProgram := given["command"] != nil || given["function"] != nil; {
	case isProgram && err == nil:
		return def, nil, e.errorAt("name", fmt.Errorf("%q is built in; give your program another name", e.name))
	case !isProgram && err != nil:
		return def, nil, e.errorAt("name", fmt.Errorf("%w; a program of your own needs a function or a command", err))
	case isProgram:
		if def, given, err = k.readProgram(l, e, given); err != nil {
			return def, nil, err
		}
	default:
		e.name = param.Fold(e.name)
	}
	e.title = fmt.Sprintf("%s %q", k.registry.What, e.name)

	if k.hasSettings {
		if e.settings, err = problemSettings(e); err != nil {
			return def, nil, err
		}
	}
	specs, implied := k.params(def)
	e.specs, e.edition = specs.In(l.Edition), l.Edition
	for _, key := range e.keys() {
		if _, isParam := given[key]; isParam && !slices.Contains(specs.Names(), key) {
			return def, nil, e.errorAt(key, unknownKey(key, slices.Concat(specs.Names(), own)))
		}
	}
	for _, spec := range specs {
		value, ok := given[spec.Name]
		if !ok {
			value, ok = implied[spec.Name]
		}
		if ok {
			a, err := parseAxis(spec, value)
			if err != nil {
				return def, nil, e.errorAt(param.Fold(spec.Name), err)
			}
			axes = append(axes, a)
		}
	}
	for _, spec := range k.shared {
		found, err := l.shared(spec, e.table)
		if err != nil {
			return def, nil, err
		}
		axes = append(axes, found...)
	}
	return def, axes, nil
}

// readProgram returns the definition of a user's program, and the values that its table gives its parameters.
func (k kind[D]) readProgram(l loader, e *entry, table map[string]any) (def D, given map[string]any, err error) {
	if k.freeKeys {
		if table, err = gatherParams(e, table, l.Edition); err != nil {
			return def, nil, err
		}
	}
	if def, given, err = k.program(e.name, table, l.files); err == nil {
		return def, given, nil
	}
	key := "command"
	if at, ok := errors.AsType[*programs.KeyError](err); ok {
		key, err = at.Key, at.Err
	}
	if slices.Contains(topKeys, key) {
		err = unknownKey(key, slices.Concat(programs.ProgramKeys, programs.ObjectiveKeys))
	}
	return def, nil, e.errorAt(key, err)
}

func unknownKey(key string, allowed []string) error {
	if slices.Contains(topKeys, key) {
		return fmt.Errorf("%s belongs at the top of the file, above the first table; allowed here: %s", key,
			strings.Join(allowed, ", "))
	}
	return param.Unknown("key", key, allowed)
}

// each calls add for every point of every entry's grid.
func (k kind[D]) each(
	l loader, entries []entry, add func(e *entry, def D, axes []axis, point param.Values) error,
) error {
	count := 0
	for i := range entries {
		e := &entries[i]
		def, axes, err := k.read(l, e)
		if err != nil {
			return err
		}
		count += combinations(axes)
		if count > MaxVariants {
			return e.errorAt("",
				fmt.Errorf("its lists make more than %d variants, the limit; split the sweep", MaxVariants))
		}
		for point := range points(axes) {
			if err := add(e, def, axes, point); err != nil {
				return e.errorAt("", err)
			}
		}
	}
	return nil
}
