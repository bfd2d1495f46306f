package sweep

import (
	"cmp"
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
}

// entries returns the tables of a kind, as --algorithms or --problems selects
// them. A built-in name that the file lacks joins with its defaults.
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
	if list, given := l.Flags[kind+"s"]; given {
		return selectEntries(all, kind, list, builtIn)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s: the grid is empty: add a table [[%s]] whose name is one of %s", l.top.file, kind,
			strings.Join(builtIn, ", "))
	}
	return all, nil
}

func selectEntries(all []entry, kind, list string, builtIn []string) ([]entry, error) {
	allowed := slices.Clone(builtIn)
	byName := map[string][]entry{}
	for _, e := range all {
		for _, name := range slices.Compact([]string{param.Fold(e.name), param.Fold(cmp.Or(e.label, e.name))}) {
			byName[name] = append(byName[name], e)
			if !slices.Contains(allowed, name) {
				allowed = append(allowed, name)
			}
		}
	}
	names := strings.Split(list, ",")
	if byName[param.Fold(list)] != nil { // a label with a comma in it
		names = []string{list}
	}
	var chosen []entry
	for _, name := range names {
		switch folded := param.Fold(name); {
		case byName[folded] != nil:
			chosen = append(chosen, byName[folded]...)
		case slices.Contains(builtIn, folded):
			chosen = append(chosen, entry{table: table{file: "--" + kind + "s"}, name: folded})
		case folded != "":
			return nil, flagError(kind+"s", param.Unknown(kind, name, allowed))
		}
	}
	if len(chosen) == 0 {
		return nil, flagError(kind+"s",
			fmt.Errorf("the list is empty, and so is the grid; allowed: %s", strings.Join(allowed, ", ")))
	}
	return chosen, nil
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
}

// read finds an entry's definition and the axes of its grid.
func (k kind[D]) read(l loader, e *entry) (def D, axes []axis, err error) {
	own := slices.Concat([]string{"name", "label"}, k.shared.Names())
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
func (k kind[D]) each(l loader, add func(e *entry, def D, axes []axis, point param.Values) error) error {
	entries, err := l.entries(k.registry.What, k.registry.Names())
	if err != nil {
		return err
	}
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
