package study

import (
	"encoding/json"
	"slices"
	"strconv"

	"msnsweep/internal/inputs"
	"msnsweep/internal/results"
)

// folderKey is the parameter that a program gains in a folder where it had other code than in an earlier one.
const folderKey = "output_folder"

// A codeBase is the folders in which a program with the same parameters had the same code.
type codeBase struct {
	folders []int
	// params are the stored ones, and from the second code base on also name its first folder.
	params string
}

// codeBases has those of each program, by its stored parameters.
type codeBases map[string][]*codeBase

// paramsIn returns the parameters that stand for the stored ones of an algorithm or a problem in one of the folders.
// A folder tells its own versions of the code apart, but two folders may give one identity to different versions.
func (all codeBases) paramsIn(dirs []string, folder int, stored string) (string, error) {
	if len(dirs) == 1 || !isProgram(stored) {
		return stored, nil
	}
	for _, base := range all[stored] {
		if slices.Contains(base.folders, folder) {
			return base.params, nil
		}
	}
	for _, base := range all[stored] {
		if joined, err := base.join(dirs, folder, stored); joined || err != nil {
			return base.params, err
		}
	}
	base := &codeBase{folders: []int{folder}, params: stored}
	var params map[string]json.RawMessage
	if len(all[stored]) > 0 && json.Unmarshal([]byte(stored), &params) == nil {
		params[folderKey], _ = json.Marshal(dirs[folder])
		if len(dirs[folder]) > longValue {
			params[folderKey] = json.RawMessage(strconv.Itoa(folder + 1))
		}
		encoded, _ := json.Marshal(params) // it was decoded from JSON
		base.params = string(encoded)
	}
	all[stored] = append(all[stored], base)
	return base.params, nil
}

// join adds a folder unless its code differs from that of a member.
func (b *codeBase) join(dirs []string, folder int, stored string) (bool, error) {
	versions := func(folder int) string { return results.Folder{Dir: dirs[folder]}.VersionsDir() }
	for _, member := range b.folders {
		differing, err := inputs.Conflict(versions(member), versions(folder), stored)
		if differing != "" || err != nil {
			return false, err
		}
	}
	b.folders = append(b.folders, folder)
	return true, nil
}
