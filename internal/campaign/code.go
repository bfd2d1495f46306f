package campaign

import (
	"fmt"
	"maps"
	"strings"

	"msnsweep/internal/inputs"
	"msnsweep/internal/programs"
	"msnsweep/internal/words"
	"msnsweep/param"
)

// A program is one of the user's, as a sweep has it.
type program struct {
	// name is that of its first table.
	name, version string
}

// programs returns the user's objectives and optimizers, by their inputs.Program.
func (c *Campaign) programs() map[string]program {
	found := map[string]program{}
	add := func(name string, params param.Values) {
		id, version := inputs.Identify(params)
		if _, known := found[id]; id != "" && !known {
			found[id] = program{name, version}
		}
	}
	for _, p := range c.Sweep.Problems {
		add(p.Def.Name, p.Params)
	}
	for _, a := range c.Sweep.Algorithms {
		add(a.Def.Name, a.Params(false))
	}
	return found
}

func (c *Campaign) history(program string) (*inputs.History, error) {
	return inputs.ReadHistory(c.Folder.VersionsDir(), program, c.Source.Dir, c.Source.Ignored)
}

// chooseVersions gives each program the version of its code that the files on disk are of.
func (c *Campaign) chooseVersions() error {
	versions := map[string]string{}
	for id, p := range c.programs() {
		history, err := c.history(id)
		if err != nil {
			return err
		}
		choice, err := history.Choose(nil)
		if err != nil {
			return err
		}
		if len(choice.Changed) > 0 {
			c.Log(fmt.Sprintf("%s: %s changed, so %s", p.name, someOf(choice.Changed), outcomeOf(choice)))
		}
		versions[id] = choice.Version
	}
	return c.takeVersions(versions)
}

func (c *Campaign) takeVersions(versions map[string]string) error {
	maps.DeleteFunc(versions, func(_, version string) bool { return version == "" })
	if maps.Equal(versions, c.Source.Versions) {
		return nil
	}
	c.Source.Versions = versions
	return c.reload()
}

// someOf is the subject of a sentence about files, with its verb.
func someOf(paths []string) string {
	const most = 3
	switch {
	case len(paths) == 1:
		return paths[0] + " has"
	case len(paths) > most:
		return strings.Join(paths[:most], ", ") + " and " + words.Count(len(paths)-most, "more file") + " have"
	}
	return strings.Join(paths, ", ") + " have"
}

func outcomeOf(choice inputs.Choice) string {
	switch {
	case choice.IsNew:
		return "these are new runs, under code=" + choice.Version + "; the earlier ones are kept apart"
	case choice.Version == "":
		return "the folder's first version of the code goes on"
	}
	return "the earlier version code=" + choice.Version + " goes on"
}

// closeWorkFolders follows the end of all runs here, and says where their programs' files are.
func (c *Campaign) closeWorkFolders() {
	if programs.CloseFolders(c.Folder) {
		c.Log("the files that your programs wrote are in " + c.Folder.WorkDir() + ", in a folder for each run")
	}
}
