package results

// A PublishedTable holds figures from a paper. A report sets them beside the cells that ran under its protocol.
type PublishedTable struct {
	// Name is how the paper calls it, as "Table I". Title may be empty.
	Name, Title string
	// Source labels the rows of published figures, and Note says what they are.
	Source, Note string
	// Cost is the unit of the figures.
	Cost string
	// Algorithms are the columns, by name. The first is the paper's own, and the reference of its speedups.
	Algorithms []string
	// Protocol holds the settings that a cell must have: population, a cap, tolerance, dim or
	// a parameter of its problem. Values are as encoding/json decodes them.
	Protocol map[string]any
	// Populations has, by algorithm, another population that is accepted, or AnyPopulation.
	Populations map[string]int64
	// Rows are by the name of their problem.
	Rows map[string]PublishedRow
	// Own says that it is a user's and no preset's, so that a report tells why its figures are not shown.
	Own bool
}

// AnyPopulation is for an algorithm whose results do not depend on it.
const AnyPopulation = -1

// A PublishedRow holds one problem's figures, as they are to be printed.
type PublishedRow struct {
	// The lists are in the order of the table's algorithms, and may end early.
	// Accuracies and Speedups are for data sets.
	Figures, Accuracies, Speedups []string
	// SpeedupRange is for functions.
	SpeedupRange string
}
