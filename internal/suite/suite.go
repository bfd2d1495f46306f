// Package suite knows the BBOB suite by its names: the functions' numbers, their groups, and lists of either.
package suite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"msnsweep/param"
)

const (
	// Name stands for all the functions.
	Name = "bbob"
	// Size counts the functions, which are numbered from 1.
	Size = 24
	// MaxCOCODim is the largest dimension of COCO's suite bbob. Its bbob-largescale has other functions.
	MaxCOCODim = 40

	problemPrefix = Name + "-f"
)

// A Group is neighbouring functions of one kind.
type Group struct {
	// Name is what users type, and Title what tables and plots show.
	Name, Title string
	First, Last int
}

// Groups are COCO's five, in order.
var Groups = []Group{
	{"separable", "separable", 1, 5},
	{"moderate", "moderate conditioning", 6, 9},
	{"ill-conditioned", "high conditioning", 10, 14},
	{"multimodal", "multimodal, global structure", 15, 19},
	{"weak-structure", "multimodal, weak structure", 20, 24},
}

// Problem is the name of a function as a problem.
func Problem(function int) string { return problemPrefix + strconv.Itoa(function) }

// Function is the number of the function with that name, or 0 for any other problem.
func Function(problem string) int {
	digits, isBBOB := strings.CutPrefix(problem, problemPrefix)
	if !isBBOB {
		return 0
	}
	function, err := strconv.Atoi(digits)
	if err != nil || function < 1 || function > Size || problem != Problem(function) {
		return 0
	}
	return function
}

// GroupOf returns the group of a function, or the zero Group for 0.
func GroupOf(function int) Group {
	for _, group := range Groups {
		if group.First <= function && function <= group.Last {
			return group
		}
	}
	return Group{}
}

// Allowed describes what Parse takes.
func Allowed() string {
	names := make([]string, len(Groups))
	for i, group := range Groups {
		names[i] = group.Name
	}
	return fmt.Sprintf("numbers from 1 to %d, rising ranges or groups, as in \"1-5,10\"; the groups are %s",
		Size, strings.Join(names, ", "))
}

// Parse reads a list such as "1-5,f10,multimodal". It returns the functions in order, each once.
func Parse(list string) ([]int, error) {
	var functions []int
	for part := range strings.SplitSeq(list, ",") {
		if part = param.Fold(part); part == "" {
			continue
		}
		first, last := span(part)
		if first < 1 || first > last || last > Size {
			return nil, fmt.Errorf("functions has %q, want %s", part, Allowed())
		}
		for function := first; function <= last; function++ {
			functions = append(functions, function)
		}
	}
	if len(functions) == 0 {
		return nil, fmt.Errorf("functions is empty, want %s", Allowed())
	}
	slices.Sort(functions)
	return slices.Compact(functions), nil
}

// span gives 0 for an end that cannot be read.
func span(part string) (first, last int) {
	if i := slices.IndexFunc(Groups, func(g Group) bool { return g.Name == part }); i >= 0 {
		return Groups[i].First, Groups[i].Last
	}
	from, to, isRange := strings.Cut(part, "-")
	if !isRange {
		to = from
	}
	first, _ = strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(from), "f"))
	last, _ = strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(to), "f"))
	return first, last
}
