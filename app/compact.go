package app

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
)

func compactCommand() *cli.Command {
	return &cli.Command{
		Name: "compact", Usage: "merge result files and drop duplicate runs", ArgsUsage: "DIR",
		Description: examples("It is safe to kill at any moment, and to use while tasks are running.",
			"msnsweep compact out/paper", "tidy one folder"),
		Action: func(c *cli.Context) error {
			dir, err := oneArgument(c, "")
			if err != nil {
				return err
			}
			folder := results.Folder{Dir: dir}
			if _, err := safefile.Stat(folder.RunsDir()); err != nil {
				return refuse("%s holds no results: %w", dir, err)
			}
			if err := folder.CheckRoom(); err != nil {
				return campaign.WrongInput(err)
			}
			display := newDisplay(c.App.ErrWriter)
			done, err := campaign.Tidy(folder, display.log)
			if err == nil {
				display.log(fmt.Sprintf("files in runs/: %d before, %d now; duplicate runs dropped: %d",
					done.Before, done.After, done.Duplicates))
			}
			return err
		},
	}
}
