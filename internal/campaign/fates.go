package campaign

import (
	"maps"
	"slices"
	"strings"

	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
)

// A fate is what becomes of a run that has been made under another budget.
type fate int

const (
	copied fate = iota
	continued
	replayedWithJournal
	replayed
	restartedWithJournal
	restarted
)

// fateTexts follow a count of runs. The names of the algorithms follow a colon.
var fateTexts = [...]string{
	copied:              "needed no more than this budget, and will not be done again",
	continued:           "will continue from what was saved",
	replayedWithJournal: "will be replayed from the start but pay only for points that were not evaluated before",
	replayed:            "kept nothing that this budget can continue from, and will be replayed from the start",
	restartedWithJournal: "will start again but pay only for points that were not evaluated before, " +
		"as the algorithm may plan by its budget:",
	restarted: "will start again, as the algorithm may plan by its budget:",
}

// fateOf is for a related run that is still to do.
func (x *extension) fateOf(n int) fate {
	inherited := x.inheritance(n)
	hasJournal := len(inherited.Journals) > 0
	switch {
	case len(inherited.Checkpoints) > 0 || x.resuming.Has(n):
		return continued
	case x.diverging.Has(n) && hasJournal:
		return restartedWithJournal
	case x.diverging.Has(n):
		return restarted
	case hasJournal:
		return replayedWithJournal
	}
	return replayed
}

// describe says what becomes of the runs that have been made under another budget. missing are those still to do.
func (x *extension) describe(missing sweep.Selection) []string {
	if x.related.Len() == 0 {
		return nil
	}
	var counts [len(fateTexts)]int
	planners := map[fate]map[string]bool{restartedWithJournal: {}, restarted: {}}
	for n := range x.grid.Runs() {
		if !x.related.Has(n) {
			continue
		}
		f := copied
		if missing.Has(n) {
			f = x.fateOf(n)
		}
		counts[f]++
		if names, named := planners[f]; named {
			names[x.grid.Run(n).Algorithm.Def.Name] = true
		}
	}

	lines := []string{"of the runs that this folder has under another budget:"}
	for f, count := range counts {
		if count == 0 {
			continue
		}
		line := "  " + words.Count(count, "run") + " " + fateTexts[f]
		if names, named := planners[fate(f)]; named {
			line += " " + strings.Join(slices.Sorted(maps.Keys(names)), ", ")
		}
		lines = append(lines, line)
	}
	return lines
}
