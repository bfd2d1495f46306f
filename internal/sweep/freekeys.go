package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"msnsweep/internal/programs"
)

// gatherParams moves the keys of an outside algorithm that are not ours into its table params.
// The first edition took every such key, and in lower case.
func gatherParams(e *entry, table map[string]any, edition int) (map[string]any, error) {
	written, isTable := table["params"].(map[string]any)
	params := filled(written)
	table = maps.Clone(table)
	for _, key := range e.keys() {
		value, present := table[key]
		isOurs := slices.Contains(programs.ProgramKeys, key)
		wasFree := key == "function" || key == "python" || key == "params" && !isTable
		if edition <= 1 && table["command"] != nil && wasFree {
			isOurs = false
		}
		if !present || isOurs {
			continue
		}
		name := key
		if edition > 1 {
			name = e.spellings[key]
			if err := checkFreeKey(key); err != nil {
				return nil, e.errorAt(key,
					fmt.Errorf("%w; if it is your program's own parameter, write params = { %s = ... }", err, name))
			}
		}
		if _, twice := params[name]; twice {
			return nil, e.errorAt(key, fmt.Errorf("%s is in params too; keep one", name))
		}
		params[name] = value
		delete(table, key)
	}
	if isTable || table["params"] == nil {
		table["params"] = params
	}
	return table, nil
}

// checkFreeKey refuses a key that looks like one of ours in the wrong place or spelling, which would have no effect.
func checkFreeKey(key string) error {
	for _, group := range []struct {
		keys  []string
		place string
	}{
		{slices.Concat(Budget.Names(), programs.ProgramKeys, []string{"name", "label"}), ""},
		{[]string{"tolerance"}, "at the top of the file or in a [[problem]]"},
		{topKeys, "at the top of the file, above the first table"},
		{programs.ObjectiveKeys, "in a [[problem]]"},
	} {
		for _, ours := range group.keys {
			switch {
			case key == ours:
				return fmt.Errorf("%s belongs %s", key, group.place)
			case !resembles(key, ours):
			case group.place == "":
				return fmt.Errorf("unknown key %q (nearest: %q)", key, ours)
			default:
				return fmt.Errorf("unknown key %q (nearest: %q, which belongs %s)", key, ours, group.place)
			}
		}
	}
	return nil
}

// resembles allows for other separators, a plural, a slip in a long word, and max_evals for max_evaluations.
func resembles(key, ours string) bool {
	stem := func(name string) string {
		return strings.TrimSuffix(strings.NewReplacer("_", "", "-", "", " ", "").Replace(name), "s")
	}
	typed, meant := stem(key), stem(ours)
	slips := 0
	if len(meant) >= 7 {
		slips = 1 + len(meant)/10
	}
	firstWord, _, hasMore := strings.Cut(ours, "_")
	isShortened := hasMore && len(typed) >= len(firstWord)+4 && strings.HasPrefix(meant, typed)
	return isShortened || levenshtein.ComputeDistance(typed[:min(len(typed), 64)], meant) <= slips
}
