package app

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results/designs"
	"msnsweep/internal/results/study"
	"msnsweep/param"
)

var bestFormats = map[string]func(io.Writer, []*designs.Best) error{
	"text": designs.WriteText, "json": designs.WriteJSON, "csv": designs.WriteCSV,
}

func bestCommand() *cli.Command {
	return &cli.Command{
		Name: "best", Usage: "print the best design of each problem, also while its runs go on", ArgsUsage: "DIR...",
		Description: examples("Unfinished and cancelled runs count with their best so far, and are marked.",
			"msnsweep best out/wing", "each variable by name",
			"msnsweep best out/wing --format json", "in full precision, for a script",
			"msnsweep best out/wing --algorithms cmaes", "among one algorithm's runs"),
		Flags: append(filterFlags(),
			&cli.StringFlag{Name: "format", Usage: "write in this `FORMAT`: text, json or csv", Value: "text"}),
		Action: printBest,
	}
}

func printBest(c *cli.Context) error {
	format := param.Fold(c.String("format"))
	write := bestFormats[format]
	if write == nil {
		return campaign.WrongInput(param.Unknown("format", format, slices.Sorted(maps.Keys(bestFormats))))
	}
	dirs, options, err := folders(c)
	if err != nil {
		return err
	}
	s, err := study.LoadAll(dirs, options.Planned)
	if err != nil {
		return err
	}
	if len(s.Problems) == 0 {
		tell(c, "No run has a result yet.")
	} else if err := s.Select(filterOf(c), ""); err != nil {
		return err
	}
	best, err := designs.Find(s, s.Problems)
	if err != nil {
		return err
	}
	if err := write(c.App.Writer, best); err != nil {
		return err
	}
	for _, cause := range s.Unread {
		tell(c, fmt.Sprint("Left out: ", cause))
	}
	if len(s.Unread) > 0 {
		return errUnfinished
	}
	return nil
}
