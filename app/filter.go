package app

import (
	"strings"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/selection"
)

// filterFlags select a part of a sweep or of its results. Each may be given several times.
func filterFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "algorithms", Usage: "only these `LABELS` or names, with commas between"},
		&cli.StringSliceFlag{Name: "problems", Usage: "only these `LABELS` or names, likewise"},
		&cli.StringSliceFlag{
			Name: "dims", Aliases: []string{"dim"}, Usage: "only these `DIMENSIONS`, such as 2,5 or 10-40",
		},
		&cli.StringSliceFlag{
			Name: "functions", Aliases: []string{"groups"},
			Usage: "only these BBOB `FUNCTIONS` or groups, such as 1-5,10 or separable",
		},
	}
}

// listOf joins the values of such a flag. One that is given empty is an empty list, and not the lack of a filter.
func listOf(c *cli.Context, name string) string {
	list := strings.Join(c.StringSlice(name), ",")
	if list == "" && c.IsSet(name) {
		return ","
	}
	return list
}

func filterOf(c *cli.Context) selection.Filter {
	return selection.Filter{
		Algorithms: listOf(c, "algorithms"), Problems: listOf(c, "problems"),
		Dims: listOf(c, "dims"), Functions: listOf(c, "functions"),
	}
}
